"""An update and its install are one request, and what is installed needs none."""

import pytest

from tests.system.apt_repository import publish
from tests.system.grants.test_apt import installed

LINE = "sudo apt update && sudo apt install -y jq"


@pytest.fixture
def box(box, repository):
    """apt has no lists yet, so an install works only after a real update."""
    publish(box, repository)
    return box


@pytest.mark.parametrize(
    "line, stdin, answer",
    [
        (LINE, "", []),
        (
            "set -e; timeout 60 sudo -E apt-get -qq update\n"
            "sudo env DEBIAN_FRONTEND=noninteractive /usr/bin/apt-get -y \\\n install jq less",
            "",
            ["--always"],
        ),
        ("cat > /tmp/s; cd /tmp; dash -e s", f"cd /; {LINE}", []),
    ],
)
def test_an_update_and_an_install_take_one_approval(box, line, stdin, answer):
    for _ in range(2):
        refused = box.enter(line, stdin=stdin)
        assert refused.status == 1 and "lists were not updated" in refused.out
    (request,) = box.requests()
    assert (request["kind"], request["value"], request["stores"]) == ("apt", "jq", ["apt jq"])
    assert "apt update comes with it" in box.do("requests").out
    assert "Candidate" not in box.ok("apt-cache policy jq")
    box.do(["approve", request["id"], *answer])
    assert "not updated" not in box.inside(line, stdin=stdin)
    assert installed(box) == {"jq", "libjq"} and box.requests() == []
    assert box.enter("sudo apt update").status == (0 if answer else 1)


def test_a_script_that_only_updates_fails_as_it_always_did(box):
    def is_put_off(script, call):
        result = box.enter(f"cat > /tmp/s; chmod +x /tmp/s; {call}", stdin=f"{script}\n")
        assert result.status == (0 if "not updated" in result.out else 1), result
        return result.status == 0

    both = "#!/bin/bash\n(sudo apt update; exit $?); exit\nsudo apt install jq"
    for call in ("/tmp/s", "bash -eo pipefail /tmp/s", "sh < /tmp/s"):
        assert is_put_off(both, call) and box.requests() == [], call
    assert not is_put_off(both, "cat /tmp/s | sh")
    for call in ("bash /tmp/s", "sh < /tmp/s", f"sh /tmp/s; exit; {LINE}"):
        assert not is_put_off("sudo apt update # then apt install", call), call
    assert [request["kind"] for request in box.requests()] == ["run"]


def test_an_update_at_a_terminal_is_put_off_and_still_asks(box):
    terminal = box.terminal("useradm enter app -- bash --norc -i")

    def status_of(line):
        terminal.sendline(f"{line}; echo status=$?")
        terminal.expect(r"status=(\d)")
        return int(terminal.match[1])

    assert status_of("sudo -l apt update") == 1 and status_of("sudo apt update") == 0
    (request,) = box.requests()
    assert (request["value"], request["rating"]) == ("/usr/bin/apt update", "reviewed")
    assert status_of("""perl -e 'exit !!system qw(sudo apt update)'""") == 1
    box.do(["approve", request["id"]])
    assert status_of("sudo apt update") == 0 and "Candidate" in box.ok("apt-cache policy jq")
    assert status_of(LINE) == 1
    (request,) = box.requests()
    box.do(["approve", request["id"]])
    assert status_of(LINE) == 0 and "jq" in installed(box) and box.requests() == []


def test_an_update_alone_is_refused_and_then_answered_with_the_install(box):
    assert box.enter("sudo apt-get update && pip install x").status == 1
    assert [request["kind"] for request in box.requests()] == ["run"]
    box.enter("sudo apt-get install nmap")
    (request,) = box.requests()
    assert request["id"] in box.enter("sudo apt update").err
    box.do(["deny", request["id"]])
    assert box.requests() == [] and "has denied" in box.enter("sudo apt-get update").err

    box.do("allow app apt jq --auth approve")
    box.enter(LINE)
    (request,) = box.requests()
    box.do(["approve", request["id"]])
    box.do("allow app run '/usr/bin/apt update' --auth approve")
    assert box.enter("sudo apt update").status == 1
    box.do("allow app run '/usr/bin/apt update'")
    box.inside(LINE)
    assert "jq" in installed(box)


def test_what_is_installed_needs_no_grant_and_is_never_upgraded(box):
    box.ok("apt-get update && apt-get install -y g++ jq nmap libssl-dev")
    native = box.ok("dpkg --print-architecture").strip()

    def edit(package, old, new):
        box.ok(["sed", "-i", f"/^Package: {package}$/,/^$/s/{old}/{new}/", "/var/lib/dpkg/status"])

    def version():
        return box.ok(["dpkg-query", "-Wf", "${Version}", "g++"])

    edit("g++", "^Version: 1", "Version: 0.9")
    result = box.inside(f"sudo apt update && sudo apt install -y g++ g++=0.9 less:{native} apt")
    assert "already installed: g++ (0.9), less (" in result and box.requests() == []
    box.do("allow app apt python3-yaml")
    box.inside("sudo apt-get install g++ python3-yaml")
    assert "python3-yaml" in installed(box) and version() == "0.9"

    edit("nmap", "ok installed", "ok half-configured")
    edit("libssl-dev", "install ok installed", "deinstall ok config-files")
    lines = ["g++=1", "--REINSTALL g++", "--only-upgrade g++", "less:s390x", "g++/sid", "g++-"]
    for line in [*lines, "nmap", "libssl-dev", "less g++=1"]:
        refused = box.enter(f"sudo apt-get install {line}")
        assert refused.status == 1 and "may not" in refused.err, line
    box.write("/var/lib/dpkg/updates/0000", "")
    assert box.enter("sudo apt-get install less").status == 1
    box.ok("rm /var/lib/dpkg/updates/0000")

    box.do("allow app apt g++")
    box.inside("sudo apt-get install g++")
    assert version() == "1"
