"""The review's HTTP interface."""

import secrets
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from lederr.review.drawing import Stroke
from lederr.review.edits import BadAnswerError
from lederr.review.examples import ExampleLabels
from lederr.review.guard import Access, Guard
from lederr.review.page import Page, PageVerdict
from lederr.review.queues import Filters, Queues
from lederr.review.scenery import Window
from lederr.structures.verdict import Edit
from lederr.support.errors import InputError

T = TypeVar("T")

_STATIC = Path(__file__).parent / "static"
# Spelled out, as some Windows registries call JavaScript plain text, and browsers then refuse the modules.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_LARGEST_BODY = 32 << 20  # the grid can judge every finding at once

Name = Annotated[str, msgspec.Meta(max_length=200, pattern=r"\S")]


class _Who(msgspec.Struct):
    reviewer: Name


class _Submission(msgspec.Struct, forbid_unknown_fields=True):
    reviewer: Name
    answers: Annotated[list[PageVerdict], msgspec.Meta(min_length=1)]


class _Drawing(msgspec.Struct, forbid_unknown_fields=True):
    reviewer: Name
    edit: Edit


class _Brushing(_Drawing, forbid_unknown_fields=True):
    stroke: Stroke


class _Part(msgspec.Struct):
    window: Annotated[str, msgspec.Meta(pattern=r"^\d{1,9}(,\d{1,9}){3}$")] | None = None
    side: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 2048


def create_app(page: Page, access: Access, reviewer: str | None) -> Starlette:
    """`reviewer` is whom the page starts as; without one, it asks."""
    api = _Api(page, reviewer)
    routes = [
        Route("/", _static),
        Route("/static/{name}", _static),
        Route("/api/overview", api.overview),
        Route("/api/queue", api.queue),
        Route("/api/learned", api.learned),
        Route("/api/patterns", api.patterns),
        Route("/api/present-key", api.present_key),
        Route("/api/cards/{key}", api.card),
        Route("/api/verdicts", api.marks),
        Route("/api/verdicts", _posted(api.record, _Submission), methods=["POST"]),
        Route("/api/points/{key}", api.points),
        Route("/api/strokes/{key}", _posted(api.stroke, _Brushing), methods=["POST"]),
        Route("/api/drawings/{key}", _posted(api.draw, _Drawing), methods=["POST"]),
        Route("/api/labels", api.labels),
        Route("/api/labels/{number:int}", api.labels_in_image),
        Route("/api/surroundings/{key}", api.surroundings),
        Route("/api/examples", api.examples),
        Route("/api/images/{number:int}", api.image),
    ]
    handlers = {
        InputError: _report_failure,
        BadAnswerError: _report_bad_request,
        msgspec.DecodeError: _report_bad_request,
    }
    return Starlette(routes=routes, middleware=[Middleware(Guard, access)], exception_handlers=handlers)


class _Api:
    """Starlette runs the plain functions in threads, so a slow image never holds up a verdict."""

    def __init__(self, page: Page, reviewer: str | None) -> None:
        self._page = page
        self._queues = Queues(page.audit, page.settings.blind)
        self._examples = ExampleLabels(page.scenery, page.seed)
        # In the images' addresses, so that a browser's cache never shows those of another audit.
        self._start = {"reviewer": reviewer, "run": secrets.token_hex(4)}

    def overview(self, request: Request) -> Response:
        return _json(self._page.overview() | self._start)

    def queue(self, request: Request) -> Response:
        self._check_terms(request)
        parameters = request.query_params
        return _json(self._queues.queue(_query(request, Filters), "sample" in parameters, parameters.get("reviewer")))

    def learned(self, request: Request) -> Response:
        return _json(self._queues.learned(_query(request, Filters), _query(request, _Who).reviewer))

    def patterns(self, request: Request) -> Response:
        self._check_terms(request)
        return _json(self._queues.patterns(_query(request, Filters)))

    def present_key(self, request: Request) -> Response:
        return _json(self._page.present_key(request.query_params.get("key", "")))

    def card(self, request: Request) -> Response:
        self._check_terms(request)
        return _json(self._page.card(self._key(request), _query(request, _Who).reviewer))

    def marks(self, request: Request) -> Response:
        self._check_terms(request)
        return _json(self._page.marks(_query(request, _Who).reviewer))

    def record(self, request: Request, submission: _Submission) -> Response:
        self._check_terms(request)
        return _json(self._page.record(submission.reviewer, submission.answers))

    def points(self, request: Request) -> Response:
        self._check_terms(request)
        return _json(self._page.points(self._key(request), _query(request, _Who).reviewer))

    def stroke(self, request: Request, brushing: _Brushing) -> Response:
        self._check_terms(request)
        return _json(self._page.stroke(self._key(request), brushing.reviewer, brushing.edit, brushing.stroke))

    def draw(self, request: Request, drawing: _Drawing) -> Response:
        self._check_terms(request)
        return _json(self._page.draw(self._key(request), drawing.reviewer, drawing.edit))

    def labels(self, request: Request) -> Response:
        """Answers once the labels have been read."""
        labels = self._page.scenery.labels()
        return _json({"notices": labels.notices} | ({"holds_one": True} if labels.holds_one else {}))

    def labels_in_image(self, request: Request) -> Response:
        """None in blind mode, as they would show which side is the label."""
        return _json([] if self._page.settings.blind else self._page.scenery.all_labels(self._number(request)))

    def surroundings(self, request: Request) -> Response:
        return _json(self._page.surroundings(self._key(request)))

    def examples(self, request: Request) -> Response:
        return _json(self._examples.of(request.query_params.get("class", "")))

    def image(self, request: Request) -> Response:
        number, part = self._number(request), _query(request, _Part)
        window = msgspec.convert(part.window.split(","), Window, strict=False) if part.window else None
        try:
            jpeg = self._page.scenery.jpeg(number, window, part.side)
        except InputError as error:
            raise HTTPException(HTTPStatus.NOT_FOUND, _printable(error)) from error
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    def _check_terms(self, request: Request) -> None:
        """A page that was loaded under other terms would store the opposite of what it shows."""
        if (terms := request.query_params.get("terms")) and terms != self._page.terms():
            raise HTTPException(HTTPStatus.CONFLICT, "The review has changed. Reload the page.")

    def _number(self, request: Request) -> int:
        if (number := request.path_params["number"]) >= len(self._page.scenery.images):
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return number

    def _key(self, request: Request) -> str:
        if self._page.audit.record(key := request.path_params["key"]) is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, "The audit has no such finding. Reload the page.")
        return key


def _posted(answer: Callable[[Request, T], Response], form: type[T]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        # Another site's form cannot send this type, even from a browser that leaves out the Origin.
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_BODY:
                raise HTTPException(413)
        return await run_in_threadpool(answer, request, msgspec.json.decode(body.decode(errors="replace"), type=form))

    return endpoint


def _static(request: Request) -> Response:
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _MEDIA_TYPES}
    if (file := files.get(request.path_params.get("name", "index.html"))) is None:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return FileResponse(file, media_type=_MEDIA_TYPES[file.suffix])


def _query(request: Request, form: type[T]) -> T:
    return msgspec.convert({name: value for name, value in request.query_params.items() if value}, form, strict=False)


def _json(value: Any) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _printable(error: Exception) -> str:
    return str(error).encode(errors="backslashreplace").decode()


def _report_failure(request: Request, error: Exception) -> Response:
    return PlainTextResponse(_printable(error), HTTPStatus.INTERNAL_SERVER_ERROR)


def _report_bad_request(request: Request, error: Exception) -> Response:
    return PlainTextResponse(_printable(error), HTTPStatus.BAD_REQUEST)
