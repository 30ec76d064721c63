"""Nothing that a caller does to its output or its terminal interrupts a command with locks."""

import json
import os
import re

import pexpect
import pytest

from tests.machine import wait_until
from tests.system.apt_repository import publish

INSTALL = "sudo apt-get install -o Dpkg::Use-Pty=0 talker"
BOTH_WAYS = pytest.mark.parametrize("install", [INSTALL, "sudo apt install talker"])
NUMBERS = "".join(f"{number}\n" for number in range(1, 60001))


@pytest.fixture
def box(box, repository):
    publish(box, repository)
    box.ok("apt-get update")
    box.do("allow app apt talker daemon")
    return box


def start(box, line):
    return box.start(["useradm", "enter", "app", "--", "bash", "-c", line])


def await_script(box):
    wait_until(box.path("/root/started").exists, 60)


def finish(box):
    """Lets the package's script write, and sees that dpkg ends well and is free again."""
    box.write("/root/go", "")
    wait_until(lambda: any(record["event"] == "exit" for record in box.log()), 60)
    assert [record["exit_status"] for record in box.log() if record["event"] == "exit"] == [0]
    assert box.ok("dpkg --audit; dpkg-query -Wf '${db:Status-Status}' talker") == "installed"
    box.do("add-project web")
    box.do("allow web apt nmap")
    assert "waiting" not in box.inside("sudo apt-get install nmap 2>&1", "web")


@BOTH_WAYS
@pytest.mark.parametrize(
    "redirection",
    [
        "| grep -m1 first",
        "2>&1 | grep -m1 first",
        "2>&1 >/dev/null | true",
        "| sleep 600",
        "2>&1 | sleep 600",
        ">/dev/full 2>&1",
        ">&- 2>&-",
    ],
)
@pytest.mark.sampled
def test_a_reader_that_goes_or_stalls(box, install, redirection):
    start(box, f"{install} {redirection}")
    await_script(box)
    finish(box)


def test_an_approved_install_is_shielded_too(box):
    box.do("revoke app apt talker")
    assert box.enter(INSTALL).status == 1
    box.do(f"approve {box.requests()[0]['id']}")
    start(box, f"{INSTALL} 2>&1 | true")
    finish(box)


def test_so_is_one_under_a_run_grant(box):
    box.do("revoke app apt talker daemon")
    box.do("allow app run '/usr/bin/dpkg -i /srv/repository/talker.deb' --unsafe")
    start(box, "sudo dpkg -i /srv/repository/talker.deb 2>&1 | true")
    finish(box)


def test_so_is_an_approved_repair(box):
    box.ok("dpkg --unpack /srv/repository/talker.deb")
    box.do("allow app run '/usr/bin/dpkg --configure -a' --auth approve --unsafe")
    assert box.enter("sudo dpkg --configure -a").status == 1
    box.do(f"approve {box.requests()[0]['id']}")
    start(box, "sudo dpkg --configure -a 2>&1 | true")
    finish(box)


def test_a_full_disk_is_reported(box):
    box.ok("mkdir /home/proj-app/small; mount -t tmpfs -o size=8k small /home/proj-app/small")
    box.write("/root/go", "")
    result = box.enter(f"{INSTALL} >small/log")
    assert result.status == 0 and "the rest of it is lost: No space left" in result.err
    finish(box)


def test_a_size_limit_cuts_neither_the_install_nor_its_record(box):
    start(box, f"ulimit -S -f 0; {INSTALL} >log 2>&1")
    finish(box)
    assert [item["package"] for item in box.show()["installed"]] == ["talker"]


def test_a_slow_reader_of_a_non_blocking_pipe_gets_everything(box):
    unblock = "python3 -c 'import os; os.set_blocking(1, False)'"
    read_late = "until [ -e go ]; do sleep 0.05; done; cat"
    job = start(box, f"({unblock}; {INSTALL}; echo =$?) 2>&1 | ({read_late})")
    finish(box)
    box.inside("touch go")
    assert job.communicate()[0].endswith(f"first\nfirst\n{NUMBERS}{NUMBERS}=0\n")


def test_an_ordinary_run_keeps_its_two_outputs_apart(box):
    box.write("/root/go", "")
    result = box.enter(INSTALL)
    assert result.status == 0
    assert result.out.endswith(f"first\n{NUMBERS}") and result.err.endswith(f"first\n{NUMBERS}")


@BOTH_WAYS
@pytest.mark.parametrize("keys", ["\x13", "\x03", "\x1a", "\x1c", None])
@pytest.mark.sampled
def test_a_terminal_that_is_stopped_interrupted_or_closed(box, install, keys):
    session = box.terminal(f"useradm enter app -- bash --norc -ic '{install}; sleep 600'")
    await_script(box)
    if keys:
        session.send(keys)
    else:
        os.close(session.child_fd)
        wait_until(lambda: box.ok("ps -o tty= -C sudo").strip() == "?")
    if keys == "\x03":
        session.expect("so it runs to its end")
    finish(box)


def hold_lock(box):
    lock = "/var/lib/dpkg/lock-frontend"
    hold = f"import fcntl; f = open('{lock}', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(); input()"
    holder = box.start(["python3", "-uc", hold])
    holder.stdout.readline()
    return holder


def test_ctrl_c_ends_the_wait_for_a_lock(box):
    holder = hold_lock(box)
    session = box.terminal(f"useradm enter app -- {INSTALL}")
    session.expect("waiting")
    session.send("\x03")
    session.expect("gave up")
    holder.communicate("\n")
    start(box, INSTALL)
    finish(box)


def test_ctrl_z_stops_nothing_before_the_shield_is_up(box):
    shield = "/usr/libexec/useradm/shield"
    box.ok(f"mv {shield} {shield}.real")
    box.write(
        shield,
        "#!/usr/bin/python3\nimport os, sys, time\nprint('slow start', flush=True)\n"
        "while not os.path.exists('/root/typed'): time.sleep(0.05)\n"
        f"os.execv('{shield}.real', sys.argv)\n",
    )
    box.ok(f"chmod 755 {shield}")
    session = box.terminal(f"useradm enter app -- bash --norc -ic '{INSTALL}; sleep 600'")
    session.expect("slow start")
    session.send("\x1a")
    session.expect(r"\^Z")
    box.write("/root/typed", "")
    finish(box)


@pytest.mark.parametrize("verb", ["disable app", "remove-project app --force"])
def test_dpkg_outlives_the_project(box, verb):
    start(box, INSTALL)
    await_script(box)
    box.do(verb)
    box.write("/root/go", "")
    wait_until(lambda: box.run("pgrep -x apt-get").status == 1)
    assert box.ok("dpkg-query -Wf '${db:Status-Status}' talker") == "installed"


@pytest.mark.parametrize("signal", ["HUP", "INT", "TERM", "PIPE", "ALRM"])
def test_signals_to_sudo(box, signal):
    start(box, INSTALL)
    await_script(box)
    pid = box.ok("pgrep -x sudo").strip()
    assert box.enter(f"kill -{signal} {pid}").status == 1
    box.ok(f"kill -{signal} {pid}")
    finish(box)


def test_dpkg_outlives_sudos_whole_process_group(box):
    start(box, INSTALL)
    await_script(box)
    box.ok("pgrep -x apt-get && pgrep -x shield")
    box.ok("kill -KILL -- -$(ps -o pgid= -C sudo | xargs)")
    box.write("/root/go", "")
    wait_until(lambda: box.run("pgrep -x apt-get").status == 1)
    assert box.ok("dpkg-query -Wf '${db:Status-Status}' talker") == "installed"


def test_the_output_is_relayed_without_root_and_out_of_anyones_reach(box):
    start(box, INSTALL)
    await_script(box)
    relays = box.ok("pgrep -x relay").split()
    for pid in relays:
        status = box.ok(f"cat /proc/{pid}/status /proc/{pid}/environ")
        assert "Uid:" + "\t65535" * 4 in status and "CapPrm:\t" + "0" * 16 in status
        assert "SUDO_USER" not in status
        assert box.enter(f"kill -KILL {pid}").status == 1
        as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups"
        assert "not permitted" in box.run(f"{as_nobody} /bin/kill -KILL {pid}").err
    assert len(relays) >= 2
    finish(box)


def test_a_daemon_with_the_output_open_neither_delays_sudo_nor_dies(box):
    box.inside("sudo apt-get install -o Dpkg::Use-Pty=0 daemon")
    box.write("/root/go", "")
    wait_until(box.path("/root/survived").exists)
    wait_until(lambda: box.run("pgrep -r S,R -x 'shield|relay'").status == 1)


def test_a_message_that_cannot_be_written_keeps_nobody_waiting(box):
    holder = hold_lock(box)
    start(box, f"(head -c 65536 /dev/zero; {INSTALL}) 2>&1 | sleep 600")
    wait_until(lambda: "pipe_write" in box.run("cat /proc/$(pgrep -x sudo)/wchan").out)
    holder.communicate("\n")
    assert "waiting" not in box.inside("sudo apt-get update 2>&1")


def guard_with_lock(box, body, options=""):
    box.script("/usr/local/sbin/dump", body)
    guard = {
        "version": 1,
        "commands": [{"programs": ["/usr/local/sbin/dump"], "wait_for": ["/run/dump.lock"]}],
        "examples": {"match": [["dump"]], "refuse": [["dump", "x"]]},
    }
    box.write("/etc/useradm/guards/dump.json", json.dumps(guard))
    box.do(f"allow app guard dump {options}")


def test_any_guard_with_locks_is_shielded_and_its_status_passes(box):
    guard_with_lock(box, "seq 60000 || exit 9; exit 42")
    assert box.inside("sudo dump | true; echo ${PIPESTATUS[0]}") == "42\n"
    guard_with_lock(box, "ls /proc/self/fd | xargs; grep ^SigBlk /proc/self/status; kill $$")
    assert box.inside("sudo dump; echo $?") == f"0 1 2 3\nSigBlk:\t{'0' * 16}\n143\n"
    guard_with_lock(box, "cat", "--stdin")
    assert box.inside("seq 60000 | sudo dump") == NUMBERS


@pytest.mark.slow
def test_more_than_the_backlog_reaches_a_reader_and_does_not_wait_for_a_stalled_one(box):
    guard_with_lock(box, "head -c 100M /dev/zero && touch /root/whole")
    assert box.inside("sudo dump | (sleep 2; wc -c)") == f"{100 << 20}\n"
    box.ok("rm /root/whole")
    job = start(box, "sudo dump | (until [ -e go ]; do sleep 0.2; done; wc -c)")
    wait_until(box.path("/root/whole").exists, 90)
    box.inside("touch go")
    assert "read too slowly" in job.communicate()[0]


def test_on_a_terminal_the_command_sees_one_of_the_same_size(box):
    guard_with_lock(box, "test -t 1 && test -t 2 && stty size <&2; read -r x <&2 2>&-; echo [$x]")
    session = box.terminal("useradm enter app -- bash -c 'stty rows 31 cols 97; sudo dump'")
    session.sendline("typed")
    session.expect(pexpect.EOF)
    assert re.search(r"31 97\r\n\[\]\r\n$", session.before)


def test_with_stdin_the_command_keeps_the_keyboard(box):
    guard_with_lock(box, "echo ready; read -r x; echo [$x]", "--stdin")
    session = box.terminal("useradm enter app -- sudo dump")
    session.expect("ready")
    session.sendline("typed")
    session.expect(r"\[typed\]")
