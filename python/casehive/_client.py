"""The HTTP API, as methods."""

import base64
import mimetypes
import time
import uuid
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from ._server import ANSWER_SECONDS, RETRY_SECONDS, Json, Server, given

_WAIT_SECONDS = 30.0
_SHOWN_MAX = 10_000
_ENDED = ("COMPLETED", "FAULTED", "CANCELLED")


@dataclass(frozen=True)
class Case:
    """One run of a definition, as of one moment. `raw` is all that the API gave."""

    id: str
    name: str
    status: str
    context: dict[str, Any]
    reason: str | None
    waiting_for: list[dict[str, Any]]
    raw: dict[str, Any] = field(repr=False)

    @property
    def ended(self) -> bool:
        return self.status in _ENDED

    @classmethod
    def _of(cls, raw: Json) -> "Case":
        return cls(raw["id"], raw["name"], raw["status"], raw["context"], raw["reason"], raw["waitingFor"], raw)


def attachment(path: str | PathLike[str]) -> dict[str, str]:
    """An image or a PDF, in the form that a model's `attachments` take."""
    file = Path(path)
    media_type = mimetypes.guess_type(file)[0] or "application/octet-stream"
    return {"name": file.name, "mediaType": media_type, "base64": base64.b64encode(file.read_bytes()).decode()}


class AsyncClient:
    """Calls a server, on the running event loop. It holds no connection between calls, so it needs no closing.

    The defaults are `CASEHIVE_URL`, `CASEHIVE_TOKEN` and `CASEHIVE_TENANT`. With no URL it finds the server that is
    running on the project around the working folder, and with no token either it acts there as the operator.
    A request that is safe to repeat is repeated for `patience` seconds while the server is away.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, tenant: str | None = None, patience: float = 10
    ) -> None:
        self._server = Server.find(url, token, tenant, patience)
        self._shown: dict[str, str] = {}

    async def start(self, name: str, context: Mapping[str, Any] | None = None, *, key: str | None = None) -> Case:
        """Starts a case, and returns once that is on disk. The same `key` gives the same case."""
        body = {"name": name, "context": dict(context or {}), "idempotencyKey": key or _key()}
        return Case._of(await self._server.insist("POST", "/cases", body))

    async def run(self, name: str, context: Mapping[str, Any] | None = None, *, key: str | None = None) -> Case:
        """Starts a case, and waits until it has ended or waits for something outside."""
        return await self.wait(await self.start(name, context, key=key))

    async def case(self, case: Case | str) -> Case:
        """A case as it stands."""
        return Case._of(await self._server.get(_path(case)))

    def cases(self, /, **wanted: str | int) -> AsyncGenerator[Json, None]:
        """The cases that meet a filter, such as `key="T-1"` or `q="acme"`, the newest first and without contexts."""
        return self._server.items("/cases", wanted)

    async def wait(self, case: Case | str, *, timeout: float | None = None, to_end: bool = False) -> Case:
        """Waits until a case has ended or, unless `to_end`, waits for something outside, such as a person or an agent
        that is away. Raises `TimeoutError` after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            seconds = max(0.0, min(_WAIT_SECONDS, deadline - time.monotonic()))
            latest = Case._of(await self._server.get(_path(case), wait=f"{round(seconds * 1000)}ms"))
            if latest.ended or not (to_end or latest.status == "RUNNING"):
                return latest
            if time.monotonic() >= deadline:
                raise TimeoutError(f"the case {latest.id} is still {latest.status}")
            if latest.status != "RUNNING":
                await self._server.transport.sleep(RETRY_SECONDS)

    async def signal(self, case: Case | str, path: str, value: Any, *, append: bool = False) -> Case:
        """Writes a value into a case's context, at a path such as `order.status`; or appends it to the list there."""
        body = {"path": path, "value": value} | ({"append": True} if append else {})
        return Case._of(await self.request("POST", f"{_path(case)}/signals", body))

    def stream(self, case: Case | str, *, after: int = 0) -> AsyncGenerator[Json, None]:
        """A case's events after the one with this `seq`, and between them `TEXT_DELTA` and `TEXT_ABANDONED`. It ends
        with the case, and raises `Unreachable` if the connection is lost."""
        return self._server.events(f"{_path(case)}/stream?after={after}")

    async def why(self, case: Case | str) -> Json:
        """What a case waits for, and why each agent was chosen."""
        return await self._server.get(f"{_path(case)}/why")

    def attempts(self, case: Case | str) -> AsyncGenerator[Json, None]:
        """Each attempt that an agent has made in a case."""
        return self._server.items(f"{_path(case)}/attempts", {})

    async def cancel(self, case: Case | str, reason: str | None = None) -> Case:
        """Ends a case and its sub-cases."""
        return Case._of(await self._server.insist("POST", f"{_path(case)}/cancel", {"reason": reason}))

    async def retry(self, case: Case | str, *, renames: Mapping[str, str] | None = None) -> Case:
        """Goes on from where a case failed, as a new case. `renames` maps bindings' old names to their new ones."""
        return Case._of(await self.request("POST", f"{_path(case)}/retry", {"renames": dict(renames or {})}))

    async def rerun(self, case: Case | str, binding: str, *, revision: int | None = None) -> Json:
        """Runs a case again from one of its bindings, as a new case."""
        body = {"from": binding, "revision": revision}
        return await self._server.insist("POST", f"{_path(case)}/rerun", body, key=_key())

    async def upgrade(
        self, case: Case | str, *, revision: int | None = None, renames: Mapping[str, str] | None = None
    ) -> Case:
        """Moves an open case to a revision of the project, by default the latest."""
        body = {"revision": revision, "renames": dict(renames or {})}
        return Case._of(await self.request("POST", f"{_path(case)}/upgrade", body))

    async def bulk(
        self,
        /,
        action: Literal["cancel", "retry", "upgrade", "suspend", "resume"],
        *,
        dry_run: bool = False,
        **wanted: str | int,
    ) -> Json:
        """Does one thing to each case that meets a filter, and waits until that is finished."""
        path, body = f"/cases/bulk?dryRun={str(dry_run).lower()}", {"action": action, "filter": wanted}
        bulk = await self._server.insist("POST", path, body, key=_key())
        while not bulk["finished"]:
            bulk = await self._server.get(f"/bulk/{bulk['id']}", wait=f"{_WAIT_SECONDS:.0f}s")
        return bulk

    async def feedback(
        self,
        case: Case | str,
        score: float | None = None,
        binding: str | None = None,
        *,
        expected: Any = None,
        note: str | None = None,
    ) -> Case:
        """Scores the work done in a case, from 0 to 1. `expected` is the right output, and makes the default 0."""
        body = given(score=score, binding=binding, expected=expected, note=note)
        return Case._of(await self.request("POST", f"{_path(case)}/feedback", body))

    async def inbox(self, case: Case | str | None = None) -> list[Json]:
        """The open entries, or those of one case."""
        entries = [it async for it in self._server.items("/inbox", {} if case is None else {"caseId": _id(case)})]
        shown = {entry["id"]: entry["version"] for entry in entries if "version" in entry}
        self._shown = dict([*(self._shown | shown).items()][-max(_SHOWN_MAX, len(shown)) :])
        return entries

    async def resolve(
        self,
        entry: str,
        outcome: str | None = None,
        data: Mapping[str, Any] | None = None,
        *,
        version: str | None = None,
    ) -> None:
        """Answers the inbox entry with this id. Raises `Error` with the status 409 if it has changed since it had this
        `version`, which by default is the one that `inbox` last gave."""
        body = {"outcome": outcome, "data": dict(data or {})} | given(version=version or self._shown.get(entry))
        await self.request("POST", f"/inbox/{quote(entry, safe='')}/resolve", body)
        self._shown.pop(entry, None)

    async def fire(self, trigger: str, data: Any = None) -> Json:
        """Fires a trigger by hand."""
        path = f"/triggers/{quote(trigger, safe='')}/fire"
        return await self._server.insist("POST", path, {"data": data}, key=_key())

    async def publish(self, type: str, data: Any = None, *, source: str = "python", id: str | None = None) -> Json:
        """Sends a CloudEvent to the triggers and cases that wait for its type. One `source` and `id` count once."""
        event = {"specversion": "1.0", "type": type, "source": source, "id": id or _key(), "data": data}
        return await self._server.insist("POST", "/events", event)

    async def health(self, *, window: str | None = None, definition: str | None = None) -> Json:
        """How the project is doing: `score`, `resultScore` and `areas`."""
        return await self._server.get("/health", window=window or None, definition=definition or None)

    async def spend(self, *, days: int | None = None) -> Json:
        """What was spent, by agent, definition and day."""
        return await self._server.get("/spend", days=days)

    def audit(self, /, **wanted: str) -> AsyncGenerator[Json, None]:
        """Who did what, the newest first. The filter has `by`, `action`, `caseId`, `q`, `since` and `until`."""
        return self._server.items("/audit", wanted)

    async def request(self, method: str, path: str, body: Any = None, *, timeout: float = ANSWER_SECONDS) -> Json:
        """Sends one request, once. `path` is under `/api/v1`."""
        return await self._server.request(method, path, body, timeout=timeout)


def _key() -> str:
    return uuid.uuid4().hex


def _id(case: Case | str) -> str:
    return case.id if isinstance(case, Case) else case


def _path(case: Case | str) -> str:
    return f"/cases/{quote(_id(case), safe='')}"
