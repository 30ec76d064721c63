"""add-project, list, show and set."""

import json

import pytest

from tests.system.conftest import KEY, STATE

ACCOUNT_FILES = "/etc/passwd /etc/shadow /etc/group /etc/gshadow"


def test_a_project_gets_a_user_a_home_and_its_owner(fresh):
    fresh.write("/etc/skel/.config/tool/settings", "x\n", 0o640)
    fresh.ok("ln -s /etc/shadow /etc/skel/link")
    fresh.ok("sudo useradm add-project web", user="alice")
    shown = fresh.show("web")
    expected = {
        "name": "web",
        "user": "proj-web",
        "uid": 70000,
        "home": "/home/proj-web",
        "workdir": "/home/proj-web",
        "owners": ["alice"],
        "enabled": True,
        "network": "internet",
        "grants": [],
    }
    assert {key: shown[key] for key in expected} == expected
    assert fresh.ok("id proj-web") == (
        "uid=70000(proj-web) gid=70000(proj-web) groups=70000(proj-web)\n"
    )
    files = "/home/proj-web /home/proj-web/.config/tool/settings /home/proj-web/link /etc/shadow"
    assert fresh.ok(f"stat -c %a:%u {files}").split() == [
        "700:70000",
        "640:70000",
        "777:70000",
        "640:0",
    ]
    assert fresh.ok(f"stat -c %a:%u {STATE} {KEY}").split() == ["600:0", "400:0"]
    assert fresh.ok("getent shadow proj-web").startswith("proj-web:$y$")
    assert "proj-web" not in fresh.read("/etc/subuid")
    assert [p["name"] for p in fresh.do("list --json").json()["projects"]] == ["web"]


def test_adding_again_changes_nothing_but_repairs(box):
    before = box.snapshot()
    assert box.do("add-project app --owner alice --json").json()["changed"] is False
    assert box.snapshot() == before
    box.ok("userdel -r proj-app; rm -r /var/lib/useradm/uid/70000")
    assert box.enter("true").status == 125
    assert box.do("add-project app --json").json()["changed"] is True
    assert box.inside("id -u") == "70000\n"


def test_similar_and_long_names_get_distinct_users(box):
    names = ["my.site", "my-site", "My-Site", "x" * 40, "x" * 41, "x" * 64, "0"]
    users = [box.do(["add-project", name, "--json"]).json()["user"] for name in names]
    assert len(set(users)) == len(names) and max(map(len, users)) == 32
    for name, user in zip(names, users):
        assert box.inside("id -un", name) == user + "\n"
    box.ok("pwck -r -q && grpck -r")


@pytest.mark.parametrize("name", ["a:b", "a\nb", "", ".x", "../x", "a b", "é", "x" * 65, "\x1b[2J"])
def test_bad_names_are_refused_before_any_write(fresh, name):
    result = fresh.rejects(["add-project", name], "no project name")
    assert "\x1b" not in result.err


@pytest.mark.parametrize(
    "line, cause, status",
    [
        ("add-project web --owner nobody-here", "nobody-here", 1),
        ("add-project web --owner proj-app", "cannot be an owner", 1),
        ("add-project web --uid 70000", "in use", 1),
        ("add-project web --uid 0", "70000 to 99999", 1),
        ("add-project web --uid -1", "70000 to 99999", 1),
        ("add-project app --uid 70009", "cannot be changed", 1),
        ("add-project web --network lan", "internet, learn, allowlist, none or open", 1),
        ("add-project web --own alice", "--own", 64),
        ("add-project web --owner", "needs a value", 64),
        ("add-project web --purge", "--purge", 64),
        ("add-project", "usage", 64),
        ("add-project a b", "too many", 64),
        ("frobnicate", "no verb", 64),
        ("show web", "no project 'web'", 1),
        ("remove-project web", "no project 'web'", 1),
        ("set app colour red", "no setting", 64),
        ("set app memory lots", "no size", 1),
        ("set app cpu 2", "200%", 1),
        ("set app max-sessions -1", "a number", 1),
        ("set app expires 2031-02-30", "no time", 1),
        ("set app owners ghost", "ghost", 1),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(box, line, cause, status):
    box.rejects(line, cause, status)


def test_every_verb_has_help_and_others_need_root(box):
    listing = box.ok("useradm --help", user="bob").split("\n\n")[2]
    verbs = [line.split()[0] for line in listing.splitlines()]
    assert len(verbs) > 15
    for verb in verbs:
        assert f"sudo useradm {verb}" in box.ok(["useradm", verb, "--help"], user="bob")
    refused = box.run("useradm list", user="bob")
    assert refused.status == 1 and "needs root" in refused.err


def test_options_may_stand_anywhere(box):
    assert box.do("--owner=bob --json add-project --uid 70050 web").json()["owners"] == ["bob"]
    assert box.do("add-project next --json").json()["uid"] == 70001


def test_a_directory_in_the_way_is_not_adopted(box):
    box.ok("mkdir /home/proj-web")
    box.rejects("add-project web", "/home/proj-web exists")


@pytest.mark.parametrize("umask", ["000", "077"])
def test_account_files_keep_owner_and_mode(fresh, umask):
    modes = fresh.ok(f"stat -c %a:%U:%G {ACCOUNT_FILES}")
    passwd = fresh.read("/etc/passwd")
    fresh.ok(f"umask {umask}; useradm add-project web")
    backups = ACCOUNT_FILES.replace(" ", "- ") + "-"
    assert fresh.ok(f"stat -c %a:%U:%G {ACCOUNT_FILES}") == modes
    assert fresh.ok(f"stat -c %a:%U:%G {backups}") == modes
    assert fresh.read("/etc/passwd-") == passwd
    assert (
        fresh.ok("find /var/lib/useradm /etc/useradm /var/log/useradm ! -type l -perm /022") == ""
    )
    fresh.ok("pwck -r -q && grpck -r")
    assert fresh.inside("sudo true && echo works", "web") == "works\n"


def test_many_at_once_beside_useradd_all_succeed(fresh):
    jobs = [fresh.start(["useradm", "add-project", f"p{i}"]) for i in range(8)]
    jobs += [fresh.start(["useradd", f"plain{i}"]) for i in range(4)]
    assert [job.wait() for job in jobs] == [0] * 12
    assert len({p["uid"] for p in fresh.do("list --json").json()["projects"]}) == 8
    fresh.ok("pwck -r -q && grpck -r && id plain0 plain3 proj-p0 proj-p7")


def test_a_dead_tools_lock_is_taken_over(box):
    box.write("/etc/passwd.lock", b"999999\0")
    box.do("add-project web")
    assert box.ok("ls /etc | grep -c '\\.lock$' || true") == "0\n"


def test_the_uid_range_can_be_configured(box):
    box.write("/etc/useradm/config.json", '\ufeff{"uid_min": 50000,\r\n "uid_max": 50001}')
    box.ok("groupadd -g 50000 taken")
    assert box.do("add-project web --json").json()["uid"] == 50001
    box.rejects("add-project more", "used up")
    box.write("/etc/useradm/config.json", '{"uid_mim": 1}')
    box.rejects("add-project more", "uid_mim")


def test_a_kill_at_any_rename_is_undone_by_the_next_command(box):
    for count in range(1, 30):
        inject = f"inject=rename,renameat,renameat2:signal=KILL:when={count}"
        killed = box.run(f"strace -o /dev/null -e {inject} useradm add-project p{count}")
        if killed.status == 0:
            break
        assert box.enter("true", f"p{count}").status == 125
        box.do(f"add-project p{count}")
        box.ok("pwck -r -q && grpck -r")
        box.inside("test -f .bashrc", f"p{count}")
    assert 5 < count < 29


def test_a_state_in_another_layout_still_works(box):
    box.do("allow app run /usr/bin/id")
    box.edit_state(lambda state: None)
    assert "uid=0" in box.inside("sudo id")
    box.do("add-project web")
    assert len(json.loads(box.read(STATE))["projects"]) == 2


def test_a_newer_state_is_refused_untouched(box):
    box.edit_state(lambda state: state.update(version=2))
    box.rejects("add-project web", "newer useradm")
    assert box.run("sudo true", user="proj-app").status == 1


def test_a_lost_state_or_key_is_never_made_again(box):
    box.ok(f"mv {KEY} /root/key")
    box.rejects("add-project web", "master.key is missing")
    box.write(KEY, "ab" * 32 + "\n", 0o400)
    box.rejects("add-project web", "not the key")
    box.ok(f"mv /root/key {KEY}; mv {STATE} /root/state")
    box.rejects("add-project web", "state.json is missing")
    box.ok(f"mv /root/state {STATE}")
    box.do("add-project web")


def test_settings_are_stored_and_unset(box):
    for setting in ["owners bob,carol", "memory 1.5G", "cpu 150%", "max-sessions 3"]:
        box.do(f"set app {setting}")
    box.do("set app expires 2031-01-31T10:00+01:00")
    shown = box.show()
    assert shown["owners"] == ["bob", "carol"] and shown["expires_at"] == "2031-01-31T09:00:00Z"
    assert shown["limits"] == {
        "max_sessions": 3,
        "max_processes": 4096,
        "memory_bytes": 3 << 29,
        "cpu_percent": 150,
        "disk_bytes": None,
        "max_push_bytes": 512 << 20,
    }
    limits = "max-processes 4096, max-sessions 3, memory 1536M, cpu 150%, max-push 512M\n"
    assert limits in box.do("show app").out
    box.do("set app max-push 1G")
    assert "max-push 1G\n" in box.do("show app").out
    box.do("set app memory none")
    assert box.show()["limits"]["memory_bytes"] is None


def test_a_repair_does_not_take_another_users_uid(box):
    box.ok("userdel proj-app; useradd -u 70000 squatter")
    box.rejects("add-project app", "squatter")
    box.ok("userdel squatter")
    box.do("add-project app")


def test_root_cannot_manage_projects_from_inside_a_view(box):
    session = box.start_inside("echo $$; cat")
    refused = box.run(f"nsenter -m -t {session.first_line} useradm remove-project app --force")
    assert refused.status == 1 and "outside it" in refused.err
    box.do("remove-project app --force")
