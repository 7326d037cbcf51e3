"""Takes the official Python client through many sessions, and prints each step's outcome.

Usage: quirks.py SESSIONS_FILE
"""

import asyncio
import json
import logging
import subprocess
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

SESSIONS_AT_ONCE = 6
MAX_PAGES = 5
Json = dict[str, Any]


def transport_for(session: Json) -> Any:
    if "command" in session:
        program, *args = session["command"]
        server = StdioServerParameters(
            command=program, args=args, env=session["env"], cwd=session["cwd"]
        )
        return stdio_client(server, errlog=subprocess.DEVNULL)
    return sse_client(session["url"]) if "/sse/" in session["url"] else session["url"]


async def outcome(seconds: float, step: Callable[[], Awaitable[str]]) -> str:
    try:
        return await asyncio.wait_for(step(), seconds)
    except TimeoutError:
        return "no answer"
    except MCPError as error:
        return f"error {error.code}"
    except Exception:  # noqa: BLE001 (a client may refuse an answer in any way)
        return "refused"


async def listed(method: Callable[..., Awaitable[Any]], key: str, field: str) -> str:
    names = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await method(cursor=cursor)
        names += [str(getattr(item, field)) for item in getattr(page, key)]
        cursor = page.next_cursor
        if not cursor:
            return f"[{' '.join(names)}]"
    return "endless"


async def call(client: Client, name: str) -> str:
    result = await client.call_tool(name, {})
    text = result.content[0].text if result.content else ""
    return "failed" if result.is_error else f"text {text}"


async def complete(client: Client, name: str) -> str:
    reference = types.PromptReference(type="ref/prompt", name=name)
    result = await client.complete(reference, {"name": "a", "value": ""})
    return f"[{' '.join(result.completion.values)}]"


async def take_steps(client: Client, session: Json, outcomes: Json) -> None:
    prefix = session["prefix"]
    steps = {
        "tools": lambda: listed(client.list_tools, "tools", "name"),
        "call": lambda: call(client, f"{prefix}t"),
        "next_call": lambda: call(client, f"{prefix}ok"),
        "prompts": lambda: listed(client.list_prompts, "prompts", "name"),
        "resources": lambda: listed(client.list_resources, "resources", "uri"),
        "templates": lambda: listed(
            client.list_resource_templates, "resource_templates", "uri_template"
        ),
        "complete": lambda: complete(client, f"{prefix}ok"),
    }
    if prefix:
        steps["neighbour"] = lambda: call(client, "well__t")
    for name, step in steps.items():
        outcomes[name] = await outcome(session["seconds"], step)


async def run(session: Json, turns: asyncio.Semaphore) -> Json:
    outcomes = {"connect": "refused"}
    async with turns:
        try:
            async with (
                asyncio.timeout(session["seconds"]) as connecting,
                Client(transport_for(session)) as client,
            ):
                connecting.reschedule(None)
                outcomes["connect"] = "done"
                await take_steps(client, session, outcomes)
        except Exception:  # The outcomes show how far the session came.
            logging.getLogger(__name__).exception("a session broke off")
    return outcomes


async def main(sessions: list[Json]) -> list[Json]:
    turns = asyncio.Semaphore(SESSIONS_AT_ONCE)
    return await asyncio.gather(*(run(session, turns) for session in sessions))


logging.disable()
json.dump(asyncio.run(main(json.loads(Path(sys.argv[1]).read_text()))), sys.stdout)
