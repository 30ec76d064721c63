"""Conntrack remembers a port after its socket has gone. The next user inherits nothing."""

from tests.machine import wait_until
from tests.system.world import GOOD, ROUTER

CALL = "curl -sf -m 8 --local-port 5000 http://127.64.0.1:295/api.anthropic.com:443/"


def test_queries_from_one_port_get_each_users_own_answer(box, world):
    box.do("set app network allowlist")
    box.do("add-project web --network allowlist")
    for server in (ROUTER, "fd00::1"):
        for who in ("app", "+bob", "web", "app"):
            name, wanted = ("good.test", GOOD) if who == "+bob" else ("secret.test", "44.128.")
            target = f"dns {server} 53<5000 {name}"
            assert world.probe(who, [target])[target].startswith(f"ok {wanted}"), who
    assert "good.test" in world.queries() and "secret" not in world.queries()


def test_a_reset_connections_port_carries_no_identity(box, world):
    box.do("add-project web")
    for name, grant in (("app", "anthropic"), ("web", "openai")):
        box.do(f"secret set {name} {grant}", stdin="key")
        box.do(f"allow {name} api {grant}")
    endpoint = world.layer()["engines"]["api"]
    box.ok(f"kill -STOP {endpoint}")
    call = box.start(CALL, "proj-app")
    wait_until(lambda: "ESTAB" in box.ok("ss -Htn sport 295"))
    box.ok(f"kill -9 {endpoint}")
    assert call.wait() != 0
    wait_until(lambda: world.layer()["engines"].get("api", endpoint) != endpoint)
    assert [box.run(CALL, user).out for user in ("proj-web", "bob")] == ["", ""]
    assert box.ok(CALL.replace("5000", "5001"), "proj-app").startswith("ok")
