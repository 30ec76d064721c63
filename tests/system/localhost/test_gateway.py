"""The way out. tests/system/network has the modes and grants, under both settings."""

from tests.machine import wait_until
from tests.system.abuses import pretend_table_size
from tests.system.localhost.sessions import Shell, pid_of
from tests.system.world import DATABASE, GOOD, IPV6, OURS, ROUTER

# Answers a line with what it asks for.
SERVER = """
import fcntl, hashlib, socket, struct, termios, threading, time
def answer(peer):
    stream = peer.makefile("rb")
    wish = stream.readline()
    if wish == b"digest\\n":
        time.sleep(0.2)
        peer.sendall(hashlib.sha256(stream.read()).digest())
    elif wish == b"echo\\n":
        while data := stream.read1(1 << 20):
            peer.sendall(data)
    else:
        peer.sendall(b"last words" * 50000)
        while any(fcntl.ioctl(peer, termios.TIOCOUTQ, bytes(4))):
            time.sleep(0.05)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    stream.close()
    peer.close()
def echo_datagrams():
    receiver = socket.socket(type=socket.SOCK_DGRAM)
    receiver.bind((HOST, 9000))
    print(flush=True)
    while True:
        receiver.sendto(*receiver.recvfrom(65536))
listener = socket.create_server((HOST, 9000))
threading.Thread(target=echo_datagrams).start()
while True:
    threading.Thread(target=answer, args=(listener.accept()[0],)).start()
""".replace(
    "HOST", repr(GOOD)
)
CLIENT = """
import hashlib, os, socket, threading, time
from concurrent.futures import ThreadPoolExecutor
def call(wish):
    peer = socket.create_connection((HOST, 9000), 30)
    peer.sendall(wish + b"\\n")
    return peer
def send(peer, data):
    peer.sendall(data)
    peer.shutdown(socket.SHUT_WR)
def echo(size):
    peer, data = call(b"echo"), os.urandom(size)
    threading.Thread(target=send, args=(peer, data)).start()
    assert peer.makefile("rb").read() == data
late, deaf, begun = call(b"reset"), call(b"reset"), time.monotonic()
list(ThreadPoolExecutor(8).map(echo, [0, 1, 70000, *[6 << 20] * 5]))

# The server is slow to read, and answers after the end.
peer, data = call(b"digest"), os.urandom(24 << 20)
send(peer, data)
assert peer.recv(32) == hashlib.sha256(data).digest()

peer = call(b"digest")
peer.send(b"!", socket.MSG_OOB)
send(peer, b"after urgent data")
assert peer.recv(32) == hashlib.sha256(b"after urgent data").digest()

# One that only sends learns of the reset, and one that reads late loses nothing by it.
try:
    while True:
        deaf.sendall(data)
except ConnectionError:
    time.sleep(max(0, begun + 3 - time.monotonic()))
assert late.makefile("rb").read(500000) == b"last words" * 50000
try:
    print(late.recv(99))
except ConnectionResetError:
    print("reset")

UDP_SEGMENT = 103
peer = socket.socket(type=socket.SOCK_DGRAM)
peer.settimeout(8)
for size in (0, 1, 1473, 60001):
    peer.sendto(data[:size], (HOST, 9000))
    assert peer.recvfrom(65536) == (data[:size], (HOST, 9000))
peer.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1000)
peer.sendto(data[:2500], (HOST, 9000))
print(*(len(peer.recv(65536)) for _ in range(3)))
""".replace(
    "HOST", repr(GOOD)
)
# It prints what two sockets that are tied to eth0 get from localhost.
TIED = """
import socket
for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
    peer = socket.socket(type=kind)
    peer.settimeout(1)
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
    try:
        peer.connect(("127.0.0.1", 5432))
        peer.send(b"hello")
        print(peer.recv(99))
    except OSError:
        print("nothing")
"""
GIVE_UP = """
import socket, time
for port in range(10000, 14200):
    with socket.socket() as peer:
        peer.setblocking(False)
        peer.connect_ex((HOST, port))
    if port % 200 == 0:
        socket.create_connection((HOST, 22), 8).close()
socket.create_connection((HOST, 22), 8)
""".replace(
    "HOST", repr(GOOD)
)


def call(host, port):
    return f"timeout 8 bash -c 'head -1 </dev/tcp/{host}/{port}'"


def test_data_ends_and_resets_arrive_as_they_were_sent(box, world):
    box.start(["ip", "netns", "exec", "outside", "python3", "-c", SERVER]).stdout.readline()
    assert box.inside(["python3", "-c", CLIENT]) == "reset\n1000 1000 500\n"
    # The kernel probes a reader that pauses only every 120 s.
    assert int(box.inside("cat /proc/sys/net/netfilter/nf_conntrack_tcp_timeout_close_wait")) > 120
    # Debian 12 gives ping sockets to nobody.
    box.inside(f"ping -c1 {GOOD}")
    assert box.enter(f"ping -c1 -W8 {DATABASE}").status == 1
    assert f"{DATABASE}" in " ".join(world.denials(1))


def test_calls_that_were_given_up_leave_room_for_others(box, world):
    # With the table of a 4 GB machine, the project's share of it would run out first.
    pretend_table_size(box, 2**18)
    silence = """table inet silence { chain in {
        type filter hook input priority 0; tcp dport 10000-14200 drop; }; }"""
    box.ok("ip netns exec outside nft -f -", stdin=silence)
    box.inside(["python3", "-c", GIVE_UP])


def test_others_pings_do_not_wake_the_gateway(box, world):
    box.do("set app network open")
    box.inside(f"ping -c1 {GOOD} && ping -c1 {IPV6[0]}")
    gateway = pid_of(box, "gateway")
    tracer = box.start(f"exec strace -e trace=recvfrom -o /root/calls -p {gateway}")
    assert "attached" in tracer.stdout.readline()
    # A gateway takes one id in 256, by its first byte.
    box.ok(f"for id in 256 512 768; do ping -e $id -fc20 {GOOD}; done")
    box.inside(f"ping -c1 {GOOD}")
    assert 0 < box.read("/root/calls").count(GOOD) <= 21


def test_a_grant_leads_to_the_owners_port_while_it_lasts(box, world):
    world.serve("+alice", "tcp:5432 udp:5432")
    session = Shell(box)

    def answers():
        return [session.run(call(host, 5432)) for host in ("127.0.0.1", "::1")]

    assert all("refused" in answer for answer in answers())
    box.do("allow app net localhost:5432 localhost:6379")
    assert answers() == ["ok 127.0.0.1 from 127.0.0.1", "ok ::1 from ::1"]
    world.reaches("app", "udp 127.0.0.1 5432", "udp ::1 5432")
    # Nothing of the machine's has that port, so the project may.
    world.is_refused("app", "tcp 127.0.0.1 6379", "udp 127.0.0.1 6379", control=None)
    world.serve("app", "tcp:6379 udp:6379")
    world.reaches("app", *(f"{k} {h} 6379" for k in ("tcp", "udp") for h in ("127.0.0.1", "::1")))
    box.do("revoke app net localhost:5432")
    assert all("refused" in answer for answer in answers())

    # No rule holds an open project back, but its loopback is still its own.
    box.do("set app network open")
    assert "refused" in session.run(call("127.0.0.1", 5432))
    assert session.run(call(OURS, 5432)).startswith("ok")
    assert box.inside(["python3", "-c", TIED]) == "nothing\nnothing\n"
    box.do("allow app net localhost:5432 --for 2s")
    wait_until(lambda: "refused" in session.run(call("127.0.0.1", 5432)))


def test_a_call_that_misses_the_owners_port_is_logged_with_the_grant(box, world):
    box.ok("useradm add-project web")
    world.serve("web", "tcp:3000")
    world.serve("+alice", "tcp:5432 tcp:5433 tcp:6379")
    world.serve("app", "tcp:6379")
    world.reaches("app", "tcp 127.0.0.1 6379")
    # Another project's, nobody's, and the owner's.
    world.is_refused("app", *(f"tcp 127.0.0.1 {port}" for port in (3000, 4000)), control=None)
    world.is_refused("app", "tcp 127.0.0.1 5432")
    assert list(world.denials(1)) == ["localhost:5432"]
    assert "sudo useradm allow app net localhost:5432" in box.inside("useradm status")
    box.do("set app network open")
    world.is_refused("app", "tcp ::1 5433")
    denied = world.denials(2)
    assert denied["localhost:5433"]["allow"] == "sudo useradm allow app net localhost:5433"
    assert len(denied) == 2


def test_an_open_session_follows_the_machines_routes_address_and_resolver(box, world):
    box.ok("ip route delete default")
    session = Shell(box)
    assert "Network is unreachable" in session.run(call(GOOD, 22))
    box.ok(
        f"""set -e; ip -4 address flush dev eth0; ip address add 192.168.1.77/24 dev eth0
        ip route add default via {ROUTER}
        dnsmasq --no-resolv --listen-address=127.0.0.53 -z --address=/stub.test/{GOOD}
        echo nameserver 127.0.0.53 >/etc/resolv.conf"""
    )
    wait_until(lambda: session.run(call("stub.test", 22)) == f"ok {GOOD} from 192.168.1.77")
    world.reaches("app", "dnstcp 127.0.0.53 53 stub.test")
