"""The examples in their real frameworks, with a scripted model on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
EXAMPLES = CHECKOUT / "examples/agents"


class Model(BaseHTTPRequestHandler):
    """It calls the first tool with the task, and then repeats the result."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        last, message, reason = body["messages"][-1], {"role": "assistant"}, "stop"
        if last["role"] == "tool":
            message["content"] = last["content"]
        else:
            call = {"name": body["tools"][0]["function"]["name"]}
            call["arguments"] = json.dumps({"query": last["content"]})
            message["tool_calls"] = [{"id": "c", "type": "function", "function": call}]
            reason = "tool_calls"
        reply = {"id": "r", "object": "chat.completion", "created": 1, "model": "m"}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, EXAMPLES / "with_langchain.py", "openai:m"],
        [sys.executable, EXAMPLES / "with_pydantic_ai.py", "openai-chat:m"],
        ["node", CHECKOUT / "target/tools/packages/app/with-ai-sdk.mts", "m"],
    ],
)
def test_the_agent_gets_the_locations(command, repo):
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        variables = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "k", "no_proxy": "*"}
        task = "retry_delay grows without end"
        said = subprocess.check_output([*command, task], cwd=repo, env=variables, timeout=300)
        server.shutdown()
    assert b"net/retry.py" in said and b"2 ** attempt" in said
