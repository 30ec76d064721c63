"""A newcomer's first hour, in each networking mode, with systemd and without.

The tests of one setting share a distro, in which each uses a project of its own.
"""

import pytest

from tests.machine import wait_until
from tests.system import upstream
from tests.system.auditing import Audit
from tests.system.network import test_api, test_network, test_vpn
from tests.system.subids.ranges import as_id, containers_on
from tests.system.world import DATABASE, EVIL, GOOD, OURS
from tests.vm.wsl import networking
from tests.vm.wsl.distro import Wsl

SETTINGS = ["nat-systemd", "nat-plain", "mirrored-systemd", "mirrored-plain"]


@pytest.fixture(scope="module", params=SETTINGS)
def world(request, windows, template):
    mode, init = request.param.split("-")
    with Wsl(windows, template) as wsl:
        yield networking.connect(wsl.start(systemd=init == "systemd"), mode)


@pytest.fixture
def box(world):
    distro = world.box
    distro.ok("sudo useradm add-project app", "alice")
    yield distro
    distro.do("remove-project app --force --purge")


def test_a_session_has_its_own_view_and_sudo_runs_what_is_granted(box):
    box.windows.write("/mnt/c/Users/alice/diary.txt", "dear diary")
    look = "cat /mnt/c/Users/alice/diary.txt"
    assert box.ok(look, "bob") == "dear diary" and box.enter(look).status == 1
    assert box.run(look, "proj-app").status == 1
    assert box.ok("sudo useradm enter app -- id -un", "alice") == "proj-app\n"
    assert box.inside("ls /home; test ! -e /run/WSL") == "proj-app\n"

    box.do("allow app run '/usr/bin/id -un'")
    assert box.inside("sudo id -un") == "root\n"
    assert box.enter("sudo id -gn").status == 1
    box.do(["approve", box.requests()[0]["id"]])
    assert box.inside("sudo id -gn") == "root\n"


def test_git_reaches_a_remote_with_the_owners_credentials(box):
    upstream.create(box)
    box.do(["add-project", "web", "--owner", "alice", "--remote", upstream.serve(box, "http")])
    box.do("allow web push agent/*")
    work = "cd ~/web; git commit -q --allow-empty -m Work; git push -q origin HEAD:agent/fix"
    pushed = box.inside(f"set -e; {work}; git rev-parse HEAD", "web").strip()
    assert upstream.refs(box)["refs/heads/agent/fix"] == pushed
    assert box.enter("cd ~/web; git push origin HEAD:main", "web").status == 1
    box.do("remove-project web --force --purge")


def test_the_internet_is_open_and_the_lan_and_others_ports_are_closed(box, world):
    world.reaches("app", "https good.test 443", f"tcp {GOOD} 22", f"udp {GOOD} 7")
    world.serve("+alice", "tcp:8000 udp:8000")
    world.serve("app", "tcp:3000")
    own = ["tcp 127.0.0.1 3000", "tcp localhost 3000", "tcp ::1 3000"]
    world.reaches("app", *own)
    world.reaches("+alice", *own)
    others = ["tcp 127.0.0.1 8000", "udp 127.0.0.1 8000", "tcp ::1 8000"]
    world.is_refused("app", f"tcp {DATABASE} 5432", *others)
    box.do("allow app net localhost:8000")
    world.reaches("app", others[0])


def test_a_private_localhost_keeps_the_rules_and_publishes_its_ports(box, world):
    box.do("set app localhost private")
    box.do("set app network learn")
    world.serve("+alice", "tcp:8001")
    world.serve("app", "tcp:3001 udp:3001")
    world.reaches("app", "https good.test 443", f"udp {GOOD} 7", "udp 127.0.0.1 3001")
    world.is_refused("app", f"tcp {DATABASE} 5432", "tcp 127.0.0.1 8001")
    wait_until(lambda: "localhost:3001" in box.do("ps app").out, 60)
    world.reaches("+alice", "tcp 127.0.0.1 3001")
    wait_until(lambda: "net good.test" in box.do("suggest app").out, 60)

    box.do("set app network allowlist")
    box.do("allow app net good.test localhost:8001")
    world.reaches("app", "https good.test 443", "tcp 127.0.0.1 8001")
    world.is_refused("app", "https evil.test 443")
    box.do("stop app")


def test_a_subuid_has_its_projects_rules(box, world):
    call = as_id(containers_on(box) + 1) + " bash -c 'echo >/dev/tcp/{}/22'"
    box.ok(call.format(GOOD))
    assert "refused" in box.run(call.format(DATABASE)).err
    world.reaches("+bob", f"tcp {DATABASE} 22")


def test_the_allowlist_passes_its_names_alone(box, world):
    box.do("set app network allowlist")
    box.do("allow app net good.test good.test:22")
    world.reaches("app", "https good.test 443", "http good.test 80", "tcp good.test 22")
    world.is_refused("app", "https evil.test 443", f"https {EVIL} 443 evil.test", f"tcp {EVIL} 22")
    assert "evil.test:443" in world.denials(2)


@pytest.mark.parametrize("mode", ["internet", "allowlist"])
def test_an_api_key_is_used_and_not_seen(box, world, mode):
    box.do(f"set app network {mode}")
    box.do("secret set app ANTHROPIC_API_KEY", stdin=test_api.KEY)
    box.do("allow app api anthropic")
    seen = test_api.call(box, '-H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/models')
    assert seen["hashed"]["x-api-key"] == test_api.hashed(test_api.KEY)
    assert box.inside("echo $ANTHROPIC_API_KEY") == "useradm-placeholder\n"
    url = box.inside("echo $ANTHROPIC_BASE_URL").strip()
    # Under mirrored networking, a closed port's reset goes to Windows, so the call times out.
    others = box.run(f"curl -s -m 10 {url}/", "bob")
    assert others.status in (7, 28) and others.out == ""


def test_the_vpn_carries_projects_and_nobody_else(box, world):
    box.ok(f"exec &>/root/server.log; {test_vpn.SERVER}")
    routes = box.ok("ip -6 route show default")
    try:
        assert box.do("vpn up /root/wg0.conf --json").json()["up"]
        assert box.ok("ip -6 route show default") == routes
        assert test_vpn.sources(world.reaches("+bob", *test_vpn.OUT)) == {OURS}
        leaked = world.watch("meta l4proto { tcp, udp } th dport != 51820")
        assert test_vpn.sources(world.reaches("app", *test_vpn.OUT)) == {test_vpn.INSIDE}
        box.do("set app network allowlist")
        box.do("allow app net good.test")
        assert test_vpn.sources(world.reaches("app", "https good.test 443")) == {test_vpn.INSIDE}
        box.do("secret set app ANTHROPIC_API_KEY", stdin=test_api.KEY)
        box.do("allow app api anthropic")
        assert f"from {test_vpn.INSIDE}" in box.inside("curl -s $ANTHROPIC_BASE_URL/")
        assert "wireguard-go" not in world.layer()["engines"]
        box.do("set app network open")
        box.do("vpn down")
        world.is_refused("app", f"tcp {GOOD} 22", "udp fd00::1 7", control=None)
        assert leaked() == 0
    finally:
        box.useradm("vpn down --purge")
    assert test_vpn.sources(world.reaches("app", *test_vpn.OUT)) == {OURS} and leaked() > 0


def test_disable_ends_a_connection_that_is_under_way(box, world):
    download = world.download("app", f"http {GOOD} 80")
    others = world.download("+bob", f"http {EVIL} 80")
    served = f"ip netns exec outside ss -Htn state established src {GOOD}:80"
    assert box.ok(served)
    assert box.do("disable app").err == ""
    wait_until(lambda: box.ok(served) == "", 60)
    assert box.enter("true").status != 0
    box.do("enable app")
    assert download.stdout.readline() == "cut\n"
    assert others.poll() is None
    others.kill()


def test_disable_resets_an_idle_connection(box, world):
    session = box.start_inside(["python3", "-c", test_network.IDLE_CALLS, GOOD])
    assert session.first_line == "ok"
    served = f"ip netns exec outside ss -Htn state established src {GOOD}:22"
    assert box.ok(served)
    assert box.do("disable app").err == ""
    wait_until(lambda: box.ok(served) == "")
    box.do("enable app")
    assert session.stdout.readline() == "reset\n"


def test_the_audit_passes(box):
    box.do("add-project web --owner alice --network allowlist")
    found = Audit(box)
    box.do("remove-project web --force --purge")
    assert found.verdict == "PASS", found
