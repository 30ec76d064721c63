"""Limits without systemd, and disable and enable. tests/vm has the slices."""

import os

from tests.machine import wait_until
from tests.system.routes import by_sshd

BOMB = """
import os, time
made = 0
try:
    while made < 6000:
        if os.fork() == 0:
            os.execv("/bin/sleep", ["sleep", "600"])
        made += 1
except BlockingIOError:
    pass
print(made, flush=True)
time.sleep(600)
"""


def test_a_fork_bomb_stops_at_the_limit_and_can_be_removed(box):
    # The kernel counts a uid's processes across all roots, so this uid must be ours alone.
    box.do(f"add-project bomb --uid {80000 + os.getpid() % 10000}")
    box.do("set bomb max-processes 200")
    bomb = box.start_inside(["python3", "-c", BOMB], "bomb")
    assert int(bomb.first_line) == 199
    assert "cannot modify limit" in box.enter("ulimit -u 5000", "bomb").err
    box.inside("true")
    sleepers = "pgrep -x sleep -r S"
    box.ok(sleepers)
    box.do("remove-project bomb --force --purge")
    assert box.run(sleepers).status == 1


def test_memory_and_cpu_fall_back_to_rlimits_that_spare_granted_commands(box):
    hog = ["python3", "-c", "bytearray(200 << 20)"]
    box.inside(hog)
    box.do("set app memory 100M")
    box.do("set app cpu 50%")
    assert "MemoryError" in box.enter(hog).err
    assert box.inside("nice; nice -n -5 nice 2>/dev/null") == "10\n10\n"
    box.do("allow app run /usr/bin/nice")
    assert box.inside("sudo nice") == "0\n"


def states(box):
    return set(box.ok("ps -o state= -u proj-app").split())


def test_disable_stops_everything_and_enable_resumes_it(box):
    box.do("add-project web")
    session = box.start_inside("echo in; read; sudo true && echo alive")
    other = box.start_inside("echo in; cat", "web")
    box.start("sleep 600", user="proj-app")
    wait_until(lambda: box.run("pgrep -x sleep").status == 0)
    box.do("disable app")
    assert states(box) == {"T"} and box.show()["enabled"] is False
    assert "app is disabled" in box.run("sudo true", user="proj-app").err
    assert other.communicate("unharmed\n")[0] == "unharmed\n"
    box.do("enable app")
    assert "T" not in states(box)
    assert session.communicate("\n")[0] == "alive\n"


def test_disable_gives_the_owner_the_terminal_back(box):
    session = box.terminal()
    session.sendline("useradm enter app")
    session.expect("proj-app@")
    box.do("disable app")
    session.expect("Stopped")
    session.sendline("useradm enable app; fg")
    session.expect("is enabled")
    wait_until(lambda: box.run("pgrep -r T useradm").status == 1)
    session.sendline("echo =$USER")
    session.expect("=proj-app")


def test_pam_limits_is_told_the_limits_of_projects_that_log_in(box):
    """It runs after the gate in sshd and cron, and would otherwise put back its defaults."""
    box.do("set app max-processes 3000")
    box.do("set app memory 500M")
    box.do("allow app login sshd")
    assert by_sshd(box, "ulimit -Hu; ulimit -Hd").out == "3000\n512000\n"
    assert "proj-app - nproc 3000\n" in box.read("/etc/security/limits.d/useradm.conf")
    box.do("remove-project app --force")
    assert "useradm" not in box.ok("ls /etc/security/limits.d")
