"""Values as people type them and files as they save them: the clean result, or a warning."""

import json
import time
from datetime import datetime

from tests.system.profiles import from_manual, profile

DATA = "/home/alice/my:data"
STORED = "/home/alice/my\\:data"
HOUR = 3600


def as_alice(box, line):
    result = box.run(f"cd ~/sub && sudo useradm {line}", "alice")
    assert result.status == 0, f"{line}: {result}"
    return result


def values(project):
    return [grant["value"] for grant in project["grants"]]


def seconds_until(text):
    return datetime.fromisoformat(text).timestamp() - time.time()


def furnish(box):
    box.ok(f"mkdir {DATA} ~/sub ~/sub/data", "alice")
    box.script("/usr/local/sbin/deploy", 'printf "%s\\n" "$@"')


def test_plain_forms_are_stored_as_the_clean_ones(box):
    furnish(box)
    for typed, stored in {
        "mount '~/my\\:data:/data:RW'": [f"{STORED}:/data:rw"],
        "mount './data:~/data:Ro'": ["/home/alice/sub/data:/home/proj-app/data:ro"],
        "mount '../my\\:data:/a' .:/b": [f"{STORED}:/a:ro", "/home/alice/sub:/b:ro"],
        "run '../../../usr/local/sbin/deploy ./x'": ["/usr/local/sbin/deploy ./x"],
        "apt jq, curl , 'tree, zip'": ["jq", "curl", "tree", "zip"],
        "net https://a.test/x,y http://10.1.2.3/ ssh://git@b.test": [
            "a.test",
            "10.1.2.3:80",
            "b.test:22",
        ],
    }.items():
        assert values(as_alice(box, f"allow app {typed} --json").json()) == stored
        assert values(as_alice(box, f"revoke app {typed} --json").json()) == []

    box.do("set app network allowlist")
    assert "whole host" in box.do("allow app net https://10.1.2.3/x").err
    box.do("check app net https://10.1.2.3/y")
    assert "10.1.2.3:80" in box.useradm("check app net http://10.1.2.3/y").out
    assert "hush" not in box.rejects("allow app net https://me:hush@a.test", "a password").err
    box.do("secret set app key", stdin="k")
    box.rejects("allow app api http://api.test --secret K=key", "https only")
    assert "api.test" in values(
        box.do("allow app api https://api.test/ --secret K=key --json").json()
    )

    for typed, hours in {"1 day": 24, "'1 day'": 24, "2H": 2, "1 hour 30 min": 1.5}.items():
        grant = box.do(f"allow app apt --for {typed} jq --json").json()["grants"][-1]
        assert grant["value"] == "jq"
        assert abs(seconds_until(grant["expires_at"]) - hours * HOUR) < 600
    grant = box.do("allow app apt jq --for tomorrow --json").json()["grants"][-1]
    assert 24 * HOUR - 600 < seconds_until(grant["expires_at"]) <= 48 * HOUR
    box.rejects("allow app apt jq --for 1 month", "differ in length")
    for typed in ("8 GB", "'8 GB'", "8Gi"):
        assert box.do(f"set app memory {typed} --json").json()["limits"]["memory_bytes"] == 8 << 30
    assert box.do("set app expires today --json").json()["expires_at"].endswith("T00:00:00Z")
    assert box.do("set app expires 2099-01-31 09:00 --json").json()["expires_at"] == (
        "2099-01-31T09:00:00Z"
    )
    assert box.log("app --since yesterday") == box.log("--since 2 hours ago app") != []
    assert box.log("--since 2099-01-31 09:00 app") == []

    assert box.do("set app owners 'bob, alice' --json").json()["owners"] == ["bob", "alice"]
    assert box.do("set app owners bob, alice").out == "app: owners is bob,alice.\n"
    assert box.do("add-project --owner carol, --json app").json()["owners"][2:] == ["carol"]
    assert box.do("add-project --owner alice, bob --json web").json()["owners"] == ["alice", "bob"]
    assert box.do("add-project --owner alice, web --network none --json").json()["name"] == "web"

    for typed, advice in {"shut": "lists them", "disallow": "'revoke'?", "ls": "'list'?"}.items():
        box.rejects(typed, advice, 64)
    box.write("/etc/useradm/config.json", '{"uid_min": "70000"}')
    box.rejects("add-project other", "config.json, 'uid_min' must be a whole number")


def test_a_slip_is_stored_as_typed_and_the_printed_lines_mend_it(box):
    furnish(box)
    deploy = "/usr/local/sbin/deploy"
    for typed, stored, corrected in [
        ("net npm pypi a.test", ["npm", "pypi", "a.test"], ["a.test", "@npm", "@pypi"]),
        ("apt install jq", ["install", "jq"], ["jq"]),
        ("apt jq --for 1h 30m", ["jq", "30m"], ["jq"]),
        ("service restart cron", ["restart.service", "cron.service"], ["cron.service"]),
        ("run 'deploy \"a b\"' --auth approve", [f'{deploy} "a b"'], [f"{deploy} a\\ b"]),
        ("run 'deploy a && deploy'", [f"{deploy} a && deploy"], [f"{deploy} a", deploy]),
    ]:
        result = box.do(f"allow app {typed} --json")
        assert values(result.json()) == stored
        lines = result.err.split("if that is a slip, run:\n")[1].splitlines()
        assert "slip" not in box.ok("exec 2>&1; set -e;" + ";".join(lines), "alice")
        project = box.show()
        assert values(project) == corrected
        assert {g["auth"] for g in project["grants"]} == {result.json()["grants"][0]["auth"]}
        box.do(["revoke", "app", typed.split()[0], *corrected])

    result = box.do("set app max-push 500")
    assert result.out == "app: max-push is 500.\n"
    assert box.show()["limits"]["max_push_bytes"] == 500
    assert result.err.endswith("sudo useradm set app max-push 500M\n")
    assert box.do("set app max-push 500M").err == box.do("set app max-push 500B").err == ""
    result = box.do("set app expires 2020-01-01 --json")
    assert result.json()["expires_at"] == "2020-01-01T00:00:00Z" and "in the past" in result.err
    assert box.do(result.err.split("sudo useradm ")[1]).err == ""
    result = box.do("add-project APP --json")
    assert result.json()["user"] == "proj-app-2"
    assert "beside app" in result.err and "remove-project APP" in result.err
    assert "beside" not in box.do("add-project APP").err


def test_a_profile_takes_the_same_forms_and_gets_the_same_warnings(box):
    furnish(box)
    typed = {
        "name": "APP",
        "user": "proj-other",
        "owners": "alice, bob",
        "memory": "8 GB",
        "max_push": 500,
        "expires": "2020-01-01",
        "allow": {
            "run": ["deploy a && deploy b"],
            "apt": ["install", {"value": "jq, zip", "expires": "2020-01-01"}],
            "mount": ["~/my\\:data:/a:RW", "./data:~/b"],
            "net": ["npm", "https://a.test/x"],
        },
    }
    new = {"name": "new", "allow": {"mount": "~alice/sub:~/sub"}}
    box.write("/home/alice/sub/profile.json", json.dumps(profile(typed, new)))
    warnings = box.do("apply /home/alice/sub/profile.json").err
    project = box.show("APP")
    assert project["owners"] == ["alice", "bob"]
    assert project["limits"]["memory_bytes"] == 8 << 30
    assert project["limits"]["max_push_bytes"] == 500
    assert set(values(project)) == {
        "/usr/local/sbin/deploy a && deploy b",
        *("install", "jq", "zip", "npm", "a.test"),
        f"{STORED}:/a:rw",
        "/home/alice/sub/data:/home/proj-other/b:ro",
    }
    assert values(box.show("new")) == ["/home/alice/sub:/home/proj-new/sub:ro"]
    for place, advice in {
        "name": 'write "app"',
        "max_push": 'write "500M"',
        "expires": "in the past",
        "allow.run[0]": 'write "deploy a", "deploy b"',
        "allow.apt[0]": "take it out",
        "allow.apt[1].expires": "in the past",
        "allow.net[0]": 'write "@npm"',
        "allow.net[1]": "whole host",
    }.items():
        assert advice in warnings.split(f"projects[0].{place}: ")[1].splitlines()[0]
    again = box.do("apply /home/alice/sub/profile.json --json")
    assert not again.json()["changed"] and again.err == ""
    moving = json.dumps(profile({"name": "app", "expires": "today"}))
    box.rejects("apply -", "give a fixed time", stdin=moving)


def test_a_secret_is_the_same_however_it_was_saved(box):
    box.do("secret set app TOKEN", stdin="old")
    box.do("allow app run '/usr/bin/printenv TOKEN' --secret TOKEN=TOKEN")

    def sealed(saved):
        warning = box.do("secret set app TOKEN", stdin=saved).err
        return box.ok("sudo printenv TOKEN", "proj-app")[:-1], warning

    assert sealed("\ufeff" + "x" * 65536 + "\r\n") == ("x" * 65536, "")
    for saved in ("\ufeffclé", "\ufeffclé\r\n", "clé\n"):
        assert sealed(saved) == ("clé", "")
    for saved, cause in [
        ("\ufeff\r\n", "1 byte"),
        ("\ufeff" + "x" * 65536 + "\r\nx", "64 KiB"),
        ("key\r\n".encode("utf-16"), "as UTF-16 does"),
    ]:
        box.rejects("secret set app TOKEN", cause, stdin=saved)
    for saved, cause in {
        "hush ": "a blank",
        '"hush"': "in quotes",
        "export TOKEN=hush": "its own name",
        "hush\r\nhush": "Windows line ends",
    }.items():
        value, warning = sealed(saved + "\r\n")
        assert value == saved and cause in warning and "hush" not in warning


def test_guards_the_catalogue_and_the_configuration_are_read_as_people_save_them(box):
    def as_on_windows(text):
        return f"\ufeff// ours\n{text.rstrip()[:-1]},}}".replace("\n", "\r\n")

    for program in ("deploy", "backup"):
        box.script(f"/usr/local/sbin/{program}", "whoami")
    for path, text in {
        "guards/backup.json": from_manual("reference/guards.md")[0],
        "programs/ours.json": from_manual("reference/catalogue.md")[0],
        "config.json": '{"strict": true}',
    }.items():
        box.write(f"/etc/useradm/{path}", as_on_windows(text))
    box.rejects("allow app run /usr/local/sbin/backup", '"strict"')
    box.do("allow app run 'deploy prod'")
    box.do("allow app guard backup:shop")
    example = json.loads(from_manual("reference/guards.md")[0])["examples"]["match"][0]
    assert box.ok(["sudo", *example], "proj-app") == "root\n"
    box.write("/etc/useradm/guards/backup.json", '{"version": 1,\n"about": "hush" 1}')
    error = box.rejects("allow app guard backup:shop", "line 2, column 17, near the key about").err
    assert "hush" not in error
    box.write("/etc/useradm/config.json", "{}".encode("utf-16"))
    box.rejects("add-project other", "as in UTF-16; save the file as UTF-8")
