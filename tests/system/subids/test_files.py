"""A file that a subuid owns, or can write, is the project's."""

import pytest

from tests.machine import wait_until
from tests.system.accounts.test_disk import attached, devices_of
from tests.system.auditing import Audit
from tests.system.conftest import Box
from tests.system.copy.sources import TOP, copy, introduce, owner
from tests.system.review import verbs
from tests.system.sessions.test_view import connect, listen
from tests.system.sessions.test_wsl import INTEROP, add_drive
from tests.system.snapshots.state import snapshot, undo
from tests.system.subids.ranges import AS_ROOT, AS_SUBUID, containers_on

# What a database does to the directory that is mounted into its container.
DATABASE = f"""{AS_ROOT} sh -ec 'mkdir -p data/base; echo rows >data/base/table; echo log >data/log
ln -s log data/link; chmod 700 data; chmod 2700 data/base; chmod 600 data/base/table
chmod 4750 data/log; chown -Rh 70:71 data; chown 5 data/log; chmod 4750 data/log'"""
SURVEY = f"{AS_ROOT} sh -c \"find data -printf '%p %U:%G %m\\n' | sort; cat data/base/table\""


@pytest.fixture
def web(layers):
    """A project with a private copy and containers."""
    with Box(layers["installed"]) as box:
        introduce(box)
        owner(
            box, "git init -qb main; echo 1 >a; echo kept >.gitignore; git add .; git commit -qm 1"
        )
        copy(box)
        containers_on(box, "web")
        yield box


def test_a_program_that_the_range_can_change_is_not_granted(box):
    first = containers_on(box)
    tool = "/opt/tools/deploy"
    for change in (
        "chown {} /opt/tools/deploy",
        "chown {} /opt/tools",
        "chgrp {} /opt/tools/deploy; chmod g+w /opt/tools/deploy",
        "setfacl -m u:{}:rwx /opt/tools",
        "setfacl -m g:{}:rwx /opt/tools/deploy",
    ):
        for number, status in ((first - 1, 0), (first + 65535, 1)):
            box.ok("rm -rf /opt/tools")
            box.script(tool, "true")
            box.ok(f"chmod 755 /opt/tools; {change.format(number)}")
            assert box.useradm(f"allow app run {tool}").status == status, change
            assert box.enter(f"sudo {tool}").status == status, change

    box.ok("touch /opt/file")
    for spelling in ("{}", "0:{}", "{:#x}"):
        line = f"allow app run '/usr/bin/chown {spelling} /opt/file'"
        assert "a project's user or group" in box.useradm(line.format(first + 9)).err
        assert "a project's user or group" not in box.useradm(line.format(first - 1)).text
    box.ok(f"install -d -o {first} /srv/theirs")
    box.rejects("allow app mount /srv/theirs:/srv/x", "belongs to a project")


def test_undo_puts_a_volume_back_with_its_owners(web):
    box = web
    verbs.work(box, f"{DATABASE}; {AS_ROOT} install -d -o 70 -m 700 kept")
    volume = box.inside(SURVEY, "web")
    assert "data/base 70:71 2700" in volume and "data/log 5:71 4750" in volume
    result = box.do("snapshot web --json")
    assert result.err == ""
    assert {"data/base/table", "data/log"} <= verbs.files(box).keys()

    for ruin in (
        "rm -r data",
        "chown -Rh 0:0 data",
        "echo junk >data/base/table; chmod 777 data; install -d -o 9 -m 1777 data/new; "
        "install -o 8 a data/new/b",
    ):
        verbs.work(box, f"{AS_ROOT} sh -ec '{ruin}; echo more >>kept/rows'")
        assert box.inside(f"{SURVEY} 2>&1; true", "web") != volume
        undo(box, result.json()["id"], "web")
        assert box.inside(SURVEY, "web") == volume
    assert box.inside(f"{AS_ROOT} cat kept/rows", "web") == "more\n" * 3


def test_a_change_of_owner_hides_no_work(web):
    box = web
    before = snapshot(box, "web")
    verbs.work(box, "echo 2 >a; git commit -qam Second; echo 3 >b")
    verbs.work(box, f"{AS_ROOT} sh -c 'chmod -R go= .; chown -R 70:70 .'")
    box.do("set web containers off")
    assert verbs.files(box) == {"a": "modified", "b": "added"}
    verbs.take(box)
    assert "Second" in box.ok(f"git -C '{TOP}' log --all --oneline", "alice")
    undo(box, before, "web")
    assert box.inside("cat a; git status -s; find . ! -user proj-web", "web") == "1\n"


def test_cp_reads_and_writes_a_volume_but_nothing_of_others(box):
    first = containers_on(box)
    box.inside(DATABASE)
    box.ok("sudo useradm cp app:data/base app:data/log ~; echo dump >~/dump", "alice")
    assert box.ok("cd; cat base/table log; stat -c %U:%a log", "alice") == "rows\nlog\nalice:750\n"
    box.ok("sudo useradm cp ~/dump ~/base app:data/base/", "alice")
    copies = "data/base/dump data/base/base/table"
    assert box.inside(f"{AS_ROOT} cat {copies}") == "dump\nrows\n"
    assert box.inside(f"{AS_ROOT} stat -c %u:%g {copies}") == "70:71\n" * 2
    box.ok(f"install -o {first - 1} -m 600 /etc/hostname /home/proj-app/data/foreign")
    assert "Permission denied" in box.run("sudo useradm cp app:data/foreign ~", "alice").err


def test_a_subuid_makes_no_file_in_an_owners_directory(box):
    containers_on(box)
    box.ok("mkdir -m 777 ~/data; echo text >~/data/file", "alice")
    box.do("allow app mount /home/alice/data:/srv/data:rw")
    box.inside(f"{AS_ROOT} touch /srv/data/made; {AS_SUBUID} cat /srv/data/file")
    for line in (f"{AS_SUBUID} touch /srv/data/new", f"{AS_ROOT} chown 9 /srv/data/file"):
        assert box.enter(line).status == 1
    assert box.ok("stat -c %U /home/alice/data/*") == "alice\nalice\n"


def test_a_move_to_a_disk_and_back_keeps_owners(box):
    containers_on(box)
    box.ok("mknod -m 600 /dev/loop-control c 10 237")
    box.inside(DATABASE)
    volume = box.inside(SURVEY)
    box.do("set app disk 32M")
    devices = devices_of(box)
    assert box.inside(SURVEY) == volume
    fill = f"{AS_SUBUID} dd if=/dev/zero of=/tmp/full bs=1M count=40"
    assert "No space left" in box.enter(fill).err
    box.inside(f"{AS_ROOT} rm /tmp/full")
    box.do("set app disk none")
    assert box.inside(SURVEY) == volume
    wait_until(lambda: not devices & attached(), failure="a loop device is left")


def test_wsl_stays_closed_in_sessions_and_the_rest_is_said(box):
    listen(box, INTEROP)
    add_drive(box, "/mnt/c")
    box.do("close-wsl")
    containers_on(box)
    box.do("set app containers off")
    assert "[interop]" in box.do("set app containers on").err
    for argv in (["cat", "/mnt/c/Users/secret"], connect(INTEROP)):
        assert box.enter([*AS_SUBUID.split(), *argv]).status == 1
        box.ok(argv, "bob")
    (check,) = (each for each in Audit(box, "app").checks if each["id"] == "wsl")
    assert "as a subuid without PAM" in check["detail"] and "wsl.conf" in check["fix"]
