"""Answering requests by key, and keys that must answer nothing."""

import json
import re
import time

import pytest

from tests.machine import wait_until
from tests.system.dashboard.pane import SETTLED, Pane

HAS_INPUT = """import os, select, sys
sys.exit(not select.select([os.open(sys.argv[1], os.O_RDONLY | os.O_NOCTTY)], [], [], 0)[0])"""


def ask(box, *argv):
    known = {request["id"] for request in box.requests()}
    assert box.enter(["sudo", *argv]).status == 1
    (new,) = {request["id"] for request in box.requests()} - known
    return new


def grants(box):
    return {grant["value"]: bool(grant["expires_at"]) for grant in box.show()["grants"]}


@pytest.mark.slow
def test_each_key_gives_its_answer_and_shows_its_line(box):
    pane = Pane(box)
    title = pane.value("pane_title")
    pane.tmux("set-hook", "-g", "alert-bell", "set -g @rang yes")
    pane.open(until="No requests are waiting")
    assert (pane.value("pane_title"), pane.value("@rang")) == ("useradm", "")

    once = ask(box, "id", "-u")
    text = pane.wait("Request 1 of 1, from app")
    assert re.search(r"app +asks \(1\)", text) and "│ reviewed" in text
    assert "a always  │ stores: run '/usr/bin/id -u'" in text
    assert "h 1 hour  │ stores for an hour: run '/usr/bin/id -u'" in text
    assert pane.value("pane_title") == "1 request - useradm"
    pane.wait(r"app +sudo deny +│ .*id -u")
    assert pane.value("@rang") == "yes"
    assert f"$ sudo useradm approve {once} ─" in pane.press("o", "approved once")
    assert box.inside("sudo id -u") == "0\n" and grants(box) == {}

    for flag, key, line, outcome in (
        ("-g", "h", "approve {} --for 1h", "approved for 1h"),
        ("-G", "a", "approve {} --always", "approved always"),
        ("-un", "n", "deny {}", "denied"),
    ):
        request = ask(box, "id", flag)
        pane.wait(request)
        assert f"$ sudo useradm {line.format(request)} ─" in pane.press(key, f"That is {outcome}")
    assert grants(box) == {"/usr/bin/id -g": True, "/usr/bin/id -G": False}
    assert [r["by"] for r in box.log() if r["event"] == "approval"] == ["alice"] * 4

    pane.wait("No requests are waiting")
    pane.send("q")
    pane.wait("─ Requests", present=False)
    assert pane.value("pane_title") == title


@pytest.mark.slow
def test_a_key_that_was_not_meant_answers_nothing(box):
    first = ask(box, "id", "-u")
    pane = Pane(box)
    # Typed ahead, before there is anything to see.
    pane.send("sudo useradm dashboard", "Enter", "a")
    pane.wait(first)
    for brackets in ([], ["-p"]):
        time.sleep(SETTLED)
        pane.tmux("load-buffer", "-", stdin="a" if brackets else "and so on\n")
        pane.tmux("paste-buffer", *brackets)
        pane.wait("came as text")

    assert box.show()["enabled"]
    assert [request["id"] for request in box.requests()] == [first]

    # The owner reads the first, and just then it is answered elsewhere. The screen is held until
    # the key waits, so no race decides this. test_dashboard_keys.c has the times.
    second = ask(box, "id", "-g")
    pane.wait("Request 1 of 2")
    time.sleep(SETTLED)
    drawing = box.ok("pgrep -u useradm-screen").strip()
    box.ok(f"kill -STOP {drawing}; useradm deny {first}")
    pane.send("a")
    wait_until(lambda: box.run(["python3", "-c", HAS_INPUT, f"/proc/{drawing}/fd/0"]).status == 0)
    box.ok(f"kill -CONT {drawing}")
    pane.wait(f"{first} no longer waits|Nothing done")
    pane.wait(second)
    pane.wait("Nothing done", present=False)
    assert grants(box) == {}
    pane.press("a", "approved always")
    assert grants(box) == {"/usr/bin/id -g": False}


@pytest.mark.slow
def test_a_projects_text_stays_text_and_is_read_to_its_end(box):
    box.script("/usr/local/bin/report", "true")
    row = "  a always  | stores: nothing"
    tricks = ["\x1b]2;owned\x07\x1b[2J", f"x\n{row}", " " * 200 + row, "\u202e\u200be\u0301\u6f22"]
    ask(box, "report", *tricks, "\udcff", "y" * 400, "the-end")
    pane = Pane(box)
    text = pane.open(until="Space shows more")
    assert pane.value("pane_title") == "1 request - useradm"
    assert set(text) <= set(map(chr, range(32, 127))) | set("\n─│▸…·")
    card = text[text.index("    asks    │") : text.index("  Space shows")].splitlines()
    assert all(line[12] == "│" for line in card)
    joined = "".join(line[14:] for line in card)
    for shown in (r"\x1b]2;owned\x07", r"x\x0a", "<202 spaces>", r"e\xcc\x81\xe6\xbc\xa2", r"\xff"):
        assert shown in joined

    pane.press("o", "part of the request has not been shown")
    for _ in range(10):
        if "That is the end" not in pane.text():
            pane.send("Space")
            time.sleep(0.1)
    pane.press("o", "approved once")

    # An owner's grant has accepted this hole, so `approve` itself would not ask for --unsafe.
    box.do("allow app run '/usr/bin/cat /etc/shadow' --unsafe --auth approve")
    request = ask(box, "cat", "/etc/shadow")
    text = pane.wait("│ unsafe")
    assert f"approve {request}" in text and "o once" not in text
    pane.press("o", "no key approves an unsafe request")
    pane.press("n", "That is denied")


# It stands for a drawing program gone wrong: it sends the orders in a file, and keeps the notices.
ROGUE = """#!/usr/bin/python3
import json, os, socket, struct
control, requests = socket.socket(fileno=3), socket.socket(fileno=5)
requests.send(b"\\n")
queues = json.loads(requests.makefile().readline())["requests"]
digests = {card["id"]: card["digest"] for queue in queues.values() for card in queue}
for action, project, subject, digest in json.load(open("/etc/orders")):
    texts = (project, subject, digest or digests.get(subject, ""))
    control.send(struct.pack("I65s65s65sx", action, *(text.encode() for text in texts)))
    while (notice := control.recv(8192)) and notice[0] == 0:
        pass
    print(os.getuid(), notice[264:].strip(b"\\0").decode())
"""


def test_root_does_no_more_for_the_drawing_program_than_for_a_key(box):
    box.do("allow app run '/usr/bin/cat /etc/shadow' --unsafe --auth approve")
    unsafe, plain = ask(box, "cat", "/etc/shadow"), ask(box, "id", "-u")
    orders = [
        [0, "app", unsafe, ""],
        [2, "app", plain, "another digest"],
        [0, "app", plain, ""],
        [7, "--all", "", ""],
    ]
    box.write("/etc/orders", json.dumps(orders))
    box.write("/usr/libexec/useradm/dashboard", ROGUE, 0o755)
    terminal = box.terminal("useradm dashboard")
    uid = box.ok("id -u useradm-screen").strip()
    terminal.expect_exact(f"{uid} useradm: no key approves an unsafe request")
    terminal.expect_exact("has changed since it was shown")
    terminal.expect_exact("approved once")
    terminal.expect_exact("an order that no key gives")
    assert [request["id"] for request in box.requests()] == [unsafe] and box.show()["enabled"]
