"""A scripted model behind the four APIs, and the program that runs one agent against it.

Usage, inside a new network namespace: model.py JOB.json

The job gives the agent's `argv` and the `calls` to make. What the model is told after each is written to `told`.
"""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PORT = 8399
Json = dict[str, Any]


def anthropic(call: Json | None, name: str) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call: Json | None, name: str) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call["input"], str):
        item = {"type": "custom_tool_call", "call_id": name, "name": call["tool"], "input": call["input"]}
    elif call:
        item = {"type": "function_call", "call_id": name, "name": call["tool"], "arguments": json.dumps(call["input"])}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name}},
    ]


def gemini(call: Json | None, name: str) -> list[Json]:
    part = {"functionCall": {"name": call["tool"], "args": call["input"]}} if call else {"text": "Done."}
    return [
        {"responseId": name, "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


def chat(call: Json | None, name: str) -> list[Json]:
    delta: Json = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call["tool"], "arguments": json.dumps(call["input"])}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}],
        }
    choices: list[Json] = [{"delta": delta}, {"delta": {}, "finish_reason": "tool_calls" if call else "stop"}]
    return [{"id": name, "object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]} for choice in choices]


APIS = {"/messages": anthropic, "/responses": responses, "streamGenerateContent": gemini, "/chat/completions": chat}


def texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)


def latest(request: Json) -> str:
    """All that follows the model's own last turn."""
    found: list[str] = []
    for item in request.get("messages") or request.get("contents") or request["input"]:
        is_own = item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call")
        found = [] if is_own else [*found, *texts(item)]
    return "\n".join(found)


class Script:
    def __init__(self, calls: list[Json]) -> None:
        self.calls = calls
        self.sent = 0
        self.told: list[str] = []

    def next(self, request: Json) -> Json | None:
        if not request.get("tools"):
            return None
        if len(self.told) < self.sent:
            self.told.append(latest(request))
        if self.sent == len(self.calls):
            return None
        call = self.calls[self.sent]
        self.sent += 1
        # The person at another terminal.
        if call.get("approved") and (found := re.search(r"planlint approve (\w+)", self.told[-1])):
            subprocess.run(["planlint", "approve", found[1]], check=True)
        return call


def serve(script: Script) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            api = next((api for ending, api in APIS.items() if self.path.split("?")[0].endswith(ending)), None)
            if api is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in api(script.next(request), f"call{script.sent}"):
                heading = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{heading}data: {json.dumps(event)}\n\n".encode())
            if api is chat:
                self.wfile.write(b"data: [DONE]\n\n")

    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever, daemon=True).start()


def main() -> int:
    job = json.loads(Path(sys.argv[1]).read_text())
    script = Script(job["calls"])
    serve(script)
    try:
        return subprocess.run(job["argv"], stdin=subprocess.DEVNULL, timeout=job["seconds"], check=False).returncode
    finally:
        Path(job["told"]).write_text(json.dumps(script.told))


if __name__ == "__main__":
    sys.exit(main())
