"""Calls a tool through the official client with each answer, and prints what was asked and got.

Usage: asking.py legacy|modern COMMAND [ARGUMENT...]
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import ElicitRequestParams, ElicitResult


async def main(era: str, command: str, *args: str) -> None:
    answers = [
        ElicitResult(action="decline"),
        ElicitResult(action="accept"),
        ElicitResult(action="accept", content={"allow": "session"}),
    ]
    asked: list[str] = []
    results: list[str] = []

    async def answer(_context: object, params: ElicitRequestParams) -> ElicitResult:
        asked.append(params.message)
        return answers.pop(0)

    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    mode = "auto" if era == "modern" else "legacy"
    async with Client(stdio_client(server), elicitation_callback=answer, mode=mode) as client:
        for message in "abcd":
            result = await client.call_tool("e__echo", {"message": message})
            results.append(result.content[0].text)
    json.dump({"asked": asked, "results": results}, sys.stdout)


asyncio.run(main(*sys.argv[1:]))
