"""Makes calls through the official Python client, and prints what came back.

Usage: client.py CALLS_AS_JSON COMMAND [ARGUMENT...]
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main(calls: str, command: str, *args: str) -> None:
    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    async with Client(stdio_client(server)) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = []
        for name, parameters in json.loads(calls):
            result = await client.call_tool(name, parameters)
            results.append({"failed": result.is_error, "text": result.content[0].text})
    json.dump({"tools": tools, "results": results}, sys.stdout)


asyncio.run(main(*sys.argv[1:]))
