"""localhostd and its gateway: starting, failing, being replaced and ending."""

from itertools import product

import pytest

from tests.machine import wait_until
from tests.system.lingering import UNTIL_RELEASED, kill, make_linger, release
from tests.system.localhost.sessions import NAMESPACE, Shell, helpers, pid_of
from tests.system.world import GOOD

CALL = f"head -1 </dev/tcp/{GOOD}/22 | cut -c1-2"
DIRECTORY = "/run/useradm/localhost"
# A traced process's parent is not told that it has stopped. strace would also delay its death.
HOLD = """
import ctypes, os, sys
PTRACE_ATTACH, pid = 16, int(sys.argv[1])
assert ctypes.CDLL(None).ptrace(PTRACE_ATTACH, pid, None, None) == 0
os.waitpid(pid, 0)
print("held")
os.waitpid(pid, 0)
"""


def is_gone(box):
    return not helpers(box) and not box.run(f"ls {DIRECTORY}; findmnt -l | grep /localhost/").out


def test_first_entries_share_one_namespace_which_stop_takes_away(box):
    seen = box.ok(f"for i in $(seq 8); do useradm enter app -- {NAMESPACE} & done; wait").split()
    assert len(seen) == 8 and len(set(seen)) == 1
    assert helpers(box).count("localhostd") == helpers(box).count("gateway") == 1
    assert box.do("stop app").out == "Nothing runs in app.\n"
    wait_until(lambda: is_gone(box))

    # What a session leaves behind keeps it, until that is stopped too.
    box.inside("setsid sleep 600 >/dev/null 2>&1 &")
    box.do("net down --force")
    (project,) = box.do("ps app --json").json()["projects"]
    assert [process["command"] for process in project["processes"]] == ["sleep 600"]
    assert "gateway" in helpers(box)
    assert box.do("stop app").out == "Stopped 1 process of app.\n"
    wait_until(lambda: is_gone(box))

    box.inside("true")
    box.do("net down")
    wait_until(lambda: is_gone(box))
    box.start_inside("echo; sleep 600")
    assert box.do("remove-project app --purge --force").err == ""
    assert not box.ok(f"ls {DIRECTORY}")
    wait_until(lambda: is_gone(box))


def test_an_open_session_outlives_its_helpers(box, world):
    session = Shell(box)
    download = world.download("app", f"http {GOOD} 80")
    for name, signal in product(("gateway", "localhostd"), ("KILL", "STOP")):
        pid = pid_of(box, name)
        box.ok(f"kill -{signal} {pid}")
        wait_until(lambda: not box.path(f"/proc/{pid}").exists())
        assert session.run(CALL) == "ok"
    assert download.stdout.readline() == "cut\n"

    box.ok(f"kill -KILL {pid_of(box, 'localhost-watch')} {pid_of(box, 'localhostd')}")
    wait_until(lambda: not helpers(box))
    assert box.inside(NAMESPACE).strip() == session.run(NAMESPACE)
    assert session.run(CALL) == "ok"

    # As dpkg does in an upgrade, and then in a removal.
    program, gateway = "/usr/libexec/useradm/localhostd", pid_of(box, "gateway")
    box.ok(f"cp {program} {program}.new; mv {program}.new {program}")
    wait_until(lambda: not box.path(f"/proc/{gateway}").exists())
    assert session.run(CALL) == "ok"
    assert box.ok(f"readlink /proc/{pid_of(box, 'localhostd')}/exe") == f"{program}\n"
    box.ok(f"rm {program}")
    wait_until(lambda: is_gone(box))
    assert session.run(f"timeout 0.3 bash -c '{CALL}'") == ""


@pytest.mark.slow
def test_a_daemon_that_falls_silent_is_replaced_while_an_entry_waits(box):
    session = Shell(box)
    daemon = pid_of(box, "localhostd")
    assert box.start(["python3", "-uc", HOLD, str(daemon)]).stdout.readline() == "held\n"
    assert box.inside(NAMESPACE).strip() == session.run(NAMESPACE)
    assert pid_of(box, "localhostd") != daemon


@pytest.mark.parametrize("successor", ["an entry", "the watcher"])
def test_a_new_daemon_waits_for_the_old_ones_workers_to_end(box, world, successor):
    session = Shell(box)
    holder = make_linger(box, pid_of(box, "gateway"))
    kill(box, pid_of(box, "localhostd"))
    if successor == "an entry":
        assert box.inside(NAMESPACE).strip() == session.run(NAMESPACE)
    assert holder.wait() == 0
    wait_until(lambda: "gateway" in helpers(box))
    assert session.run(CALL) == "ok"


def test_an_entry_that_gives_up_its_start_leaves_that_to_the_watcher(box, world):
    session = Shell(box)
    watcher = pid_of(box, "localhost-watch")
    holder = make_linger(box, pid_of(box, "gateway"), UNTIL_RELEASED)
    box.ok(f"kill -STOP {watcher}")
    kill(box, pid_of(box, "localhostd"))
    entry = box.start(["useradm", "enter", "app", "--", "true"])
    starter = pid_of(box, "localhostd")
    box.ok(f"kill -CONT {watcher}; sleep 1; kill -KILL {starter}")
    assert entry.wait() == 125
    release(holder)
    wait_until(lambda: "gateway" in helpers(box))
    assert session.run(CALL) == "ok"


def test_a_project_that_took_the_gateways_port_is_freed_by_stop(box):
    session = Shell(box)
    for name in ("localhost-watch", "localhostd"):
        kill(box, pid_of(box, name))
    wait_until(lambda: not helpers(box))
    listen = 'import socket, time; s = socket.create_server(("", 296)); time.sleep(600)'
    session.run(f"(python3 -c '{listen}' &>/dev/null &)")
    wait_until(lambda: ":296" in session.run("ss -Hltnp | grep python"))
    refused = box.enter("true")
    assert refused.status == 125 and "'useradm stop' would free" in refused.err, refused
    box.do("stop app")
    box.inside("true")


@pytest.mark.slow
def test_a_gateway_that_falls_silent_is_replaced(box, world):
    session = Shell(box)
    gateway = pid_of(box, "gateway")
    hang = "strace -qq -e trace=epoll_pwait -e inject=epoll_pwait:delay_enter=15s:when=1"
    tracer = box.start(f"exec {hang} -p {gateway}")
    assert tracer.stdout.read(5) == "epoll"
    wait_until(lambda: session.run(f"timeout 2 bash -c '{CALL}'") == "ok", 40)
    assert pid_of(box, "gateway") != gateway


def test_the_setting_changes_under_open_sessions(box, world):
    machine = box.ok(NAMESPACE).strip()
    private = Shell(box)
    assert "from now on" in box.do("set app localhost shared").out
    shared = Shell(box)
    box.do("set app localhost private")
    assert shared.run(NAMESPACE) == machine != private.run(NAMESPACE)
    assert box.inside(NAMESPACE).strip() == private.run(NAMESPACE)
    box.do("set app localhost none")
    assert box.show()["localhost"] == "shared"
    box.do("allow app run '/usr/bin/readlink /proc/self/ns/net'")
    assert private.run(f"sudo {NAMESPACE}") == machine
    box.do("disable app")
    box.do("enable app")
    assert private.run(CALL) == shared.run(CALL) == "ok"


def test_where_it_cannot_work_it_is_refused_with_the_cause(box):
    box.ok("useradm add-project web")
    faults = {
        "/usr/bin/ip": "iproute2",
        "/usr/share/useradm/net/localhost.nft": "a kernel with nftables' nat",
    }
    for path, cause in faults.items():
        box.ok(f"mv {path} /root/kept")
        box.script(path, "exit 1")
        box.rejects("set web localhost private", cause)
        entry = box.enter("true")
        assert entry.status == 125 and cause in entry.err, entry
        assert "sudo useradm set app localhost shared" in entry.err
        assert is_gone(box)
        box.ok(f"mv /root/kept {path}")
    box.rejects("set web localhost own", "shared or private")
    box.do("set web localhost private")
    box.inside("true")


def test_a_task_that_starts_it_still_ends(box):
    box.ok("cd; mkdir web; cd web; touch file; sudo useradm start --detach true", "alice")
    wait_until(lambda: not box.run("pgrep -x useradm").out)
    assert "gateway" in helpers(box)


def test_start_chooses_private_unless_told_or_unable(box):
    def start(name):
        line = f"mkdir {name}; cd {name}; touch file; sudo useradm start true"
        result = box.run(f"cd; {line}", "alice")
        assert result.status == 0, result
        return box.show(name)["localhost"], result.err

    assert start("one")[0] == "private"
    box.ok("sudo useradm set @defaults localhost shared", "alice")
    assert start("two")[0] == "shared"
    box.ok("sudo useradm set @defaults localhost none", "alice")
    box.write("/usr/share/useradm/net/localhost.nft", "what this kernel lacks\n")
    localhost, said = start("three")
    assert localhost == "shared" and "three will share the machine's localhost, as" in said
