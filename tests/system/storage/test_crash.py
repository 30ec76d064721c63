"""Kills, failing system calls, full disks, crowds and held locks. crasher.py has the checks."""

import json
import re
from pathlib import Path

import pytest

JOBS = ["add", "remove", "allow", "apply"]
RENAMES = ("rename", "renameat", "renameat2")
FAULTS = [
    "write:error=ENOSPC",
    "write:error=ENOSPC+",
    "fsync:error=EIO",
    "fsync:signal=KILL",
    *(f"{call}:{what}" for call in RENAMES for what in ("error=EIO", "signal=KILL")),
]
# Makes every wait pass in no time.
HURRY = "strace -o /dev/null -e inject=clock_nanosleep:retval=0"


@pytest.fixture
def box(box):
    box.do("secret set app token", stdin="hush")
    box.do("allow app run '/usr/bin/printenv TOKEN' --secret TOKEN=token")
    box.write("/root/crasher.py", (Path(__file__).parent / "crasher.py").read_text())
    return box


def crash(box, *words):
    result = box.run(["python3", "/root/crasher.py", *map(str, words)], timeout=3600)
    assert result.status == 0, result.err
    print(result.out)
    return result.json()


@pytest.mark.slow
def test_random_kills_leave_nothing_half_made(box, request):
    count, seed = (request.config.getoption(name) for name in ("--kills", "--seed"))
    assert sum(crash(box, "kill", count, seed, *JOBS).values()) >= count


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    ["add", "allow", "rotate"]
    + [pytest.param(job, marks=pytest.mark.thorough) for job in ("remove", "apply", "reissue")],
)
def test_a_failure_at_each_write_fsync_and_rename(box, job):
    struck = crash(box, "inject", job, *FAULTS)
    assert all(struck[fault] >= 2 for fault in FAULTS[:4])
    assert any(struck.get(f"{call}:error=EIO") for call in RENAMES)


@pytest.mark.thorough
@pytest.mark.slow
def test_a_kill_at_each_step_of_activation(box):
    kills = [f"{call}:signal=KILL" for call in RENAMES]
    assert sum(crash(box, "inject", "activate", *kills).values()) > 10


@pytest.mark.thorough
@pytest.mark.slow
def test_a_full_disk_fails_cleanly_wherever_it_runs_out(box):
    directories = ["/etc", "/var/lib/useradm", "/var/log/useradm", "/home"]
    for directory in directories:
        box.ok(
            f"mount -t tmpfs -o size=8m small /mnt && cp -aT {directory} /mnt"
            f" && mount --bind /mnt {directory} && umount /mnt"
        )
    struck = {job: crash(box, "fill", job, *directories) for job in JOBS + ["rotate"]}
    assert "/var/lib/useradm" not in struck.pop("remove"), "it has the reserve"
    assert all(each["/var/lib/useradm"] for each in struck.values())
    assert struck["add"]["/etc"] and struck["add"]["/home"] and struck["rotate"]["/etc"]


def test_64_at_once_beside_useradd_and_chpasswd(box):
    for i in range(16):
        box.do(f"add-project old{i}")
    ours = [f"useradm add-project new{i}" for i in range(32)]
    ours += [f"useradm remove-project old{i}" for i in range(16)]
    ours += [f"useradm allow app run '/usr/bin/sleep {i}'" for i in range(14)]
    ours += ["useradm key rotate"] * 2
    theirs = [f"useradd plain{i} && chpasswd -c SHA256 <<<plain{i}:word" for i in range(16)]
    jobs = [box.start(f"echo; read; {line}") for line in ours + theirs]
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        print(file=job.stdin, flush=True)
    ended = [(job.communicate()[0], job.returncode) for job in jobs]
    assert [text for text, status in ended if status != 0] == []

    projects = box.do("list --json").json()["projects"]
    assert {p["name"] for p in projects} == {"app", *(f"new{i}" for i in range(32))}
    assert len(box.show()["grants"]) == 15
    assert len(re.findall(r"^plain\d+:\$5\$", box.read("/etc/shadow"), re.M)) == 16
    box.ok("cd /root; python3 -B -c 'import crasher; crasher.check_tidy()'")
    box.do("key status")


def test_sudo_during_a_write_sees_the_old_state_or_the_new(box):
    """Two grants come and go together, while the key and the other projects change too."""
    writer = box.start(
        """set -e; for i in $(seq 15); do
        useradm allow app run /usr/bin/id /usr/bin/nproc; useradm add-project p$i --uid $((70099-i))
        useradm key rotate; useradm revoke app run /usr/bin/id /usr/bin/nproc; useradm key rotate
        done >/dev/null; touch /run/written"""
    )
    reader = """until test -e /run/written; do
        sudo printenv TOKEN; sudo -l | grep -c 'bin/id\\|bin/nproc'; done 2>&1; true"""
    seen = set(box.ok(reader, user="proj-app").splitlines())
    assert (writer.wait(), seen) == (0, {"hush", "0", "2"})


def hold(box, code):
    holder = box.start(["python3", "-uc", f"import fcntl, os; {code}; print(os.getpid()); input()"])
    return int(holder.stdout.readline()), holder


@pytest.mark.parametrize(
    "code",
    [
        "fcntl.flock(f := open('/var/lib/useradm/lock'), fcntl.LOCK_EX)",
        "fcntl.lockf(f := open('/etc/.pwd.lock', 'w'), fcntl.LOCK_EX)",
        "os.write(os.open('/etc/shadow.lock', os.O_WRONLY | os.O_CREAT), b'%d\\0' % os.getpid())",
    ],
    ids=["state", "lckpwdf", "shadow"],
)
def test_a_wait_for_a_lock_ends_and_names_the_holder(box, code):
    pid, holder = hold(box, code)
    before = box.snapshot()
    result = box.run(f"{HURRY} useradm add-project web")
    assert result.status == 1 and f"pid {pid} (python3)" in result.err.splitlines()[-1], result
    assert box.snapshot() == before and box.inside("sudo printenv TOKEN") == "hush\n"
    holder.communicate("\n")
    assert json.loads(box.ok(f"{HURRY} useradm add-project web --json"))["changed"]


def test_locks_from_before_a_power_cut_are_taken_over(box):
    box.write("/etc/passwd.lock", b"1\0")
    box.write("/etc/group.lock", b"")
    box.ok("touch -d 2001-01-01 /etc/passwd.lock /etc/group.lock")
    box.do("add-project web")
    box.ok("useradd plain")


def test_removing_again_succeeds_but_a_misspelling_does_not(box):
    assert box.do("remove-project app --json").json()["changed"]
    assert not box.do("remove-project app --json").json()["changed"]
    box.rejects("remove-project ap", "no project")
