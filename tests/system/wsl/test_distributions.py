"""Roots that share a network namespace, as all of a user's WSL distributions do."""

import contextlib
import hashlib

import pytest

from tests.system.conftest import Box
from tests.system.lingering import UNTIL_RELEASED, kill, make_linger, release
from tests.system.network.test_vpn import INSIDE, SERVER, sources
from tests.system.world import DATABASE, EVIL, GOOD, OURS
from tests.system.world.mirrored import mirror

LAN = f"tcp {DATABASE} 22"
TAKEN = "also a project's in another distribution"


@pytest.fixture
def distribution(layers, world):
    """Starts another root of these layers, and gives its view of the world."""
    with contextlib.ExitStack() as stack:
        yield lambda name: world.seen_from(stack.enter_context(Box(layers[name], world.box)))


def give_grants(box, host, key):
    box.do("add-project app --network allowlist")
    box.do(f"allow app net {host}")
    box.do("secret set app ANTHROPIC_API_KEY", stdin=key)
    box.do("allow app api anthropic")


def check_grants(world, allowed, refused, key):
    world.reaches("app", f"https {allowed} 443", "dns fd00::1 53 a.test")
    world.is_refused("app", f"https {refused} 443", LAN)
    answer = world.box.inside("curl -sS -m 8 $ANTHROPIC_BASE_URL/")
    assert hashlib.sha256(key.encode()).hexdigest() in answer


def kill_netd(world):
    kill(world.box, world.layer()["keeper"])


def test_a_user_with_an_engines_uid_elsewhere_is_not_affected(box, world, distribution):
    other = distribution("stock")
    for engine in ("net", "api"):
        uid, gid = (box.ok(f"id -{kind} useradm-{engine}").strip() for kind in "ug")
        other.box.ok(f"groupadd -o -g {gid} {engine}; useradd -o -u {uid} -g {gid} {engine}")
    give_grants(box, "good.test", "key")
    other.serve("+root", "tcp:4000")
    box.ok(f"exec &>/root/server.log; {SERVER}")
    for change in ("net up", "vpn up /root/wg0.conf"):
        box.do(change)
        for user in ("+net", "+api"):
            assert sources(other.reaches(user, LAN, f"tcp {GOOD} 22")) == {OURS}
            other.reaches(user, "tcp 127.0.0.1 4000")
            other.is_refused(user, "tcp 127.65.0.1 295", "tcp 127.64.0.1 295", control=None)
        check_grants(world, "good.test", "evil.test", "key")
    assert sources(world.reaches("app", "https good.test 443")) == {INSIDE}


def test_two_installations_keep_their_own_policies(box, world, distribution):
    give_grants(box, "good.test", "first")
    other = distribution("installed")
    give_grants(other.box, "evil.test", "second")
    assert other.box.show()["uid"] != box.show()["uid"]
    world.serve("app", "tcp:3000")
    other.serve("app", "tcp:3001")

    def check_both():
        check_grants(world, "good.test", "evil.test", "first")
        check_grants(other, "evil.test", "good.test", "second")
        for side, own, theirs in ((world, 3000, 3001), (other, 3001, 3000)):
            side.reaches("app", f"tcp 127.0.0.1 {own}")
            side.is_refused("app", f"tcp 127.0.0.1 {theirs}")
            assert side.layer()["problem"] is None

    check_both()
    assert "localhost:3001" in world.denials(3) and "localhost:3000" in other.denials(3)
    mirror(world)
    check_both()
    box.ok("nft flush ruleset")
    kill_netd(world)
    kill_netd(other)
    other.box.do("net up")
    check_both()
    box.do("net down --force")
    check_grants(other, "evil.test", "good.test", "second")
    other.box.do("net down --force")
    assert "useradm" not in box.ok("nft list tables")


def test_each_installation_has_its_own_tunnel(box, world, distribution):
    box.ok(f"exec &>/root/server.log; {SERVER}")
    box.do("vpn up /root/wg0.conf")
    other = distribution("installed")
    other.box.do("add-project app")
    assert sources(other.reaches("app", f"tcp {GOOD} 22")) == {OURS}

    second = "10.8.0.3"
    other.box.write("/root/wg0.conf", box.read("/root/wg0.conf"))
    other.box.rejects("vpn up /root/wg0.conf", f"already has the address {INSIDE}")
    key = box.ok("wg genkey").strip()
    public = box.ok("wg pubkey", stdin=key).strip()
    box.ok(f"ip netns exec outside wg set vpn peer {public} allowed-ips {second}")
    file = box.read("/root/wg0.conf").replace(box.read("/root/ours.key").strip(), key)
    other.box.do("vpn up -", stdin=file.replace(INSIDE, second).replace("fd08::2", "fd08::3"))
    assert sources(other.reaches("app", "https good.test 443")) == {second}
    assert other.box.do("vpn status --json").json()["latest_handshake"]
    assert sources(world.reaches("app", "https good.test 443")) == {INSIDE}
    box.do("vpn down --purge")
    assert sources(other.reaches("app", "https good.test 443")) == {second}


def test_a_tunnel_outlasts_the_others_starts_and_stops(box, world, distribution):
    box.ok(f"exec &>/root/server.log; {SERVER}")
    other = distribution("installed")
    other.box.do("add-project app --uid 71000")
    other.box.do("vpn up -", stdin=box.read("/root/wg0.conf"))
    other.box.do("net down")
    box.do("vpn up /root/wg0.conf")
    assert f"has its address {INSIDE}" in other.box.useradm("net up").err
    other.is_refused("app", f"tcp {GOOD} 22")
    assert sources(world.reaches("app", f"tcp {GOOD} 22")) == {INSIDE}
    # Its killswitch holds the address even without a device.
    box.do("vpn down")
    assert f"has its address {INSIDE}" in other.layer()["problem"]
    box.do("net down")
    assert sources(other.reaches("app", f"tcp {GOOD} 22")) == {INSIDE}

    # It stops, loses its table, and starts again in another slot than its routes are for.
    kill_netd(other)
    box.ok("nft flush ruleset")
    assert sources(other.reaches("app", f"tcp {GOOD} 22")) == {INSIDE}
    kill_netd(other)
    box.ok("nft flush ruleset")
    distribution("installed").box.do("add-project app --uid 72000")
    assert sources(other.reaches("app", f"tcp {GOOD} 22")) == {INSIDE}


def test_they_settle_after_a_flush_and_the_eighth_is_refused(box, distribution):
    """With enough grants that the events of one's load would overflow a usual socket."""
    grants = [f"10.1.{i // 250}.{i % 250}:22" for i in range(1500)]
    other = distribution("installed").box
    other.do("add-project app --uid 71000")
    for each in (box, other):
        each.do(["allow", "app", "net", *grants])

    def settled_tables():
        for each in (box, other):
            each.do("net up")
        # A table gets a new handle each time that it is loaded.
        return box.ok("nft --terse --handle list ruleset | grep ^table")

    box.ok("nft flush ruleset")
    tables = settled_tables()
    assert tables.count("\n") == 4 and settled_tables() == tables

    stopped = "table inet useradm%d { set installation { type mark; elements = { 1 }; }; }\n"
    box.ok("nft -f -", stdin="".join(stopped % number for number in range(3, 8)))
    eighth = distribution("project").box
    assert "7 other installations" in eighth.enter("true").err
    box.do("net down")
    eighth.inside("true")


def test_the_table_of_an_earlier_release_is_replaced_only_by_its_owner(box, distribution):
    uid = box.show()["uid"]
    marks = f"map marks {{ type uid : mark; elements = {{ {uid} : 1 }}; }};"
    box.ok(["nft", f"table inet useradm {{ {marks} }}"])
    earlier = box.ok("nft list table inet useradm")
    other = distribution("installed").box
    other.rejects(f"add-project app --uid {uid}", "in another distribution")
    other.do("add-project app")
    assert box.ok("nft list table inet useradm") == earlier
    box.inside("true")
    assert "vmap @modes" in box.ok("nft list table inet useradm")


def test_a_uid_is_one_installations_at_a_time(box, world, distribution):
    box.do(f"allow app net {DATABASE}")
    uid = box.show()["uid"]
    fresh = distribution("installed").box
    fresh.rejects(f"add-project app --uid {uid}", "in another distribution")
    fresh.do(f"add-project app --uid {uid + 500}")

    copy = distribution("project")
    copy.box.do("add-project web")
    for trouble in ("", "nft flush ruleset", f"kill -9 {world.layer()['keeper']}"):
        box.ok(trouble)
        refused = copy.box.enter("true")
        assert refused.status == 125 and TAKEN in refused.err, trouble
        assert TAKEN in copy.layer()["problem"]
        world.reaches("app", LAN)
    copy.reaches("web", f"tcp {EVIL} 22")
    copy.is_refused("web", LAN)

    box.do("net down")
    copy.reaches("app", f"tcp {EVIL} 22")
    copy.is_refused("app", LAN)
    assert TAKEN in box.enter("true").err
    copy.is_refused("app", LAN)


def test_a_restarted_distribution_finds_its_own_table(box, world, distribution):
    """Its /run is new, while the kernel keeps its rules."""
    box.do("net up")
    other = distribution("installed")
    other.box.do("add-project app")
    tables = sorted(box.ok("nft list tables").splitlines())
    kill_netd(world)
    kill_netd(other)
    other.box.ok("rm -r /run/useradm")
    other.is_refused("app", LAN)
    world.is_refused("+proj-app", LAN)
    box.do("net up")
    assert sorted(box.ok("nft list tables").splitlines()) == tables


def test_a_netd_without_a_table_or_a_log_group_still_has_its_slot(box, world, distribution):
    box.do("net up")
    parser = make_linger(box, box.ok("pgrep -x netd-parser").strip(), UNTIL_RELEASED)
    kill_netd(world)
    box.do("set app network open")
    netd = box.useradm("net up --json").json()["keeper"]
    assert box.ok("nft list tables") == ""
    box.ok(f"kill -STOP {netd}")
    release(parser)
    other = distribution("installed")
    other.box.do("add-project app --uid 71000")
    box.ok(f"kill -CONT {netd}")
    box.do("set app network internet")
    assert len(box.ok("nft list tables").splitlines()) == 4
    for each in (world, other):
        each.reaches("app", f"tcp {GOOD} 22")
        each.is_refused("app", LAN)


def test_under_wsl_the_first_uid_is_chosen_at_random(layers):
    def first_uids(release):
        with Box(layers["installed"]) as box:
            box.write("/root/release", release)
            box.ok("mount --bind /root/release /proc/sys/kernel/osrelease")
            for name in ("app", "web"):
                box.do(f"add-project {name} --network open")
            return box.show("app")["uid"], box.show("web")["uid"]

    assert first_uids("6.1.0-37-amd64\n") == (70000, 70001)
    # One choice in 150 is the usual start.
    tries = (first_uids("6.6.87.2-microsoft-standard-WSL2\n") for _ in range(5))
    first, second = next(uids for uids in tries if uids[0] != 70000)
    assert 70000 < first < 85000 and second == first + 1
