"""The package's life: install, upgrade, removal and purge, and upgrades of sudo beneath it."""

import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.machine import wait_until
from tests.system.conftest import KEY, STATE
from tests.system.package.test_activation import (
    CONFIGURATION,
    admins_work,
    project_has_entry,
    project_has_sudo,
)
from tests.system.world import DATABASE

DPKG = "DEBIAN_FRONTEND=noninteractive dpkg"
ALL_FILES = "find /etc /usr /var /home -path /var/lib/dpkg -prune -o -print"


@pytest.fixture(scope="session")
def older_deb(deb, tmp_path_factory):
    """The package under a lower version, which its programs take for their own too."""
    tree = tmp_path_factory.mktemp("older") / "tree"
    subprocess.run(["dpkg-deb", "--raw-extract", deb, tree], check=True)
    version = re.search(rb"^Version: (.*)", (tree / "DEBIAN/control").read_bytes(), re.M)[1]
    older = re.sub(rb"\d", b"0", version)
    for file in [tree / "DEBIAN/control", *tree.glob("usr/bin/*"), *tree.glob("usr/libexec/*/*")]:
        if file.is_file() and not file.is_symlink():
            file.write_bytes(file.read_bytes().replace(version, older))
    subprocess.run(["dpkg-deb", "-Znone", "--build", tree], check=True, capture_output=True)
    return tree.with_suffix(".deb")


@contextmanager
def repeated(box, command, user):
    """Runs a command over and over during the block. Every run must succeed in silence."""
    stop = f"/tmp/stop-{user}"
    loop = box.start(
        f"until [ -e {stop} ]; do {command} && echo ok || echo FAILED; done >{stop}.log 2>&1", user
    )
    wait_until(lambda: box.path(f"{stop}.log").exists())
    yield
    box.write(stop, "")
    loop.communicate(timeout=60)
    lines = box.read(f"{stop}.log").splitlines()
    assert set(lines) == {"ok"} and len(lines) > 3


def replace_file_by_upgrade(box, package, conffile, option):
    """Upgrades a package to one with the same files, but for a change in one conffile."""
    box.ok(
        f"""set -e; rm -rf /tmp/new; mkdir -p /tmp/new/DEBIAN; cd /tmp/new
        dpkg -L {package} | grep '^/.*/' | tar -c --no-recursion -T - 2>/dev/null | tar -x
        cp /var/lib/dpkg/info/{package}.conffiles DEBIAN/conffiles
        dpkg -s {package} | sed -E '/^(Status|Conffiles| \\/)/d; s/^Version.*/&+1/' >DEBIAN/control
        sed -i '/^# BEGIN useradm/,/^# END useradm/d' .{conffile}
        echo "# $RANDOM$RANDOM" >>.{conffile}
        dpkg-deb -Znone --build /tmp/new"""
    )
    result = box.run(f"{DPKG} {option} -i /tmp/new.deb")
    assert result.status == 0, result
    return result.err


def test_an_admins_sudo_never_fails_from_install_to_purge(stock, deb, older_deb):
    with repeated(stock, "sudo true", "alice"):
        stock.install(older_deb)
        stock.do("add-project app")
        stock.do("allow app run '/usr/bin/id -u'")
        stock.write("/root/new.deb", deb.read_bytes())
        configuration = stock.ok(CONFIGURATION)
        for step in ("--unpack /root/new.deb", "--configure useradm", "-i /root/useradm.deb"):
            assert "useradm:" not in stock.ok(f"{DPKG} {step} 2>&1")
            assert stock.ok(CONFIGURATION) == configuration
            admins_work(stock)
            assert project_has_sudo(stock) and project_has_entry(stock)
        stock.ok(f"{DPKG} -r useradm; {DPKG} -P useradm")
    admins_work(stock)


def test_an_upgrade_replaces_the_netd_and_lets_no_packet_out(box, world, deb, older_deb):
    box.install(older_deb)
    assert box.run("pgrep -x netd").status == 1, "an upgrade starts none where none ran"
    assert "0.0.0" in box.do("--version").out
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    old = world.layer()
    left = world.watch(f"ip daddr {DATABASE}")
    with repeated(box, f"{{ echo >/dev/udp/{DATABASE}/7; sleep .01; }} 2>/dev/null", "proj-app"):
        box.install(deb)
    # Looked at directly, since any question would itself end a keeper of another version.
    keeper = int(box.ok("pgrep -x netd"))
    assert keeper != old["keeper"]
    assert box.ok(f"readlink /proc/{keeper}/exe") == "/usr/libexec/useradm/netd\n"
    engines = set(map(int, box.ok("pgrep -u useradm-net").split()))
    assert len(engines) == 3 and engines.isdisjoint(old["engines"].values())
    assert left() == 0
    world.reaches("app", "https good.test 443")
    world.is_refused("app", f"udp {DATABASE} 7")
    assert left() > 0, "the control's packet is seen"


def test_an_upgrade_of_sudo_that_drops_our_lines_says_so(box):
    syslog = box.listen_to_syslog()
    box.do("allow app run '/usr/bin/id -u'")
    sudo = (box, "sudo", "/etc/sudo.conf")
    assert "useradm" not in replace_file_by_upgrade(*sudo, "--force-confold")
    assert project_has_sudo(box)

    warning = "/etc/sudo.conf has lost useradm's lines"
    said = replace_file_by_upgrade(*sudo, "--force-confnew")
    assert warning in said and "sudo useradm activate" in said
    assert any(warning in line for line in syslog())
    assert not project_has_sudo(box)
    admins_work(box)
    box.ok("sudo useradm activate", user="alice")
    assert project_has_sudo(box)

    said = replace_file_by_upgrade(box, "util-linux", "/etc/pam.d/runuser", "--force-confnew")
    assert "/etc/pam.d/runuser has lost" in said and warning not in said

    box.do("deactivate")
    assert "useradm" not in replace_file_by_upgrade(*sudo, "--force-confnew")


@pytest.mark.sampled
@pytest.mark.parametrize("sudo_conf", ["true", "printf '# no newline' >", "rm", ": >"])
def test_removing_the_package_restores_the_configuration(stock, deb, sudo_conf):
    stock.ok(f"{sudo_conf} /etc/sudo.conf")
    before = stock.run(CONFIGURATION).out
    stock.install(deb)
    stock.do("add-project app")
    assert stock.inside("sudo true; echo $?") == "0\n"
    stock.ok("dpkg -r useradm")
    assert stock.run(CONFIGURATION).out == before
    admins_work(stock)


def test_removal_denies_projects_and_keeps_their_data_for_a_reinstall(box, deb):
    box.do("allow app run '/usr/bin/id -u'")
    box.inside("echo work > notes")
    box.ok("dpkg -r useradm")
    assert not project_has_sudo(box)
    assert "expired" in box.run("su proj-app -c true").err
    box.ok("dpkg -P useradm")
    box.install(deb)
    box.do("activate")
    assert box.ok("su proj-app -c 'cat notes; sudo id -u'") == "work\n0\n"


def test_removal_says_what_becomes_of_a_project_that_runs(box):
    session = box.start_inside("echo; read")
    said = box.ok("dpkg -r useradm 2>&1")
    assert "app still has processes. They run on" in said and "--force" not in said
    assert session.poll() is None and "inet useradm" in box.ok("nft list tables")


@pytest.mark.parametrize("damage", [f"echo junk > {STATE}", "rm /usr/bin/useradm"])
def test_a_broken_install_can_still_be_removed(box, damage):
    box.ok(f"{damage}; dpkg -r useradm")
    assert "useradm" not in box.ok("cat /etc/sudo.conf /etc/pam.d/*")
    assert "expired" in box.run("su proj-app -c true").err
    admins_work(box)


def test_a_purge_deletes_no_home_and_says_what_stays(box):
    box.do("add-project gone")
    for name in ("app", "gone"):
        box.inside("echo work > notes", name)
    box.do("remove-project gone")
    data = f"find /home {STATE} {KEY} /var/log/useradm -type f -exec sha256sum {{}} + | sort"
    before = box.ok(data)
    assert before.count("/notes") == 2
    box.ok("pgrep -x netd")
    assert "homes stay" in box.ok(f"{DPKG} -P useradm")
    assert box.ok(data) == before
    assert box.ok("stat -c %U:%a /home/proj-app") == "proj-app:700\n"
    assert box.run("pgrep -x netd").status == 1


def test_a_purge_of_an_unused_package_leaves_only_its_system_users(stock, deb):
    before = set(stock.ok(ALL_FILES).splitlines())
    stock.install(deb)
    assert "stay" not in stock.ok(f"{DPKG} -P useradm")
    after = set(stock.ok(ALL_FILES).splitlines())
    assert not before - after
    assert not [path for path in after - before if "useradm" in path]
    assert stock.ok("grep -o ^useradm[^:]* /etc/passwd") == "".join(
        f"useradm-{name}\n" for name in ("net", "api", "vpn", "log", "screen")
    )
