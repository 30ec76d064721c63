"""`make soak`: every abuse at once, beside an honest project and an admin, who must see no failure.

Its name keeps it out of the system tests. netd is shown a table of a quarter of the usual size, so
that the floods take little of the machine's real one.
"""

import collections
import json
import os
import threading
import time

import pytest

from tests.system import abuses, upstream
from tests.system.abuses import PROGRAM, pretend_table_size, tracked
from tests.system.world import GOOD, ROUTER, World

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
TABLE = 65536
FLOOD = 5000
USED_PORTS = 5000
LOCKABLE = "/var/lib/useradm /var/lib/useradm/uid/70000 /etc/useradm /run/lock"

# By project: its mode, what it does again and again, for how many seconds it keeps what it got,
# and the error which shows that it has met a bound.
ABUSES = {
    "loop": ("none", f"loop {FLOOD}", 0, "ECONNREFUSED"),
    "hoard": ("none", f"hoard {FLOOD}", 20, "ECONNREFUSED"),
    "udp": ("internet", f"spray {FLOOD} {GOOD}", 0, "EPERM"),
    "syn": ("open", f"half_open {FLOOD} 203.0.113.99", 0, "ECONNREFUSED"),
    "cap": ("allowlist", f"at_cap 300 any.test {USED_PORTS}", 20, "ECONNRESET"),
    "dns": ("allowlist", f"dns {16 * FLOOD} {ROUTER}", 0, "EPERM"),
    "dnstcp": ("allowlist", f"hold 100 {ROUTER} 53", 10, None),
    "denied": ("none", f"spray {FLOOD} {GOOD}", 0, "EPERM"),
    "shm": ("none", "files 70000 /dev/shm", 10, "ENOSPC"),
    "disk": ("none", "fill 100 /tmp", 10, "ENOSPC"),
    "ports": ("none", f"ports {10000 - USED_PORTS} {USED_PORTS}", 10, None),
    "ptys": ("none", "terminals 300", 5, "ENOSPC"),
    "shmget": ("none", "ipc 5000 segments 4096", 0, "ENOSPC"),
    "semget": ("none", "ipc 5000 semaphores 100", 0, "ENOSPC"),
    "msgget": ("none", "ipc 300 queues", 0, "ENOSPC"),
    "mqueue": ("none", "ipc 300 posix", 0, "ENOSPC"),
    "locks": ("none", f"locks 300 {LOCKABLE}", 10, None),
    "sudo": ("none", "stalled 60 sudo id", 5, "EAGAIN"),
    "status": ("none", "stalled 60 useradm status", 5, "EAGAIN"),
}
SETTINGS = [
    "ports localhost private",
    "disk disk 64M",
    "sudo max-processes 40",
    "status max-processes 40",
]

TERMINAL_AND_IPC = f"""script -qec tty /dev/null </dev/null
ipcmk -M 4096 -S 1 -Q
ipcrm --all
test "$(python3 -SI {PROGRAM} ipc 1 posix </dev/null)" = '{{"ok": 1}}'
rm /dev/mqueue/*"""
HONEST_WORK = f"""set -ex
curl -sSf -m 30 -o /dev/null --local-port {USED_PORTS}-9999 https://good.test/bulk/1
curl -sSf -m 30 -o /dev/null http://good.test/
curl -sSf -m 30 -o /dev/null http://127.64.0.1:295/api.anthropic.com:443/
test "$(python3 -SI {PROGRAM} loop 5 </dev/null)" = '{{"ok": 5}}'
for place in /dev/shm /tmp ~; do head -c 1M /dev/zero >$place/work; rm $place/work; done
test "$(sudo uname -s)" = Linux
{TERMINAL_AND_IPC}
useradm status >/dev/null
git fetch -q
"""
ADMINS_WORK = f"""set -ex
curl -sSf -m 30 -o /dev/null https://good.test/
test "$(python3 -SI {PROGRAM} loop 30 </dev/null)" = '{{"ok": 30}}'
head -c 1M /dev/zero >/dev/shm/work; rm /dev/shm/work
{TERMINAL_AND_IPC}
sudo useradm ps >/dev/null
sudo useradm net status >/dev/null
"""
# The machine changes meanwhile, and the stop button is tried.
CHANGES = [
    "touch /etc/ssl/certs/ca-certificates.crt",
    "cp /etc/resolv.conf /etc/resolv.new; mv /etc/resolv.new /etc/resolv.conf",
    "useradm allow app net forge.test:22; useradm revoke app net forge.test:22",
    "useradm disable denied; useradm enable denied",
]


class Soak:
    def __init__(self, box):
        self.box = box
        self.over = threading.Event()
        self.failures = []
        self.rounds = collections.Counter()
        self.outcomes = collections.defaultdict(collections.Counter)
        self.most_tracked = 0

    def repeat(self, name, step, pause):
        while not self.over.is_set():
            try:
                step(name)
                self.rounds[name] += 1
            except Exception as failure:
                self.failures.append(f"{time.strftime('%T')} {name}: {failure}")
            self.over.wait(pause)

    def abuse(self, name):
        _, line, seconds, _ = ABUSES[name]
        process = self.box.start_inside(["python3", "-SI", PROGRAM, *line.split()], name)
        # An abuser may be refused entry, or anything else.
        if process.first_line.startswith("{"):
            self.outcomes[name].update(json.loads(process.first_line))
            self.over.wait(seconds)
        process.communicate(timeout=120)

    def honest(self, _):
        self.box.inside(HONEST_WORK)

    def admin(self, _):
        self.box.ok(ADMINS_WORK, "alice")
        change = CHANGES[self.rounds["admin"] % len(CHANGES)]
        self.box.ok(["sudo", "bash", "-ec", change], "alice")

    def watch_table(self, _):
        self.most_tracked = max(self.most_tracked, tracked(self.box))
        if self.most_tracked > TABLE:
            self.over.set()
            raise AssertionError(f"the table has {self.most_tracked} entries")

    def run(self):
        jobs = [(name, self.abuse, 1) for name in ABUSES]
        jobs += [("honest", self.honest, 1), ("admin", self.admin, 2)]
        jobs += [("table", self.watch_table, 1)]
        threads = [threading.Thread(target=self.repeat, args=job) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            self.over.wait(SECONDS)
        finally:
            self.over.set()
            for thread in threads:
                thread.join()


@pytest.fixture
def crowded(fresh):
    box = upstream.add_project(fresh)
    world = World(box)
    abuses.install(box)
    box.ok("mknod -m 600 /dev/loop-control c 10 237")
    box.ok("mkdir -p /dev/mqueue; mount -t mqueue mqueue /dev/mqueue")
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    box.do("allow app run 'uname {-r|-s}'")
    box.do("secret set app anthropic", stdin="key")
    box.do("allow app api anthropic")
    # The kernel counts a uid's processes over all roots, so these are no test's.
    for uid, (name, (mode, *_)) in enumerate(ABUSES.items(), 91800):
        box.do(f"add-project {name} --network {mode} --uid {uid}")
    for setting in SETTINGS:
        box.do(f"set {setting}")
    pretend_table_size(box, TABLE)
    return world


def test_no_abuse_reaches_an_honest_project_or_an_admin(crowded):
    box = crowded.box
    stream = crowded.download("app", "https good.test 443")
    soak = Soak(box)
    soak.run()
    print(f"\n{SECONDS} s; at most {soak.most_tracked} of {TABLE} entries tracked")
    for name, rounds in sorted(soak.rounds.items()):
        print(f"{name:8} {rounds:5} rounds", dict(soak.outcomes[name]) or "")

    assert not soak.failures, "\n".join(soak.failures)
    assert stream.poll() is None, "the honest project's download was cut"
    assert soak.rounds["honest"] and soak.rounds["admin"] >= len(CHANGES)
    assert box.do("net audit app --json").json()["projects"][0]["denied"] == []
    for name, (*_, error) in ABUSES.items():
        assert soak.outcomes[name][error or "ok"], f"{name} never met its bound"
