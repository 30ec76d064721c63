"""The setting `containers`, and the range that it gives: once, for good, and to nobody else."""

from tests.system.conftest import STATE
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
