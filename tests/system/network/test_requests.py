"""The requests that refused names leave."""

import json

import pytest

from tests.machine import wait_until
from tests.system.world import DATABASE, GOOD

RELEASED_KEYS = "id project argv as why time expires_at rating rating_detail stores scope".split()


@pytest.fixture
def world(world):
    world.box.do("set app network allowlist")
    return world


def await_name(box, name):
    """The requests by name, once that one is there. They are made in the order of the refusals."""

    def look():
        found = {r["argv"][1].split(":")[0]: r for r in box.requests() if r["kind"] == "net"}
        return found if name in found else None

    return wait_until(look)


def test_a_refused_name_leaves_one_request_that_a_grant_answers(box, world):
    box.script("/etc/useradm/notify", "cat >> /tmp/told")
    box.enter(
        """curl -s https://good.test/; curl -s http://GOOD.test./; curl -s https://good.test:8443/
        git ls-remote https://api.anthropic.com/x; curl -s https://claude.ai/; ssh forge.test"""
    )
    found = await_name(box, "forge.test")
    assert len(box.requests()) == 4 and {name: r["value"] for name, r in found.items()} == {
        "good.test": "good.test",
        "api.anthropic.com": "@anthropic",
        "claude.ai": "@anthropic",
        "forge.test": "forge.test:22",
    }
    good, preset = found["good.test"], found["api.anthropic.com"]
    assert set(RELEASED_KEYS) <= set(good) and "claude.com" in preset["scope"]
    assert (good["as"], good["rating"], good["stores"]) == (
        "proj-app",
        "reviewed",
        ["net good.test"],
    )
    assert "connect to good.test:443" in box.do("requests").out
    assert "query[" not in world.queries() and not box.path("/tmp/told").exists()

    assert box.do(["approve", good["id"], preset["id"]]).out.count("approved for 1h") == 2
    assert [request["value"] for request in box.requests()] == ["forge.test:22"]
    box.do(["approve", found["claude.ai"]["id"], "--always"])
    world.reaches("app", "https good.test 443", "https api.anthropic.com 443")
    assert "query[A] good.test" in world.queries()
    grants = [(grant["value"], bool(grant["expires_at"])) for grant in box.show()["grants"]]
    assert grants == [("good.test", True), ("@anthropic", False)]

    box.do(["deny", found["forge.test"]["id"]])
    box.write("/etc/useradm/config.json", '{"notify_kinds": ["net"]}')
    box.enter("ssh forge.test; curl -s https://forge.test/; curl -s https://good.test:8443/")
    (request,) = await_name(box, "good.test").values()
    wait_until(lambda: box.run("grep -q argv /tmp/told").status == 0)
    assert json.loads(box.read("/tmp/told"))["value"] == request["value"] == "good.test:8443"
    box.do("set app network internet")
    assert box.requests() == []


def test_what_is_not_public_leaves_none_and_a_flood_crowds_out_nothing(box, world):
    box.ok("echo search Office.Example.org. >> /etc/resolv.conf")
    box.do("add-project web --network allowlist")
    box.do("allow app net inner.good.test")
    private = f"wiki nas.local db.internal x.localhost a.home.arpa {GOOD} {DATABASE} localhost:9"
    box.enter(
        f"""for host in {private} inner.good.test; do curl -s http://$host/; done
        ssh wiki; ssh {DATABASE}; ssh evil.test"""
    )
    assert list(await_name(box, "evil.test")) == ["evil.test"]

    def is_full():
        box.enter("curl -s 'http://n[1-40].evil.test/'")
        return len(box.requests()) >= 20

    wait_until(is_full)
    assert "useradm approve" in box.enter("sudo id").err
    box.enter("curl -s http://good.test/", "web")
    assert len(await_name(box, "good.test")) == 21 and len(box.requests()) == 22


def test_names_that_are_looked_up_together_keep_their_own_ports(box, world):
    box.inside(
        """for n in 1 2 3 4 5 6; do getent hosts db$n.good.test; done > /tmp/found
        getent hosts unused.test
        for n in 1 2 3 4 5 6; do
            ssh -p 500$n $(grep db$n /tmp/found | cut -d' ' -f1) || true
        done"""
    )
    found = await_name(box, "db6.good.test")
    assert [request["value"] for _, request in sorted(found.items())] == [
        f"db{n}.good.test:500{n}" for n in range(1, 7)
    ]


def test_a_refused_fetch_is_one_request_and_apply_settles_it(box, world):
    box.ok("git init -q --bare ~/b.git", "alice")
    for name, host in (("web", "forge.test"), ("api", "forge2.test")):
        box.ok(f"git config --global --add url./home/alice/.insteadOf git@{host}:a/", "alice")
        box.do(f"add-project {name} --owner alice --network allowlist --remote git@{host}:a/b.git")
    box.enter("git clone git@forge.test:a/lib.git", "web")
    box.enter("ssh forge2.test", "api")
    assert list(await_name(box, "forge2.test")) == ["forge2.test"]
    assert [request["kind"] for request in box.requests()] == ["repo", "net"]

    box.enter("sudo apt-get install nmap", "web")
    profile = json.loads(box.do("export web api").out)
    for project in profile["projects"]:
        grants = {"repo": ["git@forge.test:a/lib.git"], "apt": ["nmap"], "net": ["forge2.test:22"]}
        project["allow"] = {**project.get("allow", {}), **grants}
    box.do("apply - --dry-run", stdin=json.dumps(profile))
    assert len(box.requests()) == 3
    box.do("apply -", stdin=json.dumps(profile))
    assert box.requests() == []
