"""podman under real systemd, on cgroup v2 and Debian's kernel, beside an installed Docker."""

from tests.machine import wait_until
from tests.system.containers.packages import quietly, turn_on, write_stack
from tests.vm.guest import ROUTES

VISIT = "curl -sf localhost:3000/cgi-bin/visit"


def test_a_stack_runs_in_the_projects_slice(box):
    write_stack(box)
    turn_on(box)
    info = "podman info --format '{{.Store.GraphDriverName}} {{.Host.CgroupsVersion}}'"
    assert quietly(box, info) == "overlay v2\n"
    up = box.run("useradm enter app -- env -C /srv/stack docker compose up -d", timeout=900)
    assert up.status == 0 and "level=" not in up.text, up
    assert wait_until(lambda: box.run(VISIT, "alice").out, 60) == "app 1"

    server = box.ok("pgrep -x redis-server").strip()
    assert box.slice() in box.read(f"/proc/{server}/cgroup")
    assert box.units("libpod") == box.units("podman-pause") == []
    box.do("allow app login sshd cron")
    for name in ("sshd", "cron", "sudo-iu"):
        assert ROUTES[name](box, "docker ps -q 2>&1").out.count("\n") == 2, name

    box.do("disable app")
    assert box.run(f"timeout 3 {VISIT}", "alice").status != 0
    box.do("enable app")
    assert wait_until(lambda: box.run(VISIT, "alice").out, 60).startswith("app ")
    box.do("stop app")
    assert box.run("pgrep -x redis-server").status == 1
    assert quietly(box, "podman ps -q; podman run --rm base echo again") == "again\n"
