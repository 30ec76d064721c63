"""Machines that are not as Debian left them: LDAP, edited PAM files, an edited sudo.conf."""

import re

import pytest

from tests.machine import ADMIN_PASSWORD, wait_until
from tests.system.auditing import Audit
from tests.system.package.test_activation import (
    CONFIGURATION,
    admins_work,
    project_has_entry,
    project_has_sudo,
)

COMMON = ("common-account", "common-session", "common-session-noninteractive")
FAILLOCK = "sed -i '/pam_unix/i auth required pam_faillock.so preauth' /etc/pam.d/common-auth"
UNCOMMENT = "sed -i -E 's/^#(Plugin sudoers_)/\\1/' /etc/sudo.conf"
REMOVALS = ["useradm deactivate", "dpkg -r useradm", "rm /usr/bin/useradm; dpkg -r useradm"]

# What 0.1.0 wrote, and what its message had an admin copy.
OLD_RULES = (
    "[success=1 ignore=ignore module_unknown=ignore default=die]\tpam_useradm.so\n",
    "requisite\tpam_succeed_if.so quiet user !~ proj-*\n",
)

SLAPD = """
include /etc/ldap/schema/core.schema
include /usr/share/doc/sudo-ldap/schema.OpenLDAP
modulepath /usr/lib/ldap
moduleload back_mdb
database mdb
suffix o=test
directory /root/ldap
"""
RULES = """
dn: o=test
objectClass: organization
o: test

dn: cn=admins,o=test
objectClass: sudoRole
cn: admins
sudoUser: bob
sudoUser: proj-app
sudoHost: ALL
sudoCommand: ALL
sudoOption: !authenticate
"""


def works_as_a_project(box):
    box.do("allow app run '/usr/bin/id -u'")
    assert project_has_sudo(box) and project_has_entry(box)
    assert "useradm" in box.enter("sudo -n id -g").err
    assert box.run("su proj-app -c true", "bob", box.do("password app").out).status == 1


def set_up_faults(box):
    return Audit(box).ids("FAIL") & {"plugin", "pam", "gate"}


def serve_sudo_rules(box):
    for package in ("sudo-ldap", "slapd"):
        box.install_staged(package)
    box.write("/root/slapd.conf", SLAPD)
    box.ok("mkdir /root/ldap; slapadd -f /root/slapd.conf", stdin=RULES)
    box.ok("slapd -f /root/slapd.conf -h ldap://127.0.0.1")
    box.ok("rm -f /etc/sudo-ldap.conf")
    box.write("/etc/sudo-ldap.conf", "uri ldap://127.0.0.1\nsudoers_base o=test\n")
    wait_until(lambda: box.run("sudo -n true", "bob").status == 0)


def test_installing_keeps_sudo_ldap_and_its_rules(stock, deb):
    serve_sudo_rules(stock)
    listing = stock.ok("sudo -ll", "bob")
    stock.write("/root/useradm.deb", deb.read_bytes())
    stock.ok("DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-remove /root/useradm.deb")
    stock.do("add-project app")
    assert stock.ok("sudo -ll", "bob") == listing and "LDAP Role: admins" in listing
    assert stock.ok("sudo -n id -u", "bob") == "0\n"
    admins_work(stock)
    works_as_a_project(stock)


def test_sudo_ldap_can_replace_sudo_later(box):
    serve_sudo_rules(box)
    admins_work(box)
    works_as_a_project(box)


def paste_the_advice(box):
    """Does what the refusal says, and returns it."""
    before = box.ok(CONFIGURATION)
    refused = box.useradm("activate")
    assert refused.status == 1 and box.ok(CONFIGURATION) == before
    parts = re.findall(
        r"^# At the top of (.*):\n((?:(?:account|session) .*\n)+)", refused.err, re.M
    )
    assert [path for path, _ in parts] == [f"/etc/pam.d/{name}" for name in COMMON]
    for path, lines in parts:
        box.write(path, lines + box.read(path))
        admins_work(box)
    return refused.err


@pytest.mark.sampled
@pytest.mark.parametrize("removal", REMOVALS)
def test_the_advice_for_edited_pam_files_works_and_removal_undoes_it(fresh, removal):
    fresh.ok(FAILLOCK)
    before = fresh.ok("cat /etc/sudo.conf /etc/pam.d/*")
    assert "--force" not in paste_the_advice(fresh)
    fresh.do("add-project app")
    works_as_a_project(fresh)
    assert not set_up_faults(fresh)
    result = fresh.run(removal)
    assert result.status == 0 and "--force" not in result.text
    after = fresh.ok("cat /etc/sudo.conf /etc/pam.d/*")
    # Without the command, nothing can tell whether a jump counts those lines.
    if removal.startswith("rm"):
        after = re.sub(r"\w+ \[default=ignore\] pam_permit.so\n", "", after)
    assert after == before
    admins_work(fresh)


@pytest.mark.parametrize("removal", REMOVALS)
def test_removal_takes_the_gate_out_of_files_edited_since(box, removal):
    box.ok(FAILLOCK)
    box.write("/etc/pam.d/own", "session required \\\n /lib/security/pam_useradm.so\n")
    assert "--force" not in box.ok(f"exec 2>&1; {removal}")
    assert not re.search("useradm|proj-|localuser", box.ok("cat /etc/pam.d/*"))
    assert "pam_faillock" in box.read("/etc/pam.d/common-auth")
    admins_work(box)


@pytest.mark.parametrize("removal", REMOVALS)
def test_removal_leaves_an_admins_jump_where_it_landed(box, removal):
    box.ok(FAILLOCK)
    gate = re.findall(
        r"^account.*(?:useradm|localuser|proj-).*\n", box.ok("cat /etc/pam.d/*"), re.M
    )
    jump = "account [success=4 default=ignore] pam_succeed_if.so quiet user = bob\n"
    rest = "account requisite pam_deny.so\naccount required pam_permit.so\n"
    box.write("/etc/pam.d/su", f"auth required pam_rootok.so\n{jump}{''.join(gate)}{rest}")
    box.ok("echo session required pam_permit.so >> /etc/pam.d/su")
    for step in ("true", removal):
        box.ok(step)
        assert [box.run(f"su {user} -c true").status for user in ("bob", "carol")] == [0, 1]


def test_lines_pasted_without_their_type_are_reported_and_repaired(fresh):
    fresh.ok(FAILLOCK)
    for name in COMMON:
        fresh.write(f"/etc/pam.d/{name}", fresh.read(f"/etc/pam.d/{name}") + "".join(OLD_RULES))
    assert fresh.run("su bob -c true", "alice", ADMIN_PASSWORD).status == 1
    assert "incomplete or out of date" in fresh.do("activate").err
    fresh.do("add-project app")
    admins_work(fresh)
    works_as_a_project(fresh)
    assert "pam_faillock" in fresh.read("/etc/pam.d/common-auth")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "name, edit, fault",
    [
        ("common-session", "/pam_useradm/s/^session//", "incomplete"),
        ("common-session", "/pam_useradm/s/success=2/success=1/", "incomplete"),
        ("common-session", "/pam_localuser/d", "incomplete"),
        ("common-account", "/pam_useradm/s/^account/session/", "incomplete"),
        ("common-account", "1i account sufficient pam_unix.so", "may admit"),
        ("common-account", "1i account [success=done default=ignore] pam_unix.so", "may admit"),
        ("common-session", "/pam_useradm/i session [success=3] pam_permit.so", "jumps over"),
        ("runuser-l", "1i -session optional pam_systemd.so", "login session before"),
    ],
)
def test_a_gate_that_cannot_work_fails_the_audit_until_activate(box, name, edit, fault):
    box.ok(FAILLOCK)
    box.ok(["sed", "-i", edit, f"/etc/pam.d/{name}"])
    found = Audit(box)
    assert "pam" in found.ids("FAIL") and fault in found.detail("pam")
    box.do("activate")
    assert not set_up_faults(box)
    admins_work(box)
    works_as_a_project(box)


def test_pam_auth_update_still_manages_a_file_whose_gate_came_too_late(fresh):
    fresh.ok("sed -i '1i account sufficient pam_unix.so' /etc/pam.d/common-account")
    before = fresh.ok(CONFIGURATION)
    assert "may admit a user before the gate" in fresh.do("add-project app").err
    admins_work(fresh)
    works_as_a_project(fresh)
    update = "DEBIAN_FRONTEND=noninteractive pam-auth-update --package"
    fresh.ok(f"{update} --enable mkhomedir; grep mkhomedir /etc/pam.d/common-session")
    fresh.ok(f"{update} --disable mkhomedir")
    assert not set_up_faults(fresh)
    fresh.do("deactivate")
    assert fresh.ok(CONFIGURATION) == before


def test_the_audit_names_a_service_that_runs_pam_systemd_early(box):
    box.write("/etc/pam.d/own", "@include common-session\nsession optional pam_systemd.so\n")
    assert not set_up_faults(box)
    box.write("/etc/pam.d/own", "session optional pam_systemd.so\n@include common-session\n")
    assert "own runs pam_systemd.so before the gate" in Audit(box).detail("pam")


@pytest.mark.parametrize("damage", ["true", "rm /lib/*/security/pam_useradm.so"])
def test_a_user_from_another_source_may_have_our_prefix(box, damage):
    box.add_nss_user("proj-manager", 5000, "/home/proj-manager")
    box.write("/etc/sudoers.d/pm", "proj-manager ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    box.ok(damage)
    look = "id -un; readlink /proc/self/ns/mnt"
    for way in ("su", "su -l", "runuser", "runuser -l"):
        result = box.run(f"{way} proj-manager -c '{look}'")
        assert (result.text, result.status) == (box.ok(look, "proj-manager"), 0)
    assert box.ok("sudo -u proj-manager sudo -n id -u", "alice") == "0\n"
    assert project_has_entry(box) == (damage == "true")


def test_such_a_user_can_own_a_project_and_keeps_its_name(fresh):
    fresh.add_nss_user("proj-manager", 5000, "/home/proj-manager")
    fresh.write("/etc/sudoers.d/pm", "proj-manager ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    fresh.ok("sudo useradm add-project manager", "proj-manager")
    entered = fresh.ok("sudo useradm enter manager -- id -un", "proj-manager")
    assert entered == "proj-manager-2\n" and fresh.show("manager")["owners"] == ["proj-manager"]
    assert not Audit(fresh).ids("FAIL")


@pytest.mark.sampled
@pytest.mark.parametrize("removal", REMOVALS)
def test_stock_plugin_lines_give_way_and_come_back(fresh, removal):
    fresh.ok(UNCOMMENT)
    before = fresh.ok(CONFIGURATION)
    assert fresh.read("/etc/sudo.conf").count("\nPlugin sudoers_") == 3
    fresh.do("add-project app")
    assert fresh.run("sudo true", "alice").text == ""
    admins_work(fresh)
    works_as_a_project(fresh)
    assert not set_up_faults(fresh)
    assert fresh.do("activate --json").json()["changed"] is False
    fresh.ok(removal)
    assert fresh.ok(CONFIGURATION) == before


def test_stock_plugin_lines_uncommented_later_do_not_take_over(box):
    box.ok(UNCOMMENT)
    admins_work(box)
    works_as_a_project(box)
    assert "ignoring duplicate" in box.run("sudo true", "alice").err
    assert set_up_faults(box) == {"plugin"}
    box.do("activate")
    assert box.run("sudo true", "alice").text == "" and not set_up_faults(box)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "lines",
    [
        "Plugin sudoers_policy sudoers.so",
        "plugin sudoers_policy /usr/libexec/sudo/sudoers.so \\\n  sudoers_file=/etc/own # ours",
        "Plugin sudoers_audit sudoers.so sudoers_file=/etc/own\nPlugin sudoers_policy sudoers.so",
        "Plugin sudoers_audit sudoers.so\nPlugin sudoers_policy sudoers.so sudoers_file=/etc/own",
        "Plugin sudoers_audit sudoers.so sudoers_file=/etc/own",
        "Plugin sudoers_io sudoers.so",
        "Plugin sudoers_policy sudoers.so\nPlugin sudoers_io sudoers.so",
    ],
)
def test_plugin_lines_mean_what_they_meant(fresh, lines):
    def behaviour():
        fresh.ok("rm -rf /var/log/sudo-io")
        calls = [fresh.run("sudo -n id -u", user).out for user in ("alice", "bob")]
        return calls, fresh.run("visudo -c"), fresh.run("ls /var/log/sudo-io")

    fresh.write("/etc/own", "Defaults log_output\nroot,bob ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    fresh.write("/etc/sudoers.d/log", "Defaults log_output\n", 0o440)
    fresh.write("/etc/sudo.conf", lines + "\n")
    stock = behaviour()
    assert "0\n" in stock[0]
    fresh.do("add-project app")
    assert behaviour() == stock
    works_as_a_project(fresh)


@pytest.mark.parametrize("step", ["useradm add-project web", "dpkg -i /root/useradm.deb", "true"])
def test_options_added_to_our_plugin_lines_are_kept(box, deb, step):
    box.write("/root/useradm.deb", deb.read_bytes())
    box.write("/etc/own", "root,bob ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    box.ok("sed -i '/^Plugin/s|$| sudoers_file=/etc/own|' /etc/sudo.conf")
    box.ok(step)
    assert box.ok("sudo -n id -u", "bob") == "0\n" and not set_up_faults(box)
    box.ok("dpkg -r useradm")
    assert box.ok("sudo -n id -u", "bob") == "0\n" and "useradm" not in box.read("/etc/sudo.conf")


@pytest.mark.parametrize("first", ["true", "useradm activate"])
@pytest.mark.parametrize(
    "path, line",
    [
        ("/etc/sudo.conf", "Set group_source dynamic"),
        ("/etc/pam.d/runuser", "session optional pam_umask.so"),
    ],
)
def test_an_admins_line_inside_our_block_is_kept(fresh, path, line, first):
    before = fresh.read(path)
    fresh.do("add-project app")
    fresh.ok(["sed", "-i", f"2a {line}", path])
    fresh.ok(f"{first}; useradm deactivate")
    # Our own jump is no reason for a placeholder.
    assert fresh.read(path) == f"{line}\n{before}"


@pytest.mark.parametrize("first", ["true", "useradm activate"])
def test_our_plugin_lines_are_known_without_their_markers(box, first):
    box.ok("sed -i '/^#/d' /etc/sudo.conf")
    box.ok(first)
    assert not set_up_faults(box)
    box.do("deactivate")
    assert "Plugin" not in box.read("/etc/sudo.conf")
    admins_work(box)


def test_a_stray_copy_keeps_the_gate_in_no_other_file(box):
    box.ok("cd /etc/pam.d; cp runuser backup; chown alice backup")
    result = box.useradm("deactivate")
    assert result.status == 1 and "/etc/pam.d/backup" in result.err
    assert box.ok("grep -l useradm /etc/pam.d/*") == "/etc/pam.d/backup\n"


def activate_as_0_1_0(box):
    def append_block(path, lines):
        block = f"# BEGIN useradm; 'useradm deactivate' takes it out\n{lines}# END useradm\n"
        box.write(path, box.read(path) + block)

    plugins = re.findall(r"^Plugin.*\n", box.read("/etc/sudo.conf"), re.M)
    box.do("deactivate")
    box.ok("usermod --expiredate '' proj-app")
    profile = "/usr/share/pam-configs/useradm"
    old = re.sub(".*pam_localuser.*\n", "", box.read(profile)).replace("success=2", "success=1")
    box.write(profile, old)
    box.ok("DEBIAN_FRONTEND=noninteractive pam-auth-update --package --enable useradm")
    assert OLD_RULES[0].strip() in box.read("/etc/pam.d/common-account")
    append_block("/etc/sudo.conf", "".join(plugins))
    append_block("/etc/pam.d/runuser", "".join(f"session\t{rule}" for rule in OLD_RULES))


def test_an_upgrade_from_0_1_0_ends_as_a_fresh_install_does(box, deb):
    everything = "tail -n +1 /etc/sudo.conf /etc/pam.d/* /var/lib/pam/*"
    fresh = box.ok(everything)
    activate_as_0_1_0(box)
    box.install(deb)
    assert box.ok(everything) == fresh
    works_as_a_project(box)


def test_an_upgrade_renews_the_gate_in_edited_files_too(box, deb):
    activate_as_0_1_0(box)
    box.ok(FAILLOCK)
    box.install(deb)
    assert "pam_faillock" in box.read("/etc/pam.d/common-auth") and not set_up_faults(box)
    admins_work(box)
    works_as_a_project(box)


def test_an_upgrade_activates_nothing_that_was_off(box, deb):
    box.do("deactivate")
    before = box.snapshot()
    box.install(deb)
    assert box.snapshot() == before
