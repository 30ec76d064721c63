"""disable and stop halt a project whatever else is wrong. web, which runs on, is the control."""

import json
import time

import pytest

from tests.machine import wait_until
from tests.system.conftest import KEY, STATE, Box
from tests.system.routes import by_cron

# The state's lock is waited for up to 120 s, and netd for 60 s.
AT_ONCE = 20
WRITER = "echo; while :; do echo >>~/beats; sleep 0.02; done"
NETD = "$(cat /run/useradm/net/keeper.pid)"
OWN_DISK = (
    "cp -a {0} /root/copy; mount -t tmpfs -o size=4m,mode=755 small {0}; cp -aT /root/copy {0}"
)
FILL = "cat /dev/zero >{0}/filler 2>/dev/null; test -s {0}/filler"
READ_ONLY = "mount --bind {0} {0}; mount -o remount,bind,ro {0}"
LIB = "/var/lib/useradm"
# What breaks, what fixes it, and whether disable can record and finish meanwhile.
TROUBLES = {
    "full": (f"{OWN_DISK}; {FILL}".format(LIB), f"rm {LIB}/filler", True),
    "full, no reserve": (
        f"rm {LIB}/reserve-*; " + f"{OWN_DISK}; {FILL}".format(LIB),
        f"rm {LIB}/filler",
        False,
    ),
    "read-only /var": (READ_ONLY.format("/var"), "umount -l /var", False),
    "read-only /etc": (READ_ONLY.format("/etc"), "umount -l /etc", True),
    "full /run": (
        "mount -o remount,size=8m /run; " + FILL.format("/run"),
        "rm /run/filler",
        None,
    ),
    "lock held": (
        f"exec 9<{LIB}/lock; flock 9; sleep 600 &>/dev/null & echo $! >/root/holder",
        "kill $(cat /root/holder)",
        False,
    ),
    "netd stopped": (f"kill -STOP {NETD}", f"kill -CONT {NETD}", False),
    "netd dead": (f"kill -KILL {NETD}", "true", True),
    "state damaged": (f"cp -a {STATE} /root; echo x >{STATE}", f"mv /root/state.json {LIB}", False),
    "state missing": (f"mv {STATE} /root", f"mv /root/state.json {LIB}", False),
    "key missing": (f"mv {KEY} /root", f"mv /root/master.key {KEY}", True),
}


@pytest.fixture(scope="module")
def pair_layers(layers, add_layer):
    def prepare(box):
        box.ok("mkdir ~/src; echo a >~/src/a", "alice")
        box.do("add-project web --owner alice")
        box.do("add-project copy --owner alice --from /home/alice/src")
        box.do("allow app run /usr/bin/id")

    return add_layer(layers["project"], prepare)


@pytest.fixture
def pair(pair_layers):
    with Box(pair_layers) as box:
        yield box


def writes(box, name="app", seconds=0.3):
    beats = box.path(f"/home/proj-{name}/beats")
    before = beats.stat().st_size
    time.sleep(seconds)
    return beats.stat().st_size > before


def start_writer(box, name="app", command=WRITER):
    session = box.start_inside(command, name)
    wait_until(box.path(f"/home/proj-{name}/beats").exists)
    return session


def press(box, line):
    began = time.monotonic()
    result = box.useradm(line)
    assert time.monotonic() - began < AT_ONCE and "network open" not in result.text, result
    return result


def runs(box, name="app"):
    return box.run(f"ps -o stat= -u proj-{name} | grep -qv Z").status == 0


@pytest.mark.parametrize("trouble", TROUBLES)
def test_disable_and_stop_halt_it(pair, trouble):
    damage, repair, is_clean = TROUBLES[trouble]
    start_writer(pair), start_writer(pair, "web")
    start_writer(pair, "copy", f"trap 'echo >~/term' TERM; {WRITER}")
    pair.ok(damage)

    result = press(pair, "disable app")
    assert not writes(pair) and wait_until(lambda: writes(pair, "web"))
    assert is_clean is None or result.status == (0 if is_clean else 1), result
    if is_clean is False:
        said = "rules lag behind" if trouble == "netd stopped" else "could not be recorded"
        assert said in result.err and result.out == ""
    assert press(pair, "stop copy").status == 0
    assert not runs(pair, "copy") and pair.path("/home/proj-copy/term").exists()

    pair.ok(repair)
    assert pair.show()["state"] == "disabled" and "disabled" in pair.enter("true").err
    assert "disabled" in pair.run("sudo id", "proj-app").err
    assert pair.run("runuser -u proj-app true").status and pair.inside("echo in", "web") == "in\n"
    pair.do("enable app")
    assert wait_until(lambda: writes(pair)) and pair.inside("sudo id").startswith("uid=0")


def test_all_and_the_dot_work_without_a_state(pair):
    for name in ("app", "web", "copy"):
        start_writer(pair, name)
    pair.ok(f"cp -a {STATE} /root; echo x >{STATE}")
    assert "recorded" in pair.run("cd ~/src; sudo useradm disable .", "alice").err
    assert not writes(pair, "copy") and wait_until(lambda: writes(pair))
    pair.ok("cd ~/src; sudo useradm stop .", "alice")
    assert not runs(pair, "copy") and runs(pair)
    admin = pair.start("echo; read; echo awake", "alice")
    assert "disable --all" in press(pair, "disable --all").err
    assert not writes(pair) and not writes(pair, "web")
    assert admin.communicate("\n")[0] == "\nawake\n"

    pair.ok(f"mv /root/state.json {LIB}")
    everyone = {"projects": ["app", "copy", "web"], "changed": True}
    assert pair.do("disable --all --json").json() == everyone
    assert not any(each["enabled"] for each in json.loads(pair.read(STATE))["projects"])
    assert not pair.do("disable --all --json").json()["changed"]
    pair.do("enable web")
    assert wait_until(lambda: writes(pair, "web")) and not writes(pair)
    pair.rejects("disable", "NAME | --all", 64)
    pair.rejects("disable app --all", "NAME | --all", 64)
    pair.rejects("disable nobody", "nobody")


# Each loop ends by itself after a minute.
UNRULY = {
    "forks": "while alive(): beat(); os.fork() and os._exit(0)",
    "signals": "os.fork(); os.fork()\nwhile alive(): beat(); os.kill(0, signal.SIGCONT)",
    "timer": (
        "signal.signal(signal.SIGCONT, lambda *_: None)\n"
        "libc = ctypes.CDLL(None); timer = ctypes.c_void_p()\n"
        "libc.timer_create(1, (ctypes.c_int * 16)(0, 0, signal.SIGCONT), ctypes.byref(timer))\n"
        "libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 10**8, 0, 10**8), None)\n"
        "while alive(): beat(); time.sleep(0.01)"
    ),
}
PRELUDE = """import ctypes, os, signal, time
end, beats = time.time() + 60, os.open("beats", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
alive, beat = lambda: time.time() < end, lambda: os.write(beats, b".")
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(flush=True)
"""


@pytest.mark.parametrize("way", UNRULY)
def test_an_unruly_project_is_halted_too(pair, way):
    pair.write("/usr/local/unruly.py", PRELUDE + UNRULY[way])
    start_writer(pair, "web")
    start_writer(pair, command="python3 /usr/local/unruly.py; sleep 60")
    assert press(pair, "disable app").status == 0
    assert not writes(pair, seconds=0.5) and wait_until(lambda: writes(pair, "web"))
    pair.do("enable app")
    assert wait_until(lambda: writes(pair))
    assert press(pair, "stop app").status == 0
    assert not writes(pair) and not runs(pair) and runs(pair, "web")
    wait_until(lambda: pair.run("pgrep ^held-").status == 1)


def test_disable_says_so_if_it_may_not_hold_a_process_with_a_timer(pair):
    slow = UNRULY["timer"].replace("(0, 10**8, 0, 10**8)", "(0, 0, 50, 0)")
    pair.write("/usr/local/unruly.py", PRELUDE + slow)
    start_writer(pair, command="python3 /usr/local/unruly.py; sleep 60")
    wait_until(lambda: writes(pair, seconds=0.05))
    refused = pair.run("setpriv --bounding-set -sys_ptrace useradm disable app")
    assert refused.status == 1 and "'useradm stop' ends it" in refused.err
    pair.do("disable app")


def test_the_hold_alone_keeps_cron_out(pair):
    pair.do("allow app login cron")
    assert by_cron(pair, "echo ran").out == "ran\n"
    pair.ok("chmod +t /var/lib/useradm/uid/70000; rm /run/crond.reboot /home/proj-app/output; cron")
    wait_until(lambda: "disabled" in pair.do("log --denied").out)
    assert not pair.path("/home/proj-app/output").exists()


def test_a_task_that_forks_quickly_is_stopped_and_its_neighbour_is_not(pair):
    detached = "os.fork() and os._exit(0)\nos.setsid()\n"
    pair.write("/usr/local/unruly.py", PRELUDE + detached + UNRULY["forks"])
    line = "cd; python3 /usr/local/unruly.py; sleep 60"
    pair.ok(f"cd ~/src; sudo useradm start --detach bash -c '{line}'", "alice")
    other = pair.start_inside("echo; read; echo awake", "copy")
    wait_until(lambda: pair.path("/home/proj-copy/beats").exists() and writes(pair, "copy"))
    assert press(pair, "stop copy default").status == 0
    assert not writes(pair, "copy") and other.communicate("\n")[0] == "awake\n"


def test_stop_can_be_given_more_time(pair):
    start_writer(pair, command=f"trap 'sleep 1.2; echo >~/done; exit' TERM; {WRITER}")
    pair.do("stop app --grace 15s")
    assert pair.path("/home/proj-app/done").exists()
    pair.rejects("stop app --grace 2h", "at most 1h", 64)


def slow_remote(box):
    """A repository whose probe waits until /tmp/go exists."""
    box.ok("git init -q --bare ~/slow.git", "alice")
    box.ok("mv /usr/bin/git /usr/bin/git.real")
    wait = (
        "[[ $* == *ls-remote* ]] && echo >>/tmp/probes && until [ -e /tmp/go ]; do sleep 0.05; done"
    )
    box.script("/usr/bin/git", f'{wait}\nexec -a git /usr/bin/git.real "$@"')
    return "/home/alice/slow.git"


def test_no_probe_holds_the_lock_or_loses_a_change(pair):
    url = slow_remote(pair)
    profile = pair.do("export web").json()
    profile["projects"][0].update(name="applied", remote=url)
    profile["projects"][0].pop("uid", None)
    pair.write("/root/profile.json", json.dumps(profile), 0o600)
    lines = [
        f"add-project added --owner alice --remote {url}",
        f"set copy remote {url}",
        f"allow web repo {url}",
        "apply /root/profile.json",
    ]
    waiting = [pair.start(f"useradm {line}") for line in lines]
    probes = pair.path("/tmp/probes")
    wait_until(lambda: probes.exists() and probes.stat().st_size == len(lines))
    assert press(pair, "disable app").status == 0
    pair.ok("touch /tmp/go")
    said = [each.communicate()[0] for each in waiting]
    assert [each.returncode for each in waiting] == [0] * len(lines), said
    saved = {each["name"]: each for each in json.loads(pair.read(STATE))["projects"]}
    assert not saved["app"]["enabled"]
    assert [saved[name]["remote"] for name in ("added", "copy", "applied")] == [url] * 3


def test_a_wait_for_netd_holds_no_lock(pair):
    pair.inside("true")
    pair.ok(f"kill -STOP {NETD}")
    waiting = pair.start("useradm set web network none")
    wait_until(lambda: pair.show("web")["network"] == "none")
    assert press(pair, "allow app run /usr/bin/true").status == 0 and waiting.poll() is None
    pair.ok(f"kill -CONT {NETD}")
    assert waiting.wait() == 0


@pytest.mark.parametrize("has_reserve", [True, False])
def test_removal_works_on_a_disk_that_the_project_keeps_full(pair, has_reserve):
    pair.ok(OWN_DISK.format(LIB) + ("" if has_reserve else f"; rm {LIB}/reserve-*"))
    start_writer(pair, "web")
    filler = "echo; touch beats; while :; do cat /dev/zero >>/tmp/big 2>/dev/null; sleep 0.01; done"
    start_writer(pair, command=filler)
    wait_until(lambda: pair.ok(f"stat -f -c %a {LIB}") == "0\n")
    archive = pair.do("remove-project app --force --json").json()["archive"]
    assert pair.path(f"{archive}/beats").exists() and "proj-app" not in pair.read("/etc/passwd")
    assert wait_until(lambda: writes(pair, "web")) and pair.inside("echo in", "web") == "in\n"


def test_removal_ends_the_processes_though_etc_cannot_be_written(pair):
    pair.do("allow app login sshd")
    start_writer(pair), start_writer(pair, "web")
    pair.ok(READ_ONLY.format("/etc"))
    assert "locked, but not yet removed" in pair.useradm("remove-project app --force").err
    assert not runs(pair) and runs(pair, "web")
    pair.ok("umount -l /etc")
    pair.do("remove-project app")
    assert "proj-app" not in pair.read("/etc/passwd")
    pair.ok("test -e /home/.useradm-archive/proj-app-70000/beats")
