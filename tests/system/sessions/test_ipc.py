"""A project's sessions share an IPC namespace of their own."""

import os

from tests.system import abuses, routes
from tests.system.abuses import PROGRAM, abuse

MQUEUE = "mkdir -p /dev/mqueue; mount -t mqueue mqueue /dev/mqueue"
MAKE = "ipcmk -M 4096 -S 1 -Q; touch /dev/mqueue/jobs"
COUNT = "(ipcs | grep ^0x; ls /dev/mqueue) | wc -l"
NAMESPACE = "readlink /proc/self/ns/ipc"


def test_every_way_in_sees_the_same_objects_and_nobody_else_does(box):
    box.ok(MQUEUE)
    box.do("add-project web")
    for service in routes.LOGINS:
        box.do(f"allow app login {service}")
    box.inside(MAKE)
    for name, route in routes.ROUTES.items():
        assert route(box, COUNT).out == "4\n", name
    assert box.ok(COUNT) == box.inside(COUNT, "web") == "0\n"
    box.ok(MAKE, "alice")
    assert box.ok(COUNT) == box.inside(COUNT) == "4\n"

    box.do(f"allow app run '{NAMESPACE}' --unsafe")
    assert box.inside(f"sudo {NAMESPACE}") == box.ok(NAMESPACE) != box.inside(NAMESPACE)


def test_a_project_uses_up_only_its_own(box):
    box.ok(MQUEUE)
    abuses.install(box)
    box.do("add-project web")
    tenth = os.sysconf("SC_PHYS_PAGES") // 10 * os.sysconf("SC_PAGE_SIZE")
    for tries, kind, allowed in (
        (5, f"segments {tenth}", 2),
        (10, "semaphores 32000", 8),
        (300, "queues", 256),
        (300, "posix", 256),
    ):
        outcomes, _ = abuse(box, "app", f"ipc {tries} {kind}")
        assert outcomes == {"ok": allowed, "ENOSPC": tries - allowed}, kind
        one = f"python3 -SI {PROGRAM} ipc 1 {kind} </dev/null"
        assert box.inside(one) == '{"ENOSPC": 1}\n'
        assert box.inside(one, "web") == box.ok(one, "alice") == '{"ok": 1}\n'


def test_the_objects_go_when_no_process_can_need_them(box):
    box.ok(MQUEUE)
    box.do("add-project web")
    box.inside(MAKE, "web")
    for lines in (["stop app"], ["disable app", "enable app"]):
        box.inside(MAKE)
        assert box.inside(COUNT) == "4\n"
        for line in lines:
            box.do(line)
        assert box.inside(COUNT) == "0\n"

    box.inside(f"{MAKE}; setsid -f sleep 600 &>/dev/null")
    box.do("disable app")
    box.do("enable app")
    assert box.inside(COUNT) == "4\n"
    box.do("stop app")
    box.inside(MAKE)
    box.do("remove-project app")
    assert "/run/useradm/70000" not in box.ok("cat /proc/self/mounts")
    assert box.inside(COUNT, "web") == "4\n"


def test_the_bounds_are_set_where_proc_sys_is_read_only(box):
    box.do("stop app")
    box.ok("mount --bind -o ro /proc/sys /proc/sys")
    assert box.inside("cat /proc/sys/kernel/msgmni") == "256\n"
