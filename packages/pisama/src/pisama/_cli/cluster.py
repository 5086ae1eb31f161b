"""An executor on a Dask cluster, for `--dask`."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any

from pisama._cli.options import stop

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client

        client = Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except ImportError:
        stop("--dask needs the `dask` extra of pisama")
    except (OSError, ValueError) as error:
        stop(f"no Dask scheduler at {address}: {error}")
    # It logs a traceback for a scheduler that has gone; each file's result says so plainly.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with client, _Cluster(client, address) as executor:
        yield executor


class _Cluster(Executor):
    """Fails what is left when the scheduler goes away. Dask's own executor waits for ever."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._lost = ConnectionError(f"the Dask scheduler at {address} went away")
        self._waiting: dict[Future[Any], Any] = {}
        self._over = threading.Event()
        self._is_lost = False
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        ours: Future[Any] = Future()
        if not self._is_connected():
            ours.set_exception(self._lost)
            return ours
        remote = self._waiting[ours] = self._client.submit(fn, *args, pure=False, **kwargs)
        remote.add_done_callback(lambda done: self._settle(ours, done))
        return ours

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._over.set()

    def _is_connected(self) -> bool:
        self._is_lost = self._is_lost or self._client.status != "running"
        return not self._is_lost

    def _settle(self, ours: Future[Any], remote: Any) -> None:
        with suppress(InvalidStateError):  # The watch has failed it meanwhile.
            try:
                result = remote.result()
            except BaseException as error:
                ours.set_exception(self._lost if remote.cancelled() else error)
            else:
                ours.set_result(result)
        self._waiting.pop(ours, None)

    def _watch(self) -> None:
        while not self._over.wait(_WATCH_SECONDS):
            for ours in [] if self._is_connected() else list(self._waiting):
                with suppress(InvalidStateError):
                    ours.set_exception(self._lost)
