"""What test_before.py left, after a reboot."""

import pytest

from tests.machine import wait_until
from tests.system.containers.packages import quietly
from tests.vm.guest import ROUTES, reaches_root_service


@pytest.fixture(autouse=True)
def rebooted(guest):
    assert guest.read("/root/first-boot") != guest.read("/proc/sys/kernel/random/boot_id")


# First, as any useradm command would mount it too.
def test_the_unit_mounted_the_disk(guest):
    state = guest.ok("systemctl show -P Result -P ConditionResult useradm-disks")
    assert state == "success\nyes\n"
    assert guest.ok("findmnt -no SOURCE /home/proj-bounded").startswith("/dev/loop")
    found = guest.inside("cat file; find /tmp /var/tmp -mindepth 1", "bounded")
    assert found == "kept\n/var/tmp/old\n"
    assert "No space" in guest.enter("head -c 40M /dev/zero >big", "bounded").err


def test_the_network_rules_came_before_any_session(guest):
    assert "jump mode_internet" in guest.read("/root/early-rules")
    assert not reaches_root_service(guest, "proj-app") and reaches_root_service(guest, "bob")


def test_the_first_session_brings_the_limits_back(guest):
    assert not guest.cgroup().exists()
    assert guest.slice() in ROUTES["sshd"](guest, "cat /proc/self/cgroup").out
    assert guest.limits() == ["300", str(200 << 20), "0", "90000 100000"]


def test_tmp_is_empty_and_var_tmp_is_kept(guest):
    assert guest.inside("find /tmp /var/tmp /dev/shm -mindepth 1") == "/var/tmp/old\n"


def test_grants_hold_and_admins_keep_sudo(guest):
    assert (
        guest.inside("sudo id; cat /data/file") == "uid=0(root) gid=0(root) groups=0(root)\nhers\n"
    )
    assert guest.enter("sudo whoami").status == 1
    assert guest.ok("sudo whoami", user="alice") == "root\n"


def test_a_disabled_project_stays_so_until_enabled(guest):
    assert "paused is disabled" in guest.enter("true", "paused").err
    guest.do("enable paused")
    guest.inside("true", "paused")


def test_a_container_starts_again(guest):
    assert quietly(guest, "podman ps -q; podman start web", "boxed") == "web\n"
    wait_until(lambda: guest.run("curl -sfI localhost:8080/busybox", "alice").status == 0)


def test_the_wsl_unit_closed_interop_at_boot(guest):
    assert guest.ok("systemctl show -P Result -P ConditionResult useradm-wsl") == "success\nyes\n"
    assert "Permission denied" in guest.run("cat /run/WSL/1_interop", user="proj-app").err
    guest.ok("cat /run/WSL/1_interop", user="bob")


def test_no_unit_failed(guest):
    assert guest.ok("systemctl --failed --no-legend") == ""
