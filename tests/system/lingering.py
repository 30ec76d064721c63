"""Killing a process, and one that is slow to die, as on a busy machine: its sockets outlast it."""

from tests.machine import wait_until

# Netlink sockets go first, so that whoever waits for those then meets the others.
KEEP_SOCKETS = """
import contextlib, ctypes, os, select, socket, sys, time
PIDFD_GETFD, pid, seconds = 438, int(sys.argv[1]), float(sys.argv[2])
process, kept = os.pidfd_open(pid), []
for name in os.listdir(f"/proc/{pid}/fd"):
    # It may be no socket, or have been closed since.
    with contextlib.suppress(OSError, ValueError):
        copy = ctypes.CDLL(None).syscall(PIDFD_GETFD, process, int(name), 0)
        kept.append(socket.socket(fileno=copy))
print("kept" if kept else "no sockets")
select.select([process], [], [])
select.select([sys.stdin], [], [], seconds)
for each in kept:
    if each.family == socket.AF_NETLINK:
        each.close()
time.sleep(0.1)
"""
UNTIL_RELEASED = 600


def make_linger(box, pid, seconds=1.5):
    """Returns a process that has its sockets until that long after its end, or until release()."""
    holder = box.start(["python3", "-SIuc", KEEP_SOCKETS, str(pid), str(seconds)])
    assert (line := holder.stdout.readline()) == "kept\n", line
    return holder


def release(holder):
    holder.communicate()
    assert holder.returncode == 0


def kill(box, pid):
    """Returns once it has closed its files. /proc stops listing them a moment before that."""
    box.ok(f"kill -KILL {pid}")
    wait_until(lambda: box.run(["ps", "-o", "state=", "-p", str(pid)]).out.strip() in ("", "Z"))
