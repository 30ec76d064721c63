"""Servers that a test steers, and the owner's calls to them."""

import ctypes
import socket
from concurrent.futures import ThreadPoolExecutor

CLONE_NEWNET = 0x40000000

# It greets with its name, echoes, and says "bye" once the caller has finished sending.
PROGRAM = """
import _thread, socket, sys
listeners = {}

def talk(caller):
    try:
        caller.sendall(sys.argv[1].encode() + b"\\n")
        while data := caller.recv(65536):
            caller.sendall(data)
        caller.sendall(b"bye")
    except OSError:
        pass
    caller.close()

def serve(listener):
    try:
        while True:
            _thread.start_new_thread(talk, (listener.accept()[0],))
    except OSError:
        pass

def listen(port, host):
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind((host, port))
    listener.listen(1000)
    _thread.start_new_thread(serve, (listener,))
    listeners[listener.getsockname()[1]] = listener
    return listener.getsockname()[1]

def close(port, _):
    listeners[port].shutdown(socket.SHUT_RDWR)
    listeners.pop(port).close()

def call(port, host):
    try:
        with socket.create_connection((host, port), 10) as caller:
            return caller.recv(99).decode().strip()
    except ConnectionRefusedError:
        return "refused"

for line in sys.stdin:
    verb, port, host = line.split()
    print(globals()[verb](int(port), host), flush=True)
"""


class Server:
    """A process in a project's session, or of a user's outside any."""

    def __init__(self, box, project=None, user="root", namespace=None):
        enter = ["useradm", "enter", project, "--"] if project else []
        enter += ["ip", "netns", "exec", namespace] if namespace else []
        self.child = box.start([*enter, "python3", "-Sc", PROGRAM, project or user], user)

    def ask(self, verb, port, host):
        print(verb, port, host, file=self.child.stdin, flush=True)
        answer = self.child.stdout.readline().strip()
        assert not answer.startswith(("Traceback", "useradm")), answer + self.child.stdout.read()
        return answer

    def listen(self, port, host="127.0.0.1"):
        return int(self.ask("listen", port, host))

    def close(self, port):
        self.ask("close", port, "-")

    def call(self, port, host="127.0.0.1"):
        return self.ask("call", port, host)


def connect(box, port, host="127.0.0.1"):
    """A connection of root's in the throwaway root's network."""

    def make():
        with open(f"/proc/{box.pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        return socket.create_connection((host, port), 20)

    # A thread of its own, which ends in that namespace.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(make).result()


def call(box, port, host="127.0.0.1"):
    """The name of whoever answers there, or None."""
    try:
        with connect(box, port, host) as caller:
            return caller.recv(99).decode().strip()
    except ConnectionError:
        return None
