"""Beside a copy of Tailscale's rules, routes and resolver."""

import pytest

from tests.machine import wait_until
from tests.system.auditing import Audit
from tests.system.firewalls import tailscale
from tests.system.firewalls.projects import (
    APP,
    APPS,
    BOBS,
    GRANTED,
    SHUT,
    WEB,
    WIDE,
    check_api,
    check_modes,
    check_vpn,
    expect,
    start_projects,
)
from tests.system.firewalls.tailscale import MAGIC_DNS, NODE, NODE6, PEER, PEER6
from tests.system.network.test_vpn import sources
from tests.system.sessions.test_view import connect, listen
from tests.system.world import GOOD

PEERS = [f"tcp {PEER} 22", f"tcp {PEER6} 22"]
TAILNET = [
    *PEERS,
    f"tcp {tailscale.IN_PRIVATE_SUBNET} 22",
    f"tcp {tailscale.IN_PUBLIC_SUBNET} 22",
    f"http {MAGIC_DNS} 80",
]


def check_tailnet(box, world):
    for who in (APP, WEB, SHUT):
        expect(world, who, [], [*TAILNET, f"udp {PEER} 7"])
    for who in (WIDE, "+bob"):
        assert sources(world.reaches(who, *TAILNET)) == {NODE, NODE6}
        world.reaches(who, f"udp {PEER} 7")
    assert box.useradm(f"check app net {tailscale.IN_PUBLIC_SUBNET}:22").status == 1
    expect(world, "outside", [f"tcp {NODE} 4000"], [f"tcp {NODE} 3000", f"tcp {NODE6} 3000"])
    box.do(f"allow web net {PEER}:22 [{PEER6}]:22")
    expect(world, WEB, PEERS, [f"tcp {PEER} 5432"])


def check_magic_dns(world):
    found = world.reaches(
        WEB, *(f"{kind} {MAGIC_DNS} 53 secret.test" for kind in ("dns", "dnstcp"))
    )
    assert all(answer.startswith("ok 44.128.") for answer in found.values())
    assert "good.test" in world.queries() and "secret.test" not in world.queries()


def check_exit_node(box, world):
    box.ok(tailscale.EXIT_NODE)
    box.do("net up")
    assert sources(expect(world, APP, GRANTED, TAILNET)) == {NODE}
    assert sources(expect(world, WEB, GRANTED, ["https evil.test 443"])) == {NODE}
    check_api(world, NODE)
    box.do("vpn up /root/wg0.conf")
    check_vpn(world, others_source=NODE)
    assert sources(world.reaches(WEB, *PEERS)) == {NODE, NODE6}
    box.do("vpn down")
    expect(world, WIDE, [], [*TAILNET, f"tcp {GOOD} 22"])
    box.do("vpn down --purge")


@pytest.mark.sampled
@pytest.mark.parametrize("form, starts_first", [("iptables", True), ("nftables", False)])
def test_the_tailnet_is_like_the_lan(box, world, form, starts_first):
    if starts_first:
        tailscale.start(box, form)
    start_projects(world)
    if not starts_first:
        tailscale.start(box, form)
        # netd reads resolv.conf once a second.
        box.do("net up")
    check_modes(world)
    check_magic_dns(world)
    check_tailnet(box, world)
    check_exit_node(box, world)

    # Tailscale copies some bits of a packet's mark over the connection's.
    box.ok(f"kill -9 {world.layer()['keeper']}")
    wait_until(lambda: "useradm_hold" not in box.ok("nft list tables"))
    expect(world, APP, APPS, BOBS)


def test_the_daemons_socket_is_hidden_and_audited(box):
    box.do("net up")
    for path in tailscale.SOCKETS:
        listen(box, path)
        assert box.enter(connect(path)).status == 1
        box.ok(connect(path), "bob")
    found = Audit(box, "app")
    assert found.ids("FAIL") == {"tailscale"}, found
    assert "without PAM it can connect" in found.detail("tailscale")
    assert "tailscale" in Audit(box, "wide").ids("PASS")
    box.ok(["setfacl", "-m", "u:proj-app:-", *tailscale.SOCKETS])
    assert "tailscale" in Audit(box, "app").ids("PASS")
