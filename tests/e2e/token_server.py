"""A stand-in for Google's token services. It passes all other calls to a sandbox, so it can be the --endpoint."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

from calls import call

USER = {"type": "authorized_user", "client_id": "id", "client_secret": "client-secret", "refresh_token": "refresh-me"}
USER_TOKEN = "token-of-the-user"
ACCOUNTS = "/v1/projects/-/serviceAccounts/"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, body):
        host = self.headers["Host"]
        if (host, self.path) == ("oauth2.googleapis.com", "/token"):
            if parse_qs(body.decode()).get("refresh_token") != [USER["refresh_token"]]:
                return 400, {"error": "invalid_grant"}
            return 200, {"access_token": USER_TOKEN, "expires_in": 3600, "token_type": "Bearer"}
        if host == "iamcredentials.googleapis.com":
            account = unquote(self.path).removeprefix(ACCOUNTS).removesuffix(":generateAccessToken")
            if self.headers["Authorization"] != f"Bearer {USER_TOKEN}" or account.startswith("forbidden@"):
                return 403, {"error": {"code": 403, "status": "PERMISSION_DENIED", "message": "Permission denied"}}
            return 200, {"accessToken": f"token-of-{account}", "expireTime": "2099-01-01T00:00:00Z"}
        headers = {name: value for name, value in self.headers.items() if name.lower() != "accept-encoding"}
        return call(self.server.sandbox_port, self.command, self.path, body, headers)

    def serve(self):
        status, answer = self.answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


class TokenServer(ThreadingHTTPServer):
    def __init__(self, sandbox_port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.sandbox_port = sandbox_port
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
