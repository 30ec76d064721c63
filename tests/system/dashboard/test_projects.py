"""The table of projects, and the keys that act on its rows."""

import re

import pytest

from tests.machine import wait_until
from tests.system.dashboard.pane import Pane

SERVER = (
    "import socket; s = socket.create_server(('127.0.0.1', 3000)); "
    "open('notes', 'w').write('from the task'); print('ready'); print('got', input()); input()"
)


@pytest.mark.slow
def test_a_project_is_watched_attached_compared_stopped_and_disabled(desk):
    desk.do("add-project aaa --owner bob")
    desk.detach("fix", ["python3", "-c", SERVER])
    desk.inside("echo two >>src/file", "web")
    snapshots = desk.do("snapshots web --json").json()
    pane = Pane(desk)
    pane.open("PAGER='less -+F -Psher-pager' sudo useradm dashboard")
    text = pane.wait(r"^▸ web +busy +1 +\d+% +[\d.]+M +[\d.]+[KM] +- +2 +3000$")
    assert re.search(r"\n +fix +running +│ python3 -c .*…\n", text)
    pane.wait(r"\(ports\) +open +│ http://localhost:3000$")
    pane.wait(r"^  aaa +idle +- +- +- +\d+K +- +- +-$")
    assert desk.do("snapshots web --json").json() == snapshots

    # The count is that of diff, commits and all.
    desk.inside(
        "echo 3 >third; git add third; git -c user.name=A -c user.email=a@b commit -m 3", "web"
    )
    pane.wait(r"^▸ web .* 3 +3000$")
    assert len(desk.do("diff web --json").json()["files"]) == 3

    pane.send("Down")
    pane.press("Enter", "^ready")
    pane.send("sx", "Enter")
    pane.wait("^got sx")
    pane.tmux("set-hook", "-g", "alert-bell", "set -g @rang yes")
    desk.enter("sudo id -u", "web")
    wait_until(lambda: pane.value("@rang") == "yes", failure="no bell while attached")
    desk.do("deny --all")
    pane.send("C-b", "d")
    pane.wait(r"\$ sudo useradm attach web fix ─")

    assert "added      notes" in pane.press("d", "^her-pager")
    pane.send("q")
    pane.wait("Press Enter to go back")
    pane.send("x", "Enter")
    pane.wait(r"\$ sudo useradm diff web ─")
    assert desk.ps()["tasks"] == ["fix"] and desk.ps()["state"] == "enabled"

    pane.press("s", r"\$ sudo useradm stop web fix ─")
    pane.wait(r"^▸ web +idle")
    assert desk.ps()["processes"] == []

    # Another project comes to the top, and the mark stays with its own.
    pane.send("Home")
    pane.wait("^▸ aaa")
    desk.start_inside("echo; exec sleep 600", "web")
    pane.wait(r"\(session\) .*\n▸ aaa")
    pane.press("Enter", "alice may not enter aaa")
    pane.press("x", r"^▸ aaa +disabled")
    assert desk.show("web")["enabled"] and not desk.show("aaa")["enabled"]
    pane.press("e", r"^▸ aaa +idle")


@pytest.mark.slow
def test_counting_changed_files_stands_in_no_commands_way(desk):
    # Each count now lasts until it is ended.
    helper = "/usr/libexec/useradm/snapshotter"
    desk.ok(f"mv {helper} {helper}.real")
    desk.write(helper, "#!/usr/bin/sh\nexec sleep 60\n", 0o755)
    pane = Pane(desk)
    pane.open()
    count = wait_until(lambda: desk.run("pgrep -u proj-web -x sleep").out.strip())
    assert desk.ps()["processes"] == []
    desk.do("apply - --prune --dry-run", stdin='{"version": 1, "projects": []}')
    wait_until(lambda: desk.run(f"kill -0 {count}").status == 1)
    pane.send("C-c")
    pane.wait("─ Log", present=False)

    desk.do("disable web")
    desk.ok(f"mv {helper}.real {helper}")
    assert re.search(r" \? +-$", pane.open(until=r"web +disabled .* [?\d] +-$"), re.M)
    pane.press("e", r"web +idle .* 0 +-$")


@pytest.mark.slow
def test_api_calls_are_counted_and_held_locks_freeze_no_key(box, world):
    box.do("secret set app ANTHROPIC_API_KEY", stdin="sk-test")
    box.do("allow app api anthropic")
    box.inside("curl -s $ANTHROPIC_BASE_URL/v1/[1-7]; curl -s http://127.64.0.1:295/evil.test:443/")
    box.do("add-project other --owner alice")
    for name in ("app", "other"):
        box.enter("sudo id -u", name)
    uid = box.ok("id -u proj-app").strip()
    holder = box.start(["flock", f"/var/lib/useradm/requests/{uid}", "sh", "-c", "echo; read x"])
    holder.stdout.readline()
    pane = Pane(box)
    pane.open(until="Request 1 of 1, from other")
    pane.wait(r"^. app +idle .* 7 +- +-$")
    holder.communicate("\n")
    pane.wait("Request 1 of 2, from other")

    source = box.ok("pgrep -x useradm-ps").strip()
    box.ok(f"kill -STOP {source}")
    pane.press("o", "approved once")
    box.ok(f"kill -KILL {source}")
    pane.wait("No more news of the projects")
    pane.send("C-c")
    wait_until(lambda: box.run("pgrep -f 'useradm.dashboard$'").status == 1)
