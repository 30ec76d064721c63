"""Debian's firewalld. The root has no modprobe, and the only sysctl that it sets is forwarding."""

import contextlib

import pytest

from tests.machine import wait_until
from tests.system.firewalls.projects import APP, WEB, check_modes, check_vpn, start_projects
from tests.system.world import GOOD, OURS, ROUTER

SETTINGS = "/etc/firewalld/firewalld.conf"
IS_ON_THE_BUS = """dbus-send --system --print-reply --dest=org.freedesktop.DBus / \\
    org.freedesktop.DBus.GetNameOwner string:org.fedoraproject.FirewallD1"""
NOTHING_OUT = """<policy target="REJECT">
<ingress-zone name="HOST"/><egress-zone name="ANY"/><service name="dns"/>
</policy>"""
QUERY = f"dns {ROUTER} 53 good.test"
TO_LOOPBACK = "rule family=ipv4 destination address=127.0.0.0/8 accept"


@contextlib.contextmanager
def firewalld(box, backend):
    box.ok(["sed", "-i", f"s/^FirewallBackend=.*/FirewallBackend={backend}/", SETTINGS])
    daemon = box.start("echo $$; exec firewalld --nofork --nopid")
    pid = daemon.stdout.readline().strip()
    wait_until(lambda: box.run(IS_ON_THE_BUS).status == 0, 120)
    box.ok("firewall-cmd --add-port 3000/tcp")
    yield
    box.ok(["kill", pid])
    daemon.wait()


def check_both_work(box, world):
    world.is_refused("outside", f"tcp {OURS} 3000", f"tcp {OURS} 4000")
    check_modes(world)
    box.do("vpn up /root/wg0.conf")
    check_vpn(world)
    box.do("vpn down --purge")


@pytest.mark.thorough
def test_both_work_whichever_starts_first(box, world):
    box.install_staged("firewalld")
    assert not box.path("/sbin/modprobe").exists()
    box.ok("mkdir -p /run/dbus; dbus-daemon --system &>/dev/null")
    with firewalld(box, "iptables"):
        start_projects(world)
        assert "rpfilter" in box.ok("ip6tables-save")
        check_both_work(box, world)
    with firewalld(box, "nftables"):
        assert "fib saddr . mark . iif" in box.ok("nft list table inet firewalld")
        check_both_work(box, world)
        box.write("/etc/firewalld/policies/nothing-out.xml", NOTHING_OUT)
        box.ok("firewall-cmd --complete-reload")
        world.is_refused(APP, f"tcp {GOOD} 22", control=None)
        # Debian 13's lets all redirected packets out, and Debian 12's does not.
        is_blocked = world.probe(WEB, [QUERY]) == {QUERY: "refused"}
        assert is_blocked == ("another firewall" in (world.layer()["problem"] or ""))
        box.ok(["firewall-cmd", "--policy=nothing-out", f"--add-rich-rule={TO_LOOPBACK}"])
        world.reaches(WEB, QUERY)
        box.do("net status")
    world.reaches("outside", f"tcp {OURS} 4000")
    check_modes(world)
