"""The network modes under WSL's mirrored networking. tests/vm/wsl adds its kernel."""

import pytest

from tests.machine import wait_until
from tests.system.network.test_vpn import INSIDE, SERVER, sources
from tests.system.world import DATABASE, EVIL, GOOD, OURS, OURS_PUBLIC, ROUTER
from tests.system.world.mirrored import WINDOWS_PORT, mirror
from tests.system.wsl.nat import tunnel_dns

ON_WINDOWS = [f"tcp {host} {WINDOWS_PORT}" for host in ("127.0.0.1", OURS_PUBLIC)]
CONNECT = "import socket, sys; socket.create_connection(sys.argv[1:], 8)"


@pytest.fixture
def world(world):
    mirror(world)
    world.serve("outside", f"tcp:{WINDOWS_PORT} udp:{WINDOWS_PORT}")
    assert "loopback0" in world.box.ok("ip route get 127.0.0.1 ipproto tcp")
    return world


def check_localhost(world):
    """app has port 3000, and bob 4000."""
    hosts = ("127.0.0.1", "::1", OURS, OURS_PUBLIC)
    apps, bobs = ([f"tcp {host} {port}" for host in hosts] for port in (3000, 4000))
    if world.box.is_private:
        apps = apps[:2]
        wait_until(lambda: "127.0.0.1:3000" in world.box.ok("ss -Hltn"))
    world.reaches("app", *apps)
    world.reaches("outside", apps[0])
    world.is_refused("web", *apps, control="+alice")
    world.is_refused(
        "web", "udp 127.0.0.1 3000", control="app" if world.box.is_private else "+alice"
    )
    world.is_refused("app", *bobs, *ON_WINDOWS, f"udp 127.0.0.1 {WINDOWS_PORT}")
    world.is_refused("app", f"tcp {DATABASE} 22", f"udp {DATABASE} 7")


def serve_localhost(world):
    world.box.do("add-project web")
    world.serve("app", "tcp:3000 udp:3000")
    world.serve("+bob", "tcp:4000")


def test_localhost_belongs_to_the_project_and_windows_is_another_user(box, world):
    serve_localhost(world)
    for mode in ("none", "allowlist", "internet"):
        box.do(f"set app network {mode}")
        check_localhost(world)
    world.is_refused("outside", f"tcp {OURS} 3000", control=None if box.is_private else "+alice")
    # Not even the handshake succeeds.
    call = ["python3", "-c", CONNECT, "127.0.0.1", str(WINDOWS_PORT)]
    assert "refused" in box.enter(call).err
    if box.is_private:
        box.do(f"allow app net localhost:{WINDOWS_PORT}")
    else:
        denial = wait_until(lambda: world.denials(1).get(f"localhost:{WINDOWS_PORT}"))
        box.ok(denial["allow"], user="alice")
    world.reaches("app", ON_WINDOWS[0], f"udp 127.0.0.1 {WINDOWS_PORT}")
    world.is_refused("app", ON_WINDOWS[1])


@pytest.mark.both_localhosts
def test_the_allowlist_and_api_keys(box, world):
    box.do("set app network allowlist")
    box.do(f"allow app net good.test good.test:22 self.good.test:{WINDOWS_PORT}")
    box.do("secret set app ANTHROPIC_API_KEY", stdin="key")
    box.do("allow app api anthropic")
    allowed = ["https good.test 443", "http good.test 80", "tcp good.test 22"]
    allowed += [f"https {EVIL} 443 good.test"]
    servers = [ROUTER] if box.is_private else [ROUTER, "127.0.0.1", "127.0.0.53"]
    allowed += [f"dns {server} 53 secret.test" for server in servers]
    for has_tunnel in (False, True):
        if has_tunnel:
            tunnel_dns(world)
        world.reaches("app", *allowed)
        world.is_refused("app", "https evil.test 443", "tcp evil.test 22", f"tcp {EVIL} 22")
        world.is_refused("app", f"tcp self.good.test {WINDOWS_PORT}")
        assert '"x-api-key"' in box.inside("curl -sS -m 8 $ANTHROPIC_BASE_URL/")
    assert "good.test" in world.queries() and "secret.test" not in world.queries()
    download = world.download("app", "https good.test 443")
    box.do("revoke app net good.test")
    assert download.stdout.readline() == "cut\n"


def test_the_vpn(box, world):
    box.ok(f"exec &>/root/server.log; {SERVER}")
    serve_localhost(world)
    box.do("add-project listed --network allowlist")
    box.do("allow listed net good.test")
    box.do("vpn up /root/wg0.conf")
    for name in ("app", "listed"):
        assert sources(world.reaches(name, "https good.test 443")) == {INSIDE}
    check_localhost(world)
    box.do("vpn down")
    leaked = world.watch(f"ip daddr {GOOD}")
    world.is_refused("app", f"tcp {GOOD} 22", control=None)
    world.reaches("app", "tcp 127.0.0.1 3000")
    assert leaked() == 0
    world.reaches("+bob", f"tcp {GOOD} 22")
    assert leaked() > 0


def test_our_routing_rules_outlast_a_crash_and_go_with_net_down(box, world):
    rules = box.ok("ip rule")
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    ours = box.ok("ip rule")
    assert ours != rules
    box.ok(f"kill -9 {world.layer()['keeper']}")
    world.reaches("app", "https good.test 443")
    assert box.ok("ip rule") == ours and world.layer()["problem"] is None
    box.do("net down")
    assert box.ok("ip rule") == rules
