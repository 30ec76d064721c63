"""What a project has in a private localhost, and what stays the machine's."""

from tests.system.localhost.sessions import NAMESPACE, pid_of
from tests.system.routes import ROUTES

OWN_LOOPBACK = """
import socket
for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
    for port in (1, 53, 80, 5432):
        listener = socket.create_server((host, port), family=family)
        socket.create_connection((host, port)).send(b"tcp")
        assert listener.accept()[0].recv(9) == b"tcp"
        receiver = socket.socket(family, socket.SOCK_DGRAM)
        receiver.settimeout(8)
        receiver.bind((host, port))
        socket.socket(family, socket.SOCK_DGRAM).sendto(b"udp", (host, port))
        assert receiver.recv(9) == b"udp"

def multicast(family, group, level, option, device):
    member = socket.socket(family, socket.SOCK_DGRAM)
    member.settimeout(8)
    member.bind(("", 0))
    member.setsockopt(level, option, socket.inet_pton(family, group) + device)
    if family == socket.AF_INET:
        member.setsockopt(level, socket.IP_MULTICAST_IF, device)
    member.sendto(b"all", (group, member.getsockname()[1]))
    assert member.recv(9) == b"all"

for device in ("0.0.0.0", "127.0.0.1"):
    multicast(socket.AF_INET, "239.1.2.3", 0, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(device))
multicast(socket.AF_INET6, "ff05::123", socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, bytes(4))
"""


def test_every_route_joins_the_one_namespace(box):
    box.do("allow app login sshd login cron")
    box.do("add-project web")
    machine = box.ok(NAMESPACE)
    seen = {name: route(box, NAMESPACE).out.strip() for name, route in ROUTES.items()}
    assert len(set(seen.values())) == 1 and seen["enter"].startswith("net:"), seen
    assert len({machine, seen["enter"] + "\n", box.inside(NAMESPACE, "web")}) == 3
    box.do("allow app run '/usr/bin/readlink /proc/self/ns/net'")
    assert box.inside(f"sudo {NAMESPACE}") == machine
    assert "readlink" in box.inside("useradm status")


def test_its_loopback_has_any_port_udp_multicast_and_ping(box):
    """The machine is offline, and has no name server."""
    box.inside(["python3", "-c", OWN_LOOPBACK])
    box.inside("ping -c1 127.0.0.1 && ping -c1 ::1")


def test_the_machines_abstract_sockets_and_our_helpers_are_out_of_reach(box):
    abstract = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); name = '\\0/tmp/.X11-unix/X0'"
    )
    listen = f"{abstract}; s.bind(name); s.listen(); print(flush=True); sys.stdin.read()"
    box.start(["python3", "-c", listen], "alice").stdout.readline()
    connect = ["python3", "-c", f"{abstract}; s.connect(name)"]
    assert "refused" in box.enter(connect).err
    box.ok(connect, "proj-app")
    assert box.enter("ip link set lo down").status != 0
    # Without PAM, /proc hides nothing.
    for pid in (pid_of(box, "localhostd"), pid_of(box, "gateway")):
        for line in (f"kill -0 {pid}", f"readlink /proc/{pid}/ns/net", f"ls /proc/{pid}/fd"):
            assert box.run(line, "proj-app").status != 0 and box.run(line).status == 0
        assert "not permitted" in box.run(f"timeout 5 strace -p {pid}", "proj-app").err
    status = box.read(f"/proc/{pid_of(box, 'gateway')}/status")
    for line in ("Uid:\t65534\t65534\t65534\t70000", "CapPrm:\t0000000000000000", "Seccomp:\t2"):
        assert line in status
