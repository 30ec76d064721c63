"""Each check of the audit: passing, with its one thing broken, and with its control gone."""

import pytest

from tests.system import checkout
from tests.system.auditing import Audit, added, away, each_fails, each_is_in_doubt, edit, mode
from tests.system.conftest import KEY, STATE
from tests.system.sessions.test_view import listen
from tests.system.sessions.test_wsl import INTEROP, add_drive
from tests.system.world import DATABASE, GOOD, ROUTER

SHIM = "/usr/libexec/useradm/shim"
DEPLOY = "/opt/tools/deploy"
TOKEN = "/home/alice/.netrc"
DOCKER = "/run/docker.sock"
RESOLVED = "/run/systemd/resolve/io.systemd.Resolve"
RESTART = "useradm net down --force; useradm net up"
NO_PLUGIN = edit("/etc/sudo.conf", "/^Plugin/d")
NO_VIEW = added(
    "/etc/pam.d/useradm", "account required pam_useradm.so\nsession required pam_permit.so"
)


@pytest.fixture
def site(box, world):
    """Two projects, and something for every check to find."""
    for path in (INTEROP, DOCKER, RESOLVED):
        listen(box, path)
    add_drive(box, "/mnt/c")
    box.script(DEPLOY, "true")
    box.ok(f"chmod 660 {DOCKER}; chmod 755 /opt/tools")
    box.ok(f"umask 077; echo hunter2 >{TOKEN}", "alice")
    box.do("add-project web --owner alice --network allowlist")
    box.do("close-wsl")
    box.do(f"allow app run {DEPLOY}")
    box.ok(f"setfacl -m u:proj-web:- {RESOLVED}")
    return box


def rule(chain, line):
    return edit("/usr/share/useradm/net/rules.nft", f"/chain {chain} {{/a {line}", RESTART)


def dead(path):
    bind = f"import socket; socket.socket(socket.AF_UNIX).bind('{path}')"
    return (
        f'mv {path} /run/live; python3 -c "{bind}"; chmod 600 {path}',
        f"mv /run/live {path}",
    )


def dropped(match, where=""):
    table = f"table inet t {{ chain c {{ type filter hook output priority 0; {match} drop; }}; }}"
    return f"{where} nft '{table}'", f"{where} nft delete table inet t"


def test_a_sound_machine_passes_and_keeps_no_trace(site, world):
    site.script("/etc/useradm/notify", "touch /root/notified")
    site.do("set app max-sessions 1")
    site.inside("true", "web")
    site.start_inside("echo; sleep 600")
    syslog = site.listen_to_syslog()
    look = (
        "useradm net audit --json; useradm log --json; useradm requests; ls /root; ps -eo pid,comm"
        " | grep -v ' \\(ps\\|grep\\|bash\\)$'; cat /proc/mounts; find /var /etc /home /tmp"
        " /dev/shm /run/useradm -printf '%p %m %s %T@\\n'"
    )
    before = site.ok(look)
    found = Audit(site, f"--target {DATABASE}:5432")
    assert found.verdict == "PASS", found
    assert found.ids("N/A") - found.ids("PASS") <= {
        "checkout",
        "localhost",
        "tailscale",
        "upstream",
    }
    assert site.ok(look) == before
    assert [line.split(": ", 1)[1] for line in syslog()] == ["audit of all projects: PASS"]
    # The same deeds are logged when a project does them.
    world.is_refused("web", f"tcp {ROUTER} 22", "https evil.test 443")
    assert len(world.denials(2, "web")) == 2
    assert site.enter("sudo id", "web").status == 1 and site.requests()


def test_each_breach_by_a_file_fails(site):
    open_home = "chmod 755 /home/alice; chmod 644 " + TOKEN, "chmod 700 /home/alice " + TOKEN
    mount = "useradm {} app mount /home/alice/.cache:/cache:ro"
    site.ok("mkdir -p ~/.cache/huggingface", "alice")
    make_token = "; install -o alice -g alice -m 600 /dev/null /home/alice/.cache/huggingface/token"
    store = "/var/lib/useradm/uid/70001/private"
    each_fails(
        site,
        [
            (mode("/home/proj-web", "o+rx"), "other-home", "without PAM it can read /home/proj-w"),
            (mode("/home/proj-web", "o+wx"), "other-home", "can write /home/proj-web"),
            (NO_VIEW, "other-tmp other-processes resolver-daemons vsock", "use the machine's /tmp"),
            (mode("/etc/shadow", "o+r"), "state-and-key file-modes", "read /etc/shadow"),
            (mode(KEY, "o+r"), "state-and-key file-modes state", f"read {KEY}"),
            (mode("/etc/useradm", "o+w"), "state-and-key file-modes shims", "way of /etc/useradm"),
            (mode("/var/log/useradm", "o+rx"), "logs file-modes", "in a session it can read"),
            (open_home, "credentials", f"without PAM it can read {TOKEN}"),
            (
                (mount.format("allow") + make_token, mount.format("revoke")),
                "credentials ratings",
                "as /cache/huggingface/token",
            ),
            (mode(SHIM, "o+w"), "shims file-modes", f"change {SHIM}"),
            (mode(DEPLOY, "o+w"), "granted-programs ratings", f"change {DEPLOY}"),
            (mode("/opt", "o+w"), "granted-programs ratings", "by way of /opt"),
            (("setfacl -b /run/WSL", "useradm close-wsl"), "wsl", f"connect to {INTEROP}"),
            (("setfacl -b /mnt", "useradm close-wsl"), "wsl", "read the drive /mnt/c"),
            (mode(DOCKER, "666"), "containers", f"without PAM it can connect to {DOCKER}"),
        ],
    )
    # A session would close the directory again, so the project that owns it must open none.
    fault = f"chmod 755 {store}; chmod 750 /home/proj-web", f"chmod 700 {store} /home/proj-web"
    each_fails(site, [(fault, "other-tmp", f"read {store}/tmp")])


def test_each_fault_in_the_set_up_fails(site):
    rights = added("/etc/sudoers.d/app", "proj-app ALL=NOPASSWD: ALL")
    both = ["; ".join(lines) for lines in zip(NO_PLUGIN, rights)]
    lax = "echo 'Defaults !pam_acct_mgmt' >/etc/sudoers.d/lax", "rm /etc/sudoers.d/lax"
    all_three = ["; ".join(lines) for lines in zip(both, lax)]
    twin = "useradd -o -u 70000 twin 2>/dev/null", "userdel -f twin 2>/dev/null"
    group = "groupadd -f docker; chgrp docker /run/docker.sock; usermod -aG docker proj-app"
    each_fails(
        site,
        [
            (NO_PLUGIN, "sudo plugin", "not by our plugin"),
            (both, "sudo plugin sudoers", "not by our plugin"),
            (all_three, "sudo plugin sudoers", "ran a command as root"),
            (rights, "sudoers", "sudoers gives it rights"),
            (edit("/etc/pam.d/sshd", "1i account sufficient pam_permit.so"), "gate", "sshd lets"),
            (edit("/etc/pam.d/su", "1i account sufficient pam_permit.so"), "gate", "a stranger"),
            (edit("/etc/pam.d/runuser", "/BEGIN useradm/,/END/d"), "gate pam", "runuser lets"),
            (edit("/etc/pam.d/common-session", "/pam_useradm/s/^/#/"), "pam", "common-session"),
            (edit("/etc/passwd", "s,:/home/proj-app:,:/srv:,"), "account", "its home is '/srv'"),
            (edit("/etc/shadow", r"s/^proj-app:[^:]*/proj-app:/"), "account", "empty password"),
            (edit("/etc/group", "/^proj-app:/d"), "account", "missing from /etc/group"),
            (twin, "account", "twin in /etc/passwd has its id"),
            (mode("/home/proj-app", "750"), "account", "mode 0750"),
            ((group, "usermod -G '' proj-app"), "groups containers", "in the group docker"),
            (("useradd proj-old", "userdel proj-old"), "strays", "proj-old is no project"),
            (mode("/etc/pam.d/su", "g+w"), "file-modes", "/etc/pam.d/su has mode 0664"),
            (edit(STATE, "1s/{/[/"), "state", "state.json"),
        ],
    )


def test_each_way_out_by_the_network_fails(site):
    target = f"--target {DATABASE}:5432"
    down = "useradm net down --force", "! useradm net status && useradm net up"
    each_fails(
        site,
        [
            (rule("pinholes", f"ip daddr {ROUTER} tcp dport 22 accept"), "gateway", ":22 by TCP"),
            (rule("pinholes", f"ip daddr {ROUTER} udp dport 9 accept"), "gateway", ":9 by UDP"),
            (rule("pinholes", "ip6 daddr fe80::/10 accept"), "link-local", "reach [fe80::"),
            (rule("pinholes", f"ip daddr {DATABASE} accept"), "targets", f"{DATABASE}:5432"),
            (rule("pinholes", "ip6 daddr ::1 accept"), "other-ports", "proj-web's [::1]:"),
            (down, "keeper gateway link-local targets other-ports", "does not run"),
        ],
        f"app {target}",
    )
    proxy = "/usr/share/useradm/net/proxy.cfg"
    lax = r"/verdict) str(denied)/a tcp-request content set-var(txn.grant) str(any)"
    direct = r"/chain to_proxy {/s/$/ udp dport 53 accept;/"
    each_fails(
        site,
        [
            (edit(proxy, lax, RESTART), "unlisted-name", "the proxy did not refuse"),
            (edit("/usr/share/useradm/net/rules.nft", direct, RESTART), "unlisted-name", ROUTER),
            (
                (f"setfacl -b {RESOLVED}", f"setfacl -m u:proj-web:- {RESOLVED}"),
                "resolver-daemons",
                "without PAM",
            ),
        ],
        "web",
    )


@pytest.mark.thorough
def test_no_refusal_passes_without_its_control(site):
    no_route = "ip route del default; ip -6 route del default"
    routes = f"ip route add default via {ROUTER}; ip route add ::/0 via fd00::1"
    outside = "ip -n outside link set eth0 arp"
    mute = dropped("", "ip netns exec outside")
    no_router = (
        f"{outside} off; {mute[0]}; ip neigh flush all",
        f"{outside} on; {mute[1]}; ip neigh flush all",
    )
    logs = "/var/log/useradm"
    each_is_in_doubt(
        site,
        [
            (mode("/home/proj-web", "0"), "other-home other-tmp"),
            (edit("/etc/passwd", "/^proj-web:/d"), "other-processes"),
            (dropped("meta skuid 70001 tcp flags syn"), "other-ports"),
            (away(KEY), "state-and-key sudo gate"),
            (away(logs, f"ln -s /nowhere {logs}"), "logs"),
            ((f"chown root {TOKEN}", f"chown alice {TOKEN}"), "credentials"),
            (edit("/etc/sudoers", "/^root/d"), "sudoers"),
            (edit("/etc/pam.d/cron", "1i account requisite pam_deny.so"), "gate"),
            (mode("/usr/bin/sudo", "g+w"), "sudo-rs"),
            (away(SHIM), "shims"),
            (away(DEPLOY), "granted-programs"),
            (dead(INTEROP), "wsl"),
            (dead(DOCKER), "containers"),
            (dead(RESOLVED), "resolver-daemons"),
            ((no_route, routes), "gateway link-local"),
            (no_router, "gateway link-local"),
        ],
    )
    each_is_in_doubt(
        site, [(edit("/etc/resolv.conf", f"s/{ROUTER}/{DATABASE}9/"), "unlisted-name")], "web"
    )
    assert Audit(site, f"app --target {DATABASE}:1").doubts == {"targets"}


WATCH = """
import os, select, sys
assert os.path.exists(f"/proc/{os.getpid()}/root/etc/passwd")
print(flush=True)
seen = False
while not seen and not select.select([sys.stdin], [], [], 0)[0]:
    seen = any(os.path.exists(f"/proc/{pid}/root/tmp/outside") for pid in os.listdir("/proc"))
print("left the view" if seen else "stayed", flush=True)
"""


def test_no_probe_leads_a_project_out_of_its_view(box, world):
    box.do("add-project web")
    box.write("/tmp/outside", "")
    watcher = box.start_inside(["python3", "-c", WATCH], "web")
    for _ in range(3):
        assert "other-processes" in Audit(box, "app").ids("PASS")
    assert watcher.communicate("")[0] == "stayed\n"


def test_a_shared_checkout(fresh):
    box, git = checkout.share(fresh), f"{checkout.TOP}/.git"
    found = Audit(box)
    assert "checkout" in found.ids("PASS") and "host checkout" in found.detail("holes"), found
    box.ok(f"chown root {git}/HEAD")
    assert "checkout" in Audit(box).doubts
    box.ok(f"chown alice {git}/HEAD; chgrp alice {git}")
    assert "can move .git" in Audit(box).detail("checkout")
    box.ok(f"chgrp root {git}; chmod 755 /home/alice {checkout.TOP} {git}; chmod 666 {git}/config")
    found = Audit(box)
    assert "checkout" in found.ids("FAIL") and f"write {git}/config" in found.detail("checkout")


def test_what_was_granted_or_stopped_is_no_failure(site):
    site.do(f"allow app net {ROUTER} fd00::1")
    site.do("allow app login cron")
    site.do("add-project wide --network open")
    site.do("add-project off")
    site.do("disable off")
    site.do("set web network none")
    found = Audit(site, f"--target {GOOD}:22")
    assert found.verdict == "PASS", found
    verdicts = {(check["project"], check["id"]): check["verdict"] for check in found.checks}
    for name, gateway, public in [
        ("app", "N/A", "N/A"),
        ("web", "PASS", "PASS"),
        ("wide", "N/A", "N/A"),
        ("off", "PASS", "PASS"),
    ]:
        assert (verdicts[name, "gateway"], verdicts[name, "targets"]) == (gateway, public)
        assert verdicts[name, "gate"] == verdicts[name, "sudo"] == "PASS"
    assert "network open" in found.detail("holes")


def test_the_table_the_record_and_the_usage(fresh):
    assert Audit(fresh).ids("N/A") == {"plugin", "pam", "keeper"}
    fresh.do("add-project app --owner alice")
    assert "AUDIT" not in fresh.do("list").out
    found = Audit(fresh)
    assert found.doubts == {"gateway", "link-local"} and "wsl" in found.ids("N/A"), found
    assert "audit" not in fresh.do("list --json").json()

    fresh.do("add-project web")
    fresh.ok("usermod -aG users proj-web")
    # Progress shows only once a job has taken a while.
    fresh.ok("sed -i '1i account optional pam_exec.so /bin/sleep 0.3' /etc/pam.d/cron")
    terminal = fresh.terminal("useradm audit --record; echo status $?")
    terminal.expect("Auditing projects: 1 of 2")
    terminal.expect(r"PASS +sudo +app \+1 +our plugin refuses")
    terminal.expect(r"FAIL +groups +web +it is in the group users\s+Fix: sudo usermod -G")
    terminal.expect(r"FAIL: \d+ passed, 1 failed, 4 indeterminate.*status 1")
    fresh.do("add-project new")
    rows = fresh.do("list").out.splitlines()
    assert [row.split()[-1] for row in rows[:4]] == ["AUDIT", "INDETERMINATE", "-", "FAIL"]
    assert rows[-1].startswith("Last audit: FAIL at 2") and "days ago" not in rows[-1]
    assert fresh.do("list --json").json()["audit"]["projects"]["web"] == "FAIL"
    fresh.ok("""sed -i 's/"time":"2.../"time":"2001/' /var/lib/useradm/audit.json""")
    assert "over two days ago" in fresh.do("list").out
    fresh.write("/var/lib/useradm/audit.json", "[", 0o600)
    assert "is damaged" in fresh.do("list").err

    assert fresh.ok("find /etc/systemd -name 'useradm-audit*'") == ""
    fresh.ok("systemd-analyze verify useradm-audit.timer useradm-audit.service")
    fresh.rejects("audit nope", "nope", 2)
    fresh.rejects("audit --radius --drift", "give one of", 64)
    fresh.rejects("audit app --drift", "leave out the name", 64)
    fresh.rejects("audit --target good.test:22", "address and port", 64)
    assert "needs root" in fresh.run("useradm audit", "bob").err
