"""A chat-completions server on loopback, whose model names the colour in the middle of a picture."""

import io
import json
import re
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
from PIL import Image

COLOURS = ("red", "green", "blue")


class Call(NamedTuple):
    path: str
    headers: dict
    body: dict
    picture: Image.Image
    names: list


def completion(content, finish="stop"):
    return 200, {}, {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": finish}]}


def refusal(status, code="", message="No.", headers=()):
    return status, dict(headers), {"error": {"message": message, "code": code}}


def truthful(call):
    middle = np.array(call.picture)[call.picture.height // 2, call.picture.width // 2]
    seen = [name for name, value in zip(COLOURS, middle, strict=True) if value > 200 and name in call.names]
    if len(call.names) == 1:
        return completion("Yes." if seen else "No.")
    return completion(json.dumps({"description": "A patch of colour.", "present": seen}))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        image, text = body["messages"][0]["content"]
        data = b64decode(image["image_url"]["url"].removeprefix("data:image/jpeg;base64,"))
        names = json.JSONDecoder().raw_decode(text["text"], re.search(r'[\["]', text["text"]).start())[0]
        names = [names] if isinstance(names, str) else names
        self.server.calls.append(call := Call(self.path, dict(self.headers), body, Image.open(io.BytesIO(data)), names))
        if (reply := self.server.script.pop(0) if self.server.script else self.server.model(call)) is None:
            return  # it hangs up
        status, headers, content = reply
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        self.server.calls.append(self.path)
        self.send_error(404)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """The replies in `script` come first, and then those of `model`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.script, self.model = [], [], truthful
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
