"""One project uses up what it can, and its neighbour and an admin work on.

The table of tracked connections is the machine's, so netd is shown a small one and the floods are
small too.
"""

import json

import pytest

from tests.machine import wait_until
from tests.system import abuses
from tests.system.abuses import abuse, pretend_table_size, tracked
from tests.system.world import GOOD, ROUTER

TABLE, BURST = 4096, 256
FLOOD = 1500


@pytest.fixture
def pair(box, world):
    """app, which has no grant, and its neighbour web."""
    abuses.install(box)
    box.do("set app network allowlist")
    box.do("add-project web --network allowlist")
    box.do("allow web net good.test")
    return world


def neighbours_work(box, world):
    world.reaches("web", "https good.test 443", "http good.test 80")
    world.reaches("+bob", "https good.test 443", f"dns {ROUTER} 53 good.test")
    assert abuse(box, "web", "loop 30")[0] == {"ok": 30}
    assert box.ok(f"python3 -SI {abuses.PROGRAM} loop {2 * BURST}", "bob") == '{"ok": 512}\n'


def met(box, name="app"):
    """The bounds that the project has met, each with its sentence."""
    denied = box.do(f"net audit {name} --json").json()["projects"][0]["denied"]
    assert not any(item["allow"] for item in denied if item["destination"].startswith("bound:"))
    return {item["destination"].removeprefix("bound:"): item["detail"] for item in denied}


def await_bound(box, name, bound):
    return wait_until(lambda: met(box, name).get(bound))


def test_a_flood_of_connections_refuses_only_its_project(box, pair):
    floods = {
        "app": ("none", f"loop {FLOOD}", "ECONNREFUSED"),
        "udp": ("internet", f"spray {FLOOD} {GOOD}", "EPERM"),
        "syn": ("open", f"half_open {FLOOD} 203.0.113.99", "ECONNREFUSED"),
        "tls": ("allowlist", f"hold {FLOOD} any.test 443", "ECONNREFUSED"),
    }
    if box.is_private:
        # Its own loopback takes no entry in the table, and has no bound.
        floods["app"] = ("internet", f"spray {FLOOD} {GOOD}", "EPERM")
    box.do(f"set app network {floods['app'][0]}")
    for name, (mode, _, _) in list(floods.items())[1:]:
        box.do(f"add-project {name} --network {mode}")
    pretend_table_size(box, TABLE)
    for name, (_, line, refusal) in floods.items():
        before = tracked(box)
        outcomes, _ = abuse(box, name, line)
        # Through a gateway, only a caller that waits for the answer sees the refusal.
        is_seen = not box.is_private or name == "tls"
        assert set(outcomes) <= {"ok", refusal} and (refusal in outcomes or not is_seen), name
        assert outcomes["ok"] >= BURST / 2 - 2 and tracked(box) - before < TABLE / 4, name
        assert "256 at once, then 4 a second" in await_bound(box, name, "new_connections")
    assert "app opened connections faster than a project may" in box.inside("useradm status")
    neighbours_work(box, pair)
    assert met(box, "web") == {}

    # The bounds follow the table's size.
    pretend_table_size(box, 16 * TABLE)
    assert abuse(box, "app", f"loop {FLOOD}")[0] == {"ok": FLOOD}


@pytest.mark.parametrize("localhost", ["shared"])
def test_open_connections_are_bounded_until_they_close(box, pair):
    pretend_table_size(box, TABLE)
    outcomes, hoarder = abuse(box, "app", f"hoard {BURST}")
    assert outcomes == {"ok": BURST}
    wait_until(lambda: not abuse(box, "app", "loop 1")[0]["ok"] and "open_connections" in met(box))
    assert "256 open connections" in met(box)["open_connections"]
    neighbours_work(box, pair)
    hoarder.stdin.close()
    wait_until(lambda: abuse(box, "app", "loop 1")[0]["ok"])


def test_a_neighbour_may_use_the_ports_of_a_project_at_the_proxys_cap(box, pair):
    # These wait a minute for their requests.
    assert abuse(box, "app", "hold 1024 any.test 80")[0] == {"ok": 1024}
    assert met(box) == {}
    assert abuse(box, "app", "reset 100 any.test 443 5000")[0] == {"ECONNRESET": 100}
    assert abuse(box, "app", f"reset 1 {GOOD} 443 6000")[0] == {"ECONNRESET": 1}
    pair.reaches("web", *(f"https good.test 443<{port}" for port in (5000, 5050, 5098, 5099)))
    pair.reaches("+bob", f"https {GOOD} 443<6000 good.test")
    assert "1024 connections through the proxy" in met(box)["proxy_connections"]
    assert met(box, "web") == {}


def test_the_api_endpoint_turns_away_only_the_project_at_its_cap(box, pair):
    for name in ("app", "web"):
        box.do(f"secret set {name} anthropic", stdin="key")
        box.do(f"allow {name} api anthropic")
    assert abuse(box, "app", "hold 1024 127.64.0.1 295")[0] == {"ok": 1024}
    assert abuse(box, "app", "reset 20 127.64.0.1 295 5000")[0] == {"ECONNRESET": 20}
    call = "curl -sf -m 8 --local-port 5019 http://127.64.0.1:295/api.anthropic.com:443/"
    assert box.inside(call, "web").startswith("ok")
    assert "1024 connections to the API endpoint" in met(box)["api_connections"]


def test_a_port_that_an_admin_left_behind_is_redirected_afresh(box, pair):
    resetting = """table inet resetting { chain in { type filter hook input priority 0;
        tcp sport 5000 tcp flags psh reject with tcp reset; }; }"""
    target = f"https {GOOD} 443<5000 good.test"
    box.ok("ip netns exec outside nft -f -", stdin=resetting)
    assert pair.probe("+bob", [target]) == {target: "refused"}
    box.ok("ip netns exec outside nft delete table inet resetting")
    pair.reaches("web", target)
    assert met(box, "web") == {}


def test_a_flood_of_queries_refuses_only_its_project(box, pair):
    box.do("add-project direct --network internet")
    pretend_table_size(box, TABLE)
    assert abuse(box, "app", f"dns 1 {ROUTER} 60000")[0] == {"ok" if box.is_private else "EPERM": 1}
    for name in ("app", "direct"):
        outcomes, _ = abuse(box, name, f"dns {FLOOD} {ROUTER}")
        assert box.is_private or BURST - 1 <= outcomes["ok"] < FLOOD / 2 < outcomes["EPERM"]
        assert "256 queries at once, then 8 a second" in await_bound(box, name, "dns_queries")
    neighbours_work(box, pair)


def test_a_full_queue_at_the_sink_is_one_projects_alone(box, pair):
    # netd would replace a stopped sink, and a session would wait for a stopped netd.
    layer = pair.layer()
    box.ok(f"kill -STOP {layer['keeper']} {layer['engines']['sink']}")
    flood = box.ok(f"python3 -SI {abuses.PROGRAM} dns {FLOOD} {ROUTER}", "proj-app")
    assert json.loads(flood) == {"ok": FLOOD}
    before = tracked(box)
    # It asks once, so a query that finds no room is never answered.
    asker = pair.start("+proj-web", "probe", f"'dns {ROUTER} 53 good.test'")
    wait_until(lambda: tracked(box) > before)
    box.ok(f"kill -CONT {layer['engines']['sink']} {layer['keeper']}")
    assert '": "ok ' in asker.stdout.read()


def test_without_zones_and_counts_a_querys_port_is_soon_free(box, pair):
    for extra in ("zones", "counts"):
        box.write(f"/usr/share/useradm/net/{extra}.nft", "what this kernel lacks\n")
    pretend_table_size(box, 16 * TABLE)
    assert abuse(box, "app", f"lookups 3 {ROUTER} 5000")[0] == {"ok": 3}
    assert met(box) == {}
    for port in (5000, 5002):
        target = f"dns {ROUTER} 53<{port} good.test"
        assert pair.probe("+bob", [target]) == {target: f"ok {GOOD}"}
    neighbours_work(box, pair)
