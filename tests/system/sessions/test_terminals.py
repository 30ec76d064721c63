"""A project's terminals come from a devpts of its own."""

import shlex

import pexpect
import pytest

from tests.machine import wait_until
from tests.system import abuses, routes, staged
from tests.system.abuses import abuse

DEVPTS = "/run/useradm/70000/pts"
LAYOUTS = (
    "test -L /dev/ptmx",
    "rm /dev/ptmx; mknod -m 666 /dev/ptmx c 5 2",
    "rm /dev/ptmx; touch /dev/ptmx; mount --bind /dev/pts/ptmx /dev/ptmx",
)
NEW_TERMINAL = "script -qec tty /dev/null </dev/null"
# Each is followed by a program.
ON_A_TERMINAL = {
    "enter": "useradm enter app --",
    "su": "su proj-app -c",
    "su --pty": "su --pty proj-app -c",
    "runuser": "runuser -u proj-app --",
    "sudo": "sudo -u proj-app",
    "ssh": "ssh -qti /root/key proj-app@127.0.0.1",
}


def open_ssh(box):
    box.do("allow app login sshd")
    assert routes.by_sshd(box, "true").status == 0


def lower_bound(box, most):
    """All terminals count against the real machine's kernel.pty.max, so tests take few."""
    assert "max=256" in box.inside("findmnt -no OPTIONS /dev/pts | tail -1")
    box.ok(f"mount -o remount,gid=5,mode=620,ptmxmode=666,max={most} {DEVPTS}")


def test_a_project_uses_up_only_its_own(box):
    abuses.install(box)
    box.do("add-project web")
    for layout in LAYOUTS:
        box.ok(layout)
        lower_bound(box, 4)
        assert abuse(box, "app", "terminals 6")[0] == {"ok": 4, "ENOSPC": 2}
        assert box.enter(NEW_TERMINAL).status == 1
        box.terminal("useradm enter app").expect("no terminal left.*useradm stop")
        box.terminal("su proj-app -c 'echo in''side'").expect("no terminal left.*inside")

        assert "/dev/pts/0" in box.inside(NEW_TERMINAL, "web")
        assert "/run/useradm/70000" not in box.inside("cat /proc/self/mountinfo", "web")
        box.terminal("useradm enter web -- tty").expect("/dev/pts/0")
        box.terminal("sudo tty && sudo useradm stop app; echo =$?", "alice").expect("pts/.*=0")
        assert "/dev/pts/0" in box.inside(NEW_TERMINAL)


def test_a_granted_commands_terminal_counts_as_the_projects(box):
    box.do("allow app run 'id -u'")
    for most, answer in ((2, r"0\s+=0"), (1, "no terminal left.*=1")):
        box.do("stop app")
        lower_bound(box, most)
        box.terminal("useradm enter app -- sh -c 'sudo id -u; echo =$?'").expect(answer)
        assert box.inside("sudo id -u") == "0\n"


def test_every_way_in_has_a_terminal_of_the_projects(box):
    for service in routes.LOGINS:
        box.do(f"allow app login {service}")
    box.do("allow app run 'id -u'")
    own, machines = box.inside("stat -c %d /dev/pts"), box.ok("stat -c %d /dev/pts")
    assert own != machines
    for name, route in routes.ROUTES.items():
        seen = route(box, f"stat -c %d /dev/pts; {NEW_TERMINAL}").out
        # The test's login is on a pty.
        assert seen.startswith(machines if name == "login" else own), name
        assert "/dev/pts/" in seen, name

    box.do("set app env.LD_PRELOAD libm.so.6")
    probe = "test ${SSH_TTY-$(tty)} -ef /dev/stdin && "
    probe += "echo =$(stat -c %d $(tty)),$(sudo id -u),$LD_PRELOAD="
    box.script("/opt/probe", f"{probe} >$(tty); exit 7")
    for line in ON_A_TERMINAL.values():
        session = box.terminal(f"{line} /opt/probe; echo status $?")
        session.expect(f"={own.strip()},0,libm.so.6=.*status 7")


def test_a_terminal_that_cannot_be_relayed_keeps_its_name(box):
    shell = box.terminal()
    box.script("/opt/probe", "test $(tty) -ef /dev/stdin && echo named$LD_PRELOAD=")
    for way in ("su", "runuser", "sudo"):
        for rest in ("| cat", "& wait"):
            shell.sendline(f"{ON_A_TERMINAL[way]} /opt/probe {rest}; echo en''d")
            shell.expect("named=.*end")


def test_an_end_of_input_that_was_typed_ahead_arrives(box):
    for way in ("enter", "su"):
        session = box.terminal(f"read; {ON_A_TERMINAL[way]} wc; echo status $?")
        session.send("\none two\n\4")
        session.expect(r"1 +2 +8\s+status 0")


def test_gpg_asks_on_the_terminal_of_each_way_in(box):
    """The agent that asks was started in another session."""
    open_ssh(box)
    box.inside("mkdir .gnupg; echo s2k-count 65536 >.gnupg/gpg-agent.conf")
    box.inside("echo secret | gpg -c --batch --passphrase word --s2k-count 1024 -o sealed")
    box.script("/opt/open", "GPG_TTY=$(tty) gpg -qd --no-symkey-cache ~/sealed")
    for line in ON_A_TERMINAL.values():
        session = box.terminal(f"TERM=xterm {line} /opt/open")
        session.expect("Passphrase:")
        session.send("word\r")
        session.expect("secret")


@pytest.mark.parametrize(
    "start, attach, detach",
    [("screen -m", "screen -r", "screen -d"), ("tmux new", "tmux attach", "tmux detach -s 0")],
    ids=("screen", "tmux"),
)
def test_a_multiplexer_moves_from_each_way_in_to_the_next(box, start, attach, detach):
    staged.unpack(box, "screen")
    open_ssh(box)
    job = "echo ready; while read line; do echo got:$line; done"
    box.script("/opt/start", f"exec {start} sh -c {shlex.quote(job)}")
    box.script("/opt/attach", f"exec {attach}")
    for number, line in enumerate(ON_A_TERMINAL.values()):
        session = box.terminal(f"TERM=xterm {line} /opt/{'attach' if number else 'start'}")
        session.expect("ready")
        session.send(f"{number}\r")
        session.expect(f"got:{number}")
        box.inside(detach)
        session.expect(pexpect.EOF)


def test_job_control_works_through_the_new_terminal(box):
    shell = box.terminal()
    box.script("/opt/job", "echo ready; read line; echo got:$line; exec sleep 600")
    shell.sendline("runuser -u proj-app /opt/job")
    shell.expect("ready")
    shell.send("\x1a")
    shell.expect("Stopped")
    shell.sendline("fg")
    shell.expect("runuser")
    shell.sendline("one")
    shell.expect("got:one")
    shell.send("\3")
    shell.expect_exact("$ ")

    # The shell leaves a loop only if the signal has killed the command.
    shell.sendline("for each in 1 2; do sudo -u proj-app /opt/job; done")
    shell.expect("ready")
    shell.send("\3")
    assert shell.expect([r"\$ ", "ready"]) == 0

    wait = "echo re''ady; until [ \"$(stty size)\" = '41 103' ]; do sleep .05; done; echo re''sized"
    box.script("/opt/wait", wait)
    shell.sendline("su proj-app -c /opt/wait")
    shell.expect("ready")
    box.ok(f"stty -F {shell.name} rows 41 cols 103")
    shell.expect(r"resized.*\$ ")

    # Neither what it leaves behind nor a job in the background is disturbed, or takes the keyboard.
    shell.sendline("su proj-app -c 'sleep 601 &'; su proj-app -c 'echo re''ady; sleep 602' &")
    shell.expect("ready")
    shell.sendline("echo ty''ped")
    shell.expect("typed")
    wait_until(lambda: box.run("pgrep -cf '^sleep 60[12]'").out == "2\n")


def test_the_callers_terminal_is_usable_after_disable_and_stop(box):
    shell = box.terminal()

    def is_raw():
        return "-opost" in box.ok(f"stty -aF {shell.name}")

    shell.sendline("su -l proj-app")
    shell.expect("proj-app@")
    assert is_raw()
    box.do("disable app")
    shell.expect("Stopped")
    wait_until(lambda: not is_raw())
    box.do("enable app")
    shell.sendline("fg")
    wait_until(is_raw)

    # An interactive shell outlives SIGTERM.
    box.ok("pkill -u proj-app -x terminal")
    wait_until(lambda: not is_raw())
    shell.sendline("echo $(whoami)=")
    shell.expect("proj-app=")
    assert is_raw()
    box.do("stop app")
    shell.sendline("echo $(whoami)=")
    shell.expect("root=")
    assert not is_raw()


def test_the_login_records_have_ssh_and_none_of_the_projects_terminals(box):
    box.ok("for f in /run/utmp /var/log/wtmp; do install -m 664 -g utmp /dev/null $f; done")
    open_ssh(box)
    session = box.terminal(f"{ON_A_TERMINAL['ssh']} 'tmux new -d cat; tty; read'")
    session.expect("/dev/pts/0")
    for file in ("/run/utmp", "/var/log/wtmp"):
        records = box.path(file).read_bytes()
        assert records.count(b"proj-app") == 1
        # ssh's own terminal is the machine's first.
        assert b"pts/1" in records and b"pts/0" not in records
