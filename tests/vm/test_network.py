"""netd under systemd. The rules and the kernel's WireGuard are tested in tests/system."""

import pytest

from tests.machine import wait_until
from tests.vm.guest import reaches_root_service

UNIT = "useradm-net.service"
PEER = """set -e; exec &>/root/peer.log; cd /root; umask 077
for side in ours theirs; do wg genkey | tee $side.key | wg pubkey > $side.pub; done
wireguard-go peer
wg set peer private-key theirs.key listen-port 51820 peer $(<ours.pub)
ip link set peer up
cat > wg0.conf <<END
[Interface]
PrivateKey = $(<ours.key)
Address = 10.8.0.2/24
[Peer]
PublicKey = $(<theirs.pub)
AllowedIPs = 0.0.0.0/0
Endpoint = 127.0.0.1:51820
PersistentKeepalive = 1
END
"""
NO_MODULE = "/etc/modprobe.d/no-wireguard.conf"


def layer(box):
    return box.do("net status --json").json()


def test_the_gate_starts_the_unit_and_the_engines_stay_in_it(box):
    box.do("set app network allowlist")
    box.ok(f"systemctl stop {UNIT}")
    assert box.run("pgrep -u useradm-net").status == 1
    assert not reaches_root_service(box, "proj-app") and reaches_root_service(box, "bob")
    assert box.inside("getent hosts any.test").startswith("44.128.")
    for pid in [layer(box)["keeper"], *layer(box)["engines"].values()]:
        assert box.read(f"/proc/{pid}/cgroup") == f"0::/system.slice/{UNIT}\n"


def test_a_killed_netd_comes_back_and_net_down_ends_it(box):
    first = layer(box)["keeper"]
    box.ok(f"kill -9 {first}")
    wait_until(lambda: box.ok(f"systemctl show -P MainPID {UNIT}").strip() not in ("0", str(first)))
    box.do("net down")
    wait_until(lambda: box.run(f"systemctl is-active {UNIT}").out == "inactive\n")
    assert reaches_root_service(box, "proj-app")
    box.do("net up")
    assert not reaches_root_service(box, "proj-app")


def test_a_restart_of_nftables_leaves_projects_covered(box):
    box.ok("systemctl restart nftables")
    assert not reaches_root_service(box, "proj-app") and reaches_root_service(box, "bob")
    assert "table inet filter" in box.ok("nft list tables")
    box.ok("systemctl stop nftables")
    wait_until(lambda: "table inet useradm\n" in box.ok("nft list tables"))


def test_an_upgrade_restarts_the_unit(box):
    box.do("set app network allowlist")
    old = layer(box)["keeper"]
    box.ok("DEBIAN_FRONTEND=noninteractive dpkg -i /root/useradm.deb", timeout=600)
    keeper = int(box.ok(f"systemctl show -P MainPID {UNIT}"))
    assert keeper not in (0, old)
    assert box.ok(f"readlink /proc/{keeper}/exe") == "/usr/libexec/useradm/netd\n"
    assert not reaches_root_service(box, "proj-app") and reaches_root_service(box, "bob")


def test_netd_is_confined_and_still_logs(box):
    box.do("set app network allowlist")
    box.do("secret set app ANTHROPIC_API_KEY", stdin="key")
    box.do("allow app api anthropic")
    found = layer(box)
    assert found["problem"] is None
    assert sorted(found["engines"]) == ["api", "forwarder", "proxy", "sink"]
    status = box.read(f"/proc/{found['keeper']}/status")
    assert "CapEff:\t00000000000014e0" in status and "Seccomp:\t2" in status
    in_its_view = f"nsenter --mount --target {found['keeper']} test -w"
    box.ok(f"{in_its_view} /var/log/useradm")
    for path in ("/etc", "/var/lib/useradm", "/run/useradm", "/run/systemd"):
        assert box.run(f"{in_its_view} {path}").status == 1
    box.enter("curl -s http://evil.test/; : </dev/tcp/forge.test/22")
    denied = box.do("net audit --json").json()["projects"][0]["denied"]
    assert {item["destination"] for item in denied} == {"evil.test:80", "forge.test:22"}


def test_a_refused_name_reaches_notify_outside_the_sandbox(box):
    box.do("set app network allowlist")
    box.script("/etc/useradm/notify", "sleep 1; cat > /root/draft; mv /root/draft /root/told")
    box.write("/etc/useradm/config.json", '{"notify_kinds": ["net"]}')
    try:
        box.enter("curl -s http://told.test/")
        wait_until(lambda: box.run("grep -q told.test /root/told").status == 0)
        assert "told.test" in [request["value"] for request in box.requests()]
    finally:
        box.ok("rm -f /etc/useradm/notify /etc/useradm/config.json /root/told")


@pytest.mark.parametrize("engine", ["kernel", "wireguard-go"])
def test_the_tunnel_comes_up_in_the_sandbox(box, engine):
    if engine == "wireguard-go":
        box.write(NO_MODULE, "install wireguard /bin/false\n")
        box.ok("modprobe -r wireguard")
    try:
        box.ok(PEER)
        assert box.do("vpn up /root/wg0.conf --json").json()["up"]
        assert ("wireguard-go" in layer(box)["engines"]) == (engine == "wireguard-go")
        wait_until(lambda: box.do("vpn status --json").json()["latest_handshake"])
    finally:
        box.run(f"useradm vpn down --purge; ip link delete peer; rm -f {NO_MODULE}")
