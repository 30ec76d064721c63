"""The setting `containers`, and the range that it gives: once, for good, and to nobody else."""

import json

from tests.system.auditing import NO_LOGIN_DELAYS, Audit
from tests.system.conftest import STATE, Box
from tests.system.subids.ranges import AS_SUBUID, COUNT, containers_on, lines_of

RESERVED = "useradm-reserved"


def test_the_range_is_usable_while_containers_is_on_and_stays_the_projects(box):
    before = box.read("/etc/subuid")
    assert box.show()["containers"] == "off" and box.enter(f"{AS_SUBUID} true").status != 0
    box.rejects("set app containers yes", "on or off")

    first = containers_on(box)
    assert box.read("/etc/subuid") == f"{before}proj-app:{first}:{COUNT}\n"
    assert lines_of(box, "proj-app", "/etc/subgid") == [first]
    box.inside(f"{AS_SUBUID} touch /tmp/made")
    assert box.inside("stat -c %u:%g /tmp/made") == f"{first + 999}:{first + 999}\n"
    assert box.show()["containers"] == "on" and str(first) in box.do("show app").out
    assert not box.do("set app containers on --json").json()["changed"]
    assert box.do("export").json()["projects"][0]["containers"] == "on"

    box.do("set app containers off")
    assert box.read("/etc/subuid") == f"{before}{RESERVED}:{first}:{COUNT}\n"
    assert box.enter(f"{AS_SUBUID} true").status != 0
    assert "containers" not in box.do("export").out and str(first) not in box.do("export").out
    box.do("add-project web")
    assert containers_on(box, "web") != first == containers_on(box)


def test_no_range_is_issued_twice(box):
    older = box.read(STATE)
    first = containers_on(box)

    # An older state, and files that have forgotten it too.
    box.write(STATE, older, 0o600)
    box.ok("sed -i '/^proj-/d' /etc/subuid /etc/subgid")
    box.do("add-project web --set containers=on")
    issued = [first, *lines_of(box, "proj-web")]
    assert containers_on(box) == first

    box.do("remove-project web --purge")
    assert lines_of(box, RESERVED) == issued[1:] and "proj-web" not in box.read("/etc/subgid")
    # The state alone remembers it, as after a restore on another machine.
    box.ok(f"sed -i /^{RESERVED}/d /etc/subuid /etc/subgid; rm -r /var/lib/useradm/subid")
    box.ok("sed -i '/^proj-/d' /etc/subuid /etc/subgid")
    profile = box.do("export").json()
    profile["projects"] += [dict(name=name, containers="on") for name in ("a", "b")]
    profile["projects"] += [dict(name="c", containers="off")]
    box.do("apply -", stdin=json.dumps(profile))
    issued += lines_of(box, "proj-a") + lines_of(box, "proj-b")
    assert len(set(issued)) == 4 and lines_of(box, "proj-c") == []
    assert not box.do("apply - --json", stdin=json.dumps(profile)).json()["changed"]
    box.do("add-project app")
    assert lines_of(box, "proj-app") == [first]
    box.inside(f"{AS_SUBUID} true")

    del profile["projects"][1]["containers"]
    box.do("apply - --prune", stdin=json.dumps(profile))
    assert lines_of(box, "proj-a") == [] and containers_on(box, "a") == issued[2]


def test_a_kill_at_any_write_leaves_one_range(layers):
    calls = "symlink,symlinkat,rename,renameat,renameat2"
    for call, count in (
        ("symlink", 1),
        ("symlink", 2),
        ("rename", 1),
        ("rename", 2),
        ("rename", 3),
    ):
        with Box(layers["project"]) as box:
            box.do("add-project web")
            containers_on(box, "web")
            kill = (
                f"strace -o /dev/null -e trace={calls} -e inject=/^{call}:signal=KILL:when={count}"
            )
            assert box.run(f"{kill} useradm set app containers on").status != 0
            box.do("set web umask 022")
            is_on = box.show()["containers"] == "on"
            assert len(lines_of(box, "proj-app", "/etc/subgid")) == is_on
            assert containers_on(box) != containers_on(box, "web")
            assert len(box.ok("ls /var/lib/useradm/subid").split()) == 2


def test_a_range_overlaps_nothing_of_the_machines(box):
    top = containers_on(box)
    box.ok(f"echo bob:{top - 1}:1 >>/etc/subuid; printf carol:{top - 2 * COUNT}:1 >>/etc/subgid")
    box.ok(f"echo far:x:{top - 3 * COUNT + 7}:100::/:/bin/sh >>/etc/passwd")
    box.ok(f"echo far:x:{top - 4 * COUNT + 7}: >>/etc/group")
    box.add_nss_user("remote", top - 5 * COUNT, "/")
    box.do("add-project web")
    assert containers_on(box, "web") == top - 6 * COUNT
    assert lines_of(box, "proj-web", "/etc/subgid") == [top - 6 * COUNT]
    box.write("/etc/useradm/config.json", json.dumps(dict(uid_min=top, uid_max=top + 9)))
    box.do("set app containers off")
    box.rejects(f"add-project late --uid {top + 1}", "is or was in use")
    box.ok("rm /etc/useradm/config.json; echo bob:1000000000:1200000000 >>/etc/subuid")
    box.do("add-project late")
    box.rejects("set late containers on", "no 65536 ids in a row are free")
    refusal = box.useradm("set app containers on")
    assert refusal.status == 1 and "gives ids of app's range to bob" in refusal.err
    assert lines_of(box, "proj-app") == []


def test_the_audit_notices_drift_and_its_fix_repairs_it(box):
    first = containers_on(box)
    box.ok(NO_LOGIN_DELAYS)
    for drift, words in (
        ("sed -i /^proj-app/d /etc/subgid", "missing from /etc/subgid"),
        (f"echo bob:{first + 9}:5 >>/etc/subuid", "bob can act as its containers"),
        ("echo proj-app:900000:10 >>/etc/subuid", "no rule or limit knows"),
        (f"rm /var/lib/useradm/subid/{first}", "not marked"),
        (
            f"useradm set app containers off; echo proj-app:{first}:{COUNT} >>/etc/subuid",
            "still lets it use",
        ),
    ):
        box.ok(drift)
        (check,) = (each for each in Audit(box, "app").checks if each["id"] == "subids")
        assert check["verdict"] == "FAIL" and words in check["detail"], check
        box.ok(check["fix"].removeprefix("sudo "))
    assert "subids" in Audit(box, "app").ids("PASS")


def test_a_container_without_such_ids_is_told_so(box):
    containers_on(box)
    box.do("add-project web")
    box.write("/run/map", "0 0 100000\n")
    line = "mount --bind /run/map /proc/$$/uid_map; exec useradm set web containers on"
    result = box.run(["unshare", "-m", "sh", "-c", line])
    assert result.status == 1 and "wider id map" in result.err
    assert containers_on(box, "web")
