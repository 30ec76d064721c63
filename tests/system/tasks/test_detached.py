"""start --detach, ps and stop."""

from tests.machine import wait_until

HOME = "/home/proj-web"
LISTEN = (
    "import socket, time; held = b'x' * 50_000_000; server = socket.create_server(('', 8123))\n"
    "while True: pass"
)


def supervisors(desk):
    return desk.run("pgrep -u root -f '^useradm start' -r S,R,D").out.split()


def await_snapshots(desk):
    """They are taken by processes of the project, which would show in ps."""
    wait_until(lambda: desk.run("pgrep -x useradm-watch -r S,R,D").status == 1)


def test_stop_ends_one_task_with_its_daemons_and_no_other(desk):
    daemon = "(setsid env -i bash -c 'trap \"\" TERM HUP; exec sleep {}' &>/dev/null &)"
    desk.detach("a", f"{daemon.format(601)}; trap 'sleep 0.3; echo >~/bye; exit' TERM; sleep 602")
    desk.detach("b", f"{daemon.format(603)}; sleep 604")
    plain = desk.start_inside("echo; exec sleep 605", "web")
    assert desk.ps()["tasks"] == ["a", "b"]
    wait_until(lambda: {f"sleep {n}" for n in range(601, 606)} <= desk.commands())
    assert {"sleep 601", "sleep 602"} <= desk.commands("a")
    wait_until(lambda: desk.commands(None) == {"sleep 605"})
    assert desk.ok("ps -o user= $(pgrep ^tmux)").split() == ["proj-web"] * 2

    assert desk.do("stop web a --grace 3s").out == "Stopped the task a.\n"
    assert desk.path(f"{HOME}/bye").exists(), "SIGTERM came first, and had time"
    assert desk.ps()["tasks"] == ["b"] and desk.commands("a") == set()
    assert {c for c in desk.commands() if c.startswith("sleep")} == {
        f"sleep {n}" for n in (603, 604, 605)
    }
    desk.rejects("stop web a", "web has no task 'a'; it has b")
    desk.rejects("remove-project web", "useradm stop web")

    desk.ok("pkill -KILL -f '^sleep 603'")
    stopped = desk.do("stop web --json").json()
    assert stopped["changed"] and stopped["tasks"] == ["b"] and plain.wait() == 143
    assert not any("sleep" in c or "tmux" in c for c in desk.commands())
    assert desk.show("web")["enabled"]
    await_snapshots(desk)
    assert desk.do("stop web").out == "Nothing runs in web.\n"


def test_what_a_task_leaves_behind_is_still_that_tasks(desk):
    line = """setsid sleep 600 &>/dev/null </dev/null &
        until [[ $(</proc/$!/comm) == sleep ]]; do sleep 0.02; done"""
    for options in ("--task a", "--task a --detach"):
        assert desk.task(options, line).status == 0
    wait_until(lambda: desk.ps()["tasks"] == [])
    await_snapshots(desk)
    assert [(p["task"], p["command"]) for p in desk.ps()["processes"]] == [("a", "sleep 600")] * 2
    assert desk.do("stop web a --json").json()["processes"] == 2
    assert desk.commands() == set()


def test_the_owner_learns_of_a_command_that_fails(desk):
    missing = desk.brief("", ["nonesuch"])
    assert missing.status == 127 and "nonesuch: command not found" in missing.text, missing
    words = ["a b", "", ";", "x;", "#{pid}", "$HOME", "-t", "é", "y" * 20000]
    brief = desk.brief("", ["sh", "-c", 'printf "[%s]" "$@"; exit 7', "sh", *words])
    assert (brief.status, brief.out) == (7, "".join(f"[{w}]" for w in words) + "\n")

    desk.detach(
        "late", "until [[ -e ~/go ]]; do sleep 0.05; done; echo -e '\\e[31mlast\\e[m'; exit 3"
    )
    desk.rejects("attach web", "needs a terminal", 125)
    desk.write(f"{HOME}/go", "")
    wait_until(lambda: desk.ps()["tasks"] == [])
    assert [(r["task"], r["status"]) for r in desk.ps()["runs"]] == [("default", 7), ("late", 3)]
    assert "ended (3)" in desk.do("ps").out
    desk.rejects("attach web", "several tasks: default, late", 125)
    for line in ("attach web late", "start --name web --network none true"):
        stranger = desk.run(f"cd ~bob; SUDO_USER=bob useradm {line}")
        assert (stranger.status, stranger.out) == (125, "") and "bob may not enter" in stranger.err
    assert desk.show("web")["network"] == "internet"
    ended = desk.useradm("attach web late")
    assert (ended.status, ended.out) == (3, "last\n")
    await_snapshots(desk)
    assert desk.do("stop web").out == "Nothing runs in web.\n"
    desk.rejects("attach web", "web has no task", 125)
    assert desk.inside("ls -A /dev/shm", "web") == ""


def test_a_task_is_a_session_and_starts_once(desk):
    desk.do("set web max-sessions 1")
    # Neither the pipe nor another descriptor of the caller's stays open.
    line = "useradm start --name web --detach sleep 600 7>&1 2>&1 | cat"
    assert "Started the task default." in desk.ok(f"cd ~alice/web; SUDO_USER=alice {line}")
    again = desk.task("--detach", ["sleep", "600"])
    assert again.status == 0 and "already running" in again.out
    other = desk.task("--detach", ["sleep", "601"])
    assert other.status == 125 and "already running sleep 600" in other.err
    refused = desk.task("--task b --detach", ["sleep", "602"])
    assert refused.status == 125 and "max-sessions" in refused.err, refused
    assert [run["task"] for run in desk.ps()["runs"]] == ["default"]

    terminal = desk.terminal("useradm attach web; echo status $?")
    terminal.expect("leaves it running")
    assert desk.enter("true", "web").status == 125
    terminal.send("\x02d")
    terminal.expect("status 0")
    assert desk.enter("true", "web").status == 125

    desk.do("set web max-sessions none")
    desk.do("set web env.LATER yes")
    assert desk.brief("--task b", "echo $LATER $USERADM_TASK").out.endswith("yes b\n")


def test_disable_and_remove_project_with_tasks_running(desk):
    desk.detach("a", "trap 'echo >~/woke' TERM; sleep 600")
    desk.detach("b", "while sleep 0.05; do echo >>~/ticks; done")
    wait_until(desk.path(f"{HOME}/ticks").exists)
    desk.do("disable web")
    assert desk.ps()["tasks"] == ["a", "b"] and desk.ps()["state"] == "disabled"
    desk.do("stop web a")
    assert not desk.path(f"{HOME}/woke").exists()
    ticks = desk.read(f"{HOME}/ticks")
    desk.do("enable web")
    wait_until(lambda: desk.read(f"{HOME}/ticks") != ticks)
    assert desk.ps()["tasks"] == ["b"] and supervisors(desk)
    desk.do("remove-project web --force --purge")
    wait_until(lambda: not supervisors(desk))


def test_ps_shows_ports_and_cost_in_harmless_text(desk):
    desk.do("add-project idle --owner alice")
    before = desk.ps()["disk"]
    desk.inside("head -c 3M /dev/urandom >/tmp/a; ln /tmp/a /tmp/b; ln -s /usr ~/link", "web")
    desk.detach("server", ["python3", "-c", LISTEN, "\x1b]0;title\x07"])
    wait_until(lambda: desk.ps()["ports"])
    idle, web = desk.do("ps --json").json()["projects"]
    table = desk.do("ps").out
    desk.do("stop web")
    assert [idle[key] for key in "tasks processes ports cpu memory".split()] == [[], [], [], 0, 0]
    assert web["ports"] == [8123] and web["memory"] > 50_000_000 and web["cpu"] > 0
    assert 3 << 20 <= web["disk"] - before < 4 << 20 and web["disk_complete"]
    (server,) = (process for process in web["processes"] if process["ports"])
    assert server["task"] == "server" and server["command"].endswith("\\x1b]0;title\\x07")
    assert "8123" in table and "\x1b" not in table
    desk.rejects("ps ghost", "ghost")


def test_each_way_of_running_ends_with_a_snapshot(desk):
    def ends():
        snapshots = desk.do("snapshots web --json").json()["snapshots"]
        return sum(each["cause"] == "end" for each in snapshots)

    for count, options in enumerate(("", "--task a"), 1):
        assert desk.task(options, "echo work >>new").status == 0
        assert ends() == count
    desk.detach("a", "echo more >>new; sleep 600")
    wait_until(lambda: "sleep 600" in desk.commands())
    desk.do("stop web a")
    assert ends() == 3
    desk.do("remove-project web --purge")
