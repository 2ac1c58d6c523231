"""A function as an agent: what it is given, and how it may end."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar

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
    """Adds to the text that the case's stream shows. It does not block, and what cannot be delivered is dropped."""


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
