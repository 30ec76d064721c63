"""useradm log and useradm status."""

import json

import pytest


@pytest.fixture
def box(box):
    box.do("allow app run '/usr/bin/echo {text}'")
    return box


def test_every_decision_reaches_the_log_and_syslog(box):
    syslog = box.listen_to_syslog()
    box.enter("sudo echo yes; sudo id")
    box.run("sudo -n useradm enter app", user="proj-app")
    records = box.log("app")
    assert [(r["event"], r["decision"]) for r in records[2:]] == [
        ("entry", "allow"),
        ("sudo", "allow"),
        ("exit", "allow"),
        ("sudo", "deny"),
        ("sudo", "deny"),
    ]
    assert records[3]["argv"] == ["echo", "yes"] and records[3]["call"] == records[4]["call"]
    assert records[5]["allow"] == "sudo useradm allow app run /usr/bin/id"
    assert [line[:11] for line in syslog()] == ["<85>useradm"] * 3 + ["<84>useradm"] * 2
    assert "app exit status=0 as=root: echo yes" in box.do("log").out


def test_filters(box):
    box.do("add-project web")
    box.enter("sudo id")
    box.enter("sudo ls", "web")
    assert [r["argv"] for r in box.log("--denied")] == [["id"], ["ls"]]
    assert [r["argv"] for r in box.log("web --denied --since 1h")] == [["ls"]]
    assert box.log("--since 2099-01-01") == [] and box.log("--since 2020-01-01") == box.log()
    box.rejects("log --since whenever", "no time")
    box.rejects("log ghost", "no project")
    box.do("remove-project web")
    assert box.log("web")[-1]["argv"] == ["remove-project", "web"]


def test_the_callers_time_zone_does_not_move_a_record(box):
    box.inside("TZ=XXX+12 sudo echo a; TZ=XXX-12 sudo echo b")
    assert len([r for r in box.log("--since 10m") if r["event"] == "sudo"]) == 2
    assert box.log()[-1]["time"][:13] <= box.ok("date -u +%FT%H").strip()


def test_control_characters_forge_nothing(box):
    syslog = box.listen_to_syslog()
    before = len(box.log())
    hostile = b"x\n2031-01-01T00:00:00Z app sudo allow\x1b]0;t\x07\x7f\xc2\x9b\xff\xe2\x80\xae"
    box.enter(["sudo", "echo", hostile])
    box.enter(["sudo", hostile])
    for text in (box.do("log").out, box.do("log --json").out):
        lines = text.split("\n")[:-1]
        assert len(lines) == before + 5 and all(x.isascii() and x.isprintable() for x in lines)
    assert all(line.isprintable() for line in syslog() + box.inside("useradm status").split("\n"))


@pytest.mark.thorough
def test_a_refusal_loop_is_bounded_and_pushes_nothing_out(box):
    syslog = box.listen_to_syslog()
    box.do("add-project web")
    box.enter("sudo id", "web")
    box.inside("sudo echo kept")
    box.enter("big=$(printf '\\1%.0s' $(seq 9000)); for i in $(seq 400); do sudo id $big; done")
    assert box.path("/var/log/useradm/70000/refusals.jsonl.1").exists()
    assert int(box.ok("du -sk /var/log/useradm").split()[0]) < 2200
    assert len(syslog()) < 130
    assert ["echo", "kept"] in [r.get("argv") for r in box.log("app")]
    assert [r["argv"] for r in box.log("web --denied")] == [["id"]]


def test_follow_goes_on_across_a_rotation(box):
    box.enter("sudo id 1")
    follower = box.start("useradm log app --denied -f --json")
    assert json.loads(follower.stdout.readline())["argv"] == ["id", "1"]
    box.ok("cd /var/log/useradm/70000; mv refusals.jsonl refusals.jsonl.1")
    box.enter("sudo id 2")
    assert json.loads(follower.stdout.readline())["argv"] == ["id", "2"]


def test_half_a_line_costs_only_itself(box):
    box.ok("""printf '{"time":"20' >> /var/log/useradm/70000/actions.jsonl""")
    box.inside("sudo echo after")
    assert [r["event"] for r in box.log()] == ["admin", "admin", "entry", "sudo", "exit"]


def test_only_root_reads_the_log(box):
    for user in ("bob", "proj-app"):
        assert box.run("cat /var/log/useradm/70000/actions.jsonl", user=user).status == 1


def test_status_tells_a_project_what_it_may_do_and_what_was_refused(box):
    box.do("allow app apt jq")
    box.do("add-project web")
    box.enter("sudo cat /webs-business", "web")
    box.enter("sudo apt install nmap")
    text = box.inside("useradm status")
    for part in ("/usr/bin/echo {text}", "jq", "allow app apt nmap", "waiting", "alice"):
        assert part in text
    assert "webs-business" not in text and "webs-business" in box.inside("useradm status", "web")
    status = json.loads(box.inside("useradm status --json"))
    assert [r["argv"] for r in status["refusals"]] == [["apt", "install", "nmap"]]
    assert [(r["argv"][0], r["state"]) for r in status["requests"]] == [("apt", "waiting")]
    for line in ("useradm status web", "sudo useradm status web", "sudo useradm list"):
        assert box.enter(line).status == 1
    assert "webs-business" in box.do("status web").out


def test_status_explains_no_new_privs(box):
    result = box.enter("setpriv --no-new-privs useradm status")
    assert result.status == 1 and "no_new_privs" in result.err and "sandbox" in result.err
