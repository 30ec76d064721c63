"""useradm enter, with and without a terminal."""

import os
import signal

import pexpect

from tests.machine import wait_until


def test_bytes_and_status_pass_unchanged(box):
    data = bytes(range(256)) * 2000
    result = box.enter("cat; echo err >&2; exit 7", stdin=data)
    assert result.out.encode(errors="surrogateescape") == data
    assert (result.err, result.status) == ("err\n", 7)
    assert box.inside(["printf", "[%s]", "a b", "", "--json", "$HOME"]) == "[a b][][--json][$HOME]"


def test_statuses_tell_the_failures_apart(box):
    assert box.enter("kill -TERM $$").status == 143
    assert box.enter(["nonesuch"]).status == 127
    assert box.enter(["/etc/passwd"]).status == 126
    assert box.enter("true", "ghost").status == 125
    assert box.run("useradm enter app -- true", user="bob").status == 125


def test_nothing_of_the_callers_comes_along(box):
    line = "cd /home/alice; TOKEN=x SSH_AUTH_SOCK=/x useradm enter app -- {} 7</etc/shadow"
    names = {entry.split("=")[0] for entry in box.ok(line.format("env")).splitlines()}
    assert names - {"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"} == set(
        "PATH HOME USER LOGNAME SHELL TERM LANG USERADM_PROJECT USERADM_PATH".split()
        + ["GIT_CONFIG_SYSTEM", "CARGO_NET_GIT_FETCH_WITH_CLI"]
    )
    assert box.ok(line.format("ls /proc/self/fd")).split() == ["0", "1", "2", "3"]
    assert box.ok(line.format("pwd")) == "/home/proj-app\n"
    assert box.ok(line.format("id -G")) == "70000\n"


def test_without_a_command_it_is_a_login_shell(box):
    assert box.do("enter app", stdin="echo $0; shopt -q login_shell").out == "-bash\n"


def test_a_signal_to_enter_reaches_the_command(box):
    session = box.start_inside("trap 'exit 9' TERM; echo $PPID; sleep 600 & wait")
    box.ok(f"kill -TERM {session.first_line}")
    assert session.wait() == 9


def test_with_pipes_the_callers_terminal_is_out_of_reach(box):
    probe = "sh -c 'echo reached > /dev/tty' </dev/null 2>&1 | cat"
    box.terminal(probe).expect("reached")
    box.terminal(f"useradm enter app -- {probe}").expect("No such device")


def enter_shell(box):
    session = box.terminal(user="alice")
    session.sendline("sudo useradm enter app")
    session.expect("proj-app@")
    return session


def test_the_session_gets_a_new_terminal_that_follows_resizes(box):
    session = enter_shell(box)
    session.sendline("tty; stat -c '%U %d:%i' $(tty)")
    session.expect(r"/dev/pts/\d+\s+proj-app (\d+:\d+)\s")
    assert session.match[1] != box.ok(f"stat -c %d:%i {session.name}").strip()
    session.sendline("until [ \"$(stty size)\" = '41 103' ]; do sleep .05; done; echo re''sized")
    box.ok(f"stty -F {session.name} rows 41 cols 103")
    session.expect("resized")
    session.sendline("exit 5")
    session.expect("logout")
    session.expect(r"\$ $")
    session.sendline("echo =$?")
    session.expect("=5")


def test_ctrl_c_and_job_control_work_inside(box):
    session = enter_shell(box)
    session.sendline("sleep 600")
    wait_until(lambda: box.run("pgrep -x sleep").status == 0)
    session.send("\x1a")
    session.expect("Stopped")
    session.sendline("fg")
    wait_until(lambda: box.run("pgrep -r S -x sleep").status == 0)
    session.send("\x03")
    wait_until(lambda: box.run("pgrep -x sleep").status == 1)
    session.sendline("echo $USER=$?")
    session.expect("proj-app=130")


def test_ctrl_z_on_a_command_suspends_enter_and_restores_the_terminal(box):
    session = box.terminal()
    session.sendline(
        "stty -g > /tmp/before; useradm enter app -- sh -c 'echo u\"\"p; read x; echo =$x'"
    )
    session.expect("up")
    session.send("\x1a")
    session.expect("Stopped")
    session.sendline("fg; stty -g | cmp - /tmp/before && echo sa''me")
    wait_until(lambda: box.run("pgrep -r S -u proj-app").status == 0)
    session.sendline("back")
    session.expect("=back")
    session.expect("same")


def test_what_is_left_behind_can_neither_read_nor_type(box):
    spy = """
import fcntl, os, signal, time
TIOCSTI = 0x5412
signal.signal(signal.SIGHUP, signal.SIG_IGN)
if os.fork():
    os._exit(0)
while not os.path.exists("go"):
    time.sleep(0.05)
seen = []
for attempt in (lambda: fcntl.ioctl(0, TIOCSTI, b"x"), lambda: os.read(0, 99)):
    try:
        seen.append(attempt())
    except OSError:
        pass
with open("report", "w") as report:
    print([item for item in seen if item], file=report)
"""
    box.inside("cat > spy.py", stdin=spy)
    session = box.terminal()
    session.sendline("useradm enter app -- python3 spy.py; echo do''ne; read -r line; echo =$line=")
    session.expect("done")
    session.send("private")
    box.inside("touch go; until [ -s report ]; do sleep .05; done")
    session.sendline("")
    session.expect("=private=")
    assert box.read("/home/proj-app/report") == "[]\n"


def test_a_pipe_stays_a_pipe_beside_a_terminal(box):
    session = box.terminal("printf 'a\\nb' | useradm enter app -- cat | od -An -c")
    session.expect(r"a +\\n +b\s")


def test_all_output_arrives_before_the_end(box):
    session = box.terminal("useradm enter app -- seq 30000")
    session.expect(pexpect.EOF)
    assert session.before.split("\r\n")[:-1] == [str(n) for n in range(1, 30001)]


def test_closing_the_terminal_ends_the_session(box):
    session = enter_shell(box)
    os.close(session.child_fd)
    wait_until(lambda: box.run("pgrep -u proj-app").status == 1)


def test_a_killed_enter_hangs_up_on_its_session(box):
    session = box.terminal("exec useradm enter app")
    session.expect("proj-app@")
    box.ok(f"kill -{int(signal.SIGKILL)} $(pgrep -o -x useradm)")
    wait_until(lambda: box.run("pgrep -u proj-app").status == 1)


def test_the_callers_pipes_can_be_opened_by_name_in_their_own_direction_only(box):
    assert box.inside("cat /dev/stdin > /dev/stdout", stdin="data\n") == "data\n"
    for line in ("echo typed > /dev/stdin", "exec 5< /dev/stdout"):
        assert "Permission denied" in box.enter(line).err


def test_the_account_is_looked_up_once_and_still_checked(box):
    box.write("/etc/security/limits.d/app.conf", "proj-app hard nofile 321\n")
    box.ok("usermod -s /bin/dash proj-app")
    assert box.inside("echo $SHELL; ulimit -Hn") == "/bin/dash\n321\n"
    opened = box.ok("strace -e openat useradm enter app -- true 2>&1")
    # The second is for the homes to hide.
    assert opened.count('"/etc/passwd"') == 2
    box.ok("sed -i 's/^proj-app:x:[0-9]*/proj-app:x:4321/' /etc/passwd")
    refused = box.enter("true")
    assert refused.status == 125 and "no project has uid 4321" in refused.err


def test_the_owner_of_a_home_never_picks_the_project(box):
    box.do("add-project other --owner alice")
    assert box.inside("id -un") == "proj-app\n"
    box.ok("chown proj-other /home/proj-app")
    refused = box.enter("id -un")
    assert refused.status == 125 and "wrong owner" in refused.err
