"""Finding a server, and sending it requests."""

import json
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

from ._errors import Error, Unreachable
from ._http import ASYNC, BROKEN, Request, Response, Transport

RETRY_SECONDS = 0.25
ANSWER_SECONDS = 330
_STREAM_SILENCE_SECONDS = 60

Json = dict[str, Any]


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, repr=False)
class Server:
    url: str | None
    token: str | None
    tenant: str | None
    folder: Path
    patience: float
    transport: Transport = ASYNC

    @classmethod
    def find(cls, url: str | None, token: str | None, tenant: str | None, patience: float) -> Self:
        url = url or os.environ.get("CASEHIVE_URL")
        if url and urlsplit(url).scheme not in ("http", "https"):
            raise ValueError(f"{url!r} is not a URL such as http://127.0.0.1:7400")
        token = token or os.environ.get("CASEHIVE_TOKEN")
        tenant = tenant or os.environ.get("CASEHIVE_TENANT")
        return cls(url, token, tenant, Path(os.environ.get("CASEHIVE_DIR", ".")).resolve(), patience)

    async def request(
        self, method: str, path: str, body: Any = None, *, timeout: float = ANSWER_SECONDS, key: str | None = None
    ) -> Json:
        async with self._exchange(method, path, body, timeout, key) as response:
            answer: Json = json.loads(await response.whole())
            return answer

    async def insist(self, method: str, path: str, body: Any = None, *, key: str | None = None) -> Json:
        """For a request that is safe to repeat, in itself or by its idempotency `key`."""
        deadline = None
        while True:
            try:
                return await self.request(method, path, body, key=key)
            except Unreachable:
                deadline = deadline or time.monotonic() + self.patience
                if time.monotonic() >= deadline:
                    raise
                await self.transport.sleep(RETRY_SECONDS)

    async def get(self, path: str, **query: Any) -> Json:
        return await self.insist("GET", f"{path}?{urlencode(given(**query))}")

    async def items(self, path: str, query: Mapping[str, Any]) -> AsyncGenerator[Json, None]:
        while True:
            page = await self.get(path, **query)
            for item in page["items"]:
                yield item
            if page["next"] is None:
                return
            query = {**query, "after": page["next"]}

    async def events(self, path: str) -> AsyncGenerator[Json, None]:
        async with self._exchange("GET", path, None, _STREAM_SILENCE_SECONDS, None) as response:
            rest = b""
            while piece := await response.read():
                *lines, rest = (rest + piece).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:"):
                        yield json.loads(line[5:])

    @asynccontextmanager
    async def _exchange(
        self, method: str, path: str, body: Any, timeout: float, key: str | None
    ) -> AsyncIterator[Response]:
        """Gives the response if it is a success."""
        content = None if body is None else json.dumps(body, allow_nan=False).encode()
        url, token = self._address()
        parts = urlsplit(url)
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        headers |= {"Casehive-Tenant": self.tenant} if self.tenant else {}
        headers |= {"Idempotency-Key": key} if key else {}
        request = Request(method, parts, f"{parts.path.rstrip('/')}/api/v1{path}", headers, content, timeout)
        try:
            async with self.transport.exchange(request) as response:
                if response.status < 300:
                    yield response
                    return
                text = await response.whole()
            # A proxy refuses in its own words, which are seldom JSON.
            is_proxys = 400 <= response.status < 500 and "json" not in response.content_type
            refusal = {"detail": f"HTTP {response.status} {response.reason}, from a proxy"}
            answer: Json = refusal if is_proxys else json.loads(text)
        except BROKEN as cause:
            why = "it closed the connection" if isinstance(cause, EOFError) else str(cause) or "timed out"
            raise Unreachable(503, f"no answer from casehive at {url}: {why}") from cause
        if response.status == 401 and self._address()[1] != token:
            raise Unreachable(503, f"casehive at {url} has restarted")
        error = Unreachable if response.status in (429, 502, 503, 504) else Error
        raise error(response.status, answer.get("detail", response.reason))

    def _address(self) -> tuple[str, str | None]:
        """Read for each request, since a server that restarts has a new token and may have a new port."""
        if self.url:
            return self.url, self.token
        data = os.environ.get("CASEHIVE_DATA")
        folders = [Path(data)] if data else [it / ".casehive" for it in (self.folder, *self.folder.parents)]
        for file in (folder / "server.json" for folder in folders):
            if file.is_file():
                server = json.loads(file.read_bytes())
                return server["url"], self.token or server["token"]
        raise Unreachable(503, "no server has run on this project: start `casehive serve`, or set CASEHIVE_URL")
