import json
import re

import pytest

from tests.machine import wait_until


def ask(box, command, name="app"):
    refused = box.enter(command, name)
    assert refused.status == 1 and refused.out == ""
    return re.search(r"sudo useradm approve ([0-9a-f]{12})\n", refused.err)[1]


def test_an_approval_works_once_for_that_project_target_and_argv(box):
    box.do("add-project web")
    request = ask(box, "sudo id -u")
    assert ask(box, "sudo id -u") == request
    assert [(r["id"], r["project"], r["argv"]) for r in box.requests()] == [
        (request, "app", ["id", "-u"])
    ]
    box.ok(f"sudo useradm approve {request}", user="alice")
    assert box.requests() == []
    for other in ("sudo id -g", "sudo id -u -n", "sudo -u bob id -u", "sudo id '-u '"):
        ask(box, other)
    ask(box, "sudo id -u", "web")
    assert box.inside("sudo id -u") == "0\n"
    assert ask(box, "sudo id -u") != request
    box.rejects(f"approve {request}", "no request")


def test_of_parallel_calls_only_one_spends_it(box):
    box.do(["approve", ask(box, "sudo id -u")])
    assert box.enter("for i in $(seq 12); do sudo id -u & done; wait").out == "0\n"


def test_approvals_and_requests_expire(box):
    request = ask(box, "sudo id -u")
    box.do(["approve", request])
    path = f"/var/lib/useradm/requests/70000/{request}"
    stored = json.loads(box.read(path))
    assert stored["expires_at"] - stored["asked_at"] in range(3600, 3700)
    box.write(path, json.dumps(stored | {"expires_at": 1}), 0o600)
    assert ask(box, "sudo id -u") != request


def test_always_stores_literals(box):
    box.do(["approve", ask(box, "sudo echo '{text}' '*'"), "--always"])
    assert box.inside("sudo echo '{text}' '*'; sudo echo '{text}' '*'") == "{text} *\n" * 2
    ask(box, "sudo echo other '*'")
    box.do(["approve", ask(box, "sudo apt-get install -y nmap=1 jq"), "--always"])
    grants = [(g["kind"], g["value"], g["expires_at"]) for g in box.show()["grants"]]
    assert grants[1:] == [("apt", "nmap", None), ("apt", "jq", None)]


def test_for_stores_a_grant_that_expires(box):
    box.do(["approve", ask(box, "sudo id -u"), "--for", "1h"])
    assert box.inside("sudo id -u; sudo id -u") == "0\n0\n"
    assert box.show()["grants"][0]["expires_at"]


def test_auth_approve_asks_each_time(box):
    box.do("allow app run '/usr/bin/id {-u|-g}' --auth approve")
    box.do("allow app run '/usr/bin/id -u'")
    box.do(["approve", ask(box, "sudo id -u")])
    assert box.inside("sudo id -u") == "0\n"
    request = ask(box, "sudo id -u")
    box.rejects(f"approve {request} --always", "--auth approve")
    box.do(f"approve {request} --for 1h")
    assert box.inside("sudo id -u; sudo id -u") == "0\n0\n"
    box.do("revoke app run '/usr/bin/id {-u|-g}' '/usr/bin/id -u'")
    ask(box, "sudo id -u")


def test_a_denial_is_told_and_not_asked_again(box):
    request = ask(box, "sudo id")
    box.do(["deny", request])
    assert "has denied" in box.enter("sudo id").err and box.requests() == []
    box.rejects(f"approve {request}", "was denied")
    for bad in ("../70000", "0" * 12, request + "0", ""):
        box.rejects(["approve", bad], "no request")


def test_an_approval_does_not_outlast_a_new_hole_or_a_disable(box):
    box.script("/usr/local/sbin/tool", "echo ran")
    box.do(["approve", ask(box, "sudo tool")])
    box.do("disable app")
    assert box.run("sudo tool", user="proj-app").status == 1
    box.do("enable app")
    box.ok("chmod o+w /usr/local/sbin/tool")
    assert box.enter("sudo tool").status == 1
    box.ok("chmod o-w /usr/local/sbin/tool")
    assert box.inside("sudo tool") == "ran\n"


def test_the_queue_is_capped_for_each_project(box):
    box.do("add-project web")
    flood = box.enter("for i in $(seq 30); do sudo echo $i & done; wait")
    assert flood.err.count("no request was left") == 10 and len(box.requests()) == 20
    ask(box, "sudo id", "web")


def test_what_the_owner_reads_is_escaped(box):
    ask(box, ["sudo", "echo", "\x1b[2K\rsafe\n\u202e\x7f\x9b"])
    for flags in ("", "--json"):
        shown = box.do(f"requests {flags}").out
        assert shown.isascii() and shown.replace("\n", "").isprintable()
    assert "$'\\x1b[2K\\x0dsafe\\x0a\\xe2\\x80\\xae" in box.do("requests").out


def test_follow_shows_each_new_request(box):
    first = ask(box, "sudo id -u")
    follower = box.start("useradm requests -f --json")
    assert json.loads(follower.stdout.readline())["id"] == first
    second = ask(box, "sudo id -g")
    assert json.loads(follower.stdout.readline())["id"] == second


def test_the_notify_command_runs_once_a_request_and_is_not_waited_for(box):
    body = '{ id; echo "$@" "$FOO"; cat; } >> /tmp/told; sleep 600'
    box.script("/etc/useradm/notify", body)
    request = ask(box, "FOO=1 sudo id -u")
    ask(box, "sudo id -u")
    wait_until(lambda: box.run("grep -c argv /tmp/told").out == "1\n")
    ids, arguments, document = box.read("/tmp/told").splitlines()
    assert (ids, arguments) == ("uid=0(root) gid=0(root) groups=0(root)", f"{request} app ")
    assert json.loads(document)["argv"] == ["id", "-u"]


@pytest.mark.parametrize("change", ["chown alice", "chmod o+w"])
def test_a_notify_command_that_is_not_roots_alone_does_not_run(box, change):
    box.script("/etc/useradm/notify", "touch /tmp/told")
    box.ok(f"{change} /etc/useradm/notify")
    assert "nobody was notified" in box.enter("sudo id").err
    assert len(box.requests()) == 1 and not box.path("/tmp/told").exists()
    box.script("/etc/useradm/notify", "touch /tmp/told")
    box.ok("chown root /etc/useradm/notify")
    ask(box, "sudo id -g")
    wait_until(box.path("/tmp/told").exists)


@pytest.mark.parametrize(
    "line, advice",
    [
        ("mkdir -p srv/cache; sudo rm -rf srv/cache", "    rm -rf srv/cache"),
        ("cd /etc; sudo cat hostname", "give a full path"),
        ("echo new | sudo tee /etc/motd", "/usr/bin/tee /etc/motd' --stdin"),
        ("sudo chown proj-app ~/out", "need no sudo"),
        ("sudo dpkg -i ~/x.deb", "check and install it"),
        ("sudo nice apt-get remove -y less", "nice sudo apt-get remove -y less"),
        ("sudo timeout 60 sh -c id", "timeout 60 sudo sh -c id"),
        ("sudo env -i TOKEN=hush id", "no variable"),
    ],
)
def test_what_a_request_would_misrepresent_leaves_none(box, line, advice):
    assert advice in box.enter(line).err and box.requests() == []
    ask(box, "sudo rm -rf /srv/cache")
    assert len(box.requests()) == 1


def test_the_log_has_a_refused_commands_arguments_but_not_its_variables(box):
    box.enter("sudo env -i TOKEN=hush id")
    (record,) = box.log("--denied")
    assert record["reason"] == "environment" and "hush" not in box.do("log --json").out
    box.enter("sudo id hush")
    assert "hush" in box.do("log --json").out


def test_a_request_warns_of_paths_that_are_not_what_they_seem(box):
    ask(box, "cd /; sudo touch flag")
    ask(box, "sudo touch /tmp/flag")
    shown = box.do("requests").out
    assert "the command runs in /" in shown and "not the session's" in shown


def test_renewing_an_expired_grant_keeps_its_terms(box):
    box.do("secret set app token", stdin="value")
    box.do("allow app run 'printenv T' --auth password --secret T=token --for 1h")
    box.do("allow app apt jq --auth password --for 1h")

    def expire(state):
        for grant in state["projects"][0]["grants"]:
            grant["expires_at"] = 1

    box.edit_state(expire)
    assert "--auth password --secret T=token" in box.enter("sudo printenv T").err
    for line in ("sudo printenv T", "sudo apt install jq"):
        box.do(["approve", ask(box, line), "--always"])
    assert [(g["auth"], g["expired"]) for g in box.show()["grants"]] == [("password", False)] * 2
    assert box.inside("sudo -S printenv T", stdin=box.do("password app").out) == "value\n"
