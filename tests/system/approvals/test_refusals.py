"""What a refusal and a request show, and what each answer stores."""

import re

import pytest

from tests.system.approvals.test_approvals import ask


@pytest.mark.parametrize(
    "line, proof",
    [
        ("sudo chown -R $USER:$USER .", "true"),
        ("sudo rm -rf modules", "! test -e modules"),
        ("sudo mkdir -p ~/a/b", "test -d a/b"),
        ("sudo ./setup", "test -e done"),
        ("sudo bash setup", "test -e done"),
        ("sudo install -o root -g root -m 0755 setup /usr/local/bin/tool", "tool"),
        ("sudo mv setup /usr/local/bin/", "setup"),
        ("sudo tar -C /opt -xzf tool.tgz", "test -x .local/opt/setup"),
    ],
)
def test_what_needs_no_root_ends_in_a_line_without_sudo(box, line, proof):
    box.inside("mkdir -p modules/x; echo 'touch done' > setup; chmod +x setup")
    box.inside("tar czf tool.tgz setup")
    first, instead = box.enter(line).err.splitlines()
    assert first.endswith("Run it this way:") and "sudo" not in instead
    box.inside(instead)
    box.inside(proof)
    assert box.requests() == []


@pytest.mark.parametrize(
    "line, advice",
    [
        ("echo id | sudo bash", "ask an owner to read the script"),
        ("echo deb | sudo tee /etc/apt/sources.list.d/x.list", "add the apt source"),
        ("sudo usermod -aG sudo $USER", "ask an owner"),
        ("sudo cat /etc/shadow", "ask an owner (alice)"),
        ("sudo cp .profile /etc/cron.d/job", "install the job"),
        ("sudo chown root .profile", "ask an owner"),
        ("sudo -u $USER id", "run it without sudo"),
    ],
)
def test_what_no_safe_grant_covers_is_left_to_an_owner(box, line, advice):
    refusal = box.enter(line).err
    assert advice in refusal and refusal.count("\n") == 1 and "--unsafe" not in refusal
    assert box.requests() == [] and "allow" not in box.log("--denied")[-1]
    ask(box, "sudo cat /etc/hostname")


def test_a_shell_is_shown_the_direct_form(box):
    for script, direct in [
        ("apt-get update && apt-get install jq", "sudo apt-get update && sudo apt-get install jq"),
        ("umask 022; id", "umask 022; sudo id"),
        ("cd /srv; ls", None),
        ("id $(id)", None),
    ]:
        lines = box.enter(["sudo", "bash", "-ec", script]).err.splitlines()
        assert "may not run the shell" in lines[0]
        assert lines[1:] == ([f"    {direct}"] if direct else [])
    assert box.requests() == [] and box.log("--denied")[-1]["reason"] == "shell"


def test_a_relative_path_outside_the_project_is_spelled_out(box):
    assert box.enter("cd /etc; sudo cat hostname").err.endswith("    sudo cat /etc/hostname\n")
    assert box.requests() == []


def test_a_refusal_tells_nothing_of_what_the_caller_cannot_see(box):
    box.ok("mkdir -p /root/there /opt/closed; touch /root/there/name /opt/closed/name")
    box.ok("chmod 700 /opt/closed; ln -s /etc/shadow /opt/closed/link")

    def refusal(line, name):
        result = box.run(line.replace("NAME", name), user="proj-app")
        assert result.status == 1
        return re.sub("[0-9a-f]{12}", "", result.err.replace(name, "NAME"))

    box.script("/usr/local/bin/tool", "true")
    for line in ("sudo tool /root/there/NAME", "sudo cat /opt/closed/NAME", "sudo /root/NAME"):
        assert refusal(line, "name") == refusal(line, "absent") == refusal(line, "link")

    # A session can make a directory of its own at a path that is root's in the host's view.
    box.ok("mkdir -m 700 /tmp/hidden; touch /tmp/hidden/name")
    inside = "mkdir -p /tmp/hidden; cd /tmp/hidden; sudo tool"
    for name in ("name", "absent"):
        ask(box, f"{inside} {name}")
    assert "is not yours" in box.enter(f"{inside} $(touch /tmp/hidden/own; echo own)").err

    # A directory of root's can be inherited, but not looked into.
    become = "cd /root/there; chmod 700 .; setpriv --reuid 70000 --regid 70000 --clear-groups"
    for name in ("name", "absent"):
        assert "useradm approve" in box.run(f"{become} sudo tool -v {name}").err


@pytest.mark.parametrize(
    "line, stores, scope",
    [
        ("sudo id -u", ["run '/usr/bin/id -u'"], None),
        ("sudo -u bob id", ["run /usr/bin/id --as bob"], None),
        ("sudo apt-get install -y jq nmap", ["apt jq", "apt nmap"], None),
        ("sudo systemctl restart cron", ["service cron.service"], "disable"),
        ("sudo systemctl status cron", ["run '/usr/bin/systemctl status cron'"], None),
    ],
)
def test_an_answer_stores_what_the_request_and_the_refusal_show(box, line, stores, scope):
    refusal = box.enter(line).err
    (request,), listed = box.requests(), box.do("requests").out
    assert request["stores"] == stores and all(f"store: {each}\n" in listed for each in stores)
    if scope:
        assert scope in request["scope"] and request["scope"] in refusal
        assert request["scope"] in listed
    else:
        assert request["scope"] is None and refusal.count("\n") == 4
    assert box.do(f"approve {request['id']} --always --json").json()["stored"] == stores
    grants = box.show()["grants"]
    assert len(grants) == len(stores)
    assert not box.ok(["sh", "-c", re.search("always: +(.*)", refusal)[1]], "alice").count("now")


def test_what_was_not_shown_is_not_stored(box):
    box.do("allow app apt jq --for 1h")
    request = ask(box, "sudo apt-get install -y jq nmap")
    box.edit_state(lambda state: state["projects"][0]["grants"][0].update(expires_at=1))
    assert ask(box, "sudo apt-get install -y jq nmap") == request
    assert box.requests()[0]["stores"] == ["apt nmap"]
    box.rejects(f"approve {request} --always", "would now store apt jq, apt nmap")
    assert box.do(f"approve {request} --always --json").json()["stored"] == ["apt jq", "apt nmap"]


@pytest.mark.parametrize(
    "command",
    [
        "tee /home/alice/.bashrc",
        "sh -c cat\\>\\>/home/alice/.profile",
        "sh -c 'cd /home/proj-app && make'",
        "python3 -W ignore",
        "rm -rf .profile",
    ],
)
def test_a_shadow_that_would_mislead_leaves_no_request(box, command):
    refusal = box.enter(f"echo id | sudo /usr/libexec/useradm/shadow {command}").err
    assert box.requests() == [] and "useradm allow" not in refusal
    ask(box, "sudo /usr/libexec/useradm/shadow id -u")


def test_a_shadow_that_is_approved_once_gets_no_input(box):
    line = "echo text | sudo /usr/libexec/useradm/shadow cat"
    box.do(["approve", ask(box, line)])
    assert box.inside(line) == ""
    request = ask(box, line)
    assert "input" in box.requests()[0]["scope"]
    box.do(["approve", request, "--always"])
    assert box.inside(line) == "text\n"


def test_a_program_that_only_root_can_read_can_be_asked_for(box):
    box.script("/usr/local/sbin/tool", "echo ran")
    box.ok("chmod 700 /usr/local/sbin/tool /usr/local/sbin")
    box.do(["approve", ask(box, "sudo tool")])
    assert box.inside("sudo tool") == "ran\n"


def test_without_the_decider_a_refusal_offers_nothing_and_plain_grants_work(box):
    box.do("allow app run 'id -u'")
    box.ok("mv /usr/libexec/useradm/decide /root")
    refusal = box.enter("sudo id -g").err
    assert "without an answer" in refusal and "useradm allow" not in refusal
    assert box.requests() == [] and box.inside("sudo id -u") == "0\n"
    box.ok("mv /root/decide /usr/libexec/useradm")
    ask(box, "sudo id -g")


def test_no_line_is_offered_that_would_still_need_root(box):
    refusal = box.enter("sudo update-alternatives --install /usr/bin/x x /opt/x 1").err
    assert "Run it this way" not in refusal and "useradm approve" in refusal
