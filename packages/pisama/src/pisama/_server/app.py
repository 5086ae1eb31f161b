"""The ASGI application."""

import asyncio
import json
from collections.abc import Mapping
from functools import partial
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from pisama import __version__
from pisama._model.errors import LimitError, limit, over_limit, require_shallow
from pisama._server.access import bearer, refuse_web_pages, require_key
from pisama._server.routes import ROUTES, Body
from pisama._text.evidence import excerpt
from pisama._text.masking import mask
from pisama._text.scrubbing import Scrubber

_T = TypeVar("_T")
_LOGIN_BYTES = 4096


class _Login(msgspec.Struct):
    api_key: str


def create_app(api_key: str | None) -> Starlette:
    async def work(shape: type[Body], request: Request) -> Response:
        if api_key:
            require_key(bearer(request), api_key)
        else:
            refuse_web_pages(request)
        if (content := await _read(request, limit("PISAMA_MAX_REQUEST_BYTES"))) is None:
            raise over_limit("the request", "PISAMA_MAX_REQUEST_BYTES")
        # In a thread, parsing included, so that a long analysis holds up no other request.
        return await run_in_threadpool(lambda: _json(_masked_answer(_parse(content, shape))))

    async def token(request: Request) -> Response:
        """Clients trade their key for a token. Here the key is its own token."""
        if not api_key:
            refuse_web_pages(request)
        if (content := await _read(request, _LOGIN_BYTES)) is None:
            raise LimitError(f"the request is over the {_LOGIN_BYTES} bytes that a key may take")
        offered = _parse(content, _Login).api_key
        if api_key:
            require_key(offered, api_key)
        return _json({"access_token": api_key or "none", "token_type": "bearer"})

    async def health(request: Request) -> Response:
        if not api_key:
            refuse_web_pages(request)
        return _json({"status": "ok", "version": __version__})

    posts = {path: partial(work, shape) for path, shape in ROUTES.items()} | {"/auth/token": token}
    routes = [Route(f"/api/v1{path}", each, methods=["POST"]) for path, each in posts.items()]
    routes += [Route(path, health) for path in ("/health", "/api/v1/health")]
    refused = (HTTPException, ClientDisconnect, ValueError, TypeError)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(refused, _refusal))


def _masked_answer(body: Body) -> object:
    return Scrubber().scrub(body.answer())


async def _read(request: Request, most: int) -> bytearray | None:
    """The body, or None as soon as it is known to be too long."""
    if int(request.headers.get("content-length", 0)) > most:
        return None
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > most:
                return None
    except asyncio.CancelledError:
        raise HTTPException(503, "the server shut down before the body had arrived") from None
    return content


def _parse(content: bytearray, shape: type[_T]) -> _T:
    try:
        data = json.loads(content)
    except RecursionError:
        raise over_limit("the request: the nesting", "PISAMA_MAX_NESTING") from None
    except ValueError as error:
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None
    require_shallow("the request", data)
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"the body has the wrong shape: {error}") from None


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"detail": mask(error.detail)}, error.status_code, error.headers)
    status = 413 if isinstance(error, LimitError) else 422
    return _json({"detail": excerpt(str(error), 500)}, status)


def _json(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, as a trace may hold half of a surrogate pair.
    return Response(json.dumps(body, default=str), status, headers, "application/json")
