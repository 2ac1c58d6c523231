"""A function as a remote agent: it polls for tasks, renews its lease while it works, and replies."""

import asyncio
import inspect
import json
import logging
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar
from urllib.parse import quote

from ._client import Client, Error, Unreachable

_log = logging.getLogger("casehive")
_POLL_SECONDS = 20
_RETRY_SECONDS = 0.25
_PARTING_SECONDS = 10

P = ParamSpec("P")
R = TypeVar("R")


class Decline(Exception):
    """Raise this to pass the task to another agent."""


class Unknown(Exception):
    """Raise this if the work may or may not have been done. The task keeps its key, and follows `onUnknown`."""


class Busy(Exception):
    """Raise this to be left alone for some seconds. It costs the task no attempt."""

    def __init__(self, seconds: float = 1) -> None:
        super().__init__(f"busy for {seconds} s")
        self.seconds = seconds


class Reply:
    """Return this to give more than an output, such as `Reply(output=answer, cost=0.02)`."""

    def __init__(self, **fields: Any) -> None:
        self.fields = fields


@dataclass(frozen=True)
class Task:
    """What a function gets as its parameter `task`, if it has one."""

    key: str
    """Repeats only when the outcome of an earlier attempt is unknown, so it serves as an idempotency key."""
    case_id: str
    capability: str
    attempt: int
    last_failure: str | None
    society: dict[str, Any]
    over: threading.Event = field(default_factory=threading.Event)
    """Set when the result is no longer wanted. An async function is cancelled then too."""
    traceparent: str | None = None
    """The W3C trace context of the attempt, if casehive sends traces."""
    write: Callable[[str], None] = field(default=lambda _: None, repr=False, compare=False)
    """Adds to the text that the case's stream shows. A piece that cannot be delivered is dropped."""


@dataclass(frozen=True)
class Agent(Generic[P, R]):
    """A function that `serve` can run. It can still be called as it was."""

    name: str
    function: Callable[P, R]
    concurrency: int

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


def agent(name: str, *, concurrency: int = 1) -> Callable[[Callable[P, R]], Agent[P, R]]:
    """Makes a plain or async function do the tasks of an agent that casehive.yaml declares with no body.

    The function gets the task's input, and returns its output. An exception fails the attempt, unless it is
    `Decline`, `Busy` or `Unknown`.
    """
    if not isinstance(name, str) or concurrency < 1:
        raise ValueError('write @casehive.agent("name"), with a concurrency of at least 1')
    return lambda function: Agent(name, function, concurrency)


def serve(*agents: Agent[..., Any], client: Client | None = None, stop: threading.Event | None = None) -> None:
    """Does the agents' tasks until SIGINT, SIGTERM or `stop`, and then finishes those that it holds.

    It waits out a server that is away, and raises `Error` if the server refuses its token or knows no such agent.
    """
    shift = _Shift(client or Client(), stop or threading.Event())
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
    try:
        shift.run(agents)
    finally:
        restore()


def _in_thread(function: Callable[[], R]) -> "Future[R]":
    """A daemon's, so that a poll which is still open does not keep the process alive."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:  # noqa: BLE001 - whoever waits for the future gets it
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return future


async def _contained(work: Awaitable[R]) -> R:
    """These two would stop the loop that all async functions share."""
    try:
        return await work
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(repr(error)) from error


class _Shift:
    def __init__(self, client: Client, stop: threading.Event) -> None:
        self.client = client
        self.stop = stop
        # Async functions share one loop, so that what they keep between calls stays usable.
        self.loop = asyncio.new_event_loop()
        self.held: set[Future[None]] = set()

    def run(self, agents: tuple[Agent[..., Any], ...]) -> None:
        _in_thread(self.loop.run_forever)
        pollers = [self._begin(it) for it in agents for _ in range(it.concurrency)]
        self.stop.wait()
        wait(self.held.copy())
        self.loop.call_soon_threadsafe(self.loop.stop)
        for poller in filter(Future.done, pollers):
            poller.result()

    def _begin(self, it: Agent[..., Any]) -> "Future[None]":
        poller = _in_thread(lambda: self._poll(it))
        poller.add_done_callback(lambda _: self.stop.set())
        return poller

    def _poll(self, it: Agent[..., Any]) -> None:
        path, is_away = f"/agents/{quote(it.name, safe='')}/poll?wait={_POLL_SECONDS}s", False
        while not self.stop.is_set():
            try:
                lease = self.client.request("POST", path, timeout=_POLL_SECONDS + 10)
            except Unreachable as error:
                if not is_away:
                    _log.warning("%s waits for the server: %s", it.name, error)
                is_away = True
                self.stop.wait(_RETRY_SECONDS)
                continue
            is_away = False
            if lease["token"] is not None:
                held: Future[None] = Future()
                self.held.add(held)
                try:
                    self._attempt(it, lease)
                finally:
                    self.held.discard(held)
                    held.set_result(None)

    def _attempt(self, it: Agent[..., Any], lease: dict[str, Any]) -> None:
        facts, path, beat = lease["task"], f"/attempts/{lease['token']}", lease["leaseMs"] / 4000
        known = (facts[name] for name in ("key", "caseId", "capability", "attempt", "lastFailure"))
        key, case_id, capability, attempt, failure = known

        def write(text: str) -> None:
            with suppress(Error):
                self.client.request("POST", f"{path}/text", {"text": text}, timeout=beat * 2)

        traceparent = facts.get("traceparent")
        task = Task(key, case_id, capability, attempt, failure, lease["society"], traceparent=traceparent, write=write)
        if self.stop.is_set():
            return self._reply(path, {"busy": 0})
        given = {"task": task} if "task" in inspect.signature(it.function).parameters else {}
        work = _in_thread(lambda: it.function(lease["input"], **given))
        self._keep_lease(work, task, path, beat)
        if work.exception() is None and inspect.iscoroutine(work.result()):
            work = asyncio.run_coroutine_threadsafe(_contained(work.result()), self.loop)
            self._keep_lease(work, task, path, beat)
        if not task.over.is_set():
            self._reply(path, _answer(it, work))

    def _keep_lease(self, work: "Future[Any]", task: Task, path: str, beat: float) -> None:
        """Returns when the work has ended. A thread cannot be stopped, so one that is no longer wanted keeps its seat."""
        ended, pause = threading.Event(), beat
        work.add_done_callback(lambda _: ended.set())
        while not ended.wait(pause):
            try:
                self.client.request("POST", f"{path}/heartbeat", timeout=beat * 2)
                pause = beat
            except Unreachable:
                pause = min(beat, _RETRY_SECONDS)
            except Error:
                task.over.set()
                work.cancel()
                ended.wait()

    def _reply(self, path: str, answer: dict[str, Any]) -> None:
        deadline, is_second = None, False
        while True:
            try:
                self.client.request("POST", f"{path}/reply", answer, timeout=30)
                return
            except Unreachable as error:
                if self.stop.is_set():
                    deadline = deadline or time.monotonic() + _PARTING_SECONDS
                if deadline and time.monotonic() >= deadline:
                    return _log.warning("stopped with a reply undelivered: %s", error)
                time.sleep(_RETRY_SECONDS)
            except Error as error:
                if error.status not in (400, 413, 422) or is_second:
                    return _log.info("a reply was not taken: %s", error)
                # Work whose output cannot be delivered has been done all the same.
                kind = "unknown" if "output" in answer or "unknown" in answer else "fail"
                answer, is_second = {kind: f"the server refused its reply: {error}"}, True


def _answer(it: Agent[..., Any], work: "Future[Any]") -> dict[str, Any]:
    try:
        result = work.result()
        answer = result.fields if isinstance(result, Reply) else {"output": result}
        json.dumps(answer, allow_nan=False)
        return answer
    except Decline as decline:
        return {"decline": str(decline) or "it gave no reason"}
    except Unknown as unknown:
        return {"unknown": str(unknown) or "it gave no reason"}
    except Busy as busy:
        return {"busy": busy.seconds}
    except BaseException as error:  # noqa: BLE001 - whatever the function raises fails the attempt
        _log.exception("%s failed", it.name)
        return {"fail": f"{type(error).__name__}: {error}"}
