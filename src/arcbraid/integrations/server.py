"""The parser over HTTP, with a page to try it in."""

import asyncio
import codecs
import logging
import socket
from collections.abc import Callable
from importlib.metadata import version
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self, TypeVar

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from starlette.requests import ClientDisconnect

from arcbraid.annotation import Document, Sentence
from arcbraid.drawing.diagram import outline
from arcbraid.drawing.page import figures, form_page
from arcbraid.errors import ArcbraidError, SettingsError
from arcbraid.formats import to_json
from arcbraid.integrations.batcher import Batcher, Order
from arcbraid.integrations.limits import Limits
from arcbraid.parser import MAX_WORDS, Parser

__all__ = ["Limits", "create_app", "listen", "run"]

log = logging.getLogger(__name__)

Token = Annotated[str, Field(pattern=r"\S")]
Tokens = Annotated[list[Token], Field(min_length=1, max_length=MAX_WORDS)]


class Source(BaseModel):
    """Either `text` or `tokens`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    text: str | None = Field(None, description="Raw text.", examples=["She wants to leave."])
    tokens: list[Tokens] | None = Field(None, description="A list of words for each sentence.")

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.text is None) == (self.tokens is None):
            raise ValueError('give either "text" or "tokens"')
        return self

    def document(self) -> Document:
        return Document([Sentence(words) for words in self.tokens or ()], self.text)


class ParseRequest(Source):
    """Either `text` or `tokens`, and what to answer with."""

    confidence: bool = Field(False, description="Add each decision's confidence and step.")
    format: Literal["json", "conllu"] = "json"


# These describe the answers in OpenAPI. The answers themselves come from `formats.to_json`.
class ParsedTree(BaseModel):
    heads: list[int | None] = Field(description="Words count from 1, and 0 is the root.")
    labels: list[str | None]


class ParsedGraph(BaseModel):
    heads: list[int]
    dependents: list[int]
    labels: list[str]


class ParsedDecisions(BaseModel):
    confidence: list[float]
    steps: list[int]


class ParsedSentence(BaseModel):
    words: list[str]
    text: str | None = None
    starts: list[int] = Field([], description="Code-point offsets in the document's text.")
    ends: list[int] = []
    tags: dict[str, list[str | None]] = {}
    trees: dict[str, ParsedTree] = {}
    graphs: dict[str, ParsedGraph] = {}
    misc: list[str] = []
    multiwords: list[dict[str, int | str]] = []
    decisions: dict[str, ParsedDecisions] = {}


class ParsedDocument(BaseModel):
    id: str | int | None
    text: str | None
    sentences: list[ParsedSentence]


class Health(BaseModel):
    status: Literal["ok"]
    layers: dict[str, str] = Field(description="The kind of each of the model's layers.")
    waiting: int
    max_waiting: int
    max_bytes: int


class Refusal(BaseModel):
    detail: str


_REFUSALS = {
    408: "The body came too slowly.",
    413: "The body is too large.",
    415: "The body is not declared as JSON.",
    422: "The body is malformed.",
    503: "Too many requests are waiting.",
}

Body = TypeVar("Body", bound=Source)
Render = Callable[[Document], Response]


class _Desk:
    """Admits requests within the limits, and hands them to the batcher."""

    def __init__(self, batcher: Batcher[Response], limits: Limits) -> None:
        self.batcher, self.limits = batcher, limits
        self.waiting = 0

    async def answer(
        self, request: Request, kind: type[Body], plan: Callable[[Body], tuple[bool, Render]]
    ) -> Response:
        """`plan` says whether a body needs confidences, and how to render its document."""
        if self.waiting >= self.limits.max_waiting:
            problem = f"{self.waiting} requests are waiting already; try again shortly"
            raise HTTPException(503, problem, {"Retry-After": "1"})
        self.waiting += 1
        try:
            content = await self._receive(request)
            body = kind.model_validate_json(content.removeprefix(codecs.BOM_UTF8))
            order = Order(body.document(), len(content), *plan(body))
            return await asyncio.wrap_future(self.batcher.submit(order))
        except ValidationError as error:
            raise HTTPException(422, _explain(error)) from None
        except ArcbraidError as error:
            raise HTTPException(422, str(error)) from None
        finally:
            self.waiting -= 1

    async def _receive(self, request: Request) -> bytes:
        """FastAPI would read a body of any size before an endpoint could refuse it."""
        # A browser lets no other site send this type unasked.
        declared = request.headers.get("content-type", "").partition(";")[0]
        if declared.strip().lower() != "application/json":
            raise HTTPException(415, "send JSON, with the header Content-Type: application/json")
        self._check_size(int(request.headers.get("content-length", 0)))
        content = bytearray()
        try:
            async with asyncio.timeout(self.limits.upload_seconds):
                async for chunk in request.stream():
                    self._check_size(len(content) + len(chunk))
                    content += chunk
        except (TimeoutError, ClientDisconnect):
            problem = f"the body did not arrive within {self.limits.upload_seconds:g} seconds"
            raise HTTPException(408, problem, {"Connection": "close"}) from None
        return bytes(content)

    def _check_size(self, size: int) -> None:
        if size > self.limits.max_bytes:
            problem = f"the request has over {self.limits.max_bytes:,} bytes; send less at a time"
            raise HTTPException(413, problem)


def _explain(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    place = ".".join(map(str, first["loc"]))[:80]
    problem = first["msg"].removeprefix("Value error, ")
    return f"{place}: {problem}" if place else problem


def _as_json(document: Document) -> Response:
    return JSONResponse(to_json(document))


def _as_conllu(document: Document) -> Response:
    return PlainTextResponse(document.to_conllu())


def _described(body: type[Source]) -> dict[str, Any]:
    """The OpenAPI entries of an endpoint that reads its own body."""
    content = {"application/json": {"schema": body.model_json_schema()}}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {
            status: {"model": Refusal, "description": text} for status, text in _REFUSALS.items()
        },
    }


def create_app(parser: Parser, limits: Limits | None = None, threads: int = 1) -> FastAPI:
    """The application, to run or to mount in another. `threads` batches are parsed at once."""
    desk = _Desk(Batcher(parser, threads), limits or Limits())
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="arcbraid", version=version("arcbraid"), docs_url=None, redoc_url=None)

    def as_figures(document: Document) -> Response:
        diagrams = [outline(sentence) for sentence in document[: desk.limits.drawn_sentences]]
        return HTMLResponse(figures(diagrams, len(document)))

    @app.post("/parse", response_model=ParsedDocument, **_described(ParseRequest))
    async def parse(request: Request) -> Response:
        """Give a text, or lists of words, all the model's layers, as JSON or as CoNLL-U."""
        renderers = {"json": _as_json, "conllu": _as_conllu}
        return await desk.answer(
            request, ParseRequest, lambda body: (body.confidence, renderers[body.format])
        )

    @app.post("/draw", include_in_schema=False)
    async def draw(request: Request) -> Response:
        return await desk.answer(request, Source, lambda _: (True, as_figures))

    @app.get("/health")
    async def health() -> Health:
        """Answers at once, however busy the parser is."""
        return Health(
            status="ok",
            layers={layer.name: layer.kind for layer in parser.layers},
            waiting=desk.waiting,
            max_waiting=desk.limits.max_waiting,
            max_bytes=desk.limits.max_bytes,
        )

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return HTMLResponse(form_page())

    return app


def listen(host: str, port: int) -> socket.socket:
    """Bind before Uvicorn starts, to learn the port and to fail in one line."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        raise SettingsError(
            f"cannot listen on {host!r}, port {port}: {error}; choose another --host or --port"
        ) from None
    # Connections inherit this. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until interrupted."""
    host, port = listener.getsockname()[:2]
    log.info("serving on http://%s:%d/", f"[{host}]" if ":" in host else host, port)
    if not ip_address(host).is_loopback:
        log.warning("other machines can reach this server, and it asks for no password")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
