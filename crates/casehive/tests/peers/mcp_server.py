"""An MCP server from the official SDK: on stdio, or on the loopback port that is its argument."""

import os
import sys
from typing import TypedDict

from mcp.server import MCPServer

server = MCPServer("peer")


class Sum(TypedDict):
    sum: int
    pid: int


@server.tool()
def add(a: int, b: int) -> Sum:
    return {"sum": a + b, "pid": os.getpid()}


@server.tool()
def bare() -> dict:
    return {"bare": True}


@server.tool()
def broken() -> str:
    raise ValueError("no good")


@server.tool()
def die() -> str:
    print("last words", file=sys.stderr, flush=True)
    os._exit(1)


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
