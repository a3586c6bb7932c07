# SPDX-License-Identifier: GPL-2.0
"""
An HTTP server on loopback that keeps what is posted to it.

As a program, it prints its URL, and saves each body in the folder that it is given, named after its path.
"""

import sys
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

Post = namedtuple("Post", "path parameters headers body time")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url, size = urlsplit(self.path), int(self.headers["Content-Length"])
        post = Post(url.path, dict(parse_qsl(url.query)), self.headers, self.rfile.read(size), time.monotonic())
        if url.path == "/v1/fleet/poll" or len(post.body) < size:
            return
        self.server.posts.append(post)
        if answer := self.server.answer(post):
            status, headers, body = answer
            self.send_response_only(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


class Receiver(ThreadingHTTPServer):
    """answer(post) gives a status, headers and a body, or None to hang up. By default, it takes all but `script`."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.script = [], list(script)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def answer(self, post):
        return self.script.pop(0) if self.script else (200, {}, b"")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def save(post):
    (Path(sys.argv[1]) / f"{Path(post.path).name}-{time.monotonic_ns()}").write_bytes(post.body)
    return 200, {}, b""


if __name__ == "__main__":
    receiver = Receiver()
    receiver.answer = save
    print(receiver.url, flush=True)
    threading.Event().wait()
