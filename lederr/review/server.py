"""Listen, say where, and serve until interrupted."""

import contextlib
import getpass
import ipaddress
import os
import secrets
import socket
import threading
import webbrowser
from urllib.parse import urlencode

import uvicorn

from lederr.review.app import create_app
from lederr.review.guard import Access
from lederr.review.page import Page
from lederr.support.errors import InputError
from lederr.support.pool import quick_thread_switches
from lederr.support.progress import say

_USUAL_PORT = 8517
_TOKEN_VARIABLE = "LEDERR_REVIEW_TOKEN"
_GONE_KEYS_NAMED = 5


def serve(page: Page, reviewer: str | None, open_browser: bool) -> None:
    settings, log = page.settings, page.audit.log_path
    if not os.access(log if log.exists() else log.parent, os.W_OK):
        raise InputError(log, "cannot be written, so no verdict could be saved")
    _report_verdicts(page)
    with _listen(settings.host, settings.port) as listener:
        address, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        shared = not address.is_loopback
        token = os.environ.get(_TOKEN_VARIABLE) or (secrets.token_urlsafe(18) if shared else None)
        names = {*settings.allowed_hosts, settings.host, *([socket.gethostname()] if shared else [])}
        access = Access(frozenset(name.lower() for name in names), shared, token)
        # On a shared server, one default name would make every visitor the same reviewer.
        app = create_app(page, access, (reviewer or "").strip() or (None if shared else _login_name()))

        host = "127.0.0.1" if address.is_unspecified and address.version == 4 else str(address)
        host = f"[{'::1' if address.is_unspecified else host}]" if address.version == 6 else host
        rest = f":{port}/" + (f"?{urlencode({'token': token})}" if token else "")
        print(f"Review at http://{host}{rest}", flush=True)
        if address.is_unspecified:
            print(f"From other machines: http://{socket.gethostname()}{rest}", flush=True)
        say(f"Each verdict is saved at once to {log}. Ctrl+C stops the server.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[f"http://{host}{rest}"], daemon=True).start()

        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", timeout_keep_alive=600, timeout_graceful_shutdown=2
        )
        with contextlib.suppress(KeyboardInterrupt), quick_thread_switches():
            uvicorn.Server(config).run([listener])


def _report_verdicts(page: Page) -> None:
    verdicts = page.audit.log()
    for notice in verdicts.notices:
        say(notice)
    if gone := [key for key in page.audit.votes(verdicts) if page.audit.record(key) is None]:
        listed = ", ".join(gone[:_GONE_KEYS_NAMED]) + (", ..." if len(gone) > _GONE_KEYS_NAMED else "")
        say(f"Judged findings that the latest audit no longer has: {len(gone)} ({listed}). `fix` still follows them.")


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(InputError):
            return _listen(host, _USUAL_PORT)
    try:
        listener = socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"{host}:{port or 0}", f"cannot listen there: {cause}. Try another --port or --host."
        ) from error
    # asyncio leaves this off for a socket that it did not make, and every answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return None
