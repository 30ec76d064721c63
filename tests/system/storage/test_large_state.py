"""Beside many projects, add-project and netd read only outlines of most."""

import json
import re

from tests.system.conftest import STATE
from tests.system.world import GOOD, World

COUNT = 200


def lines_by_name(box):
    lines = box.read(STATE).splitlines()[1:-1]
    return {json.loads(line.rstrip(","))["name"]: line.rstrip(",") for line in lines}


def test_outlines_lose_nothing_and_hide_nothing_that_counts(fresh):
    box, world = fresh, World(fresh)
    projects = [
        {"name": f"p{n}", "owners": ["alice"], "allow": {"run": [f"/usr/bin/id p{n}"]}}
        for n in range(COUNT)
    ]
    projects[100]["allow"]["login"] = ["sshd"]
    projects[101]["allow"]["mount"] = ["/home/alice/data:/data:rw"]
    for number in 110, 111:
        projects[number]["network"] = "allowlist"
    projects[111]["allow"]["net"] = [f"{GOOD}:22"]
    box.ok("mkdir ~/data", "alice")
    box.do("apply -", stdin=json.dumps({"version": 1, "projects": projects}))
    assert len(box.read(STATE)) > 64 * 1024
    before = lines_by_name(box)
    sshd = "cat /etc/ssh/sshd_config.d/*useradm*"
    logins = box.ok(sshd)

    box.do("add-project new --owner alice")
    after = lines_by_name(box)
    assert after.pop("new") and after == before
    assert "/home/alice/data" in box.read(STATE).splitlines()[0]
    assert "proj-new" in box.ok(sshd) and re.sub("[ ,]proj-new", "", box.ok(sshd)) == logins
    world.reaches("p111", f"tcp {GOOD} 22")
    world.is_refused("p110", f"tcp {GOOD} 22")

    # The project that is named is read whole, and so is changed and keeps its grants.
    box.do("add-project p120 --owner bob")
    assert box.show("p120")["owners"] == ["alice", "bob"]
    assert len(box.show("p120")["grants"]) == 1

    # An edit by hand is checked, wherever it is.
    box.write(STATE, box.read(STATE).replace('id p130"', 'id p130","odd":1'), 0o600)
    box.rejects("add-project other", "is damaged")
