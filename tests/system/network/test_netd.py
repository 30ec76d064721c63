"""The network layer fails closed."""

import pytest

from tests.machine import wait_until
from tests.system.conftest import STATE
from tests.system.lingering import UNTIL_RELEASED, kill, make_linger, release
from tests.system.routes import ROUTES
from tests.system.world import DATABASE, GOOD

LAN = f"tcp {DATABASE} 22"
WITHOUT_NFTABLES = "setpriv --bounding-set -net_admin"


def test_engines_run_unprivileged_and_only_when_needed(box, world):
    assert box.useradm("net status").status == 1
    assert box.do("net up --json").json()["engines"] == {}
    box.do("set app network allowlist")
    engines = world.layer()["engines"]
    assert sorted(engines) == ["forwarder", "proxy", "sink"]
    for pid in engines.values():
        assert box.ok(f"ps -o user:20= -p {pid}") == "useradm-net\n"
        assert "CapEff:\t0000000000000400" in box.read(f"/proc/{pid}/status")
    box.do("set app network internet")
    assert box.run("pgrep -u useradm-net").status == 1


def test_a_flush_lets_no_packet_out_and_is_repaired(box, world):
    download = world.download("app", f"http {GOOD} 80")
    left = world.watch(f"ip daddr {DATABASE}")
    sender = box.start_inside(
        [
            "python3",
            "-uc",
            "import socket; s = socket.socket(type=socket.SOCK_DGRAM); print()\n"
            f"while True:\n try: s.sendto(b'', ('{DATABASE}', 7))\n except OSError: pass",
        ]
    )
    for damage in ["flush ruleset", "delete table inet useradm", "flush table inet useradm"] * 3:
        box.ok(f"nft {damage}")
        wait_until(lambda: "vmap @modes" in box.ok("nft list ruleset"))
    assert left() == 0 and sender.poll() is None and download.poll() is None
    box.do(f"allow app net {DATABASE}")
    wait_until(left)


@pytest.mark.parametrize("route", ["enter", "su", "sshd"])
def test_the_gate_restores_the_rules(box, world, route):
    box.do("allow app login sshd")
    box.do("net up")
    kill(box, world.layer()["keeper"])
    world.is_refused("+proj-app", LAN)
    box.ok("nft flush ruleset")
    world.reaches("+proj-app", LAN)
    probe = f"python3 /srv/world/probe.py '{LAN}'"
    assert "refused" in ROUTES[route](box, probe).out
    assert box.ok(f"ps -o ruser=,rgroup= -p {world.layer()['keeper']}").split() == ["root"] * 2


def test_a_dead_proxy_means_no_traffic(box, world):
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    layer = world.layer()
    box.ok(f"kill -STOP {layer['keeper']}")
    kill(box, layer["engines"]["proxy"])
    world.is_refused("+proj-app", "https good.test 443", f"https {GOOD} 443 good.test")
    box.ok(f"kill -CONT {layer['keeper']}")
    wait_until(lambda: "ok" in str(world.probe("+proj-app", ["https good.test 443"])))
    kill(box, layer["keeper"])
    wait_until(lambda: box.run("pgrep -u useradm-net").status)
    world.is_refused("+proj-app", f"https {GOOD} 443 good.test")
    world.reaches("app", "https good.test 443")


def test_a_new_netd_rules_while_the_old_ones_children_end(box, world):
    box.do("set app network allowlist")
    box.do(f"allow app net good.test {DATABASE}:22")
    tables = sorted(box.ok("nft list tables").splitlines())
    netd = world.layer()["keeper"]
    children = box.ok(f"pgrep -P {netd}").split()
    holders = [make_linger(box, child, UNTIL_RELEASED) for child in children]
    kill(box, netd)
    world.reaches("app", LAN)
    box.do(f"revoke app net {DATABASE}:22")
    world.is_refused("+proj-app", LAN)
    assert sorted(box.ok("nft list tables").splitlines()) == tables and world.layer()["problem"]

    for holder in holders:
        release(holder)
    wait_until(lambda: "ok" in str(world.probe("+proj-app", ["https good.test 443"])))
    assert not world.layer()["problem"]
    world.is_refused("+proj-app", f"tcp {DATABASE} 5432")
    wait_until(lambda: f"{DATABASE}:5432" in world.denials(1))


def test_the_table_of_a_running_copy_of_this_disk_is_left_alone(box, world):
    box.do("net up")
    table = box.ok("nft --stateless list table inet useradm")
    copy = """mount -t tmpfs -o mode=700 run /run/useradm; cp -a /var/lib/useradm /root/copy
        mount --bind /root/copy /var/lib/useradm; useradm add-project web"""
    box.ok(["unshare", "--mount", "bash", "-ec", copy])
    assert box.ok("nft --stateless list table inet useradm") == table
    assert len(box.ok("nft list tables").splitlines()) == 4
    world.is_refused("+proj-web", LAN)


def test_an_engine_that_cannot_start_is_named(box, world):
    box.ok("mv /usr/sbin/haproxy /usr/sbin/haproxy.away")
    assert "cannot run /usr/sbin/haproxy" in box.do("set app network allowlist").err
    box.do("allow app net good.test")
    world.is_refused("app", "https good.test 443")
    box.ok("mv /usr/sbin/haproxy.away /usr/sbin/haproxy")
    world.reaches("app", "https good.test 443")


def test_where_nftables_cannot_work_the_project_stays_shut(fresh):
    added = fresh.run(f"{WITHOUT_NFTABLES} useradm add-project app")
    assert added.status == 0 and "nftables cannot work" in added.err
    assert "add-project app --network open" in added.err
    refused = fresh.run(f"{WITHOUT_NFTABLES} useradm enter app -- true")
    assert refused.status == 125 and "network open" in refused.err
    assert fresh.log("--denied")[-1]["reason"] == "network"
    opened = f"{WITHOUT_NFTABLES} useradm add-project app --network open"
    assert fresh.run(opened).err == ""
    fresh.ok(f"{WITHOUT_NFTABLES} useradm enter app -- true")
    wait_until(lambda: fresh.run("pgrep -x netd").status)
    fresh.do("secret set app openai", stdin="key")
    fresh.ok(f"{WITHOUT_NFTABLES} useradm allow app api openai")
    assert "An api grant needs" in fresh.run(f"{WITHOUT_NFTABLES} useradm enter app -- true").err


@pytest.mark.parametrize("extra, other", [("zones", "@th,104"), ("reset", "zone set")])
def test_a_kernel_may_refuse_the_rules_that_are_not_essential(box, world, extra, other):
    box.ok(f"echo nonsense >> /usr/share/useradm/net/{extra}.nft")
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    world.reaches("app", "https good.test 443")
    world.is_refused("app", LAN, "https evil.test 443")
    assert other in box.ok("nft list ruleset").replace("tcp flags set", "@th,104")


def test_rules_that_do_not_load_refuse_the_session(box):
    box.ok("echo nonsense >> /usr/share/useradm/net/rules.nft")
    assert "nftables refused" in box.enter("true").err
    box.ok("sed -i '$d' /usr/share/useradm/net/rules.nft")
    box.inside("true")
    assert "another network namespace" in box.run("unshare --net useradm enter app -- true").err


@pytest.mark.parametrize("damage", ["echo damage >", "rm"])
def test_a_damaged_state_cuts_every_project_off(box, world, damage):
    world.reaches("app", f"tcp {GOOD} 22")
    box.ok(f"cp -a {STATE} /root/state; {damage} {STATE}")
    assert "every project is cut off" in world.layer()["problem"]
    world.is_refused("+proj-app", f"tcp {GOOD} 22")
    box.ok(f"cp -a /root/state {STATE}")
    world.reaches("app", f"tcp {GOOD} 22")


def test_the_rules_outlast_net_down_and_removal_while_a_project_runs(box, world):
    session = box.start_inside("echo; cat")
    box.rejects("net down", "--force")
    box.ok("dpkg -r useradm")
    assert box.run("pgrep -x netd").status == 1
    world.is_refused("+proj-app", LAN)
    session.communicate()
    box.ok("dpkg -i /root/useradm.deb; useradm activate; useradm net up; dpkg -r useradm")
    assert box.ok("nft list ruleset") == ""


def test_many_sessions_at_once_start_one_netd(box):
    box.ok("seq 12 | xargs -P12 -I{} useradm enter app -- true")
    assert box.ok("pgrep -cx netd") == "1\n"


def test_an_upgrade_replaces_a_daemon_that_has_its_old_name(box, deb):
    box.ok("/usr/libexec/useradm/keeper")
    old = int(box.ok("pgrep -x keeper"))
    box.install(deb)
    assert int(box.ok("pgrep -x netd")) != old
    assert box.run(f"test -e /proc/{old}/fd/0").status == 1


def test_the_rules_go_even_if_the_hold_table_cannot_be_made(box, world):
    kill(box, box.do("net up --json").json()["keeper"])
    box.ok("nft create table inet useradm_hold")
    assert "not in force" in box.enter("true").err
    world.is_refused("+proj-app", LAN)
    box.do("set app network open")
    world.reaches("app", LAN)


def test_disable_tells_the_other_end_of_an_idle_connection(box, world):
    box.start_inside(f"exec 3<>/dev/tcp/{GOOD}/80; echo; sleep infinity")
    theirs = "ip netns exec outside ss -Htn state established"
    wait_until(lambda: box.ok(theirs))
    box.do("disable app")
    wait_until(lambda: not box.ok(theirs))
