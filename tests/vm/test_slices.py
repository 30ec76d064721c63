"""The limits, as the kernel enforces them."""

import signal

import pytest

from tests.machine import wait_until
from tests.vm.guest import counters

LIMITS = ["300", str(200 << 20), "0", "50000 100000"]
BOMB = r"""
#include <stdio.h>
#include <unistd.h>
int main(void)
{
    puts("lit");
    fflush(stdout);
    while (fork() >= 0)
        continue;
    pause();
}
"""


def hog(megabytes, then="pass"):
    return [
        "python3",
        "-c",
        f"held = b'x' * ({megabytes} << 20); print('full', flush=True); {then}",
    ]


@pytest.fixture
def swap(box):
    box.ok("fallocate -l 512M /swap; chmod 600 /swap; mkswap /swap; swapon /swap")
    yield
    box.ok("swapoff /swap; rm /swap")


def test_set_reaches_a_running_session_and_outlasts_a_reload(box):
    session = box.start_inside("echo in; cat")
    assert box.limits()[:3] == ["4096", "max", "max"]
    for setting in ("max-processes 300", "memory 200M", "cpu 50%"):
        assert ", from now on." in box.do(f"set app {setting}").out
    assert box.limits() == LIMITS
    for verb in ("daemon-reload", "daemon-reexec"):
        box.ok(["systemctl", verb])
        assert box.ok(f"systemctl show -P TasksMax {box.slice()}") == "300\n"
        assert box.limits() == LIMITS
    assert box.inside("nice; ulimit -d; ulimit -u") == "0\nunlimited\n300\n"
    for setting in ("max-processes default", "memory none", "cpu none"):
        box.do(f"set app {setting}")
    assert box.limits()[:3] == ["4096", "max", "max"]
    assert box.limits()[3] in (None, "max 100000")
    assert session.communicate("alive\n")[0] == "alive\n"


def test_entry_puts_back_a_limit_that_was_changed_behind_us(box):
    box.do("set app memory 200M")
    box.ok(f"systemctl set-property --runtime {box.slice()} MemoryMax=infinity")
    assert box.limits()[1] == "max"
    box.inside("true")
    assert box.limits()[1] == LIMITS[1]


def test_memory_is_a_sum_over_sessions_with_no_way_into_swap(box, swap):
    box.do("set app memory 100M")
    first = box.start_inside(hog(60, "input()"))
    assert first.first_line == "full"
    second = box.enter(hog(60))
    first.communicate("\n")
    assert 128 + signal.SIGKILL in (first.returncode, second.status)
    assert counters(box.cgroup() / "memory.events")["oom_kill"] >= 1
    assert (box.cgroup() / "memory.swap.current").read_text() == "0\n"


def test_a_session_outlives_its_process_that_took_too_much(box):
    box.do("set app memory 64M")
    line = "exec 2>/dev/null; python3 -c \"b'x' * (100 << 20)\"; echo $?; read; echo alive"
    session = box.start_inside(line)
    assert session.first_line == "137"
    box.ok("systemctl daemon-reload")
    assert session.communicate("\n")[0].endswith("alive\n")
    assert counters(box.cgroup() / "memory.events")["oom_kill"] == 1
    box.do("set app memory none")
    assert box.inside(line, stdin="\n") == "0\nalive\n"


def test_cpu_is_throttled_only_under_a_limit(box):
    box.start_inside("echo in; while :; do :; done")
    stat = box.cgroup() / "cpu.stat"
    wait_until(lambda: counters(stat)["usage_usec"] > 500_000)
    assert counters(stat).get("nr_throttled", 0) == 0
    box.do("set app cpu 5%")
    wait_until(lambda: counters(stat)["nr_throttled"] >= 10)


def test_more_processes_win_no_larger_share(box):
    box.do("add-project web")
    spin = "for i in $(seq {}); do taskset -c 0 sh -c 'while :; do :; done' & done; echo in; wait"
    box.start_inside(spin.format(1), "web")
    box.start_inside(spin.format(10))
    cgroups = box.cgroup(), box.cgroup("web")

    def used():
        return [counters(cgroup / "cpu.stat")["usage_usec"] for cgroup in cgroups]

    before = used()
    wait_until(lambda: used()[0] - before[0] > 3_000_000, seconds=120)
    many, one = (now - then for now, then in zip(used(), before))
    assert one > many / 3
    for cgroup in cgroups:
        assert "io" in (cgroup / "cgroup.controllers").read_text().split()
    assert box.ok(f"systemctl show -P IOWeight {box.slice()}") == "100\n"


def test_the_default_limit_holds_a_fork_bomb(box):
    box.ok("cc -O -static -x c -o /usr/local/bin/bomb -", stdin=BOMB)
    box.do("add-project web")
    cgroup = box.cgroup()
    box.start_inside(["bomb"])
    wait_until(lambda: int((cgroup / "pids.current").read_text()) == 4096, seconds=600)
    wait_until(lambda: counters(next(cgroup.glob("*.scope/pids.events")))["max"] > 0)
    assert box.inside("echo unharmed", "web") == "unharmed\n"
    assert "app has reached its max-processes" in box.enter("true").err
    box.do("remove-project app --force --purge")
    assert not cgroup.exists()


def test_without_its_slice_a_project_has_no_entry_and_others_do(box):
    name = box.slice()
    box.ok(f"systemctl mask --runtime {name}")
    for refused in (box.enter("echo in"), box.run("su proj-app -c 'echo in'")):
        assert refused.status != 0 and "in\n" not in refused.out and "masked" in refused.text
    assert "saved, but not in force" in box.useradm("set app memory 1G").err
    box.ok("su bob -c true")
    box.ok(f"systemctl unmask --runtime {name}")
    assert box.inside("echo in") == "in\n"
    assert box.limits()[1] == str(1 << 30)
