"""Running work outlasts changes to the machine, and to other projects."""

import itertools
import subprocess
from pathlib import Path

import pytest

from tests.machine import wait_until
from tests.system.world import DATABASE, GOOD, ROUTER

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
STREAM = "http 127.64.0.1 295 /api.anthropic.com:443/endless"
CALL = "curl -sSf $ANTHROPIC_BASE_URL/"
MOST_DRAINING = 8
COULD_NOT_CONNECT = 7
# Runs its argument again and again, until its input ends. Prints the number of failures.
REPEAT = """
import select, socket, sys, urllib.request
print(flush=True)
failures = 0
while not select.select([0], [], [], 0.002)[0]:
    try:
        exec(sys.argv[1])
    except OSError:
        failures += 1
print(failures)
"""
# Holds every thread of these processes as a debugger does, which their parent is not told of.
HOLD = """
import ctypes, os, sys
SEIZE, INTERRUPT, ALL_CHILDREN = 0x4206, 0x4207, 0x40000000
for pid in sys.argv[1:]:
    for thread in os.listdir(f"/proc/{pid}/task"):
        for request in SEIZE, INTERRUPT:
            assert ctypes.CDLL(None).ptrace(request, int(thread), None, None) == 0
print("held", flush=True)
while True:
    os.waitpid(-1, ALL_CHILDREN)
"""


def start_netd_with_a_clock(box, tmp_path):
    source = Path(__file__).parents[1] / "world/clock.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "clock.so"], check=True)
    box.write("/root/clock.so", (tmp_path / "clock.so").read_bytes())
    box.do("net down")
    wait_until(lambda: box.run("pgrep -x netd").status)
    box.ok("LD_PRELOAD=/root/clock.so /usr/libexec/useradm/netd")


def set_clock(box, offset):
    box.ok(f"echo {offset} > /run/offset; mv /run/offset /run/clock-offset")


def allow_api(box, name="app"):
    box.do(f"secret set {name} ANTHROPIC_API_KEY", stdin="key")
    box.do(f"allow {name} api anthropic")


def change_authorities(box):
    box.ok(f"(cat {BUNDLE}; echo) > {BUNDLE}.new; mv {BUNDLE}.new {BUNDLE}")
    box.do("net status")


def endpoints(box):
    return int(box.run("pgrep -cu useradm-api").out)


def is_flowing(box, download):
    """The first shows at once that it was cut. Only `ss` shows that the upstream's end is gone."""
    return download.poll() is None and box.ok(f"ss -Htn state established dst {GOOD}") != ""


def test_streams_outlast_new_authorities_and_still_obey_the_grants(box, world):
    for name in "web", "db":
        box.do(f"add-project {name}")
    for name in "app", "web", "db":
        allow_api(box, name)
    # With this the rules still let web call the endpoint, which must then cut the stream itself.
    box.do("allow web api good.test --secret GOOD_KEY=ANTHROPIC_API_KEY")
    streams = {name: world.download(name, STREAM) for name in ("app", "web", "db")}
    first = world.layer()["engines"]["api"]
    box.ok(f"touch {BUNDLE}")
    assert world.layer()["engines"]["api"] == first

    change_authorities(box)
    call = "urllib.request.urlopen('http://127.64.0.1:295/api.anthropic.com:443/').read()"
    callers = [box.start_inside(["python3", "-SIc", REPEAT, call]) for _ in range(4)]
    for _ in range(5):
        change_authorities(box)
    assert [caller.communicate("\n")[0] for caller in callers] == ["0\n"] * 4
    assert world.layer()["engines"]["api"] != first
    wait_until(lambda: endpoints(box) == 2)
    assert all(is_flowing(box, stream) for stream in streams.values())

    upstream = f"ss -Htn state established dst {GOOD}"
    box.do("revoke web api anthropic")
    assert streams["web"].stdout.readline() == "cut\n"
    box.do("disable db")
    wait_until(lambda: box.ok(upstream).count("\n") == 1)
    assert is_flowing(box, streams["app"])
    box.ok("pkill -u proj-app python3")
    wait_until(lambda: endpoints(box) == 1)
    box.inside(CALL)


def test_a_draining_endpoint_obeys_while_no_new_one_can_listen(box, world):
    allow_api(box)
    box.do("allow app api good.test --secret GOOD_KEY=ANTHROPIC_API_KEY")
    stream = world.download("app", STREAM)
    box.ok("chmod -x /usr/sbin/haproxy")
    box.ok(f"(cat {BUNDLE}; echo) > {BUNDLE}.new; mv {BUNDLE}.new {BUNDLE}")
    assert "haproxy" in box.useradm("net status").text
    assert box.run("curl -m 8 http://127.64.0.1:295/", "proj-app").status == COULD_NOT_CONNECT

    world.serve("+root", "tcp:295")
    wait_until(lambda: "cannot listen" in box.useradm("net status").text)
    assert is_flowing(box, stream)
    box.useradm("revoke app api anthropic")
    assert stream.stdout.readline() == "cut\n"


def test_only_so_many_endpoints_drain(box, world):
    allow_api(box)
    streams = []
    for _ in range(MOST_DRAINING + 1):
        streams.append(world.download("app", STREAM))
        change_authorities(box)
    assert streams[0].stdout.readline() == "cut\n"
    assert endpoints(box) == MOST_DRAINING + 1
    assert all(stream.poll() is None for stream in streams[1:])
    box.do("revoke app api anthropic")
    assert endpoints(box) == 0


@pytest.mark.parametrize("mode", ["internet", "allowlist", "open"])
def test_open_sessions_follow_resolv_conf(box, world, mode):
    def replace(path, server):
        box.write(f"{path}.new", f"nameserver {server}\n")
        box.ok(f"mv {path}.new {path}")

    def expect(server):
        def read():
            session.stdin.write("cat /etc/resolv.conf 2>&1 | tr -d '\\n'; echo\n")
            session.stdin.flush()
            return session.stdout.readline()

        wait_until(lambda: read() == f"nameserver {server}\n", 5)
        asked = world.watch(f"ip daddr {server} udp dport 53")
        session.stdin.write("curl -so /dev/null http://good.test/; echo $?\n")
        session.stdin.flush()
        assert session.stdout.readline() == "0\n" and asked() > 0

    box.do(f"set app network {mode}")
    box.do("allow app net good.test")
    box.do("net down")
    replace("/run/vpn/resolv.conf", ROUTER)
    box.ok("ln -sf /run/vpn/resolv.conf /etc/resolv.conf")
    session = box.start_inside("echo; exec bash")
    expect(ROUTER)
    replace("/run/vpn/resolv.conf", DATABASE)
    expect(DATABASE)
    replace("/run/NetworkManager/resolv.conf", "10.0.0.5")
    box.ok("ln -sf /run/NetworkManager/resolv.conf /etc/resolv.conf")
    expect("10.0.0.5")
    replace("/etc/resolv.conf", "172.16.0.5")
    box.do("net status")
    expect("172.16.0.5")


def test_no_change_restarts_a_name_server(box, world):
    box.do("set app network allowlist")
    box.do("add-project web --network allowlist")
    engines = world.layer()["engines"]
    looker = box.start_inside(["python3", "-SIc", REPEAT, "socket.gethostbyname('good.test')"])
    for number in range(5):
        box.do(f"allow web net host{number}.test:22")
    box.ok(f"echo {GOOD} new.test >> /etc/hosts; echo nameserver {DATABASE} > /etc/resolv.conf")
    box.do("allow web net new.test new.test:22")
    world.reaches("web", "http new.test 80", "tcp new.test 22")
    world.is_refused("web", "tcp new.test 5432")
    world.is_refused("app", "tcp new.test 22")
    assert looker.communicate("\n")[0] == "0\n"
    assert world.layer()["engines"] == engines


@pytest.mark.parametrize("mode", ["internet", "open"])
def test_a_wider_mode_cuts_nothing_and_a_narrower_one_still_does(box, world, mode):
    box.do("set app network allowlist")
    box.do("allow app net good.test evil.test")
    kept = [
        world.download("app", target) for target in ("https good.test 443", "http good.test 80")
    ]
    revoked = world.download("app", "https evil.test 443")
    box.do(f"set app network {mode}")
    box.do("revoke app net evil.test")
    world.reaches("app", "tcp forge.test 22", "https evil.test 443")
    received = "ss -Htni state established dst 44.128.0.0/16 | grep -o 'bytes_received:[0-9]*'"
    before = set(box.ok(received).split())
    wait_until(lambda: not before & set(box.ok(received).split()), 5)
    assert len(box.ok(received).split()) == 3

    box.do("set app network allowlist")
    assert revoked.stdout.readline() == "cut\n"
    box.do(f"set app network {mode}")
    assert all(is_flowing(box, download) for download in kept)
    box.ok("pkill -u proj-app python3")
    wait_until(lambda: box.run("pgrep -u useradm-net").status == 1)


def test_the_rules_and_check_agree_wherever_the_clock_is_set(box, world, tmp_path):
    box.do(f"allow app net {DATABASE}:22 --for 1h")
    start_netd_with_a_clock(box, tmp_path)
    target = f"tcp {DATABASE} 22"
    for offset, is_allowed in (7200, False), (0, True), (-86400, True), (7200, False):
        set_clock(box, offset)
        check = box.run(f"LD_PRELOAD=/root/clock.so useradm check app net {DATABASE}:22")
        assert (check.status == 0) == is_allowed
        wait_until(
            lambda: (world.probe("+proj-app", [target])[target] != "refused") == is_allowed, 5
        )


def test_a_stopped_engine_is_replaced(box, world):
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    allow_api(box)
    pids = {**world.layer()["engines"], "log parser": int(box.ok("pgrep -x netd-parser"))}
    for name, pid in pids.items():
        box.ok(f"kill -STOP {pid}")
        wait_until(
            lambda: f"The {name} hung and was replaced, 1 time " in box.do("net status").out, 5
        )
        assert box.run(f"test -e /proc/{pid}").status == 1
    world.reaches("app", "https good.test 443")
    box.inside(CALL)
    world.is_refused("app", "https evil.test 443")
    assert "evil.test:443" in world.denials(1)


def test_an_engine_that_runs_but_does_not_answer_is_replaced(box, world, tmp_path):
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    allow_api(box)
    start_netd_with_a_clock(box, tmp_path)
    seconds = itertools.count(1)

    def tick():
        set_clock(box, next(seconds))
        return set(world.layer()["engines"].values())

    engines = world.layer()["engines"]
    # netd trusts only the silence of an engine that has answered it.
    for _ in range(6):
        assert tick() == set(engines.values())
    holder = box.start(["python3", "-SIc", HOLD, *map(str, engines.values())])
    assert holder.stdout.readline() == "held\n"
    wait_until(lambda: not tick() & set(engines.values()), 30)
    assert world.layer()["hangs"] == dict.fromkeys(engines, 1)
    world.reaches("app", "https good.test 443")
    box.inside(CALL)
