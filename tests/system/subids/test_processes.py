"""A process under a subuid is the project's, in a user namespace or outside any."""

import os
import subprocess
from pathlib import Path

from tests.machine import wait_until
from tests.system.subids.manners import make_setuid
from tests.system.subids.ranges import AS_ROOT, AS_SUBUID, as_id, containers_on

LISTEN = "import socket, time; s = socket.create_server(('127.0.0.1', 3000)); print(1, flush=True)"
HOPS = 500
FORKS = """import os, time
for count in range(100):
    try:
        os.fork() or (os.close(1), os.close(2), time.sleep(60), os._exit(0))
    except BlockingIOError:
        break
print(count)"""


def states(box):
    """Of the processes under subuids."""
    listing = box.ok("grep -hE '^(State|Uid)' /proc/[0-9]*/status 2>/dev/null; true").splitlines()
    pairs = zip(listing[::2], listing[1::2])
    found = [state.split()[1] for state, uid in pairs if int(uid.split()[1]) > 10**9]
    return sorted(state for state in found if state != "Z")


def start(box, line, user="root"):
    process = box.start(line, user)
    assert process.stdout.readline().strip() in ("", "1") and process.poll() in (None, 0)
    return process


def test_ps_disable_and_stop_find_them(box):
    first = containers_on(box)
    box.do("add-project web")
    start(box, f"exec {as_id(containers_on(box, 'web'))} sh -c 'echo; exec sleep 99'")
    box.start_inside(f"exec {AS_SUBUID} sh -c 'echo; exec sleep 98'")
    outside = make_setuid(box, first + 7)
    start(box, f'exec {outside} python3 -c "{LISTEN}; time.sleep(97)"', "proj-app")
    box.inside(
        f"{AS_SUBUID} sh -c 'umask 077; mkdir /tmp/db; head -c 3000000 /dev/zero >/tmp/db/a'"
    )

    (project,) = box.do("ps app --json").json()["projects"]
    commands = [process["command"] for process in project["processes"]]
    commands = [command for command in commands if "container-service" not in command]
    assert len(commands) == 2 and "sleep 98" in commands and project["ports"] == [3000]
    assert project["disk"] > 3000000 and project["disk_complete"]
    box.rejects("remove-project app", "process")

    box.do("disable app")
    assert states(box) == ["S", "T", "T"]
    box.do("enable app")
    wait_until(lambda: states(box) == ["S", "S", "S"])
    services = int(box.run("pgrep -c container-servi").out)
    assert box.do("stop app --json").json()["processes"] == 2 + services
    assert states(box) == ["S"]


def test_one_that_takes_a_new_pid_and_subuid_in_a_loop_does_not_get_away(box, tmp_path):
    first = containers_on(box)
    source = Path(__file__).with_name("hopper.c")
    subprocess.run(["cc", source, "-o", tmp_path / "hopper"], check=True)
    program = (tmp_path / "hopper").read_bytes()
    box.ok("mkdir -m 755 /opt/hop")
    for number in range(HOPS):
        (copy := box.path(f"/opt/hop/{number}")).write_bytes(program)
        # Now and then it is the project's own user again.
        os.chown(copy, first + number if number % 10 else 70000, 0)
        copy.chmod(0o4755)

    def beats():
        return int(box.ok("a=$(wc -c </tmp/beats); sleep 0.1; echo $(($(wc -c </tmp/beats) - a))"))

    box.ok(f"/opt/hop/0 /opt/hop {HOPS} >/tmp/beats 2>&1", "proj-app")
    for verb in ("disable app", "stop app"):
        box.do("enable app")
        wait_until(beats)
        box.do(verb)
        assert beats() == 0, verb


def test_max_processes_is_one_count_for_all_its_ids(fresh):
    box = fresh
    # The kernel counts a uid's processes over all roots, so this is no other test's.
    box.do("add-project app --uid 91703")
    containers_on(box)
    box.do("set app max-processes 30")
    box.write("/srv/forks.py", FORKS)
    each = "; ".join(f"{as_id(number)} python3 -SI /srv/forks.py" for number in (1, 2, 3))
    counts = box.enter(f"{AS_ROOT} sh -c '{each}'").out.split()
    assert 5 < sum(map(int, counts)) <= 30
    box.do("stop app")

    # Outside a user namespace each uid would have a count of its own.
    for place in ("~", "/tmp", "/var/tmp", "/dev/shm"):
        box.inside(f"{AS_ROOT} install -o 9 -m 4755 /usr/bin/id {place}/id")
        assert box.inside(f"test -u {place}/id && {place}/id -u") == "91703\n"
    assert box.ok("~/id -u", "proj-app") != "91703\n"


def test_it_has_no_sudo_and_no_login(box):
    first = containers_on(box)
    box.do("allow app run /usr/bin/id")
    assert "uid=0" in box.inside("sudo id")
    for inside in (AS_ROOT, AS_SUBUID):
        assert "uid=" not in (result := box.enter(f"{inside} sudo id")).out and result.status == 1

    # Even under an account that sudoers lets do anything.
    box.write("/etc/sudoers.d/all", "ALL ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    for name, number in (("inside", first + 7), ("beside", first - 1)):
        box.ok(f"echo {name}:x:{number}:100::/:/bin/sh >>/etc/passwd")
        box.ok(f"echo '{name}:*:1::::::' >>/etc/shadow")
    assert box.ok(f"{as_id(first - 1)} sudo id -u") == "0\n" and box.ok("su beside -c pwd")
    for number in (first + 7, first + 8):
        assert (result := box.run(f"{as_id(number)} sudo id -u")).status == 1 and not result.out
    assert box.run("su inside -c true").status != 0


def test_removal_ends_them_and_deletes_what_they_left(box):
    first = containers_on(box)
    leave = "touch /tmp/$0 /var/tmp/$0 /dev/shm/$0; ipcmk -M 1; ipcmk -Q; ipcmk -S 1"
    box.ok(f"{as_id(first + 7)} sh -c '{leave}' ours; {as_id(first - 1)} sh -c '{leave}' theirs")
    box.inside(f"{AS_ROOT} install -d -o 1000 -g 1000 -m 700 ~/db")
    start(box, f"exec {as_id(first + 8)} sh -c 'echo; exec sleep 99'")
    box.do("remove-project app --force")
    assert states(box) == []
    assert box.ok("find /tmp /var/tmp /dev/shm -type f -printf '%f '") == "theirs " * 3
    owners = box.ok("cat /proc/sysvipc/{shm,msg,sem}")
    assert str(first - 1) in owners and str(first + 7) not in owners
    assert box.ok("stat -c %u /home/.useradm-archive/*/db") == f"{first + 999}\n"
