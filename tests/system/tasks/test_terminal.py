"""Tasks on a terminal, and attach."""

from tests.machine import wait_until

ECHO = 'echo ready; while read -r line && [[ $line != end ]]; do echo "got:$line"; done; exit 9'


def test_a_task_outlives_its_terminal_and_ends_in_another(desk):
    first = desk.terminal(desk.line("--task a", ECHO), "alice")
    first.expect("ready")
    first.send("one\r")
    first.expect("got:one")
    users = desk.ok("ps -o user= $(pgrep ^tmux)").split()
    assert users == ["proj-web"] * 2
    held = desk.run("for p in $(pgrep -u proj-web); do stat -Lc %d:%i /proc/$p/fd/*; done").out
    assert desk.ok(f"stat -c %d:%i {first.name}").strip() not in held.split()
    assert desk.inside("stat -c %d:%i /dev/pts/0", "web").strip() in held.split()
    first.close()
    wait_until(lambda: desk.run("pgrep 'tmux: client'").status == 1)

    # The same line again attaches, here from a terminal that the machine does not know.
    second = desk.terminal(f"export TERM=xterm-nonesuch; {desk.line('--task a', ECHO)}", "alice")
    second.expect("got:one")
    second.send("\x02d")
    second.expect("sudo useradm attach web a")

    third = desk.terminal("TERM=tmux-256color useradm attach web; echo status $?")
    third.expect("Ctrl-b Ctrl-b d")
    third.send("two\rend\r")
    third.expect(r"\[exited\].*got:one.*got:two.*status 9\s+status 9")


def test_brief_commands_interrupts_and_stop_reach_the_terminal(desk):
    brief = desk.terminal(desk.line("--task a", "seq 300; exit 4") + "; echo status $?", "alice")
    brief.expect(r"\b1\r\n2\r\n.*\r\n300\r\n.*status 4\s+status 4")

    line = desk.line("--task a", "echo ready; exec sleep 600") + "; echo status $?"
    interrupted = desk.terminal(line, "alice")
    interrupted.expect("ready")
    interrupted.send("\x03")
    interrupted.expect(r"status 130\s+status 130")

    stopped = desk.terminal(line, "alice")
    stopped.expect("ready")
    desk.do("stop web a --grace 15s")
    stopped.expect(r"\nstatus 143")


def test_without_tmux_only_what_needs_it_is_refused(desk):
    desk.ok("rm /usr/bin/tmux")
    result = desk.task("--detach", ["true"])
    assert result.status == 125 and result.err.endswith("sudo apt install tmux\n")
    desk.terminal(desk.line("--task a", ["true"]), "alice").expect("sudo apt install tmux")
    assert desk.task("--task a", ["true"]).status == 0
