"""One attempt: it calls the function, renews the lease and sends the text meanwhile, and replies."""

import asyncio
import dataclasses
import inspect
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from ._agent import Agent, Busy, Decline, Reply, Task, Unknown
from ._errors import Error, Unreachable
from ._server import RETRY_SECONDS, Json, Server

log = logging.getLogger("casehive")
_PARTING_SECONDS = 10

R = TypeVar("R")


def in_thread(function: Callable[[], R]) -> "Future[R]":
    """A daemon's, so that a function which hangs does not keep the process alive."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:  # noqa: BLE001 - whoever waits for the future gets it
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return future


class Attempt:
    def __init__(self, server: Server, lease: Json, stop: threading.Event) -> None:
        self.server, self.stop, self.input = server, stop, lease["input"]
        self.path, self.beat = f"/attempts/{lease['token']}", lease["leaseMs"] / 4000
        self.loop, self.stirred = asyncio.get_running_loop(), asyncio.Event()
        self.text: deque[str] = deque()
        facts = lease["task"]
        self.task = Task(
            key=facts["key"],
            case_id=facts["caseId"],
            capability=facts["capability"],
            attempt=facts["attempt"],
            last_failure=facts["lastFailure"],
            society=lease["society"],
            traceparent=facts.get("traceparent"),
            write=self._write,
        )

    async def make(self, it: Agent[..., Any], shared: asyncio.AbstractEventLoop) -> None:
        """An async function runs on the `shared` loop, and any other on a thread of its own."""
        given = {"task": self.task} if "task" in inspect.signature(it.function).parameters else {}

        def call() -> Any:
            return it.function(self.input, **given)

        if inspect.iscoroutinefunction(it.function):
            work = asyncio.run_coroutine_threadsafe(_contained(call), shared)
        else:
            work = in_thread(call)
            await self._keep_lease(work)
            if work.exception() is None and inspect.iscoroutine(work.result()):
                work = asyncio.run_coroutine_threadsafe(_contained(work.result), shared)
        await self._keep_lease(work)
        if not self.task.over.is_set():
            await self._reply(_answer(it, work))

    def _write(self, text: str) -> None:
        self.text.append(str(text))
        self._stir()

    def _stir(self, *_: object) -> None:
        # Text may be written after serving has ended, when the loop is closed.
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(self.stirred.set)

    async def _keep_lease(self, work: "Future[Any]") -> None:
        """Returns when the work has ended. A thread cannot be stopped, so one that is no longer wanted keeps its seat."""
        work.add_done_callback(self._stir)
        pause = self.beat
        while self.text or not work.done():
            if not self.text:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.stirred.wait(), pause)
            self.stirred.clear()
            text = "".join(self.text.popleft() for _ in range(len(self.text)))
            if self.task.over.is_set():
                work.cancel()
            elif text or not work.done():
                pause = await self._renew(text, work)

    async def _renew(self, text: str, work: "Future[Any]") -> float:
        """Gives the seconds until the next renewal. Text renews a lease as a heartbeat does."""
        route, body = ("text", {"text": text}) if text else ("heartbeat", None)
        try:
            await self.server.request("POST", f"{self.path}/{route}", body, timeout=self.beat * 2)
        except Unreachable:
            return min(self.beat, RETRY_SECONDS)
        except Error:
            if text:
                return await self._renew("", work)
            self.task.over.set()
            work.cancel()
        return float(self.beat)

    async def _reply(self, answer: Json) -> None:
        deadline, is_second = None, False
        while True:
            try:
                await self.server.request("POST", f"{self.path}/reply", answer, timeout=30)
                return
            except Unreachable as error:
                if self.stop.is_set():
                    deadline = deadline or time.monotonic() + _PARTING_SECONDS
                if deadline and time.monotonic() >= deadline:
                    return log.warning("stopped with a reply undelivered: %s", error)
                await asyncio.sleep(RETRY_SECONDS)
            except Error as error:
                if error.status not in (400, 413, 422) or is_second:
                    return log.info("a reply was not taken: %s", error)
                # Work whose output cannot be delivered has been done all the same.
                kind = "unknown" if "output" in answer or "unknown" in answer else "fail"
                answer, is_second = {kind: f"the server refused its reply: {error}"}, True


async def _contained(work: Callable[[], Awaitable[R]]) -> R:
    """These two would stop the loop that all async functions share."""
    try:
        return await work()
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(repr(error)) from error


def _plain(value: Any) -> Any:
    """Agent frameworks answer with these."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def _answer(it: Agent[..., Any], work: "Future[Any]") -> Json:
    try:
        result = work.result()
        answer = result.fields if isinstance(result, Reply) else {"output": result}
        plain: Json = json.loads(json.dumps(answer, allow_nan=False, default=_plain))
        return plain
    except Decline as decline:
        return {"decline": str(decline) or "it gave no reason"}
    except Unknown as unknown:
        return {"unknown": str(unknown) or "it gave no reason"}
    except Busy as busy:
        return {"busy": busy.seconds}
    except BaseException as error:
        log.exception("%s failed", it.name)
        return {"fail": f"{type(error).__name__}: {error}"}
