import asyncio
import socket

import httpx
import pytest

from pisama._service import Service
from support.endpoint import endpoint

BUSY = (503, "busy", {"Retry-After": "0"})


@pytest.fixture(params=["sync", "async"])
def post(request):
    if request.param == "sync":
        return lambda service: service.post("/evaluate", {"a": 1})
    return lambda service: asyncio.run(service.post_async("/evaluate", {"a": 1}))


@pytest.mark.parametrize("suffix", ["", "/api/v1/"])
def test_it_tries_again_when_the_service_is_busy(post, suffix):
    dated = (429, "", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"})
    with endpoint(BUSY, dated, (200, {"ok": True}, {})) as (url, requests):
        assert post(Service(url + suffix, "key")) == {"ok": True}
    sent = [(path, headers["Authorization"], body) for path, headers, body in requests]
    assert sent == [("/api/v1/evaluate", "Bearer key", {"a": 1})] * 3


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([BUSY] * 3, "503.*busy"),
        ([(429, "later", {"Retry-After": "3600"})], "429.*later"),
        ([(401, "bad key", {})], "401.*bad key"),
        ([(200, [], {})], "no JSON object"),
    ],
)
def test_a_failure_says_what_the_service_answered(post, answers, message):
    with endpoint(*answers) as (url, requests), pytest.raises(httpx.HTTPError, match=message):
        post(Service(url))
    assert len(requests) == len(answers)


def test_a_silent_service_times_out(post):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(httpx.TimeoutException):
        post(Service(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05))
