"""An MCP server from an early official SDK: on stdio, or by SSE on the loopback port that is its argument."""

import os
import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("peer", host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 0)


@server.tool()
def add(a: int, b: int) -> dict:
    return {"sum": a + b, "pid": os.getpid()}


server.run("sse" if sys.argv[1:] else "stdio")
