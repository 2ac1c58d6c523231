"""The client for code that is not async: the same methods, over a transport that blocks."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from dataclasses import replace
from functools import update_wrapper
from typing import Concatenate, ParamSpec, TypeVar, cast

from ._client import AsyncClient
from ._http import BLOCKING

P = ParamSpec("P")
R = TypeVar("R")


def _finish(work: Awaitable[R]) -> R:
    try:
        next(work.__await__())
    except StopIteration as end:
        return cast(R, end.value)
    raise AssertionError("the blocking transport never suspends")


def _call(method: Callable[Concatenate[AsyncClient, P], Awaitable[R]]) -> "Callable[Concatenate[Client, P], R]":
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return _finish(method(self._inner, *args, **kwargs))

    update_wrapper(call, method)
    return call


def _iterate(
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[R, None]],
) -> "Callable[Concatenate[Client, P], Iterator[R]]":
    def iterate(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[R]:
        items = method(self._inner, *args, **kwargs)
        try:
            while True:
                yield _finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            _finish(items.aclose())

    update_wrapper(iterate, method)
    return iterate


class Client:
    """`AsyncClient`, with methods that block. It can be shared among threads."""

    def __init__(
        self, url: str | None = None, token: str | None = None, tenant: str | None = None, patience: float = 10
    ) -> None:
        self._inner = AsyncClient(url, token, tenant, patience)
        self._server = self._inner._server
        self._inner._server = replace(self._server, transport=BLOCKING)

    start = _call(AsyncClient.start)
    run = _call(AsyncClient.run)
    case = _call(AsyncClient.case)
    cases = _iterate(AsyncClient.cases)
    wait = _call(AsyncClient.wait)
    signal = _call(AsyncClient.signal)
    stream = _iterate(AsyncClient.stream)
    why = _call(AsyncClient.why)
    attempts = _iterate(AsyncClient.attempts)
    cancel = _call(AsyncClient.cancel)
    retry = _call(AsyncClient.retry)
    rerun = _call(AsyncClient.rerun)
    upgrade = _call(AsyncClient.upgrade)
    bulk = _call(AsyncClient.bulk)
    feedback = _call(AsyncClient.feedback)
    inbox = _call(AsyncClient.inbox)
    resolve = _call(AsyncClient.resolve)
    fire = _call(AsyncClient.fire)
    publish = _call(AsyncClient.publish)
    health = _call(AsyncClient.health)
    spend = _call(AsyncClient.spend)
    audit = _iterate(AsyncClient.audit)
    request = _call(AsyncClient.request)
