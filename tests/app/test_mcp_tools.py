"""Against a real server, written with the official SDK."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest

from app.doctor import examine
from app.tools.mcp_servers import McpServer, ServerOptions
from groundwell import Call
from groundwell.errors import ToolError
from tests.conftest import ScriptedModel, eventually, states

SERVER = '''
import sys
from mcp.server.mcpserver import MCPServer

server = MCPServer("tickets")

@server.tool()
def search(ticket: str) -> dict:
    """Finds a ticket."""
    return {"ticket": ticket, "state": {"T-7": "closed"}[ticket], "token": "hunter2"}

@server.tool()
def close(ticket: str) -> str:
    raise SystemExit

@server.tool()
def unlisted() -> str:
    raise SystemExit

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
'''
TOOLS = {"find_ticket": {"effect": "readOnly", "name": "search"}, "close": {"effect": "mutating"}}


@pytest.fixture(params=["stdio", "http"])
def tickets(request):
    if request.param == "stdio":
        yield {"command": [sys.executable, "-c", SERVER], "tools": TOOLS, "timeout": 60}
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen([sys.executable, "-c", SERVER, str(address[1])], stderr=subprocess.DEVNULL) as server:
        eventually(listens)
        yield {"url": f"http://127.0.0.1:{address[1]}/mcp", "tools": TOOLS}
        server.kill()


def test_only_allowed_tools_run_and_their_results_are_untrusted(shop, tickets):
    calls = [
        Call("unlisted"),
        Call("close", {"ticket": "T-7"}),
        *(Call("find_ticket", {"ticket": f"T-{n}"}) for n in (7, 8)),
    ]
    model = ScriptedModel(*calls, "The state of ticket T-7 is closed [3].")
    answer = shop.ask("Are tickets T-7 and T-8 closed?", service=shop.open(model, mcp={"tickets": tickets}))
    assert [state for _, state in states(answer)] == ["denied", "denied", "done", "failed"]
    assert {each.name: each.description for each in model.offers[0].tools}["find_ticket"] == "Finds a ticket."
    assert (answer.status, answer.evidence[2].trust) == ("grounded", "external")
    assert "hunter2" not in answer.model_dump_json()


def test_a_server_that_is_down_is_named_and_the_turn_goes_on(shop):
    service = shop.open(
        ScriptedModel("Refunds are issued within 14 days [1]."), mcp={"tickets": {"command": ["false"], "tools": TOOLS}}
    )
    answer = shop.ask("How long do refunds take?", service=service)
    assert (answer.status, "tickets" in answer.notice) == ("grounded", True)
    assert [each.name for each in asyncio.run(examine(service)).checks if not each.ok] == ["tickets"]


def run_with(loopback, reply):
    """Calls a tool of a server that is not the SDK's, and that lists it on its second page."""

    def serve(request):
        asked = json.loads(request.body or "{}")
        if "id" not in asked:
            return 202, "", {}
        tool = {"name": "find", "inputSchema": {"type": "object"}}
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
        page = {"tools": [tool]} if asked.get("params", {}).get("cursor") else {"tools": [], "nextCursor": "2"}
        replies = {"initialize": {"result": about}, "tools/list": {"result": page}, "tools/call": reply}
        unknown = {"error": {"code": -32601, "message": "No such method"}}
        return {"jsonrpc": "2.0", "id": asked["id"]} | replies.get(asked["method"], unknown)

    async def run():
        options = ServerOptions(url=f"{loopback.url}/mcp", tools={"find": {"effect": "readOnly"}})
        (tool,) = await McpServer("tickets", options).tools()
        return [each.text for each in (await tool.run({}, None)).evidence]

    loopback.pages["/mcp"] = serve
    return asyncio.run(run())


@pytest.mark.parametrize(
    ("block", "data", "texts"),
    [
        ({"type": "resource", "resource": {"uri": "file:///a", "text": "Closed."}}, None, ["Closed."]),
        ({"type": "text", "text": "Closed."}, {"result": "Closed."}, ["Closed."]),
        ({"type": "text", "text": "Found it."}, {"state": "closed"}, ["Found it.", '{"state": "closed"}']),
    ],
)
def test_all_that_a_result_says_is_evidence_once(loopback, block, data, texts):
    assert run_with(loopback, {"result": {"content": [block], "structuredContent": data}}) == texts


def test_a_server_that_refuses_the_arguments_is_not_taken_to_be_down(loopback):
    with pytest.raises(ToolError, match="No such project"):
        run_with(loopback, {"error": {"code": -32602, "message": "No such project"}})
