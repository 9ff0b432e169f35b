"""A daemon's TLS port, as kubectl, kedge's own commands and a plain HTTPS client reach it."""

import base64
import http.client
import json
import ssl
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import yaml

from kubectl import PROGRAM
from programs import PATIENCE_SECONDS, environment, program, run


def serve_tls(kedge, *flags, port=0, **settings):
    daemon = kedge.serve("--listen", f"127.0.0.1:{port}", *flags, **settings)
    daemon.port = int(daemon.await_log(r"the API is on https://127\.0\.0\.1:(\d+)")[1])
    return daemon


class Remote:
    """The holder of a new credential, which `kedge kubeconfig` makes with `flags`. `path` is its kubeconfig."""

    def __init__(self, kedge, *flags):
        self.issued = kedge("kubeconfig", *flags)
        self.id = self.issued.err.split()[2]
        number = next(kedge.numbers)
        self.path = kedge.write(f"kubeconfig-{number}.yaml", self.issued.out)
        self.env = environment(kedge.folder, KUBECONFIG=self.path)
        config = yaml.safe_load(self.issued.out)
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.server = urlsplit(cluster["server"])
        self.authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.key = base64.b64decode(user["client-key-data"]).decode()
        certificate = base64.b64decode(user["client-certificate-data"]).decode()
        self.pair = kedge.write(f"pair-{number}.pem", certificate + self.key)

    def kubectl(self, *words, status=0):
        if not PROGRAM:
            pytest.skip("kubectl is missing; see KEDGE_KUBERNETES_DIR")
        return run([PROGRAM, *words], self.env, status)

    def kedge(self, *words, status=0):
        return run([program("kedge"), *words, "--kubeconfig", self.path], self.env, status)

    def context(self):
        context = ssl.create_default_context(cadata=self.authority)
        if self.pair:
            context.load_cert_chain(self.pair)
        return context

    def connect(self):
        return http.client.HTTPSConnection(
            self.server.hostname, self.server.port, timeout=PATIENCE_SECONDS, context=self.context()
        )

    def api(self, method, path, body=None, headers=None):
        """Returns the status and the body, parsed."""
        text = body if body is None or isinstance(body, (str, bytes)) else json.dumps(body)
        with closing(self.connect()) as connection:
            connection.request(method, path, text, {"Content-Type": "application/json", **(headers or {})})
            response = connection.getresponse()
            return response.status, json.loads(response.read())
