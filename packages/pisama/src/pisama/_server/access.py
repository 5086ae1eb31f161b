"""Who may use the server."""

import hmac
import ipaddress
import re

from starlette.exceptions import HTTPException
from starlette.requests import Request


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_key(offered: str, api_key: str) -> None:
    if not hmac.compare_digest(offered.encode(errors="replace"), api_key.encode()):
        problem = "the API key is wrong" if offered else "an API key is required, as a Bearer token"
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def refuse_web_pages(request: Request) -> None:
    """A page can post to loopback, under its own Origin or through a name that it has rebound."""
    host = request.headers.get("host", "")
    if not is_loopback(re.sub(r":\d{1,5}$", "", host)):
        raise HTTPException(403, "without an API key, the Host must be a loopback address")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(403, "without an API key, a request from another Origin is refused")
