"""A shell of alice's in a real tmux, in which the dashboard is started."""

import re
import time

from tests.machine import wait_until

# A little more than the second for which a row must have stood still.
SETTLED = 1.25
# On a slow machine, a key may be read together with the one before it.
TOO_SOON = "only just|after a second|came as text"


class Pane:
    def __init__(self, box, columns=80, rows=24, user="alice"):
        self.box, self.user = box, user
        shell = "PS1='$ ' exec bash --norc -i"
        box.write("/etc/tmux.conf", "set -g status off\nset -g default-terminal tmux-256color\n")
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, shell)

    def tmux(self, *words, stdin=""):
        return self.box.ok(["tmux", "-u", *map(str, words)], self.user, stdin)

    def open(self, line="sudo useradm dashboard", until="─ Log"):
        # A dashboard that is still ending would take the line.
        wait_until(lambda: self.value("pane_current_command") == "bash")
        self.tmux("send-keys", line, "Enter")
        return self.wait(until)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def value(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait(self, pattern, present=True, seconds=40):
        """Returns the screen, once a line of it matches."""
        deadline = time.monotonic() + seconds
        while bool(re.search(pattern, text := self.text(), re.M)) != present:
            assert time.monotonic() < deadline, f"{pattern!r}, present={present}:\n{text}"
            time.sleep(0.1)
        # A drawing may have been caught half done.
        return self.text()

    def send(self, *keys):
        self.tmux("send-keys", *keys)

    def press(self, key, until):
        """As a person does: after a look at the screen, and once more if it moved just then."""
        for _ in range(5):
            time.sleep(SETTLED)
            self.send(key)
            text = self.wait(f"{until}|{TOO_SOON}")
            if re.search(until, text, re.M) or not re.search(TOO_SOON, text):
                break
            # Or this refusal would be taken for the answer to the next key.
            self.wait(TOO_SOON, present=False)
        return self.wait(until)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)
