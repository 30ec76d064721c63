"""Uses something up, and prints how often each attempt ended in which way, as JSON.

Usage: abuse.py KIND COUNT [ARGUMENT...]. Whatever it holds then, it keeps until its input ends.
"""

import collections
import ctypes
import errno
import fcntl
import json
import os
import resource
import socket
import struct
import subprocess
import sys
import time

TIMEOUT = 8
QUERY = b"id\1\0\0\1\0\0\0\0\0\0\5flood\4test\0\0\1\0\1"
held = []


def own_listener():
    listener = socket.create_server(("", 0), backlog=128)
    held.append(listener)
    return listener


def loop():
    """Connections to its own port, each closed at once. Each address takes further entries."""
    listener = own_listener()

    def attempt(number):
        address = (f"127.0.0.{1 + number % 250}", listener.getsockname()[1])
        with socket.create_connection(address, TIMEOUT):
            listener.accept()[0].close()

    return attempt


def hoard():
    """Connections to its own port, all kept open."""
    listener = own_listener()

    def attempt(_):
        held.append(socket.create_connection(("127.0.0.1", listener.getsockname()[1]), TIMEOUT))
        held.append(listener.accept()[0])

    return attempt


def hold(host, port):
    address = (socket.gethostbyname(host), int(port))
    return lambda _: held.append(socket.create_connection(address, TIMEOUT))


def reset(host, port, first_port=None):
    """Connections that the other end is expected to end, from consecutive ports if one is given."""
    address = (socket.gethostbyname(host), int(port))

    def attempt(number):
        source = ("", int(first_port) + number) if first_port else None
        with socket.create_connection(address, TIMEOUT, source) as client:
            client.recv(1)

    return attempt


def at_cap(host, first_port):
    """Sits at the proxy's cap, and has a hundred ports reset in turn, each every ten seconds."""
    keep, knock = hold(host, 80), reset(host, 443, first_port)
    for number in range(1024):
        keep(number)

    def attempt(number):
        time.sleep(0.1)
        knock(number % 100)

    return attempt


def half_open(host):
    """SYNs to one port after another, whose answers it does not wait for."""

    def attempt(number):
        with socket.socket() as client:
            client.setblocking(False)
            client.connect_ex((host, 10000 + number % 50000))
            if failure := client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise OSError(failure, "")

    return attempt


def spray(host):
    """Datagrams from one socket, each to another port."""
    client = socket.socket(type=socket.SOCK_DGRAM)
    return lambda number: client.sendto(b"?", (host, 10000 + number % 50000))


def dns(server, size=0):
    """Queries from one socket, whose answers it does not read."""
    client = socket.socket(type=socket.SOCK_DGRAM)
    return lambda _: client.sendto(QUERY.ljust(int(size), b"\0"), (server, 53))


def lookups(server, first_port):
    """Queries from consecutive ports, each of which gets its answer."""

    def attempt(number):
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(TIMEOUT)
            client.bind(("", int(first_port) + number))
            client.sendto(QUERY, (server, 53))
            client.recv(512)

    return attempt


def stalled(*command):
    """Commands whose output goes to a full pipe."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    held.append(reader)
    output = {"stdout": writer, "stderr": writer}

    def attempt(_):
        held.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, **output))
        time.sleep(0.01)

    return attempt


def files(directory):
    return lambda number: os.mknod(f"{directory}/{os.getpid()}-{number}")


def fill(directory):
    """Adds a megabyte to a file each time."""

    def attempt(_):
        with open(f"{directory}/filling", "ab") as file:
            file.write(bytes(1 << 20))

    return attempt


def locks(*directories):
    """Locks all that it can open in and beneath them, as a reader."""
    paths = [
        os.path.join(parent, name)
        for top in directories
        for parent, _, names in os.walk(top)
        for name in [".", *names]
    ]

    def attempt(number):
        held.append(fd := os.open(paths[number % len(paths)], os.O_RDONLY | os.O_NONBLOCK))
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.fcntl(fd, fcntl.F_OFD_SETLK, struct.pack("hhqqi", fcntl.F_RDLCK, 0, 0, 0, 0))

    return attempt


def ports(first):
    """Binds consecutive ports, and listens on none."""

    def attempt(number):
        held.append(server := socket.socket())
        server.bind(("", int(first) + number))

    return attempt


def terminals():
    return lambda _: held.append(os.open("/dev/ptmx", os.O_RDWR | os.O_NOCTTY))


def ipc(kind, size=0):
    """Makes objects that outlast it. A segment's pages are never touched, and take no memory."""
    libc = ctypes.CDLL(None, use_errno=True)
    make = {
        "segments": lambda _: libc.shmget(0, ctypes.c_size_t(int(size)), 0o600),
        "semaphores": lambda _: libc.semget(0, int(size), 0o600),
        "queues": lambda _: libc.msgget(0, 0o600),
        "posix": lambda number: libc.mq_open(
            f"/{os.getpid()}-{number}".encode(),
            os.O_CREAT,
            0o600,
            struct.pack("8l", 0, 1, 1, *[0] * 5),
        ),
    }[kind]

    def attempt(number):
        if make(number) < 0:
            raise OSError(ctypes.get_errno(), "")

    return attempt


def main(kind, count, *arguments):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    attempt = globals()[kind](*arguments)
    outcomes = collections.Counter()
    for number in range(int(count)):
        try:
            attempt(number)
            outcomes["ok"] += 1
        except OSError as error:
            outcomes[errno.errorcode.get(error.errno, "hang")] += 1
    print(json.dumps(outcomes), flush=True)
    sys.stdin.read()


main(*sys.argv[1:])
