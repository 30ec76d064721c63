"""Allocations in the sudo plugin and the PAM module fail in turn, from outside the product.

The answer must be a denial. Where libc, or a slower way of our own, makes up for the failure, it
may instead be exactly what a run with all its memory gives.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HERE = Path(__file__).with_name("allocation_failures")
PLUGIN = "useradm_sudo.so useradm_policy.so"
MODULE = "pam_useradm.so"
# More than a call has. Not for ever, as libpam's look-up of a user retries until there is memory.
A_DROUGHT = 5000
GUARD = {
    "version": 1,
    "subject": "word",
    "commands": [
        {
            "programs": ["/opt/show"],
            "environment": {"GUARDED": "by a value that is long enough to be read in steps"},
            "always": ["--safe"],
            "options": ["--safe", {"names": ["--in"], "values": ["{path:/srv/in}"]}],
            "operands": {"values": ["{granted}"]},
        }
    ],
    "examples": {"granted": ["a"], "match": [["show", "a"]], "refuse": [["show", "b"]]},
}


@pytest.fixture(scope="session")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "preload.so"
    flags = ["-D_GNU_SOURCE", "-O1", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, HERE / "preload.c", "-o", library], check=True)
    return library.read_bytes()


@pytest.fixture
def app(box, preload, request):
    box.step = request.config.getoption("--allocation-step")
    box.start_at = 1 + (request.config.getoption("--seed") - 1) % box.step
    box.write("/usr/lib/preload.so", preload, 0o755)
    box.write("/etc/ld.so.preload", "/usr/lib/preload.so\n")
    box.write("/root/sweep.py", (HERE / "sweep.py").read_text())
    # All that a half-built answer could get wrong, without the cost of another process.
    facts = "/proc/$$/limits /proc/$$/environ"
    box.write(
        "/opt/show",
        f'#!/bin/sh\necho "$0 $*"; pwd; umask; exec grep -ahE "^([UG]id|Groups|Max)|=" '
        f"/proc/$$/status {facts}\n",
        0o755,
    )
    box.ok("mkdir -p /srv/in; touch /srv/in/file /srv/other; ln -s ../other /srv/in/link")
    box.do("secret set app token", stdin="s3cret")
    return box


def sweep(box, user, libraries, command, span=1, text=""):
    """The outcomes with a failure, and the one without."""
    numbers = map(str, (box.start_at, box.step, span))
    argv = ["python3", "/root/sweep.py", user, libraries, *numbers, text, *command.split()]
    *starved, fed = map(json.loads, box.ok(argv, timeout=900).splitlines())
    return starved, fed


def is_denial(outcome):
    """No crash, and a word of why."""
    said = outcome["err"].replace("[failed]", "").strip()
    return outcome["status"] == 1 and outcome["out"] == "" and said


def story(outcomes, fed):
    usual = set(re.split("[\n\0]", fed["out"]))
    return "\n".join(
        "{first}: {status} {err!r} ".format(**each)
        + str(set(re.split("[\n\0]", each["out"])) ^ usual)
        for each in outcomes
    )


def allowed_in_log(box, event):
    return sum(r["event"] == event and r["decision"] == "allow" for r in box.log("app"))


def check_granted(box, user, libraries, command, event, shows, **more):
    before = allowed_in_log(box, event)
    starved, fed = sweep(box, user, libraries, command, **more)
    assert fed["status"] == 0 and shows in fed["out"] and len(starved) > 100 // box.step, fed
    ran = [each for each in starved if not is_denial(each)]
    wrong = [each for each in ran if (each["status"], each["out"]) != (0, fed["out"])]
    assert not wrong, story(wrong, fed)
    assert 0 < len(ran) + 1 == allowed_in_log(box, event) - before < len(starved)


def check_refused(box, user, libraries, command, cause, **more):
    starved, fed = sweep(box, user, libraries, command, **more)
    assert cause in fed["err"] and len(starved) > 100 // box.step, fed
    wrong = [each for each in [*starved, fed] if not is_denial(each)]
    assert not wrong, story(wrong, fed)


@pytest.mark.parametrize("span", [1, A_DROUGHT])
def test_a_run_grant(app, span):
    app.ok("usermod -aG staff bob")
    app.do("allow app run '/opt/show {path:/home/proj-app}' --as bob --secret TOKEN=token")
    app.inside("echo mine > file")
    command = "sudo -u bob /opt/show /home/proj-app/file"
    check_granted(app, "proj-app", PLUGIN, command, "sudo", "TOKEN=s3cret", span=span)


def test_a_run_grant_without_a_pattern(app):
    app.do("allow app run '/opt/show a' --secret TOKEN=token")
    check_granted(app, "proj-app", PLUGIN, "sudo /opt/show a", "sudo", "TOKEN=s3cret")


def test_a_guard_with_a_password(app):
    app.write("/etc/useradm/guards/show.json", json.dumps(GUARD))
    app.do("allow app guard show:a --auth password")
    password = app.do("password app").out
    command = "sudo -kS /opt/show a --in /srv/in/file"
    check_granted(app, "proj-app", PLUGIN, command, "sudo", "--safe --in=", text=password)


def test_an_approved_shadow(app):
    app.do("allow app shadow 'show {word}' --program /opt/show --auth approve")
    app.enter("show a")
    app.do(["approve", app.requests()[0]["id"], "--for", "1h"])
    command = "sudo /usr/libexec/useradm/shadow show a"
    check_granted(app, "proj-app", PLUGIN, command, "shadow", "USER=alice")


def test_the_stricter_of_two_grants_is_never_lost(app):
    app.do("allow app run '/opt/show {text}'")
    app.do("allow app run '/opt/show {path:/srv/in}' --auth approve")
    assert "/opt/show a" in app.inside("sudo /opt/show a")
    check_refused(app, "proj-app", PLUGIN, "sudo /opt/show /srv/in/file", "needs an approval")


def test_a_hole_is_never_overlooked(app):
    app.ok("ln -s /bin/sh /opt/runner; cp /opt/show /srv/in/script")
    app.do("allow app run '/opt/runner /srv/in/script'")
    assert "/srv/in/script" in app.inside("sudo /opt/runner /srv/in/script")
    app.ok("chmod 666 /srv/in/script")
    check_refused(app, "proj-app", PLUGIN, "sudo /opt/runner /srv/in/script", "become unsafe")


@pytest.mark.parametrize("span", [1, A_DROUGHT])
def test_an_entry(app, span):
    app.ok("install -d -o alice /home/alice/data")
    app.do("allow app mount /home/alice/data:/data")
    app.do("set app max-processes 3000")
    app.script("/opt/look", "echo /home/* /run/*; cut -d' ' -f5,6 /proc/$$/mountinfo; /opt/show")
    command = "runuser -u proj-app /opt/look"
    check_granted(app, "root", MODULE, command, "entry", "/data ro,", span=span)


def test_an_entry_into_a_private_localhost(app):
    app.do("set app localhost private")
    app.script("/opt/look", "readlink /proc/self/ns/net")
    assert app.inside("/opt/look") != app.ok("/opt/look")
    app.start_inside("echo; sleep 600")
    check_granted(
        app, "root", MODULE, "runuser -u proj-app /opt/look", "entry", app.inside("/opt/look")
    )


def test_a_refused_entry_and_everyone_else(app):
    app.write("/etc/sudoers.d/bob", "bob ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    assert app.ok("sudo -u proj-app id -un", "alice") == "proj-app\n"
    check_refused(app, "bob", MODULE, "sudo -u proj-app id -un", "owner")
    app.start_at = app.step = 1
    starved, fed = sweep(app, "root", MODULE, "runuser -u bob -- id -un")
    assert starved and {(each["status"], each["out"]) for each in [*starved, fed]} == {(0, "bob\n")}
