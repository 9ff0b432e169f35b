"""A peer that is slow, silent or endless stalls nobody else."""

import socket
import threading
from contextlib import ExitStack, closing, suppress

import pytest

import token_server
from manifests import in_project, reservation, topic
from programs import wait_until

STALLED_HOST = "pubsub.googleapis.com"
# What one service can hold of the calls in flight.
MOST_IN_FLIGHT = 256


class StallingHandler(token_server.Handler):
    def do_GET(self):
        if self.headers["Host"] != STALLED_HOST:
            return self.serve()
        self.server.stalled.append(self.path)
        self.close_connection = True
        with suppress(OSError):
            self.server.misbehave(self.wfile, self.server.is_over)


def silent(_, is_over):
    is_over.wait()


def dripping(out, is_over):
    out.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
    while not is_over.wait(0.5):
        out.write(b" ")


def endless(out, is_over):
    out.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    while not is_over.is_set():
        out.write(b"100000\r\n" + b" " * 0x100000 + b"\r\n")


@pytest.fixture
def cloud(kedge, sandbox):
    with closing(token_server.TokenServer(sandbox.port)) as server:
        server.socket.listen(1024)
        server.RequestHandlerClass, server.stalled, server.is_over = StallingHandler, [], threading.Event()
        kedge.endpoint = server.url
        yield server
        server.is_over.set()


@pytest.mark.parametrize("misbehave", [silent, dripping])
def test_a_service_that_holds_every_call_stalls_no_other(kedge, cloud, misbehave):
    cloud.misbehave = misbehave
    kedge.serve("--rate-limit", "off")
    topics = [topic(f"t-{number}", annotations=in_project(f"project-{number % 6}")) for number in range(400)]
    kedge("apply", "-f", kedge.file(*topics))
    wait_until(lambda: len(cloud.stalled) >= MOST_IN_FLIGHT, "the calls to be held")
    kedge.apply(reservation("other", 0))
    # Had one of them timed out and so made room, the next would have come.
    assert len(cloud.stalled) == MOST_IN_FLIGHT


def test_an_endless_answer_is_cut_off(kedge, cloud):
    cloud.misbehave = endless
    daemon = kedge.serve()
    kedge("apply", "-f", kedge.file(topic("one")))
    kedge.apply(reservation("other", 0))
    daemon.await_reason("one", "UpdateFailed")


@pytest.mark.parametrize("said", [b"", b"POST /kedge/v1/apply HTTP/1.1\r\nContent-Length: 999\r\n\r\n{"])
@pytest.mark.parametrize("door, count", [("socket", 1030), ("metrics", 70)])
def test_clients_that_hold_every_connection_stall_no_other(kedge, daemon, door, count, said):
    with ExitStack() as held:
        clients = []
        for _ in range(count):
            client = held.enter_context(socket.socket(socket.AF_UNIX if door == "socket" else socket.AF_INET))
            client.connect(daemon.socket if door == "socket" else ("127.0.0.1", daemon.metrics_port))
            client.sendall(said)
            clients.append(client)
        kedge.apply(topic("one"))
        assert daemon.probe("/readyz")[0] == 200
        # Room was made at the cost of the oldest, and not because all had timed out.
        with pytest.raises(BlockingIOError):
            clients[count // 2].recv(1, socket.MSG_DONTWAIT)


def test_a_client_that_never_reads_its_answer_stalls_no_other(kedge, daemon):
    kedge.apply(topic("large", annotations={"note": "x" * 200_000}))
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.connect(daemon.socket)
        deaf.sendall(b"GET /kedge/v1/objects HTTP/1.1\r\n\r\n" * 50)
        kedge.apply(topic("one"))
        assert deaf.recv(12) == b"HTTP/1.1 200"
