"""One HTTP exchange, on the event loop or blocking. The standard library has only the second."""

import asyncio
import http.client
import io
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import SplitResult

_PIECE_BYTES = 1 << 16
_tls = cache(ssl.create_default_context)


@dataclass(frozen=True)
class Request:
    method: str
    server: SplitResult
    target: str
    headers: dict[str, str]
    body: bytes | None
    timeout: float
    """The longest silence, in seconds."""


@dataclass(frozen=True)
class Response:
    status: int
    reason: str
    content_type: str
    read: Callable[[], Awaitable[bytes]]
    """The next piece of the body, which is empty at its end."""

    async def whole(self) -> bytes:
        body = bytearray()
        while piece := await self.read():
            body += piece
        return bytes(body)


@dataclass(frozen=True)
class Transport:
    exchange: Callable[[Request], AbstractAsyncContextManager[Response]]
    sleep: Callable[[float], Awaitable[None]]


@asynccontextmanager
async def _exchange_blocking(request: Request) -> AsyncIterator[Response]:
    kind = http.client.HTTPSConnection if request.server.scheme == "https" else http.client.HTTPConnection
    with closing(kind(request.server.netloc, timeout=request.timeout)) as connection:
        # The server refuses a body that is too large without reading it, and its answer says so.
        with suppress(BrokenPipeError, ConnectionResetError):
            connection.request(request.method, request.target, request.body, request.headers)
        response = connection.getresponse()

        async def read() -> bytes:
            return response.read1(_PIECE_BYTES)

        yield Response(response.status, response.reason, response.getheader("Content-Type", ""), read)


async def _sleep_blocking(seconds: float) -> None:
    time.sleep(seconds)  # noqa: ASYNC251 - no loop runs this


class _Encoder(http.client.HTTPConnection):
    """Gives the bytes that `http.client` would send, with its checks of the target and the headers."""

    encoded = b""

    def send(self, data: Any) -> None:
        self.encoded += data


@asynccontextmanager
async def _exchange(request: Request) -> AsyncIterator[Response]:
    server, is_tls = request.server, request.server.scheme == "https"
    body, headers = request.body or b"", request.headers | {"Connection": "close"}
    # The server refuses a body that is too large and hangs up, and asyncio would lose the refusal in the failed write.
    asks_first = len(body) > _PIECE_BYTES
    headers |= {"Content-Length": str(len(body))} | ({"Expect": "100-continue"} if asks_first else {})
    encoder = _Encoder(server.netloc)
    encoder.request(request.method, request.target, headers=headers)
    address = server.hostname, server.port or (443 if is_tls else 80)
    async with asyncio.timeout(request.timeout):
        reader, writer = await asyncio.open_connection(*address, ssl=_tls() if is_tls else None)
    with closing(writer):
        writer.write(encoder.encoded + (b"" if asks_first else body))
        async with asyncio.timeout(request.timeout):
            status, reason, fields = await _head(reader)
            if status == 100:
                writer.write(body)
                status, reason, fields = await _head(reader)

        async def read() -> bytes:
            async with asyncio.timeout(request.timeout):
                if fields["Transfer-Encoding"] != "chunked":
                    return await reader.read(_PIECE_BYTES)
                size = int(await reader.readline(), 16)
                return (await reader.readexactly(size + 2))[:size]

        yield Response(status, reason, fields.get("Content-Type", ""), read)


async def _head(reader: asyncio.StreamReader) -> tuple[int, str, http.client.HTTPMessage]:
    head = io.BytesIO(await reader.readuntil(b"\r\n\r\n"))
    _, status, *reason = head.readline().decode("latin-1").split()
    return int(status), " ".join(reason), http.client.parse_headers(head)


ASYNC = Transport(_exchange, asyncio.sleep)
BLOCKING = Transport(_exchange_blocking, _sleep_blocking)
"""Its coroutines never suspend, so they need no event loop."""

BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, http.client.HTTPException)
"""What an exchange raises when no whole answer comes."""
