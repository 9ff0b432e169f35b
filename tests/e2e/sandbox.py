"""A running kedge-sandbox, and its control routes."""

from calls import call
from programs import Server, environment, program


class Sandbox(Server):
    def __init__(self, folder, *flags):
        words = [program("kedge-sandbox"), "--listen", "127.0.0.1:0", *flags]
        super().__init__(words, environment(folder), folder / "sandbox.log")
        self.port = int(self.await_log(r"listening on http://127\.0\.0\.1:(\d+)\n")[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def control(self, method, route, body=None):
        status, answer = call(self.port, method, f"/sandbox/{route}", body)
        assert status == 200, answer
        return answer

    def resources(self):
        return self.control("GET", "resources")["resources"]

    def put(self, name, resource):
        self.control("PUT", f"resources/{name}", resource)

    def patch(self, name, changes):
        self.control("PATCH", f"resources/{name}", changes)

    def remove(self, name):
        self.control("DELETE", f"resources/{name}")

    def fault(self, **fault):
        self.control("POST", "faults", fault)

    def clear_faults(self):
        self.control("DELETE", "faults")

    def settings(self, **settings):
        self.control("PATCH", "settings", settings)

    def calls(self, since=0):
        return self.control("GET", f"log?since={since}")["calls"]

    def writes(self):
        return [entry for entry in self.calls() if entry["method"] != "GET"]
