"""Conntrack remembers a port after its socket has gone. The next user inherits nothing."""

from tests.machine import wait_until
from tests.system.world import GOOD, ROUTER

CALL = "curl -sf -m 8 --local-port 5000 http://127.64.0.1:295/api.anthropic.com:443/"
AWAIT_RESET = """
import select, socket
client = socket.create_connection(("127.64.0.1", 295), source_address=("", 5000))
client.send(b"GET /api.anthropic.com:443/ HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n")
assert b" 200 " in client.recv(4096)
input("answered\\n")
client.send(b"more")
poller = select.poll()
poller.register(client, select.POLLERR)
if poller.poll(20_000):
    print("reset")
"""


def test_queries_from_one_port_get_each_users_own_answer(box, world):
    box.do("set app network allowlist")
    box.do("add-project web --network allowlist")
    for server in (ROUTER, "fd00::1"):
        for who in ("app", "+bob", "web", "app"):
            name, wanted = ("good.test", GOOD) if who == "+bob" else ("secret.test", "44.128.")
            target = f"dns {server} 53<5000 {name}"
            assert world.probe(who, [target])[target].startswith(f"ok {wanted}"), who
    assert "good.test" in world.queries() and "secret" not in world.queries()


def test_a_refused_handshake_does_not_hold_up_the_next_from_its_port(box, world):
    box.do("add-project web")
    world.serve("app", "tcp:3000")
    targets = ["tcp 127.0.0.1 3000<5000", "tcp ::1 3000<5001"]
    for _ in range(2):
        world.is_refused("web", *targets, control=None)
    world.reaches("app", *targets)


def test_a_reset_connections_port_carries_no_identity(box, world):
    box.do("add-project web")
    for name, grant in (("app", "anthropic"), ("web", "openai")):
        box.do(f"secret set {name} {grant}", stdin="key")
        box.do(f"allow {name} api {grant}")
    endpoint = world.layer()["engines"]["api"]
    call = box.start(["python3", "-SIuc", AWAIT_RESET], "proj-app")
    assert call.stdout.readline() == "answered\n"
    box.ok(f"kill -9 {endpoint}")
    assert call.communicate("\n")[0] == "reset\n"
    wait_until(lambda: world.layer()["engines"].get("api", endpoint) != endpoint)
    assert [box.run(CALL, user).out for user in ("proj-web", "bob")] == ["", ""]
    assert box.ok(CALL.replace("5000", "5001"), "proj-app").startswith("ok")
