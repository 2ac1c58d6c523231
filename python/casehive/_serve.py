"""Polling for agents' tasks.

The polls and the leases have an event loop of their own, so a function that blocks its loop loses no lease.
"""

import asyncio
import signal
import threading
from concurrent.futures import Future
from typing import Any
from urllib.parse import quote

from ._agent import Agent
from ._attempt import Attempt, in_thread, log
from ._blocking import Client
from ._client import AsyncClient
from ._errors import Unreachable
from ._server import RETRY_SECONDS, Json

_POLL_SECONDS = 20


def serve(
    *agents: Agent[..., Any], client: Client | AsyncClient | None = None, stop: threading.Event | None = None
) -> None:
    """Does the agents' tasks until SIGINT, SIGTERM or `stop`, and then finishes those that it holds.

    It waits out a server that is away, and raises `Error` if the server refuses its token or knows no such agent.
    """
    shift = _Shift(client, asyncio.new_event_loop(), stop or threading.Event())
    signals = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.getsignal(number) for number in signals}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        # A second signal then ends the process at once.
        restore()
        shift.stop.set()

    for number in signals:
        signal.signal(number, on_signal)
    in_thread(shift.shared.run_forever)
    try:
        shift.begin(agents).result()
    finally:
        restore()
        shift.shared.call_soon_threadsafe(shift.shared.stop)


async def serve_async(*agents: Agent[..., Any], client: Client | AsyncClient | None = None) -> None:
    """`serve`, with async functions on the running loop. When it is cancelled, it first finishes what it holds."""
    shift = _Shift(client, asyncio.get_running_loop(), threading.Event())
    ended = asyncio.wrap_future(shift.begin(agents))
    try:
        await asyncio.shield(ended)
    finally:
        shift.stop.set()
        await ended


class _Shift:
    def __init__(
        self, client: Client | AsyncClient | None, shared: asyncio.AbstractEventLoop, stop: threading.Event
    ) -> None:
        self.server = (client or AsyncClient())._server
        self.shared = shared
        self.stop = stop
        self.polling: set[asyncio.Task[Json]] = set()
        self.is_away = False

    def begin(self, agents: tuple[Agent[..., Any], ...]) -> "Future[None]":
        return in_thread(lambda: asyncio.run(self._run(agents)))

    async def _run(self, agents: tuple[Agent[..., Any], ...]) -> None:
        seats = [asyncio.create_task(self._seat(it)) for it in agents for _ in range(it.concurrency)]
        await asyncio.wrap_future(in_thread(self.stop.wait))
        for poll in self.polling:
            poll.cancel()
        for ending in await asyncio.gather(*seats, return_exceptions=True):
            if isinstance(ending, Exception):
                raise ending

    async def _seat(self, it: Agent[..., Any]) -> None:
        """Makes one attempt after another."""
        try:
            while not self.stop.is_set():
                lease = await self._poll(it)
                if lease and lease["token"] is not None:
                    await Attempt(self.server, lease, self.stop).make(it, self.shared)
        finally:
            self.stop.set()

    async def _poll(self, it: Agent[..., Any]) -> Json | None:
        path = f"/agents/{quote(it.name, safe='')}/poll?wait={_POLL_SECONDS}s"
        poll = asyncio.create_task(self.server.request("POST", path, timeout=_POLL_SECONDS + 10))
        self.polling.add(poll)
        poll.add_done_callback(self.polling.discard)
        try:
            lease = await poll
        except Unreachable as error:
            if not self.is_away:
                log.warning("%s waits for the server: %s", it.name, error)
            self.is_away = True
            await asyncio.sleep(RETRY_SECONDS)
            return None
        self.is_away = False
        return lease
