# SPDX-License-Identifier: GPL-2.0
"""A stand-in for a debuginfod server, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote


@contextmanager
def debuginfod(files):
    """`files` has a path for what follows /buildid/. Gives its URL, and what was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(unquote(self.path))
            file = files.get(asked[-1].removeprefix("/buildid/"))
            if not file:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", file.stat().st_size)
            self.end_headers()
            self.wfile.write(file.read_bytes())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
