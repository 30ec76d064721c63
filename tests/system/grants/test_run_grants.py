"""`run` grants: what matches, what a refusal says, and sudo's own options."""

import re
import shlex

import pytest

from tests.machine import wait_until

DEPLOY = "/usr/local/sbin/deploy"


@pytest.fixture
def box(box):
    box.script(DEPLOY, 'echo "$(id -un):" "$@"')
    box.do(["allow", "app", "run", DEPLOY + " {staging|prod} [--retries={int:1-9}]"])
    return box


def test_matching_calls_run_as_root_and_check_agrees(box):
    for line in ["deploy prod", f"{DEPLOY} staging --retries=3", "//usr/local/./sbin/deploy prod"]:
        assert box.inside(f"sudo {line}").startswith("root: ")
        assert box.do(f"check app sudo --json -- {line}").json()["reason"] == "granted"


@pytest.mark.parametrize(
    "line, named",
    [
        ("deploy production", "'production'"),
        ("deploy prod --retries=10", "'--retries=10'"),
        ("deploy prod extra", "'extra'"),
        ("deploy 'prod --retries=3'", "'prod --retries=3'"),
        ("deploy 'prod\\'", "'prod\\'"),
        ("deploy", "more arguments"),
        ("id", "/usr/bin/id"),
        ("nonesuch", "command not found"),
        ("/usr/bin/nonesuch", "command not found"),
        ("./deploy prod", "no relative path"),
        ("/usr/local/sbin/../sbin/deploy prod", "no relative path"),
        ("useradm allow app run /bin/sh", "own terminal"),
    ],
)
def test_a_refusal_names_the_argument_and_check_agrees(box, line, named):
    refused = box.enter(f"cd /usr/local/sbin; sudo {line}")
    assert (refused.status, refused.out) == (1, "") and named in refused.err
    checked = box.useradm(f"check app sudo -- {line}")
    assert checked.status == 1 and named in checked.out


@pytest.mark.parametrize(
    "argument",
    [b"a b", b"it's", b"$(id)`id`;", b"*", b"{a|b}", b"[x]", b"x...", b"", b"a\nb", b"\xff\x1b[2J"],
)
def test_the_printed_line_grants_that_command_and_no_other(box, argument):
    refusal = box.enter(["sudo", "deploy", argument]).err
    assert len(refusal.splitlines()) == 4 and "\x1b" not in refusal
    box.ok(["sh", "-c", re.search("always: +(.*)", refusal)[1]], user="alice")
    assert box.enter(["sudo", "deploy", argument]).status == 0
    for other in ([b"a"], [b"x"], [argument + b"x"], [argument, argument], []):
        assert box.enter(["sudo", "deploy", *other]).status == 1


def test_the_callers_path_and_links_choose_nothing(box):
    box.do("allow app run 'id -u'")
    assert box.show()["grants"][-1]["value"] == "/usr/bin/id -u"
    box.inside("printf '#!/bin/sh\necho mine' > id; chmod +x id; ln -s /usr/bin/id link")
    assert box.inside("PATH=$HOME:$PATH; sudo id -u; sudo /bin/id -u") == "0\n0\n"
    assert box.enter("sudo ~/link -u").status == 1


def test_revoking_takes_any_spelling_and_is_all_or_nothing(box):
    box.do("allow app run '/bin/id   -u'")
    box.rejects("revoke app run 'id -u' /usr/bin/ls", "no grant")
    box.inside("sudo id -u")
    box.do("revoke app run '/usr/bin/id -u'")
    assert box.enter("sudo id -u").status == 1
    box.ok(f"rm {DEPLOY}")
    box.do(["revoke", "app", "run", box.show()["grants"][0]["value"]])
    assert box.show()["grants"] == []


def test_grants_are_per_project(box):
    box.do("add-project web")
    assert box.enter("sudo deploy prod", "web").status == 1
    box.inside("sudo deploy prod")


def test_a_grant_expires_whatever_the_callers_time_zone(box):
    box.do("allow app run /usr/bin/id --for 1h")
    box.inside("TZ=XXX-24 sudo id")
    box.do("allow app run /usr/bin/id --for 1s")
    wait_until(lambda: "expired" in box.enter("TZ=XXX+24 sudo id").err)
    assert box.show()["grants"][1]["expired"] is True


def test_a_target_must_be_the_grants(box):
    box.ok("usermod -aG users bob")
    box.do("allow app run /usr/bin/id --as bob")
    for options in ["-u bob", "-u '#1001'", "-u bob -g bob"]:
        assert box.inside(f"sudo {options} id") == box.ok("id bob")
    assert "sudo -u bob" in box.enter("sudo id").err
    for options in ["-u alice", "-u '#-1'", "-u '#4294967295'", "-u '#4294967296'", "-u proj-app"]:
        assert box.enter(f"sudo {options} id").status == 1
        assert box.enter(f"sudo {options} deploy prod").status == 1
    assert box.enter("sudo -u bob -g shadow id").status == 1
    box.inside("sudo -u root deploy prod && sudo -u '#0' deploy prod")


@pytest.mark.parametrize("option", ["-s", "-i", "-e", "-P", "-C 9", "-h other", "-R /", "-D /tmp"])
def test_options_that_would_widen_a_grant_are_refused(box, option):
    refused = box.enter(f"sudo {option} {DEPLOY} prod")
    assert (refused.status, refused.out) == (1, "") and f"sudo {option[:2]}" in refused.err
    box.inside(f"sudo -n -H -E -k -S -p x -- {DEPLOY} prod")


@pytest.mark.parametrize(
    "form", ["BASH_ENV=hush", "--preserve-env=BASH_ENV", "env BASH_ENV=hush", "-r x", "-T 1"]
)
def test_variables_and_other_settings_are_refused(box, form):
    refused = box.enter(f"BASH_ENV=hush sudo {form} deploy prod")
    assert (refused.status, refused.out) == (1, "")
    assert len(box.log("--denied")) == 1
    assert "hush" not in box.do("log").out + box.do("log --json").out
    box.enter("sudo deploy hush")
    assert "hush" in box.do("log").out
    box.inside("sudo DEBIAN_FRONTEND=noninteractive env LC_ALL=C deploy prod")


def test_sudos_other_modes(box):
    assert "{staging|prod}" in box.inside("sudo -l")
    assert box.inside("sudo -l deploy prod") == f"{DEPLOY} prod\n"
    assert box.enter("sudo -l deploy other").status == 1
    assert box.enter("sudo -l -U alice").status == 1
    assert "useradm policy plugin version" in box.inside("sudo -V")
    assert box.inside("sudo -v && sudo -nv && sudo -k && sudo -K && sudo -n true") == ""
    assert box.requests() == []


def test_huge_commands_are_refused_by_a_stated_limit(box):
    box.do(f"allow app run '{DEPLOY} {{text}}...'")
    box.inside("sudo deploy $(seq 1000)")
    assert "1024 words" in box.enter("sudo deploy $(seq 5000)").err


@pytest.mark.parametrize(
    "arguments, cause, status",
    [
        ("run '/usr/bin/id *'", "bare *", 1),
        ("run '/usr/bin/id {num}'", "{num} is no type", 1),
        ("run '/usr/bin/id {a|b'", "not closed", 1),
        ("run '/usr/bin/{id|ls}'", "one program", 1),
        ("run ''", "empty", 1),
        ("run bin/deploy", "not an absolute path", 1),
        ("run /usr/bin/nonesuch", "No such file", 1),
        ("run /usr/bin/id /etc/passwd", "pair of quotes", 1),
        ("run /usr/bin/id alice", shlex.quote("/usr/bin/id alice"), 64),
        ("run /usr/bin/id --auth maybe", "maybe", 64),
        ("run /usr/bin/id --for soon", "no duration", 1),
        ("run /usr/bin/id --as ghost", "no user 'ghost'", 1),
        ("run /usr/bin/id --as proj-app", "project's user", 1),
        ("run /usr/bin/id --secret TOKEN=missing", "no secret", 1),
        ("fly /usr/bin/id", "no kind", 64),
        ("apt jq --stdin", "means nothing", 64),
    ],
)
def test_bad_grants_change_nothing(box, arguments, cause, status):
    box.rejects(f"allow app {arguments}", cause, status)
