"""A verb that is killed, or a disk that is full, loses neither the snapshot nor the present."""

import random
import time

import pytest

from tests.machine import wait_until
from tests.system.snapshots.state import (
    CLONE,
    STORE,
    commit_of,
    differences,
    everything,
    listed,
    snapshot,
    stored,
    undo,
    work,
)

KILLS = 8
CHANGE = """mkdir -p many; for n in {1..150}; do echo $n $RANDOM > many/$n; done
git add many/1*; git commit -qm Many; git add many/2*"""


@pytest.mark.thorough
def test_kills(clone, request):
    chance = random.Random(request.config.getoption("--seed"))
    work(clone, CHANGE)
    first, then = snapshot(clone), everything(clone)
    work(clone, CHANGE)
    began = time.monotonic()
    undo(clone, first)
    lasts = time.monotonic() - began
    for number in range(KILLS):
        work(clone, CHANGE)
        present, known = everything(clone), listed(clone)
        line = f"undo app {first}" if number % 4 else "snapshot app"
        clone.run(f"timeout -s KILL {lasts * chance.uniform(0.1, 0.9):.3f} useradm {line}")
        saved = [each["id"] for each in listed(clone) if each not in known]
        if saved:
            undo(clone, saved[0])
        assert not differences(everything(clone), present)
    undo(clone, first)
    assert not differences(everything(clone), then)
    assert clone.ok(f"find {STORE} -name 'tmp_*' -o -name incoming -o -name scratch") == ""


def test_files_that_change_between_the_scan_and_the_read(clone):
    """git opens the two FIFOs when the scan comes to the first untracked file."""
    clone.start_inside(
        """echo short > grows; echo 1 > shrinks; git add .; truncate -s 9M shrinks; touch untracked
        rm .git/info/exclude; mkfifo ~/first .git/info/exclude; git config core.excludesFile ~/first
        echo; : > ~/first; echo rather longer > grows; echo 2 > shrinks; : > .git/info/exclude"""
    )
    result = clone.do("snapshot app --json")
    tree = f"{commit_of(clone, result.json()['id'])}:trees/0"
    assert stored(clone, f"show {tree}/grows {tree}/shrinks") == "rather longer\n2"
    assert result.err == ""


def test_a_killed_undo_lets_the_project_run_on(clone):
    snapshot(clone)
    # git waits a few seconds for this, which is the time to kill the undo.
    pid = clone.start_inside("rm .git/HEAD; mkfifo .git/HEAD; echo $$; exec sleep 600").first_line
    verb = clone.start("echo $$; exec useradm undo app").stdout.readline().strip()
    wait_until(lambda: "State:\tT" in clone.read(f"/proc/{pid}/status"))
    clone.ok(["kill", "-KILL", verb])
    wait_until(lambda: "State:\tS" in clone.read(f"/proc/{pid}/status"))
    wait_until(lambda: clone.ok("pgrep -u proj-app -r RSD").split() == [pid])


def test_a_full_store(clone):
    clone.ok(f"cp -a {STORE} /root/store; mount -t tmpfs -o size=2m,mode=700 store {STORE}")
    clone.ok(f"cp -aT /root/store {STORE}")
    first, then = snapshot(clone), everything(clone)
    work(clone, "head -c 200K /dev/urandom > new; git add new; git commit -qm New")
    present = everything(clone)
    # Each of these runs out at a later step.
    for room in (0, 100, 300, 500):
        clone.run(f"cat /dev/zero > {STORE}/filler; truncate -s -{room}K {STORE}/filler")
        result = clone.useradm("undo app")
        assert result.status == 1 and "nothing was undone" in result.err, result
        assert "No space left on device" in result.err
        assert [each["id"] for each in listed(clone)] == [first]
    assert not differences(everything(clone), present)

    assert "is now named app.before-undo-1" in clone.do("undo app --force").err
    assert not differences(everything(clone), then)
    assert work(clone, "git -C ../app.before-undo-1 log -1 --format=%s") == "New"


def test_a_full_home(clone):
    home = CLONE.rpartition("/")[0]
    clone.ok(f"cp -a {home} /root/home; mount -t tmpfs -o size=2m home {home}")
    clone.ok(f"cp -aT /root/home {home}")
    work(clone, "echo old > a; head -c 300K /dev/urandom > large")
    first, then = snapshot(clone), everything(clone)
    work(clone, "rm large; echo new > a")
    present = everything(clone)
    clone.run(f"cat /dev/zero > {home}/filler; truncate -s -100K {home}/filler")

    result = clone.useradm("undo app")
    assert result.status == 1 and "No space left on device" in result.err
    assert result.err.endswith(f"run: sudo useradm undo app {first}\n")
    saved = listed(clone)[-1]["id"]
    clone.ok(f"rm {home}/filler")
    undo(clone)
    assert not differences(everything(clone), then)
    undo(clone, saved)
    assert not differences(everything(clone), present)


def test_a_helper_that_waits_for_a_killed_verb_ends_too(clone):
    """It has inherited the store's lock by then."""
    kill = "strace -e trace=sendto -e inject=sendto:error=EIO:signal=KILL"
    clone.run(f"{kill} useradm snapshot app >/dev/null 2>/root/trace")
    assert '"\\0", 1, MSG_NOSIGNAL' in clone.read("/root/trace")
    wait_until(lambda: clone.run("pgrep -f '^useradm snapshot'").status == 1, 5)
    snapshot(clone)
