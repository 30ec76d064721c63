"""The killswitch. The tunnel is the kernel's where it has WireGuard, and else wireguard-go."""

import pytest

from tests.machine import wait_until
from tests.system.lingering import UNTIL_RELEASED, kill, make_linger, release
from tests.system.network.test_machine_changes import CALL, STREAM, allow_api, change_authorities
from tests.system.world import DATABASE, EVIL, GOOD, OURS

INSIDE, GATEWAY = "10.8.0.2", "10.8.0.1"
SERVER = f"""set -e
cd /root; umask 077
for side in ours theirs; do wg genkey | tee $side.key | wg pubkey > $side.pub; done
outside() {{ ip netns exec outside "$@"; }}
outside ip link add vpn type wireguard || outside wireguard-go vpn
outside wg set vpn private-key theirs.key listen-port 51820 peer $(<ours.pub) \\
    allowed-ips {INSIDE},fd08::2
outside ip address add {GATEWAY}/24 dev vpn
outside ip address add fd08::1/64 dev vpn
outside ip link set vpn up
cat > wg0.conf <<END
[Interface]
PrivateKey = $(<ours.key)
Address = {INSIDE}/24, fd08::2/64
DNS = {GATEWAY}, corp.test

# The provider
[Peer]
PublicKey = $(<theirs.pub)
AllowedIPs = 0.0.0.0/0, ::/0
Endpoint = {EVIL}:51820
END
"""
OUT = ["https good.test 443", f"tcp {GOOD} 22"]


@pytest.fixture
def world(world):
    world.box.ok(f"exec &>/root/server.log; {SERVER}")
    return world


def sources(found):
    return {answer.split()[3] for answer in found.values()}


def test_projects_leave_by_the_tunnel_or_not_at_all(box, world):
    box.do("add-project web --network allowlist")
    box.do("allow web net good.test good.test:22")
    box.do(f"allow app net {DATABASE}:5432")
    box.do("secret set app ANTHROPIC_API_KEY", stdin="key")
    box.do("allow app api anthropic")
    assert box.do("vpn up /root/wg0.conf --json").json()["up"]
    box.do("add-project wide --network open")
    leaked = world.watch("meta l4proto { tcp, udp } th dport != { 51820, 5432 }")
    targets = ["https good.test 443", "tcp good.test 22"]
    for name in ("app", "web", "wide"):
        assert sources(world.reaches(name, *targets)) == {INSIDE}
    assert f"from {INSIDE}" in box.inside("curl -s $ANTHROPIC_BASE_URL/")
    assert sources(world.reaches("wide", "tcp 2001:db8::10 22")) == {"fd08::2"}
    assert sources(world.reaches("app", f"tcp {DATABASE} 5432")) == {OURS}
    world.is_refused("app", f"tcp {GATEWAY} 22", control="wide")
    assert box.do("vpn status --json").json()["latest_handshake"]
    around_the_tunnel = f"curl -s -m 1 --interface eth0 http://{GOOD}/"
    assert box.enter(around_the_tunnel).status != 0

    assert "--purge" in box.do("vpn down").out
    for name in ("app", "web", "wide"):
        world.is_refused(name, f"https {GOOD} 443 good.test", "udp fd00::1 7", control=None)
    box.enter("curl -s -m 1 $ANTHROPIC_BASE_URL/ http://good.test/")
    world.reaches("app", f"tcp {DATABASE} 5432")
    assert leaked() == 0
    assert sources(world.reaches("+bob", *OUT)) == {OURS} and leaked() > 0
    box.ok(around_the_tunnel.replace("-m 1", "-m 20"), "bob")

    box.do("vpn up")
    assert sources(world.reaches("app", *OUT)) == {INSIDE}
    routing = "ip rule; ip -6 rule; ip route show table all"
    assert "29100" in box.ok(routing)
    box.do("vpn down --purge")
    assert sources(world.reaches("app", *OUT)) == {OURS}
    assert "29100" not in box.ok(routing)


def test_engines_are_replaced_behind_the_tunnel(box, world):
    allow_api(box)
    outside = world.download("app", STREAM)
    change_authorities(box)
    box.do("vpn up /root/wg0.conf")
    assert outside.stdout.readline() == "cut\n"
    inside = world.download("app", STREAM)
    change_authorities(box)
    assert f"from {INSIDE}" in box.inside(CALL) and inside.poll() is None
    if pid := world.layer()["engines"].get("wireguard-go"):
        box.ok(f"kill -STOP {pid}")
        wait_until(lambda: world.layer()["engines"].get("wireguard-go", pid) != pid)
    assert sources(world.reaches("app", *OUT)) == {INSIDE}


@pytest.mark.both_localhosts
def test_nothing_leaks_when_the_device_the_routes_or_the_netd_go(box, world):
    box.do("set app network open")
    box.do("vpn up /root/wg0.conf")
    leaked = world.watch("meta l4proto { tcp, udp } th dport != 51820")
    keeper = world.layer()["keeper"]
    box.ok(f"kill -STOP {keeper}; ip link delete useradm-wg")
    world.is_refused("+proj-app", f"tcp {GOOD} 22", control=None)
    box.ok("ip rule flush table 29100")
    world.is_refused("+proj-app", f"udp {GOOD} 7", control=None)
    box.ok("nft flush ruleset")
    world.is_refused("+proj-app", f"udp {GOOD} 7", control=None)
    kill(box, box.ok("pgrep -x netd-parser").strip())
    kill(box, keeper)
    assert box.ok("nft list tables") == ""
    assert sources(world.reaches("app", *OUT)) == {INSIDE} and leaked() == 0
    world.reaches("+bob", *OUT)
    assert leaked() > 0


def test_a_new_netd_clears_the_old_routes_once_the_old_parser_has_ended(box, world):
    box.do("vpn up /root/wg0.conf")
    parser = make_linger(box, box.ok("pgrep -x netd-parser").strip(), UNTIL_RELEASED)
    kill(box, world.layer()["keeper"])
    box.ok("nft flush ruleset")
    box.inside("true")
    assert "lookup 29100" in box.ok("ip rule")
    release(parser)
    wait_until(lambda: "lookup 29100" not in box.ok("ip rule"))
    assert sources(world.reaches("app", *OUT)) == {INSIDE}
    box.do("vpn down --purge")
    assert sources(world.reaches("app", *OUT)) == {OURS}


def test_the_tunnel_lets_nobody_in(box, world):
    box.do("vpn up /root/wg0.conf")
    world.serve("+root", "http:8000")
    world.reaches("app", *OUT)
    assert box.run(f"ip netns exec outside curl -s -m 1 http://{INSIDE}:8000/").status == 28
    world.reaches("outside", f"http {OURS} 8000")


def test_the_file_is_checked_and_sealed(box, world):
    text, key = box.read("/root/wg0.conf"), box.read("/root/ours.key").strip()
    for damaged, cause in [
        (text.replace(key, key[2:]), "line 2: a key is 44"),
        (text.replace("/24", "/33"), "line 3: expected addresses"),
        (text.replace("Endpoint", "Endpont"), "line 10: [Peer] has no such setting"),
        (text.replace(INSIDE, OURS), f"already has the address {OURS}"),
        (text.split("#")[0], "needs a [Peer]"),
        (text.encode("utf-16"), "save it as UTF-8"),
    ]:
        box.write("/root/bad.conf", damaged)
        assert key[2:] not in box.rejects("vpn up /root/bad.conf", cause).err
    box.ok("cp /root/wg0.conf /home/proj-app; mkfifo /home/proj-app/fifo")
    for planted in ("/home/proj-app/fifo", "/home/proj-app/wg0.conf"):
        box.rejects(f"vpn up {planted}", "a project can write")
    box.ok("rm /home/proj-app/wg0.conf")
    saved = "\ufeff" + text.replace("DNS", "PostUp = touch /root/ran\ndns").replace("\n", "\r\n")
    assert "not acting on postup" in box.do("vpn up -", stdin=saved).err
    assert sources(world.reaches("app", *OUT)) == {INSIDE}
    assert not box.path("/root/ran").exists()
    assert "/root/wg0.conf" in box.files_holding(key, ["/root"])
    assert box.files_holding(key, ["/etc", "/var", "/run/useradm"]) == []


def test_one_projects_pinhole_costs_the_others_nothing(box, world):
    box.do("add-project wide --network open")
    box.do(f"allow app net {GOOD}:22 {DATABASE}:5432 [fd00::1]:22")
    box.do("vpn up /root/wg0.conf")
    for name in ("app", "wide"):
        assert sources(world.reaches(name, *OUT)) == {INSIDE}
    pinholes = [f"tcp {DATABASE} 5432", "tcp fd00::1 22"]
    assert sources(world.reaches("app", *pinholes)) == {OURS, "fd00::10"}
    world.is_refused("wide", *pinholes)
    box.ok(world.denials(2, "wide")[f"{DATABASE}:5432"]["allow"], user="alice")
    world.reaches("wide", pinholes[0])
