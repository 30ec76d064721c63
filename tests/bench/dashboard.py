"""What an open dashboard costs with 1,000 projects: all its processes, and those that they ran."""

import json
import os
import sys
import threading
import time

from tests.bench.provisioning import APPLY, TIMEOUT, names
from tests.bench.report import against_target, print_table
from tests.machine import Machine, wait_until

SIZE = 1000
WAITING = 10
SECONDS = 60
ROUNDS, RECORDS = 15, 5000


def populate(machine):
    projects = [{"name": name, "owners": ["alice"]} for name in names(SIZE - WAITING - 1)]
    machine.write(APPLY[-1], json.dumps({"version": 1, "projects": projects}))
    machine.ok(APPLY, timeout=TIMEOUT)
    machine.ok(
        f"""set -e; git init -q ~/source; cd ~/source; cp -r /usr/lib/python3*/email .; git add .
        git -c user.name=A -c user.email=a@example.com commit -qm first
        for n in $(seq {WAITING}); do sudo useradm add-project agent$n --from .; done""",
        "alice",
    )


def open_dashboard(machine):
    terminal = machine.terminal("stty rows 40 cols 120; TERM=xterm-256color useradm dashboard")
    terminal.expect(f"{SIZE} projects")
    threading.Thread(target=discard, args=[terminal.child_fd], daemon=True).start()
    top = machine.ok("ps -o ppid= -u useradm-screen").strip()
    return [top, *machine.ok(["pgrep", "-P", top]).split()]


def discard(fd):
    try:
        while os.read(fd, 1 << 16):
            pass
    except OSError:
        pass


def fields(machine, pids):
    lines = machine.ok(["cat", *(f"/proc/{pid}/stat" for pid in pids)]).splitlines()
    return [line.rpartition(")")[2].split() for line in lines]


def percent_of_a_core(machine, pids):
    def seconds():
        ticks = sum(int(number) for each in fields(machine, pids) for number in each[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    # By then it has counted the files of the projects on the screen.
    time.sleep(10)
    before = seconds()
    time.sleep(SECONDS)
    return 100 * (seconds() - before) / SECONDS


def megabytes_after_work(machine, pids):
    """Each round brings a flood of records, a request, its answer, and a change of the state."""
    uid = int(machine.ok("id -u proj-app"))
    record = {"uid": uid, "project": "app", "event": "net", "decision": "deny", "to": "a.test:443"}
    for _ in range(ROUNDS):
        line = json.dumps({"time": time.strftime("%FT%T.000000Z", time.gmtime()), **record})
        with machine.path(f"/var/log/useradm/{uid}/blocked.jsonl").open("a") as log:
            log.write(f"{line}\n" * RECORDS)
        machine.run(f"useradm enter app -- sudo id -u {time.time_ns()}")
        time.sleep(1)
        machine.ok(f"useradm deny --all app; useradm allow app apt p{time.time_ns()}")
    time.sleep(3)
    return sum(int(each[21]) for each in fields(machine, pids)) * os.sysconf("SC_PAGE_SIZE") / 1e6


def report_dashboard(layers):
    print(f"Watching the dashboard with {SIZE:,} projects", file=sys.stderr)
    with Machine(layers) as machine:
        populate(machine)
        pids = open_dashboard(machine)
        empty = percent_of_a_core(machine, pids)
        for number in range(1, WAITING + 1):
            machine.start(f"useradm enter agent{number} -- sh -c 'sudo id -u; exec sleep 1000'")
        wait_until(lambda: machine.run("pgrep -cx sleep").out == f"{WAITING}\n", 120)
        waiting = percent_of_a_core(machine, pids)
        first, second = (megabytes_after_work(machine, pids) for _ in range(2))
    measures = [
        ("% of a core, no session", empty, "< 2"),
        (f"% of a core, {WAITING} sessions that wait for an answer", waiting, "< 2"),
        (f"resident MB, after {ROUNDS * RECORDS:,} records", first, ""),
        ("the same after as many again / before", second / first, "< 1.1"),
    ]
    rows = [against_target(label, SIZE, value, target) for label, value, target in measures]
    print_table([["The dashboard", "Projects", "Value", "Target", "Verdict"], *rows])
