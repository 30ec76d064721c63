"""The dashboard on terminals of all sorts, and what it leaves of them."""

import json
import re

import pytest

from tests.machine import wait_until
from tests.system.dashboard.pane import Pane

COLOUR = r"\x1b\[[\d;]*3[1-6]m"
OURS = "pgrep -f 'useradm.dashboard$'"


def looks(pane):
    state = pane.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{pane_title}")
    return state, pane.box.ok(["stty", "-g", "-F", pane.value("pane_tty")])


def test_without_a_terminal_that_it_can_draw_on_it_says_so(fresh):
    fresh.rejects("dashboard", "needs a terminal")
    for name in ("dumb", "no-such-terminal"):
        terminal = fresh.terminal(f"TERM={name} useradm dashboard; echo status $?")
        terminal.expect(f"TERM is '{name}'.*status 1")
    fresh.terminal("TERM=vt100 useradm dashboard").expect("No projects yet")


@pytest.mark.slow
def test_it_fits_the_size_the_colours_and_the_locale(box):
    box.enter("sudo id -u")
    names = [{"name": f"p{number:02}"} for number in range(12)]
    box.do("apply -", stdin=json.dumps({"version": 1, "projects": names}))
    pane = Pane(box)
    pane.open(until=r"\d more below")
    assert re.search(COLOUR, pane.text("-e"))
    pane.send("End")
    assert "more above" in pane.wait("^▸ p11")
    pane.send("?")
    pane.wait("approve ID --for 1h")
    pane.send("q")
    pane.wait("^▸ p11")

    pane.resize(30, 8)
    pane.wait("Needs 60 by 18")
    pane.resize(130, 40)
    text = pane.wait(r"^─ Log ─{124}$")
    assert "more above" not in text and " app " in text and "▸ p11" in text

    for variables, rule in (("NO_COLOR=1", "─"), ("TERM=vt100 LANG=C", "-")):
        pane.send("C-c")
        pane.wait(" Log ", present=False)
        pane.open(f"{variables} sudo useradm dashboard", until="1 request")
        text = pane.wait(f"^{rule} Log {rule}")
        assert "Request 1 of 1" in text and not re.search(COLOUR, pane.text("-e"))
    assert text.isascii() and "> app" in text


@pytest.mark.slow
@pytest.mark.parametrize("user, line", [("alice", "sudo useradm"), ("root", "useradm")])
def test_every_way_out_gives_the_terminal_back(box, user, line):
    pane = Pane(box, user=user)
    pane.wait(r"^\$")
    before = looks(pane)

    def comes_back():
        pane.wait("─ Log", present=False)
        wait_until(lambda: looks(pane) == before, failure=f"{before} became {looks(pane)}")

    pane.open(f"{line} dashboard")
    assert looks(pane) != before
    drawing = box.ok("pgrep -u useradm-screen").strip()
    status = box.ok(f"cat /proc/{drawing}/status")
    assert re.search(r"CapEff:\s+0+\n.*NoNewPrivs:\s+1\nSeccomp:\s+2\n", status, re.S)
    assert box.run(f"kill -0 {drawing}", "proj-app").status == 1

    pane.send("C-z")
    comes_back()
    pane.send("echo $((6 * 7))", "Enter")
    pane.wait("^42")
    pane.open("fg")
    pane.press("x", r"^▸ app +disabled")

    box.ok(f"kill -KILL {drawing}")
    comes_back()
    pane.wait("the program that draws ended with status 137")
    pane.open(f"{line} dashboard")
    box.ok("kill $(ps -o ppid= -u useradm-screen)")
    comes_back()

    pane.open(f"{line} dashboard")
    pane.tmux("kill-server")
    wait_until(lambda: box.run(OURS).status == 1)
