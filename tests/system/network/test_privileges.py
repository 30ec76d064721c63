"""What reads a project's traffic has no privilege and no key."""

import re

from tests.machine import wait_until
from tests.system.network.test_vpn import INSIDE, OUT, SERVER, sources
from tests.system.world import DATABASE

PARSER = "/usr/libexec/useradm/netd-parser"
UNIT = "/lib/systemd/system/useradm-net.service"
COUNT_IN_MEMORY = """
import sys
wanted, count = sys.stdin.buffer.read(), 0
with open(f"/proc/{sys.argv[1]}/mem", "rb", 0) as memory:
    for line in open(f"/proc/{sys.argv[1]}/maps"):
        if line.split()[1].startswith("rw"):
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            memory.seek(start)
            count += memory.read(end - start).count(wanted)
print(count)
"""


def parser(box):
    return int(box.ok("pgrep -x netd-parser"))


def status(box, pid):
    return dict(re.findall(r"^(\w+):\t(.*?) *$", box.read(f"/proc/{pid}/status"), re.M))


def holds(box, pid, text):
    return int(box.ok(["python3", "-c", COUNT_IN_MEMORY, str(pid)], stdin=text)) > 0


def test_the_parser_has_the_traffic_and_netd_has_the_key(box, world):
    key = "sk-only-for-netd-and-the-endpoint"
    box.do("set app network allowlist")
    box.do("secret set app ANTHROPIC_API_KEY", stdin=key)
    box.do("allow app api anthropic")
    # One that starts while netd holds the key would inherit it, if it were only a fork.
    box.ok(f"kill -9 {parser(box)}")
    wait_until(lambda: box.run("pgrep -x netd-parser -r S").status == 0)
    box.inside("curl -s $ANTHROPIC_BASE_URL/")
    world.is_refused("app", f"tcp {DATABASE} 22", "https evil.test 443")
    assert set(world.denials(2)) == {f"{DATABASE}:22", "evil.test:443"}
    netd = world.layer()["keeper"]
    assert holds(box, netd, key) and not holds(box, parser(box), key)
    box.inside("getent ahostsv4 only-looked-up.test")
    box.do("net audit")
    assert holds(box, parser(box), "only-looked-up") and not holds(box, netd, "only-looked-up")

    found = status(box, parser(box))
    assert box.ok(f"ps -o user:20= -p {parser(box)}") == "useradm-log\n"
    assert int(found["CapPrm"], 16) == 0 and (found["NoNewPrivs"], found["Groups"]) == ("1", "")
    assert int(found["Seccomp_filters"]) == int(status(box, netd)["Seccomp_filters"]) + 1
    sink = status(box, world.layer()["engines"]["sink"])
    assert sink["Seccomp_filters"] == found["Seccomp_filters"]
    assert int(status(box, world.layer()["engines"]["api"])["CapPrm"], 16) == 0


def test_the_rules_and_sessions_do_not_depend_on_the_parser(box, world):
    box.ok(f"mv {PARSER} {PARSER}.away")
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    assert f"cannot run {PARSER}" in world.layer()["problem"]
    world.reaches("app", "https good.test 443")
    world.is_refused("app", "https evil.test 443")
    box.ok(f"mv {PARSER}.away {PARSER}")
    assert world.layer()["problem"] is None
    assert set(world.denials(1)) == {"evil.test:443"}
    box.ok(f"kill -STOP {parser(box)}")
    world.reaches("app", "https good.test 443")


def test_a_look_up_names_a_packet_that_comes_while_others_are_read(box, world):
    box.do("set app network allowlist")
    box.do("allow app net forge.test:22")
    # The parser has read the pipes and the first packet, and is held just before the next.
    delay = "inject=recvmsg:delay_enter=4s:when=2"
    box.start(f"exec strace -qq -o /root/trace -e trace=recvmsg -e {delay} -p {parser(box)}")
    wait_until(lambda: status(box, parser(box))["TracerPid"] != "0")
    world.is_refused("+proj-app", f"udp {DATABASE} 7", control=None)
    wait_until(lambda: box.read("/root/trace").count("recvmsg(") >= 2)
    world.is_refused("+proj-app", "tcp forge2.test 22", control=None)
    assert set(world.denials(2)) == {f"{DATABASE}:7", "forge2.test:22"}


def test_wireguard_go_is_not_root(box, world):
    box.ok(f"exec &>/root/server.log; {SERVER}")
    # As on a kernel that has no WireGuard.
    box.ok("mv /bin/ip /root/ip")
    box.write("/bin/ip", '#!/bin/sh\n[ "$5" != wireguard ] && exec /root/ip "$@"\n')
    box.ok("chmod 755 /bin/ip")
    box.do("vpn up /root/wg0.conf")
    assert sources(world.reaches("app", *OUT)) == {INSIDE}
    pid = world.layer()["engines"]["wireguard-go"]
    assert box.ok(f"ps -o user:20= -p {pid}") == "useradm-vpn\n"
    assert status(box, pid)["CapPrm"] == "0000000000000400"
    assert box.ok("wg show useradm-wg private-key") == box.read("/root/ours.key")
    assert box.run("wg show useradm-wg private-key", user="bob").status == 1


def test_the_units_exposure_is_at_most_3(fresh):
    check = "systemd-analyze security --offline=true --threshold=30"
    fresh.ok(f"{check} {UNIT}")
    fresh.ok(f"grep -v ^CapabilityBoundingSet {UNIT} >/root/lax.service")
    lax = fresh.run(f"{check} /root/lax.service")
    assert lax.status == 1 and "Overall exposure level" in lax.out
