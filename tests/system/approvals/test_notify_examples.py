"""The notify commands that the package ships."""

import base64
import html
import json
import re
from pathlib import Path

from tests.machine import wait_until
from tests.system import staged

HOSTILE = "<a href=x>&amp;</a> \\074 $(touch /tmp/ran) `id` ';$x\" \u2019"


def ask(box, example, word):
    box.ok(f"install -m 755 /usr/share/useradm/notify/{example} /etc/useradm/notify")
    assert box.enter(["sudo", "echo", word]).status == 1
    request = box.requests()[-1]
    return f"app has a request ({request['id']})", "run " + json.dumps(request["value"])[1:-1]


def test_the_desktop_example_shows_plain_text_in_the_owners_session(box):
    staged.unpack(
        box,
        "libnotify-bin",
        only=("libnotify", "libglib", "libgdk", "libpng", "libjpeg", "libatomic"),
    )
    uid = int(box.ok("id -u alice"))
    box.ok(f"install -d -m 700 -o alice /run/user/{uid}")
    box.write("/srv/session_bus.py", (Path(__file__).parent / "session_bus.py").read_text())
    bus = box.start(
        ["timeout", "30", "python3", "/srv/session_bus.py", f"/run/user/{uid}/bus"], "alice"
    )
    assert bus.stdout.readline() == "ready\n"
    title, text = ask(box, "desktop", HOSTILE)
    caller, summary, body = json.loads(bus.stdout.readline())
    assert (caller, summary, html.unescape(body).lower()) == (uid, title, text.lower())
    assert "<" not in body and not box.path("/tmp/ran").exists()


def test_the_windows_example_keeps_the_text_out_of_the_script(box):
    folder = "/mnt/c/Windows/System32/WindowsPowerShell/v1.0"
    box.script(f"{folder}/powershell.exe", 'echo "$@" > /tmp/draft; mv /tmp/draft /tmp/told')
    title, text = ask(box, "windows", HOSTILE + "x" * 300)
    wait_until(box.path("/tmp/told").exists)
    *options, encoded = box.read("/tmp/told").split()
    assert options == ["-NoProfile", "-NonInteractive", "-EncodedCommand"]
    first, rest = base64.b64decode(encoded).decode("utf-16-le").split("\n", 1)
    lines = re.fullmatch(r"\$lines = '([\w+/=]+)', '([\w+/=]+)'", first).groups()
    shown = [base64.b64decode(line).decode().lower() for line in lines]
    assert shown == [title, text[:200].lower() + " [cut]"]
    assert rest in box.read("/etc/useradm/notify")
