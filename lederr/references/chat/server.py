"""Calls to a chat-completions server: the key, the cap and the retries. Nothing else in lederr sends a picture away."""

import json
import os
import random
import re
import threading
from base64 import b64encode
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from time import sleep, time
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from lederr.references.settings import ChatSettings
from lederr.support.errors import InputError

KEY = "LEDERR_CHAT_KEY"

_ROUTE = "/chat/completions"
# As OpenAI's own client retries: these statuses and any from 500, after so many seconds.
_PASSING = (408, 409, 429)
_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 8, 120
_NO_CREDIT = ("insufficient_quota", "credit_balance_exhausted")  # with the status of a rate limit
_OF_ONE_REQUEST = (400, 413, 415, 422)  # such as a content filter's
_MOST_FAILURES = 3  # in a row
_MOST_BYTES = 4 << 20
_SHORTEST_SECRET = 8  # a local server's key may be any word, and so one that an answer needs
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


class Reply(NamedTuple):
    text: str
    cut_at: int | None = None  # the limit of tokens, where that ended it


class _Failure(Exception):
    """`wait` is None where trying again is of no use. After one that `is_final`, no other request would succeed."""

    def __init__(self, cause: str, wait: float | None = None, is_final: bool = False) -> None:
        self.cause, self.wait, self.is_final = cause, wait, is_final


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


class Server:
    """Threads may share it."""

    def __init__(self, settings: ChatSettings) -> None:
        self.settings, self.url = settings, str(settings.url).rstrip("/").removesuffix(_ROUTE) + _ROUTE
        self.calls = self.failures = 0
        self.cause = ""  # of the last failure
        self.has_ended = self.is_spent = False
        self._in_a_row, self._lock = 0, threading.Lock()
        self._key = os.environ.get(KEY, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):  # the HTTP library's own error would quote it
            raise InputError(KEY, "holds a line break or another character that no key has")
        is_local = _LOOPBACK.fullmatch(urlsplit(self.url).hostname or "")
        self._opener = build_opener(_NoRedirects, ProxyHandler({} if is_local else None))

    def reply(self, prompt: str, jpeg: bytes) -> Reply | None:
        """None if it fails, if the server has failed for good, or if the calls are spent."""
        request, failure = self._request(prompt, jpeg), None
        for attempt in range(self.settings.retries + 1):
            if not self._may_call():
                break
            try:
                reply = self._call(request)
            except _Failure as error:
                failure = error
                if error.wait is None or attempt == self.settings.retries:
                    break
                sleep(error.wait or min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT) * random.uniform(0.75, 1))
            else:
                self._in_a_row = 0
                return reply
        if failure:
            self._note(failure)
        return None

    def _may_call(self) -> bool:
        with self._lock:
            self.is_spent = self.calls >= self.settings.max_calls
            may = not (self.is_spent or self.has_ended)
            self.calls += may
            return may

    def _note(self, failure: _Failure) -> None:
        with self._lock:
            self.failures += 1
            self._in_a_row += 1
            if not self.has_ended:
                cause = failure.cause.replace(self._key, f"${KEY}") if self._key else failure.cause
                self.cause = "".join(filter(str.isprintable, " ".join(cause.split())))[:400].rstrip(".")
                self.has_ended = failure.is_final or self._in_a_row >= _MOST_FAILURES

    def _request(self, prompt: str, jpeg: bytes) -> Request:
        picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"}}
        body = {
            "model": self.settings.model,
            "messages": [{"role": "user", "content": [picture, {"type": "text", "text": prompt}]}],
            "max_completion_tokens": self.settings.max_tokens,
            "temperature": self.settings.temperature,
        }
        headers = {"Content-Type": "application/json", "User-Agent": "lederr"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        given = {name: value for name, value in body.items() if value is not None}
        return Request(self.url, json.dumps(given).encode(), headers)

    def _call(self, request: Request) -> Reply:
        try:
            try:
                with self._opener.open(request, timeout=self.settings.timeout) as response:
                    body = response.read(_MOST_BYTES)
                    if 0 < (response.length or 0) < _MOST_BYTES - len(body):
                        raise ConnectionError("the reply broke off")
            except HTTPError as error:
                with error:
                    raise self._refusal(error.code, error.headers, error.read(_MOST_BYTES)) from None
        except (OSError, HTTPException) as error:
            raise _Failure(f"gives no reply: {getattr(error, 'reason', error)}", wait=0) from None
        try:
            choice = json.loads(body)["choices"][0]
            content = choice["message"].get("content") or ""
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _Failure("replies with something else than a chat completion; check voting.chat.url") from None
        text = text.replace(self._key, "") if len(self._key) >= _SHORTEST_SECRET else text
        return Reply(text, self.settings.max_tokens if choice.get("finish_reason") == "length" else None)

    def _refusal(self, status: int, headers: Message, body: bytes) -> _Failure:
        text = body.decode(errors="replace")
        if status in (401, 403):  # its words may hold a part of the key
            remedy = f"check the key in {KEY}" if self._key else f"put its key in the environment variable {KEY}"
            return _Failure(f"denies access (status {status}); {remedy}", is_final=True)
        if status < 400:
            cause = f"redirects (status {status}), which is not followed; give the final address as voting.chat.url"
            return _Failure(cause, is_final=True)
        said = f"replies with status {status}{_message(text)}"
        if status == 404:
            advice = "Check voting.chat.model, and voting.chat.url, which as a rule ends in /v1"
            return _Failure(f"{said.rstrip('.')}. {advice}", is_final=True)
        if (status in _PASSING or status >= 500) and not any(code in text for code in _NO_CREDIT):
            if (wait := _asked_wait(headers)) > _LONGEST_ASKED_WAIT:
                return _Failure(f"asks to wait for {wait:,.0f} seconds, and {said}", is_final=True)
            return _Failure(said, wait)
        return _Failure(said, is_final=status not in _OF_ONE_REQUEST)


def _message(body: str) -> str:
    """A server's own words about an error, after a colon."""
    with suppress(ValueError, AttributeError, RecursionError):
        error = json.loads(body)
        error = error.get("error") or error.get("detail") or error
        if words := error.get("message") if isinstance(error, dict) else error:
            return f": {words}"
    return ""


def _asked_wait(headers: Message) -> float:
    """In seconds; 0 where the server does not say."""
    asked = headers.get("Retry-After", "")
    for read in (
        lambda: float(headers.get("Retry-After-Ms", "")) / 1000,
        lambda: float(asked),
        lambda: parsedate_to_datetime(asked).timestamp() - time(),
    ):
        with suppress(ValueError, OverflowError):
            return max(0.0, read())
    return 0
