"""The client for a Pisama service. It is used only when the caller names an endpoint."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from pisama._text.evidence import excerpt
from pisama._text.scrubbing import scrub_run

try:
    import httpx as httpx
except ImportError as error:
    raise ImportError("A remote endpoint needs httpx: install pisama's `agents` extra") from error

_PREFIX = "/api/v1"
_LOGIN = "/auth/token"
_ATTEMPTS = 3
_BUSY = (429, 503)


@dataclass
class Service:
    """POSTs JSON to routes under `/api/v1`. Every failure is an `httpx.HTTPError`."""

    url: str
    token: str | None = field(default=None, repr=False)
    timeout: float = 30.0
    """Seconds for one attempt, and the longest wait before the next."""

    def __post_init__(self) -> None:
        self.url = self.url.rstrip("/").removesuffix(_PREFIX)

    def connect(self) -> httpx.Client:
        return httpx.Client(**self._options())

    def post(self, route: str, body: object, client: httpx.Client | None = None) -> dict[str, Any]:
        """Without a `client` from `connect`, the connection serves this request alone."""
        content = _encoded(route, body)
        with nullcontext(client) if client else self.connect() as connection:
            for attempt in range(1, _ATTEMPTS + 1):
                with self._naming_the_address(route):
                    response = connection.post(_PREFIX + route, content=content)
                if (pause := self._pause(response, attempt)) is None:
                    break
                time.sleep(pause)
        return _answer(response)

    async def post_async(self, route: str, body: object) -> dict[str, Any]:
        content = await asyncio.to_thread(_encoded, route, body)
        async with httpx.AsyncClient(**self._options()) as client:
            for attempt in range(1, _ATTEMPTS + 1):
                with self._naming_the_address(route):
                    response = await client.post(_PREFIX + route, content=content)
                if (pause := self._pause(response, attempt)) is None:
                    break
                await asyncio.sleep(pause)
        return _answer(response)

    def _options(self) -> dict[str, Any]:
        bearer = {"Authorization": f"Bearer {self.token.strip()}"} if self.token else {}
        return {
            "base_url": self.url,
            "headers": {"Content-Type": "application/json", **bearer},
            "timeout": self.timeout,
        }

    def _pause(self, response: httpx.Response, attempt: int) -> float | None:
        """Seconds to wait before another attempt, or None if there is to be none."""
        if response.status_code not in _BUSY or attempt == _ATTEMPTS:
            return None
        asked = response.headers.get("Retry-After", "")
        if date := parsedate_tz(asked):
            seconds = max(0.0, mktime_tz(date) - time.time())
        else:
            seconds = float(asked) if asked.isdecimal() else attempt / 4
        return seconds if seconds <= self.timeout else None

    @contextmanager
    def _naming_the_address(self, route: str) -> Iterator[None]:
        """httpx's own messages name none, and that of a time-out may be empty."""
        try:
            yield
        except httpx.TransportError as error:
            url = httpx.URL(self.url + _PREFIX + route).copy_with(userinfo=b"")
            error.args = (f"{url} gave no answer: {excerpt(str(error) or type(error).__name__)}",)
            raise


def _encoded(route: str, body: object) -> str:
    """All that is sent is masked, but for the key with which the caller logs in."""
    content = json.dumps(body, default=str)
    return content if route == _LOGIN else json.dumps(scrub_run(json.loads(content)))


def _answer(response: httpx.Response) -> dict[str, Any]:
    request = response.request
    said = f"{request.url.copy_with(userinfo=b'')} answered HTTP {response.status_code}"
    if not response.is_success:
        message = f"{said}: {excerpt(response.text)}"
        raise httpx.HTTPStatusError(message, request=request, response=response)
    try:
        answer = response.json()
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        message = f"{said} with no JSON object: {excerpt(response.text)}"
        raise httpx.DecodingError(message, request=request)
    return answer
