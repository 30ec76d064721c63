"""The modes, pinholes and localhost."""

import pytest

from tests.machine import wait_until
from tests.system.world import DATABASE, EVIL, GOOD, IPV6, OURS, OURS_PUBLIC, PRIVATE, ROUTER


def every_protocol(*hosts):
    return [target for h in hosts for target in (f"tcp {h} 22", f"udp {h} 7", f"ping {h} 0")]


@pytest.fixture
def world(world):
    world.box.ok("echo 0 1000000 > /proc/sys/net/ipv4/ping_group_range")
    return world


@pytest.mark.both_localhosts
def test_internet_is_the_default_and_has_no_lan(box, world):
    world.serve("+root", "tcp:22 udp:7")
    world.reaches("app", *every_protocol(GOOD), "https good.test 443", f"mptcp {GOOD} 22")
    world.reaches("app", f"dns {ROUTER} 53 good.test", f"dnstcp {ROUTER} 53 good.test")
    left = world.watch(f"ip daddr != {GOOD} meta l4proto {{ tcp, udp, icmp }}")
    left6 = world.watch("meta nfproto ipv6 th dport { 22, 7 }")
    hosts = [*PRIVATE, *IPV6, OURS, OURS_PUBLIC, "127.0.0.1", "::1", f"::ffff:{DATABASE}"]
    targets = every_protocol(*hosts[:-1]) + [f"tcp {hosts[-1]} 22", f"mptcp {DATABASE} 22"]
    targets += [f"dns {DATABASE} 53 good.test"]
    if box.is_private:
        own = ["ping 127.0.0.1 0", "ping ::1 0"]
        world.is_refused("app", *(t for t in targets if t not in own), control=None)
        box.inside("echo >/dev/udp/224.0.0.251/7; echo >/dev/udp/ff02::1%eth0/7")
    else:
        world.is_refused("app", *targets, "udp 224.0.0.251 7", "udp ff02::1%eth0 7", control=None)
    # The rules know the uid, however the process got in.
    world.is_refused("+proj-app", *targets, control=None)
    assert left() == left6() == 0
    world.reaches("+bob", *targets)
    assert left() and left6()


@pytest.mark.parametrize("mode", ["internet", "allowlist"])
@pytest.mark.both_localhosts
def test_pinholes_open_one_address_or_port(box, world, mode):
    box.do(f"set app network {mode}")
    box.do("add-project web")
    world.serve("+root", "tcp:5432 tcp:5433 udp:5432")
    box.do(f"allow app net {DATABASE}:5432 10.0.0.5 localhost:5432 [fd00::1]:22 {ROUTER}:443")
    granted = [f"tcp {DATABASE} 5432", *every_protocol("10.0.0.5"), "tcp fd00::1 22"]
    granted += ["tcp 127.0.0.1 5432", "tcp ::1 5432", "udp 127.0.0.1 5432", f"https {ROUTER} 443"]
    others = [f"tcp {DATABASE} 22", "tcp fd00::1 5432", "tcp 127.0.0.1 5433", f"tcp {OURS} 5432"]
    world.reaches("app", *granted)
    world.is_refused("app", *others)
    world.is_refused("web", *granted)
    for target in granted + others:
        _, host, port = target.split()
        verdict = box.useradm(["check", "app", "net", f"[{host}]:{int(port) or 1}"])
        assert verdict.status == (0 if target in granted else 1), verdict


def test_none_has_only_its_own_ports_and_open_has_all(box, world):
    targets = every_protocol(GOOD, DATABASE, "fd00::1") + [f"dns {ROUTER} 53 good.test"]
    box.do("set app network none")
    assert "of no use" in box.do(f"allow app net {DATABASE}").out
    world.serve("app", "tcp:3000")
    world.reaches("app", "tcp 127.0.0.1 3000")
    world.is_refused("app", *targets, f"https {GOOD} 443")
    box.do("add-project app --network open")
    world.reaches("app", *targets)
    assert box.ok("nft list tables") == ""


@pytest.mark.parametrize("localhost", ["shared"])
@pytest.mark.parametrize("mode", ["internet", "allowlist", "none"])
def test_localhost_belongs_to_the_project(box, world, mode):
    box.do(f"set app network {mode}")
    box.do("add-project web")
    world.serve("app", "tcp:3000 udp:3000")
    world.serve("+bob", "tcp:4000")
    ours = [f"tcp {host} 3000" for host in ("127.0.0.1", "::1", OURS)]
    world.reaches("app", *ours)
    world.reaches("+alice", "udp 127.0.0.1 3000")
    world.is_refused("web", *ours, "udp 127.0.0.1 3000", control="+alice")
    world.is_refused("outside", f"tcp {OURS} 3000", "tcp fd00::10 3000", control="+alice")
    world.is_refused("app", "tcp 127.0.0.1 4000")
    world.reaches("outside", f"tcp {OURS} 4000")
    assert "inbound:3000" in world.denials(2)
    box.do("allow web net localhost:3000")
    world.reaches("web", *ours[:2])


def test_a_refused_call_leaves_no_mark_on_the_next_users(box, world):
    world.serve("+root", "tcp:4000")
    call = (
        "import socket; s = socket.socket(); s.bind(('127.0.0.1', 5000));"
        "s.settimeout(8); s.connect(('127.0.0.1', 4000)); print(s.recv(2).decode())"
    )
    assert "refused" in box.enter(["python3", "-c", call]).err
    assert box.ok(["python3", "-c", call], user="bob") == "ok\n"


FAST_OPEN_SERVER = """
import socket, sys
listener = socket.socket(socket.AF_INET6)
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_FASTOPEN, 16)
listener.bind(("::", int(sys.argv[1])))
listener.listen()
print(flush=True)
while True:
    try:
        with listener.accept()[0] as peer:
            if data := peer.recv(99):
                print(data.decode(), flush=True)
                peer.send(b"ok")
    except OSError:
        pass
"""
FAST_OPEN_CLIENT = """
import socket, sys
host, port, word = sys.argv[1:]
with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as call:
    call.sendto(word.encode(), socket.MSG_FASTOPEN, (host, int(port)))
    print(call.recv(2).decode())
"""
WITH_COOKIES, WITHOUT_COOKIES = 0x3, 0x207


@pytest.mark.parametrize("setting", [WITH_COOKIES, WITHOUT_COOKIES])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_fast_open_data_reaches_no_other_users_listener(box, host, setting):
    box.ok(f"echo {setting} > /proc/sys/net/ipv4/tcp_fastopen")
    box.do("net up")
    theirs = box.start(["python3", "-c", FAST_OPEN_SERVER, "4000"], "bob")
    theirs.stdout.readline()

    def call(port, word):
        return ["python3", "-c", FAST_OPEN_CLIENT, host, str(port), word]

    # The kernel keeps the cookie of bob's call for everyone.
    assert box.ok(call(4000, "first"), "bob") == "ok\n"
    for _ in range(2):
        assert "refused" in box.enter(call(4000, "smuggled")).err
    assert box.ok(call(4000, "second"), "bob") == "ok\n"
    box.do("allow app net localhost:4000")
    assert box.inside(call(4000, "granted")) == "ok\n"
    assert [theirs.stdout.readline().strip() for _ in range(3)] == ["first", "second", "granted"]

    box.start_inside(["python3", "-c", FAST_OPEN_SERVER, "3000"])
    for _ in range(2):
        assert box.inside(call(3000, "own")) == "ok\n"


def test_other_tables_are_untouched_and_the_rules_do_not_grow(box):
    theirs = "table inet filter {\n\tchain input {\n\t\tip saddr 192.0.2.1 drop\n\t}\n}\n"
    box.ok("nft -f -", stdin=theirs)
    box.do("net up")
    rules = box.ok("nft --terse --stateless list table inet useradm")
    for number in range(5):
        box.do(f"add-project p{number}")
        box.do(f"allow p{number} net 10.0.0.{number + 1}:80")
    assert box.ok("nft --terse --stateless list table inet useradm") == rules
    assert box.ok("nft list set inet useradm ports4").count(" . 80") == 5
    box.do("remove-project p0")
    wait_until(lambda: box.ok("nft list set inet useradm ports4").count(" . 80") == 4)
    box.do("net down")
    assert box.ok("nft list ruleset") == theirs


@pytest.mark.parametrize(
    "change",
    [
        f"revoke app net {DATABASE}:80",
        "set app network none",
        f"allow app net {DATABASE}:80 --for 1s",
    ],
)
@pytest.mark.both_localhosts
def test_a_change_cuts_a_download(box, world, change):
    box.do(f"allow app net {DATABASE}:80")
    box.do("add-project web")
    ours, theirs = world.download("app", f"http {DATABASE} 80"), world.download(
        "web", f"http {GOOD} 80"
    )
    box.do(change)
    assert ours.stdout.readline() == "cut\n"
    assert theirs.poll() is None


def test_a_narrower_mode_cuts_what_the_wider_one_let_begin(box, world):
    download = world.download("app", "https evil.test 443")
    box.do("set app network allowlist")
    assert download.stdout.readline() == "cut\n"


@pytest.mark.parametrize("mode", ["internet", "allowlist", "open"])
def test_disable_cuts_connections_until_enable(box, world, mode):
    box.do(f"set app network {mode}")
    box.do("allow app net good.test")
    download = world.download("app", "https good.test 443")
    connections = f"ss -Htn state established dst {GOOD}"
    assert box.ok(connections)
    box.do("disable app")
    wait_until(lambda: box.ok(connections) == "")
    world.is_refused("+proj-app", f"tcp {EVIL} 22", f"https {GOOD} 443 good.test")
    box.do("enable app")
    assert download.stdout.readline() == "cut\n"
    world.reaches("app", "https good.test 443")


IDLE_CALLS = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 3000))
calls = [socket.create_connection((host, 22)) for host in sys.argv[1:]]
print(*(call.recv(99).split()[0].decode() for call in calls), flush=True)
for call in calls:
    try:
        call.recv(1)
    except ConnectionResetError:
        print("reset", flush=True)
listener.accept()[0].send(b"ok")
"""
# Runs a program for which socket(AF_NETLINK, ..., NETLINK_SOCK_DIAG) fails, on x86-64.
WITHOUT_SOCK_DIAG = """
import ctypes, os, struct, sys
load, unless_equal, answer = 0x20, 0x15, 0x06
steps = [(load, 0, 0, 0), (unless_equal, 0, 5, 41), (load, 0, 0, 16), (unless_equal, 0, 3, 16)]
steps += [(load, 0, 0, 32), (unless_equal, 0, 1, 4), (answer, 0, 0, 0x5005F)]
steps += [(answer, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.both_localhosts
def test_disable_resets_idle_connections_where_the_kernel_destroys_no_sockets(box, world):
    box.ok(["python3", "-c", WITHOUT_SOCK_DIAG, "/usr/libexec/useradm/netd"])
    box.do("allow app net [fd00::1]:22")
    box.do("add-project web")
    ours = box.start_inside(["python3", "-c", IDLE_CALLS, GOOD, "fd00::1"])
    theirs = box.start_inside(["python3", "-c", IDLE_CALLS.replace("3000", "3001"), EVIL], "web")
    assert (ours.first_line, theirs.first_line) == ("ok ok", "ok")
    without_ptrace = "setpriv --bounding-set -sys_ptrace useradm disable app"
    assert "ends with its next packet" in box.run(without_ptrace).err
    assert box.ok("ss -Htn state established").count("\n") == 3
    box.do("enable app")

    assert box.do("disable app").err == ""
    assert box.ok("ss -Htn state established").split()[3:] == [f"{EVIL}:22"]
    box.do("enable app")
    assert [ours.stdout.readline() for _ in range(2)] == ["reset\n"] * 2
    world.reaches("app" if box.is_private else "+bob", "tcp 127.0.0.1 3000")


@pytest.mark.parametrize(
    "value, cause",
    [
        ("10.0.0.0/8", "ranges cannot be granted"),
        ("good.test:0", "1 to 65535"),
        ("good.*.test", "a wildcard is"),
        ("*", "network internet"),
        ("*.com", "top-level domain"),
        ("169.254.169.254", "cloud-metadata"),
        ("100.100.100.200:80", "cloud-metadata"),
        ("[fd20:ce::254]:80", "cloud-metadata"),
        ("bücher.test", "xn--"),
        ("good..test", "each part"),
        ("010.0.0.1", "leading zeros"),
        ("a.test }; flush ruleset", "no host name"),
        ("a.test\nserver=1.2.3.4", "no host name"),
        ("localhost", "name the port"),
        ("0.0.0.0:80", "localhost:PORT"),
        ("127.64.0.1:295", "the proxy's own"),
        ("@npn", "there are anthropic, crates, debian, docker, "),
    ],
)
def test_bad_destinations_are_refused(box, value, cause):
    box.rejects(["allow", "app", "net", "fine.test", value], cause)
    box.do("allow app net fine.test")


def test_a_public_subnets_broadcast_is_closed_as_soon_as_it_exists(box, world):
    """It would come back to the machine's own services."""
    send = (
        "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM);"
        "s.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1); s.sendto(b'', (sys.argv[1], 7))"
    )

    def sends(user, address):
        return box.run(["python3", "-c", send, address], user).status == 0

    box.do("net up")
    assert sends("proj-app", "192.0.2.255")
    box.ok("ip address add 192.0.2.10/24 broadcast 192.0.2.127 dev eth0")
    wait_until(lambda: not sends("proj-app", "192.0.2.255"))
    assert not sends("proj-app", "192.0.2.127") and sends("proj-app", "192.0.2.126")
    assert sends("bob", "192.0.2.255")
