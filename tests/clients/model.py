"""A scripted model in four protocols. Offered find_code, it calls it once and then ends."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ISSUE = "`backoff_delay` in RetryPolicy raises 'gave up after too many attempts' too early"
ARGUMENTS = {"query": ISSUE}


def objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from objects(item)


def offered(body):
    """The description of find_code that the model can see, with the namespace that holds it."""
    for tool in body.get("tools") or []:
        for it in objects(tool):
            is_ours = str(it.get("name")).endswith("find_code") and "description" in it
            if is_ours and not it.get("defer_loading"):
                return it | {"namespace": tool["name"] if tool.get("type") == "namespace" else None}
    return None


def results(body):
    """What the model is told of its calls."""
    kinds = {"tool_result": "content", "function_call_output": "output"}
    for it in objects({key: value for key, value in body.items() if key != "tools"}):
        if str(it.get("type")) in kinds:
            yield it[kinds[it["type"]]]
        elif it.get("role") == "tool":
            yield it["content"]
        elif "functionResponse" in it:
            yield it["functionResponse"]["response"]


def anthropic(tool):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if tool:
        block = {"type": "tool_use", "id": "toolu_1", "name": tool["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}
    stop = {"stop_reason": "tool_use" if tool else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(tool):
    content = [{"type": "output_text", "text": "Done."}]
    item = {"type": "message", "role": "assistant", "content": content}
    if tool:
        item = {"type": "function_call", "call_id": "c", "arguments": json.dumps(ARGUMENTS)}
        item |= {"name": tool["name"], "namespace": tool["namespace"]}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def gemini(tool):
    part = {"text": "Done."}
    if tool:
        # The client offers its model this argument on every tool.
        arguments = ARGUMENTS | {"wait_for_previous": True}
        part = {"functionCall": {"name": tool["name"], "args": arguments}}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


def chat(tool):
    delta = {"role": "assistant", "content": "Done."}
    if tool:
        function = {"name": tool["name"], "arguments": json.dumps(ARGUMENTS)}
        call = {"index": 0, "id": "c", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if tool else "stop"}
    return [{"id": "c", "choices": [choice]}]


ROUTES = {
    "/messages": anthropic,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        route = next(
            (it for end, it in ROUTES.items() if self.path.split("?")[0].endswith(end)), None
        )
        if not route:
            return self.send_error(404)
        body = json.loads(body)
        self.server.received.append(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in route(None if any(results(body)) else offered(body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def server():
    scripted = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    scripted.received = []
    return scripted
