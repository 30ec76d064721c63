"""Names, through the proxy; and the record of what was reached and refused."""

import json

import pytest

from tests.machine import wait_until
from tests.system.world import DATABASE, EVIL, GOOD, NAMES, ROUTER


@pytest.fixture
def world(world):
    world.box.do("set app network allowlist")
    return world


def web(*names):
    return [target for name in names for target in (f"http {name} 80", f"https {name} 443")]


def test_an_empty_or_invalid_list_denies_everything(box, world):
    world.is_refused("app", *web("good.test", GOOD))
    box.do("allow app net good.test")
    world.reaches("app", *web("good.test"))
    box.edit_state(lambda s: s["projects"][0]["grants"].append({"kind": "net", "value": "a b"}))
    world.is_refused("app", *web("good.test"))
    assert "invalid grant" in world.layer()["problem"]


def test_a_name_matches_itself_alone(box, world):
    box.do("allow app net Good.Test.")
    box.do("add-project web --network allowlist")
    box.do("allow web net evil.test")
    spellings = ["https good.test 443 GOOD.test", "http good.test 80 good.test.:80"]
    world.reaches("app", *web("good.test"), *spellings, "hello good.test 443 good.test.")
    assert "good.test" in box.inside("curl -sS https://good.test/")
    # The name decides where it goes, whatever address was dialled.
    assert GOOD in world.reaches("app", f"https {EVIL} 443 good.test").popitem()[1]
    world.is_refused(
        "app",
        *web("evil.test", "evilgood.test", "good.test.evil.test", "www.good.test", GOOD),
        "https good.test 443 -",
        "http good.test 80 good.test evil.test",
        "https good.test 8443",
        "tcp good.test 22",
        "udp good.test 7",
        f"udp {GOOD} 7",
        "https 2001:db8::10 443 good.test",
    )
    world.is_refused("app", "hello good.test 443 good.test0.evil.test", control=None)
    world.is_refused("web", *web("good.test"), control="app")
    assert "useradm status" in box.inside("curl -sS http://evil.test/")


def test_a_wildcard_is_any_subdomain_with_a_public_address(box, world):
    box.do("allow app net *.good.test *.good.test:8443")
    world.serve("+root", "http:80 https:443")
    world.reaches("app", *web("www.good.test", "a.b.good.test"), "https www.good.test 8443")
    world.is_refused("app", *web("good.test", "evilgood.test"), "https evil.test 8443")
    world.is_refused("app", *web(*(f"{x}.good.test" for x in "inner loop link self six".split())))
    denial = world.denials(10)["inner.good.test:443"]
    assert denial["allow"] == "sudo useradm allow app net 10.0.0.5:443"
    box.ok(denial["allow"], user="alice")
    world.reaches("app", "https inner.good.test 443")
    world.is_refused("app", "http inner.good.test 80")


def test_other_ports_go_by_name(box, world):
    box.do("allow app net forge.test:22")
    assert GOOD in world.reaches("app", "tcp forge.test 22").popitem()[1]
    world.is_refused("app", "tcp forge.test 5432", "tcp forge2.test 22")
    assert set(world.denials(2)) == {"forge.test:5432", "forge2.test:22"}
    box.ok(world.denials(2)["forge2.test:22"]["allow"], user="alice")
    found = world.reaches("app", "tcp forge.test 22", "tcp forge2.test 22")
    assert [answer.split()[1] for answer in found.values()] == [GOOD, EVIL]
    world.is_refused("app", *web("forge.test"))


def test_no_query_for_another_name_leaves(box, world):
    box.do(f"allow app net good.test {DATABASE}")
    left = world.watch("th dport 53")
    servers = [ROUTER, DATABASE, GOOD, "fd00::1"]
    # On a private loopback, only the servers in resolv.conf are the machine's.
    servers += [] if box.is_private else ["127.0.0.53"]
    queries = [
        f"{kind} {server} 53 secret.test" for kind in ("dns", "dnstcp") for server in servers
    ]
    assert all(a.startswith("ok 44.128.") for a in world.reaches("app", *queries).values())
    world.is_refused("app", *web("secret.test"), "dns 127.64.0.1 292 secret.test", control=None)
    assert left() == 0 and "secret" not in world.queries()
    world.reaches("app", *web("good.test"))
    assert left() > 0 and "good.test" in world.queries()


def test_a_host_may_move_and_so_may_the_resolver(box, world):
    box.do("allow app net good.test")
    world.reaches("app", *web("good.test"))
    world.write_names({**NAMES, GOOD: "forge.test", EVIL: "good.test"})
    box.ok("kill -HUP $(cat /srv/world/dnsmasq.pid)")
    wait_until(lambda: EVIL in world.reaches("app", "https good.test 443").popitem()[1])
    box.write("/etc/resolv.conf", f"nameserver {DATABASE}\n")
    asked = world.watch(f"ip daddr {DATABASE} udp dport 53")
    world.reaches("app", *web("good.test"))
    assert asked() > 0


@pytest.mark.parametrize("kind", ["http {} 80", "https {} 443"])
def test_revoking_cuts_that_names_downloads_alone(box, world, kind):
    box.do("allow app net *.good.test evil.test")
    kept, revoked = (world.download("app", kind.format(n)) for n in ("evil.test", "www.good.test"))
    box.do("allow app net forge.test:22")
    box.do("revoke app net *.good.test")
    assert revoked.stdout.readline() == "cut\n"
    world.is_refused("app", kind.format("www.good.test"))
    assert kept.poll() is None


def test_a_preset_is_stored_as_it_was_granted(box, world):
    box.do("set app network allowlist")
    presets = json.loads(box.read("/usr/share/useradm/presets/net.json"))
    box.do(["allow", "app", "net", "@npm", *(f"@{name}" for name in presets if name != "npm")])
    assert box.show()["grants"][0]["hosts"][0] == "registry.npmjs.org"
    for host in sum(presets.values(), []):
        box.do(["check", "app", "net", host.replace("*", "raw")])
    needed = "claude.com downloads.claude.ai mcp-proxy.anthropic.com sh.rustup.rs repo.yarnpkg.com"
    needed += " nodejs.org lfs.github.com github-cloud.s3.amazonaws.com"
    assert set(needed.split()) <= set(sum(presets.values(), []))
    box.write("/usr/share/useradm/presets/net.json", '{"npm": ["registry.npmjs.org", "new.test"]}')
    assert box.useradm("check app net new.test:443").status == 1
    assert "@npm has gained new.test since" in box.do("net audit").err
    box.do("allow app net @npm")
    assert box.do("net audit").err == ""
    box.do("check app net new.test:443")
    box.do("revoke app net @npm")
    assert (
        "allow app net registry.npmjs.org\n" in box.useradm("check app net registry.npmjs.org").out
    )


@pytest.mark.both_localhosts
def test_denials_are_shown_with_the_line_that_lifts_them(box, world):
    box.do("allow app net good.test")
    world.reaches("app", *web("good.test", "good.test"))
    refused = ["https evil.test 443", f"tcp {DATABASE} 5432", "udp fd00::1 7"]
    world.is_refused("app", *refused)
    denied = world.denials(3)
    assert sorted(denied) == [f"{DATABASE}:5432", "[fd00::1]:7", "evil.test:443"]
    project = box.do("net audit --json").json()["projects"][0]
    assert project["blocked_packets"] == 2
    assert [(item["destination"], item["records"]) for item in project["allowed"]] == [
        ("good.test:80", 1),
        ("good.test:443", 1),
    ]
    assert {record["to"] for record in box.log("app --denied")} == set(denied)
    assert "app net allow to=good.test:443" in box.do("log").out
    for item in denied.values():
        assert (
            item["allow"] in box.inside("useradm status")
            and item["allow"] in box.do("net audit").out
        )
        box.ok(item["allow"], user="alice")
    world.reaches("app", *refused)


def test_a_flood_is_counted_whole_and_sampled(box, world):
    box.do("add-project web")
    flood = [f"udp {DATABASE} {port}" for port in range(1000, 1500)]
    started = int(box.ok("date +%s"))
    world.is_refused(
        "app", *flood, *(f"http {GOOD} 80 n{n}.test" for n in range(200)), control=None
    )
    world.is_refused("web", f"udp {DATABASE} 7")
    most = 20 + 10 * (int(box.ok("date +%s")) - started + 1)
    app, other = box.do("net audit --json").json()["projects"]
    assert (app["blocked_packets"], other["blocked_packets"]) == (500, 1)
    for kind in (DATABASE, ".test"):
        assert 20 <= sum(kind in item["destination"] for item in app["denied"]) <= most
    assert len(other["denied"]) == 1


def test_revoking_an_address_cuts_what_reached_it_by_name(box, world):
    box.do("allow app net *.good.test 10.0.0.5")
    kept = world.download("app", "https www.good.test 443")
    revoked = [world.download("app", target) for target in web("inner.good.test")]
    connections = "ss -Htn state established dst 10.0.0.5"
    assert box.ok(connections)
    box.do("revoke app net 10.0.0.5")
    wait_until(lambda: box.ok(connections) == "", 5)
    assert [download.stdout.readline() for download in revoked] == ["cut\n"] * 2
    assert kept.poll() is None


def test_names_under_localhost_are_the_projects_own(box, world):
    world.serve("app", "tcp:3000")
    world.reaches("app", "tcp shop.localhost 3000")
    assert "no use" in box.do(f"allow app net {DATABASE}:53").out
    assert box.useradm(f"check app net {DATABASE}:53").status == 1


def test_resolvers_on_a_link_serve_the_proxy_and_hold_nobody_up(box, world):
    box.do("allow app net good.test")
    index = box.ok("ip -o link show eth0").split(":")[0]
    servers = [f"fe80::1%{index}", "fe80::1%gone0", "192.168.1.77"]
    box.write("/etc/resolv.conf", "".join(f"nameserver {server}\n" for server in servers))
    world.reaches("app", *web("good.test"))
    world.is_refused("app", *(f"{kind} fe80::1%eth0 53 good.test" for kind in ("dns", "dnstcp")))


def test_another_projects_changes_do_not_load_the_rules_anew(box, world):
    world.is_refused("app", f"udp {DATABASE} 7")
    box.do("add-project web --network allowlist")
    box.do("allow web net forge.test:22 10.0.0.5")
    box.do("set web network none")
    assert box.do("net audit app --json").json()["projects"][0]["blocked_packets"] == 1
