"""A process that is slow to die, as on a busy machine: its sockets outlast it."""

# Netlink sockets go first, so that whoever waits for those then meets the others.
KEEP_SOCKETS = """
import ctypes, os, select, socket, sys, time
PIDFD_GETFD, pid = 438, int(sys.argv[1])
process, kept = os.pidfd_open(pid), []
for name in os.listdir(f"/proc/{pid}/fd"):
    if os.readlink(f"/proc/{pid}/fd/{name}").startswith("socket:"):
        copy = ctypes.CDLL(None).syscall(PIDFD_GETFD, process, int(name), 0)
        kept.append(socket.socket(fileno=copy))
print("kept")
select.select([process], [], [])
time.sleep(1.5)
for each in kept:
    if each.family == socket.AF_NETLINK:
        each.close()
time.sleep(0.3)
"""


def make_linger(box, pid):
    """Returns the process that has its sockets, until about two seconds after its end."""
    holder = box.start(["python3", "-SIuc", KEEP_SOCKETS, str(pid)])
    assert (line := holder.stdout.readline()) == "kept\n", line + holder.stdout.read()
    return holder
