"""Drives `casehive mcp` with the official client. The arguments are the command; it prints what it saw, as JSON."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main():
    async with Client(StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])) as client:
        tools = (await client.list_tools()).tools
        calls = [("startCase", {"name": "main", "wait": "60s"}), ("getHealth", {}), ("getCase", {"id": "ffff"})]
        results = [await client.call_tool(name, arguments) for name, arguments in calls]
    seen = [{"failed": result.is_error, **json.loads(result.content[0].text)} for result in results]
    print(json.dumps({"tools": [tool.name for tool in tools], "results": seen}))


asyncio.run(main())
