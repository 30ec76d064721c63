"""Moving in from Claudearium."""

import json
import subprocess

import pytest

from tests.system.conftest import KEY

FILES = "/root/profile.json /root/state.json"
OLD_PASSWORD = "old-pass-1234"
USERS = {"site": ("cp-site-1a2b", 30000, 30000), "My.Tool": ("cp-my-tool-3c4d", 30002, 30100)}
PROFILE = {
    "schemaVersion": 1,
    "distro": {"name": "work"},
    "hostMounts": [{"host": "C:\\Data\\My Docs", "guest": "/data", "mode": "ro"}],
    "projects": [
        {"name": "site", "remote": "/home/alice/site.git", "tabColor": "#fff"},
        {
            "name": "My.Tool",
            "type": "hostProject",
            "hostCheckout": "\\\\wsl$\\work\\home\\alice\\tool",
            "hostShadows": ["git", {"name": "pwsh", "windowsExe": "C:\\Program Files\\pwsh.exe"}],
            "hostMounts": {"host": "\\\\server\\share", "guest": "/share", "mode": "rw"},
        },
        {"name": "parked", "enabled": False, "remote": "https://me:token@forge.test/x.git"},
    ],
}


def old_state(**changes):
    users = {
        name: dict(user=user, uid=uid, gid=gid, home=f"/home/{user}", password=OLD_PASSWORD)
        for name, (user, uid, gid) in USERS.items()
    }
    users["site"] |= changes
    return json.dumps({"schemaVersion": 2, "users": users, "uidAllocator": {"next": 30003}})


@pytest.fixture
def old(fresh):
    for user, uid, gid in USERS.values():
        fresh.ok(f"groupadd -g {gid} {user}; useradd -m -u {uid} -g {gid} -G sudo {user}")
        fresh.ok("chpasswd -c SHA256", stdin=f"{user}:{OLD_PASSWORD}\n")
        fresh.ok(
            f"setpriv --reuid {uid} --regid {gid} --clear-groups tee ~{user}/notes", stdin="mine"
        )
    repositories = """git config --global user.name A; git config --global user.email a@example.org
        cd; git init -q tool; git -C tool commit -qm one --allow-empty
        git clone -q --bare tool site.git"""
    fresh.ok(repositories, "alice")
    fresh.write("/mnt/c/Data/My Docs/file", "shared\n")
    # As Windows PowerShell saves it.
    fresh.write(
        "/root/profile.json", json.dumps(PROFILE, indent=4).replace("\n", "\r\n").encode("utf-16")
    )
    fresh.write("/root/state.json", "\ufeff" + old_state(), 0o600)
    return fresh


def check_adopted(box):
    for name, (user, uid, _) in USERS.items():
        shown = box.show(name)
        assert (shown["uid"], shown["home"]) == (uid, f"/home/{user}")
        assert box.inside("id -G; cat ~/notes", name) == f"{uid}\nmine"
    assert "cp-" not in box.ok("cut -d: -f1,4 /etc/{passwd,shadow,group,gshadow}")
    box.ok("pwck -rq; grpck -r")


def test_a_uid_in_a_subordinate_range_is_not_adopted(old):
    old.ok("usermod --add-subuids 30002-30009 bob")
    old.rejects(f"import {FILES} --owner alice", "that /etc/subuid gives to bob")
    old.ok("usermod --del-subuids 30002-30009 bob")
    old.do(f"import {FILES} --owner alice")
    assert "proj-site: real-proj-site" in old.read("/etc/aliases")
    assert "proj-site" in old.read("/etc/ssh/sshd_config.d/00-useradm.conf")


def test_accounts_are_adopted_and_the_rest_is_carried_or_listed(old):
    before = old.snapshot()
    plan = old.do(f"import {FILES} --owner alice --dry-run").out
    assert "would adopt cp-site-1a2b as proj-site, with uid 30000" in plan
    assert old.snapshot() == before

    report = old.do(f"import {FILES} --owner alice --json")
    check_adopted(old)
    assert old.inside("git log --format=%s; cat /data/file", "site") == "one\nshared\n"
    assert old.show("My.Tool")["host_checkout"] == "/home/alice/tool"
    assert not old.show("parked")["enabled"]
    listed = json.dumps(
        [report.json()["no_equivalent"], *(p["no_equivalent"] for p in report.json()["projects"])]
    )
    for item in (
        "distro",
        "tabColor",
        "server",
        "--program '/mnt/c/Program Files/pwsh.exe'",
        "remote:",
    ):
        assert item in listed
    assert OLD_PASSWORD not in report.text and "me:token" not in report.text + plan

    assert old.enter("sudo -S id -u", "site", stdin=f"{OLD_PASSWORD}\n").status == 1
    old.do("allow site run '/usr/bin/id -u' --auth password")
    assert old.enter("sudo -S id -u", "site", stdin=f"{OLD_PASSWORD}\n").status == 1
    assert old.inside("sudo -S id -u", "site", stdin=old.do("password site").out) == "0\n"

    before = old.snapshot()
    assert "adopted earlier" in old.do(f"import {FILES} --owner alice").out
    assert old.snapshot() == before
    old.write("/root/exported.json", old.do("export").out)
    assert not old.do("apply /root/exported.json --json").json()["changed"]
    old.do("remove-project site --purge")
    assert not old.path("/home/cp-site-1a2b").exists()


def test_what_cannot_be_adopted_changes_nothing(old):
    old.rejects("import /root/profile.json", "give Claudearium's state.json too")
    for state, cause in [
        (old_state(user="alice"), "a user named cp-"),
        (old_state(uid=30001), "another uid or home"),
        (old_state(uid=30002), "share a user, uid or home"),
        (old_state(home="/root"), "directly in /home"),
        (old_state(user="cp-gone", uid=30005, home="/home/alice"), "not a folder of uid 30005"),
        (old_state(user="cp-gone", uid=1001, home="/home/cp-gone"), "bob now has site's id"),
        (old_state().replace('Version": 2', 'Version": 3'), "schemaVersion 2"),
        (old_state()[:-9], "line 1"),
        ("{}", "neither 'projects'"),
    ]:
        old.write("/root/bad.json", state)
        assert OLD_PASSWORD not in old.rejects("import /root/bad.json", cause).err
    server = old.start("echo; exec sleep 600", "cp-site-1a2b")
    server.stdout.readline()
    old.rejects(f"import {FILES}", "still has processes")
    old.do("import /root/state.json --force")
    assert server.wait() != 0
    check_adopted(old)


DIRECTORY = """#include <nss.h>
#include <pwd.h>
enum nss_status _nss_far_getpwuid_r(uid_t uid, struct passwd *user) {
    *user = (struct passwd){"dora", "x", uid, uid, "", "/", "/bin/sh"};
    return uid == 30005 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}"""


def test_the_uid_of_a_directory_user_is_not_adopted(old, tmp_path):
    module = tmp_path / "libnss_far.so.2"
    build = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", module]
    subprocess.run(build, input=DIRECTORY.encode(), check=True)
    old.write(f"/usr/lib/{module.name}", module.read_bytes())
    old.ok("sed -i 's/^passwd:.*/& far/' /etc/nsswitch.conf")
    old.write("/root/bad.json", old_state(user="cp-gone", uid=30005, home="/home/cp-gone"))
    old.rejects("import /root/bad.json --force", "is dora's here")
    old.do("import /root/state.json")
    check_adopted(old)


@pytest.mark.thorough
def test_a_kill_at_any_rename_loses_nothing(old, layers, tmp_path):
    kill = (
        "strace -qo /dev/null -e inject=rename:signal=KILL:when={} useradm import /root/state.json"
    )

    def kill_at_each_rename(layer, last_file):
        """Returns how many it took until a run had written `last_file`, or had finished."""
        for number in range(1, 99):
            with type(old)([layer, *layers["installed"]]) as box:
                is_last = box.run(kill.format(number)).status == 0
                is_last |= bool(last_file) and box.path(last_file).exists()
                box.do("add-project other")
                box.do("import /root/state.json")
                check_adopted(box)
            if is_last:
                return number
        pytest.fail("the import never ends")

    # Activation comes before the key. It is slow, so the later kills start from its result.
    assert kill_at_each_rename(old.keep_as_layer(tmp_path / "old"), KEY) > 2
    old.do("activate")
    assert kill_at_each_rename(old.keep_as_layer(tmp_path / "active"), None) > 5
