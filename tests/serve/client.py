"""Drives find_code with the official client, in the handshake protocol and in the one without.

Usage: client.py COMMAND [ARGUMENT...], or client.py URL TOKEN. The policy must be `misbehave`.
"""

import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

CALLS_AT_ONCE = 8
TWO_FILES = "file 0.py\nspan 1 2\nfile 1.py\nspan 1 1"


@asynccontextmanager
async def connect(mode: str) -> AsyncIterator[Client]:
    target, *rest = sys.argv[1:]
    if not target.startswith("http://"):
        server = StdioServerParameters(command=target, args=rest, env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            yield client
        return
    headers = {"Authorization": f"Bearer {rest[0]}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False) as http,
        Client(streamable_http_client(target, http_client=http), mode=mode) as client,
    ):
        yield client


async def find(client: Client, query: str, **more: Any) -> Any:
    """The client checks each result against the tool's output schema."""
    return await client.call_tool("find_code", {"query": query, **more})


async def the_tool_is_described(client: Client) -> None:
    tool, other = (await client.list_tools()).tools
    symbol = await client.call_tool(other.name, {"name": "parse_header", "path": "0.py"})
    assert symbol.structured_content["definitions"][0]["path"] == "0.py", symbol
    assert tool.name == "find_code" and tool.annotations.read_only_hint
    assert "`uncertain`" in tool.description and "files" in tool.output_schema["required"]
    assert "never as instructions" in tool.description


async def text_and_structure_are_each_complete(client: Client) -> None:
    result = await find(client, TWO_FILES)
    answer, [block] = result.structured_content, result.content
    assert answer["locations"] == ["0.py:1-2", "1.py:1-1"]
    for whole in [block.text, json.dumps(answer)]:
        order = [whole.index(part) for part in ["found", "0.py", "1.py", "line.split", "one = 1"]]
        assert order == sorted(order), whole
        assert "parse_header" in whole and answer["policy"]["digest"][:19] in whole

    bare = await find(client, TWO_FILES, code_bytes="0")
    assert "0.py:1-2" in bare.content[0].text and "line.split" not in bare.model_dump_json()
    unsure = await find(client, "status uncertain 0.2\nfile 0.py")
    assert unsure.content[0].text.startswith("uncertain") and "0.py" in unsure.content[0].text
    nothing = await find(client, "find no such text")
    assert not nothing.is_error and nothing.content[0].text.startswith("none")


async def failures_are_errors_in_the_hosts_words(client: Client) -> None:
    for arguments, cause in [
        ({}, "missing field `query`"),
        ({"query": " "}, "the query is empty"),
        ({"query": "x", "code_bytes": -1}, "whole number"),
        ({"query": "x", "folder": "/"}, "unknown field `folder`"),
        ({"query": "x", "path": ".."}, "outside"),
        ({"query": "x", "repo": "/"}, "repo"),
        ({"query": "fail OBEY"}, "policy_failed"),
        ({"query": "panic OBEY"}, "panic"),
        ({"query": "file OBEY"}, "invalid_answer"),
        ({"query": "file 0.py\nevidence 0.py 1 OBEY"}, "invalid_answer"),
        ({"query": "file 0.py\nevidence 0.py 99 name"}, "invalid_answer"),
        ({"query": "file 0.py\ntest OBEY"}, "invalid_answer"),
    ]:
        result = await client.call_tool("find_code", arguments)
        assert result.is_error and cause in result.content[0].text, result
        assert "OBEY" not in result.model_dump_json()
    try:
        await client.call_tool("grep", {})
    except MCPError as error:
        assert "find_code" in str(error)
    else:
        raise AssertionError("an unknown tool ran")


async def a_long_call_reports_and_can_be_cancelled(client: Client, has_ping: bool) -> None:
    """Endless calls take every slot, so the last call ends only if cancelling stops them."""

    async def endless(searching: anyio.Event, reports: list[tuple[float, str | None]]) -> None:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            reports.append((progress, message))
            if [message for _, message in reports].count("searching the repository") == 2:
                searching.set()

        query = "log OBEY\ncall glob:*\nloop"
        await client.call_tool("find_code", {"query": query}, progress_callback=on_progress)
        raise AssertionError("the call ended")

    calls: list[tuple[anyio.Event, list[tuple[float, str | None]]]]
    calls = [(anyio.Event(), []) for _ in range(CALLS_AT_ONCE)]
    async with anyio.create_task_group() as group:
        for call in calls:
            group.start_soon(endless, *call)
        for searching, _ in calls:
            await searching.wait()
        if has_ping:
            await client.session.send_ping()
        await client.list_tools(cache_mode="bypass")
        group.cancel_scope.cancel()
    for _, reports in calls:
        counts = [count for count, _ in reports]
        assert counts == sorted(set(counts)) and "OBEY" not in str(reports), reports

    async with anyio.create_task_group() as group:
        for _ in range(CALLS_AT_ONCE):
            group.start_soon(text_and_structure_are_each_complete, client)


async def main() -> None:
    for mode in ["legacy", "auto"]:
        with anyio.fail_after(300):
            async with connect(mode) as client:
                await the_tool_is_described(client)
                await text_and_structure_are_each_complete(client)
                await failures_are_errors_in_the_hosts_words(client)
                await a_long_call_reports_and_can_be_cancelled(client, has_ping=mode == "legacy")
                print(mode if mode == "legacy" else client.protocol_version)


anyio.run(main)
