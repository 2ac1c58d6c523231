"""The HTTP API."""

import http.client
import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

_WAIT_SECONDS = 30.0
_STREAM_SILENCE_SECONDS = 60
_SHOWN_MAX = 10_000
_ENDED = ("COMPLETED", "FAULTED", "CANCELLED")


class Error(Exception):
    """The server refused a request. `status` is the HTTP status, and the message names the cause."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Unreachable(Error):
    """The server did not answer, or cannot serve the request now. It may or may not have been carried out."""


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
    def _of(cls, raw: dict[str, Any]) -> "Case":
        return cls(raw["id"], raw["name"], raw["status"], raw["context"], raw["reason"], raw["waitingFor"], raw)


class Client:
    """Calls a server. It can be shared among threads.

    The defaults are `CASEHIVE_URL`, `CASEHIVE_TOKEN` and `CASEHIVE_TENANT`. With no URL it finds the server that is
    running on the project around the working folder, and with no token either it acts there as the operator.
    A request that is safe to repeat is repeated for `patience` seconds while the server is away.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, tenant: str | None = None, patience: float = 10
    ) -> None:
        self._url = url or os.environ.get("CASEHIVE_URL")
        self._token = token or os.environ.get("CASEHIVE_TOKEN")
        self._tenant = tenant or os.environ.get("CASEHIVE_TENANT")
        self._folder = Path(os.environ.get("CASEHIVE_DIR", ".")).resolve()
        self._patience = patience
        self._shown: dict[str, str] = {}
        if self._url and urlsplit(self._url).scheme not in ("http", "https"):
            raise ValueError(f"{self._url!r} is not a URL such as http://127.0.0.1:7400")

    def start(self, name: str, context: Mapping[str, Any] | None = None, *, key: str | None = None) -> Case:
        """Starts a case, and returns once that is on disk. The same `key` gives the same case."""
        body = {"name": name, "context": dict(context or {}), "idempotencyKey": key or uuid.uuid4().hex}
        return Case._of(self._insist("POST", "/cases", body))

    def run(self, name: str, context: Mapping[str, Any] | None = None, *, key: str | None = None) -> Case:
        """Starts a case, and waits until it has ended or waits for something outside."""
        return self.wait(self.start(name, context, key=key))

    def case(self, case: Case | str) -> Case:
        """A case as it stands."""
        return Case._of(self._insist("GET", _path(case)))

    def cases(self, **wanted: str | int) -> Iterator[dict[str, Any]]:
        """The cases that meet a filter, such as `key="T-1"` or `q="acme"`, the newest first and without contexts."""
        return self._items("/cases", {name: str(value) for name, value in wanted.items()})

    def wait(self, case: Case | str, *, timeout: float | None = None, to_end: bool = False) -> Case:
        """Waits until a case has ended or, unless `to_end`, waits for something outside, such as a person or an agent
        that is away. Raises `TimeoutError` after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            seconds = max(0.0, min(_WAIT_SECONDS, deadline - time.monotonic()))
            latest = Case._of(self._insist("GET", f"{_path(case)}?wait={round(seconds * 1000)}ms"))
            if latest.ended or not (to_end or latest.status == "RUNNING"):
                return latest
            if time.monotonic() >= deadline:
                raise TimeoutError(f"the case {latest.id} is still {latest.status}")
            if latest.status != "RUNNING":
                time.sleep(0.25)

    def signal(self, case: Case | str, path: str, value: Any, *, append: bool = False) -> Case:
        """Writes a value into a case's context, at a path such as `order.status`; or appends it to the list there."""
        body = {"path": path, "value": value} | ({"append": True} if append else {})
        return Case._of(self.request("POST", f"{_path(case)}/signals", body))

    def stream(self, case: Case | str, *, after: int = 0) -> Iterator[dict[str, Any]]:
        """A case's events after the one with this `seq`, and between them `TEXT_DELTA` and `TEXT_ABANDONED`. It ends
        with the case, and raises `Unreachable` if the connection is lost."""
        with self._exchange("GET", f"{_path(case)}/stream?after={after}", None, _STREAM_SILENCE_SECONDS) as response:
            yield from (json.loads(line[5:]) for line in response if line.startswith(b"data:"))

    def cancel(self, case: Case | str, reason: str | None = None) -> Case:
        """Ends a case and its sub-cases."""
        return Case._of(self._insist("POST", f"{_path(case)}/cancel", {"reason": reason}))

    def feedback(
        self,
        case: Case | str,
        score: float | None = None,
        binding: str | None = None,
        *,
        expected: Any = None,
        note: str | None = None,
    ) -> Case:
        """Scores the work done in a case, from 0 to 1. `expected` is the right output, and makes the default 0."""
        given = {"score": score, "binding": binding, "expected": expected, "note": note}
        body = {key: value for key, value in given.items() if value is not None}
        return Case._of(self.request("POST", f"{_path(case)}/feedback", body))

    def inbox(self, case: Case | str | None = None) -> list[dict[str, Any]]:
        """The open entries, or those of one case."""
        entries = list(self._items("/inbox", {} if case is None else {"caseId": _id(case)}))
        shown = {entry["id"]: entry["version"] for entry in entries if "version" in entry}
        self._shown = dict([*(self._shown | shown).items()][-max(_SHOWN_MAX, len(shown)) :])
        return entries

    def resolve(
        self,
        entry: str,
        outcome: str | None = None,
        data: Mapping[str, Any] | None = None,
        *,
        version: str | None = None,
    ) -> None:
        """Answers the inbox entry with this id. Raises `Error` with the status 409 if it has changed since it had this
        `version`, which by default is the one that `inbox` last gave."""
        version = version or self._shown.get(entry)
        body = {"outcome": outcome, "data": dict(data or {})} | ({"version": version} if version else {})
        self.request("POST", f"/inbox/{quote(entry, safe='')}/resolve", body)
        self._shown.pop(entry, None)

    def health(self, *, window: str | None = None, definition: str | None = None) -> dict[str, Any]:
        """How the project is doing: `score`, `resultScore` and `areas`."""
        query = {name: value for name, value in [("window", window), ("definition", definition)] if value}
        return self._insist("GET", f"/health?{urlencode(query)}")

    def request(self, method: str, path: str, body: Any = None, *, timeout: float = 330) -> dict[str, Any]:
        """Sends one request, once. `path` is under `/api/v1`."""
        with self._exchange(method, path, body, timeout) as response:
            answer: dict[str, Any] = json.loads(response.read())
            return answer

    @contextmanager
    def _exchange(self, method: str, path: str, body: Any, timeout: float) -> Iterator[http.client.HTTPResponse]:
        """Gives the response if it is a success."""
        content = None if body is None else json.dumps(body, allow_nan=False).encode()
        url, token = self._address()
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        connection = kind(parts.netloc, timeout=timeout)
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        headers |= {"Casehive-Tenant": self._tenant} if self._tenant else {}
        try:
            # The server refuses a body that is too large without reading it, and its answer says so.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, f"{parts.path.rstrip('/')}/api/v1{path}", content, headers)
            response = connection.getresponse()
            if response.status < 300:
                yield response
                return
            text = response.read()
            # A proxy refuses in its own words, which are seldom JSON.
            is_proxys = 400 <= response.status < 500 and "json" not in response.getheader("Content-Type", "")
            refusal = {"detail": f"HTTP {response.status} {response.reason}, from a proxy"}
            answer: dict[str, Any] = refusal if is_proxys else json.loads(text)
        except (OSError, http.client.HTTPException, ValueError) as cause:
            raise Unreachable(503, f"no answer from casehive at {url}: {cause}") from cause
        finally:
            connection.close()
        if response.status == 401 and self._address()[1] != token:
            raise Unreachable(503, f"casehive at {url} has restarted")
        error = Unreachable if response.status in (429, 502, 503, 504) else Error
        raise error(response.status, answer.get("detail", response.reason))

    def _insist(self, method: str, path: str, body: Any = None) -> dict[str, Any]:
        deadline = None
        while True:
            try:
                return self.request(method, path, body)
            except Unreachable:
                deadline = deadline or time.monotonic() + self._patience
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.25)

    def _items(self, path: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
        while True:
            page = self._insist("GET", f"{path}?{urlencode(query)}")
            yield from page["items"]
            if page["next"] is None:
                return
            query = query | {"after": page["next"]}

    def _address(self) -> tuple[str, str | None]:
        """Read for each request, since a server that restarts has a new token and may have a new port."""
        if self._url:
            return self._url, self._token
        given = os.environ.get("CASEHIVE_DATA")
        folders = [Path(given)] if given else [it / ".casehive" for it in (self._folder, *self._folder.parents)]
        for file in (folder / "server.json" for folder in folders):
            if file.is_file():
                server = json.loads(file.read_bytes())
                return server["url"], self._token or server["token"]
        raise Unreachable(503, "no server has run on this project: start `casehive serve`, or set CASEHIVE_URL")


def _id(case: Case | str) -> str:
    return case.id if isinstance(case, Case) else case


def _path(case: Case | str) -> str:
    return f"/cases/{quote(_id(case), safe='')}"
