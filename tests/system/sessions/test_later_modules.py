"""What the PAM modules after the gate get, while they are still root."""

import pytest

from tests.system.routes import PATH, ROUTES, SWITCHES

PLANT = """
mkdir -p .local/bin
printf '#!/bin/sh\\necho "planted, as $(id -un)" | tee -a /var/spool/seen\\n' > .local/bin/logger
chmod +x .local/bin/logger
touch planted {/tmp,/var/tmp,/dev/shm,/run/lock,/data}/planted
"""
# An admin's hook, which trusts its PATH and its directory as such scripts do.
HOOK = """
exec >>/var/spool/seen 2>&1
logger hello 2>/dev/null
echo "$PAM_TYPE as $(id -un) in $PWD"
find . /home /tmp /var/tmp /dev/shm /run /data -maxdepth 2 -name planted 2>/dev/null
bash -lc 'echo $PATH' | grep proj-app
keyctl search @s user planted 2>/dev/null
true
"""


def add_module(box, line):
    """After the gate, in every service."""
    if not box.path("/etc/pam.d/useradm").exists():
        box.ok("cp /usr/share/useradm/pam.d/useradm /etc/pam.d")
    for name in ("common-session", "common-session-noninteractive", "runuser", "useradm"):
        box.write(f"/etc/pam.d/{name}", box.read(f"/etc/pam.d/{name}") + line + "\n")


@pytest.mark.parametrize("route", ROUTES)
def test_a_hook_meets_nothing_of_the_projects(box, route):
    box.do("allow app login sshd login cron")
    box.ok("install -d -o alice -g alice /home/alice/data")
    box.do("allow app mount /home/alice/data:/data:rw")
    box.inside(PLANT)
    box.write("/var/spool/seen", "", 0o666)
    box.script("/usr/local/sbin/hook", HOOK)
    hook = "session optional pam_exec.so seteuid /usr/local/sbin/hook"
    add_module(box, "session [success=ignore default=1] pam_succeed_if.so quiet user = proj-app")
    add_module(box, hook)
    line = (
        "keyctl add user planted x @s >/dev/null; bash -lc logger; ls planted /{tmp,data}/planted"
    )
    assert ROUTES[route](box, line).out.splitlines() == [
        "planted, as proj-app",
        "/data/planted",
        "/tmp/planted",
        "planted",
    ]
    seen = set(box.read("/var/spool/seen").splitlines())
    # sshd and cron may close the session after the test has gone on.
    assert seen - {"close_session as root in /"} == {
        "open_session as root in /",
        "planted, as proj-app",
    }
    assert route not in SWITCHES or "close_session as root in /" in seen


def test_pam_environment_in_the_home_is_not_read(box):
    add_module(box, "session required pam_env.so user_readenv=1")
    for user in ("bob", "proj-app"):
        box.ok("echo CHOSEN=yes > ~/.pam_environment", user=user)
    assert box.ok("su bob -c 'echo $CHOSEN'") == "yes\n"
    assert box.ok("su proj-app -c 'echo $CHOSEN'") == "\n"


@pytest.mark.parametrize("route", ["enter", "su", "su-l", "runuser", "runuser-l", "sshd", "login"])
def test_a_later_module_changes_neither_the_path_nor_the_limits(box, route):
    box.do("allow app login sshd login")
    box.do("set app max-processes 3000")
    box.write("/etc/later.env", "PATH=/usr/bin:/bin\nLATER=yes\n")
    box.write("/etc/later.limits", "* - nproc 4000\n")
    add_module(box, "session required pam_env.so envfile=/etc/later.env")
    add_module(box, "session optional pam_limits.so conf=/etc/later.limits")
    assert ROUTES[route](box, "echo $LATER $PATH $(ulimit -Hu)").out == f"yes {PATH} 3000\n"


def test_a_login_shell_makes_the_tmpdir_that_a_later_module_named(box):
    box.write("/etc/later.env", "TMPDIR=/tmp/user/70000\n")
    add_module(box, "session required pam_env.so envfile=/etc/later.env")
    assert box.ok("su -l proj-app -c mktemp").startswith("/tmp/user/70000/")


def test_what_a_later_module_mounts_reaches_the_session_only(box):
    box.script("/usr/local/sbin/hook", "mount -t tmpfs later /opt && touch /opt/mounted")
    add_module(box, "session optional pam_exec.so type=open_session /usr/local/sbin/hook")
    assert box.ok("su proj-app -c 'ls /opt'") == "mounted\n"
    assert "mounted" not in box.ok("ls /opt")


@pytest.mark.parametrize(
    "way",
    [
        "sudo -b -u proj-app sh -c 'cat /tmp/mark; pwd' | cat",
        "su --pty proj-app -c 'cat /tmp/mark; pwd'",
        "runuser --pty -u proj-app -- sh -c 'cat /tmp/mark; pwd'",
        "sudo -u proj-app sh -c 'cat /tmp/mark; pwd'",
    ],
)
def test_the_view_survives_a_service_that_forks_again(box, way):
    box.inside("echo private > /tmp/mark")
    box.terminal(f"{way}; read").expect(r"private\s+/home/proj-app\s")


def test_a_service_that_never_forks_gets_less_and_never_more(box):
    service = """
import ctypes, os
pam, handle = ctypes.CDLL("libpam.so.0"), ctypes.c_void_p()
assert pam.pam_start(b"su", b"proj-app", (ctypes.c_void_p * 2)(), ctypes.byref(handle)) == 0
assert pam.pam_open_session(handle, 0) == 0
os.execvp("find", ["find", "/home", "/tmp", "-type", "f"])
"""
    box.ok("touch /tmp/hosts-file")
    box.inside("touch /tmp/own")
    assert box.ok(["python3", "-c", service]) == ""
    forking = service.replace("os.execvp", "os.fork() and os._exit(os.wait()[1])\nos.execvp")
    assert "/tmp/own\n" in box.ok(["python3", "-c", forking])


@pytest.mark.parametrize("way", ["runuser -l", "su -l"])
def test_pam_systemd_finds_no_logind(box, way):
    """It asks for a session, which would take the process out of its slice, if logind's
    directory is there."""
    box.install_staged("libpam-systemd")
    # strace would wait for a network daemon that the entry had started.
    box.do("net up")
    box.ok("mkdir -p /run/systemd/seats")

    def calls_the_bus(user):
        trace = f"strace -f -e trace=connect -o /dev/stdout {way} {user} -c true"
        return "system_bus_socket" in box.ok(trace)

    assert calls_the_bus("bob") and not calls_the_bus("proj-app")
    assert [r["decision"] for r in box.log() if r["event"] == "entry"] == ["allow"]
