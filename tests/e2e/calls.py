"""HTTP on loopback and on Unix sockets, with no proxy."""

import http.client
import json
import socket
from contextlib import closing

from programs import PATIENCE_SECONDS


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("localhost")
        self.path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE_SECONDS)
        self.sock.connect(str(self.path))


def call(where, method, path, body=None, headers=None):
    """`where` is a port or a socket's path. Returns the status and the body, which is parsed if it is JSON."""
    if isinstance(where, int):
        connection = http.client.HTTPConnection("127.0.0.1", where, timeout=PATIENCE_SECONDS)
    else:
        connection = UnixConnection(where)
    text = body if body is None or isinstance(body, (str, bytes)) else json.dumps(body)
    with closing(connection):
        connection.request(method, path, text, {"Content-Type": "application/json", **(headers or {})})
        response = connection.getresponse()
        answer = response.read().decode()
    return response.status, json.loads(answer) if "json" in response.getheader("Content-Type", "") else answer
