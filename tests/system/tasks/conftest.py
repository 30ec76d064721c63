import re
import shlex

import pytest

from tests.machine import as_argv, wait_until
from tests.system.conftest import Box

CHECKOUT = "/home/alice/web"
COMMIT = "git -c user.name=A -c user.email=a@example.com commit -q"


class Desk(Box):
    """alice stands in her checkout, whose project is web."""

    def line(self, options, command=()):
        return f"cd {CHECKOUT} && sudo useradm start {options} {shlex.join(as_argv(command))}"

    def task(self, options, command=(), stdin=""):
        return self.run(self.line(options, command), "alice", stdin, timeout=60)

    def detach(self, name, command):
        result = self.task(f"--task {name} --detach", command)
        assert result.status == 0 and f"Started the task {name}." in result.out, result

    def brief(self, options, command):
        """Detaches a command that ends at once, until start has seen that: it waits only for a
        moment, which a busy machine may spend on others."""

        def attempt():
            result = self.task(f"{options} --detach", command)
            return not re.search("Started the task|already running", result.out) and result

        return wait_until(attempt, 60, "start never saw the command end")

    def ps(self):
        return self.do("ps web --json").json()["projects"][0]

    def commands(self, task=...):
        return {p["command"] for p in self.ps()["processes"] if task in (..., p["task"])}


def make_project(box):
    box.ok(
        f"""set -e; git init -q -b main ~/lib; cd ~/lib; echo library >lib.c
        git add .; {COMMIT} -m lib
        git init -q -b main {CHECKOUT}; cd {CHECKOUT}; mkdir src; echo one >src/file
        git lfs track '*.bin'; echo large >data.bin
        git -c protocol.file.allow=always submodule add -q ~/lib vendor/lib
        git add .; {COMMIT} -m first; git branch older""",
        "alice",
    )
    box.ok(f"sudo useradm add-project web --from {CHECKOUT}", "alice")


@pytest.fixture(scope="session")
def desk_layers(layers, add_layer):
    return add_layer(layers["installed"], make_project)


@pytest.fixture
def desk(desk_layers):
    with Desk(desk_layers) as machine:
        yield machine
