"""A subuid reaches what its project may, and nothing else."""

import hashlib
import json
import re

import pytest

from tests.machine import wait_until
from tests.system import abuses
from tests.system.auditing import Audit
from tests.system.conftest import STATE, Box
from tests.system.containers.packages import pretend_installed
from tests.system.network.test_vpn import INSIDE, SERVER, sources
from tests.system.subids.manners import add_manners
from tests.system.subids.ranges import COUNT, as_id, containers_on, lines_of
from tests.system.world import DATABASE, GOOD, OURS, ROUTER
from tests.system.world.mirrored import mirror

LAN = f"tcp {DATABASE} 22", f"udp {DATABASE} 7", "tcp fd00::1 22"


@pytest.fixture
def world(world):
    return add_manners(world)


def test_modes_grants_and_the_log(box, world):
    first = containers_on(box)
    last = first + COUNT - 1
    box.do(f"allow app net {DATABASE}:5432")
    for who in (first, last, "app/container"):
        world.reaches(who, f"tcp {GOOD} 22", "https good.test 443", f"tcp {DATABASE} 5432")
        world.is_refused(who, *LAN, control=None)
    for neighbour in (first - 1, last + 1):
        world.reaches(neighbour, *LAN)
    assert f"{DATABASE}:22" in world.denials(3)

    box.do("set app network allowlist")
    box.do("add-project web --network allowlist")
    box.do("allow app net good.test good.test:22 *.good.test:8443")
    box.do("secret set app ANTHROPIC_API_KEY", stdin="key")
    box.do("allow app api anthropic")
    call = "curl -sS -m 8 " + box.inside("echo $ANTHROPIC_BASE_URL/")
    for who in (last, "app/container"):
        world.reaches(who, "https good.test 443", "tcp good.test 22", "https www.good.test 8443")
        world.is_refused(who, "https evil.test 443", f"tcp {GOOD} 22", *LAN, control=None)
    assert "evil" not in world.queries() and "evil.test:443" in world.denials(5)
    assert hashlib.sha256(b"key").hexdigest() in box.ok(f"{as_id(last)} {call}")
    other = containers_on(box, "web") + 5
    world.is_refused(other, "https good.test 443", control=last)
    assert box.run(f"{as_id(other)} {call}").status != 0

    box.do("set app network learn")
    world.reaches(last, "http evil.test 80")
    wait_until(lambda: "net evil.test" in box.do("suggest app").out)

    # Its setuid files are still there.
    box.do("set app containers off")
    box.do("set app network none")
    world.is_refused(last, f"tcp {GOOD} 22", f"dns {ROUTER} 53 good.test")
    box.do("set app network open")
    world.reaches(last, *LAN)
    download = world.download(last, "https good.test 443")
    box.do("disable app")
    world.is_refused(last - 1, f"tcp {GOOD} 22", control=None)
    box.do("enable app")
    assert download.stdout.readline() == "cut\n"


def test_localhost_is_the_projects_in_both_directions(box, world):
    box.do("add-project web")
    ours, theirs = containers_on(box) + 70, containers_on(box, "web") + 70
    for port, who in enumerate((ours, "app", "+bob"), 3000):
        world.serve(who, f"tcp:{port}")
    own = [f"tcp {host} {port}" for host in ("127.0.0.1", "::1") for port in (3000, 3001)]
    for who in ("app", ours + 1, "app/container", "+alice"):
        world.reaches(who, *own)
    for who in ("web", theirs):
        world.is_refused(who, *own, control=None)
    world.is_refused(ours, "tcp 127.0.0.1 3002")
    world.is_refused("outside", f"tcp {OURS} 3000", control="+alice")
    assert {"inbound:3000", "localhost:3002"} <= world.denials(2).keys()


def test_the_bounds_do_not_multiply_by_its_ids(box, world):
    abuses.install(box)
    first = containers_on(box)
    abuses.pretend_table_size(box, 4096)
    floods = [
        json.loads(box.ok(f"{as_id(first + n)} python3 -SI {abuses.PROGRAM} loop 200"))
        for n in range(3)
    ]
    assert floods[0] == {"ok": 200} and sum(each.get("ok", 0) for each in floods) < 400
    assert "bound:new_connections" in world.denials(1)


def test_nothing_gets_out_while_the_rules_or_the_state_are_away(box, world):
    older = box.read(STATE)
    subuid = containers_on(box) + 1
    netd = world.layer()["keeper"]
    box.ok(f"kill -STOP {netd}; nft flush ruleset")
    world.is_refused(subuid, f"udp {GOOD} 7")
    box.ok(f"kill -CONT {netd}")
    box.write(STATE, "{", 0o600)
    box.useradm("net up")
    world.is_refused(subuid, f"tcp {GOOD} 22", control=None)
    box.write(STATE, older, 0o600)
    box.do("net up")
    world.reaches(subuid, f"tcp {GOOD} 22")
    world.is_refused(subuid, *LAN, control=None)

    # Back from its removal, it gets a second range.
    box.do("remove-project app --purge")
    box.write(STATE, older, 0o600)
    box.do("add-project app")
    second = containers_on(box) + 1
    assert second != subuid
    for each in (subuid, second):
        world.reaches(each, f"tcp {GOOD} 22")
        world.is_refused(each, *LAN, control=None)


def test_it_leaves_by_the_tunnel_or_not_at_all(box, world):
    box.ok(f"exec &>/root/server.log; {SERVER}")
    box.do("set app network open")
    box.do("vpn up /root/wg0.conf")
    subuid = containers_on(box) + 1
    leaked = world.watch("meta l4proto { tcp, udp } th dport != 51820")
    assert sources(world.reaches(subuid, "https good.test 443", f"tcp {GOOD} 22")) == {INSIDE}
    box.ok(f"kill -STOP {world.layer()['keeper']}; ip link delete useradm-wg")
    box.ok("ip rule flush table 29100")
    world.is_refused(subuid, f"udp {GOOD} 7", control=None)
    assert leaked() == 0
    assert sources(world.reaches("+bob", f"tcp {GOOD} 22")) == {OURS} and leaked()


def test_another_distribution_gets_another_range(box, world, layers):
    first = containers_on(box)
    with Box(layers["installed"], box) as other:
        other.do("add-project app --network none")
        second = containers_on(other)
        assert second != first
        world.reaches(first + 1, f"tcp {GOOD} 22")
        world.is_refused(second + 1, f"tcp {GOOD} 22", control=None)

        # As if it had taken the same one while this distribution was stopped.
        other.ok(f"rm -r /var/lib/useradm/subid; sed -i s/{second}/{first}/ {STATE}")
        assert "subordinate ids" in other.useradm("net status").err
        assert other.enter("true").status != 0
        world.reaches(first + 1, f"tcp {GOOD} 22")


def test_every_rule_on_a_uid_has_a_twin_while_there_is_a_range(box, world):
    def chains():
        listing = box.ok("useradm net up >/dev/null; nft list table inet useradm")
        return dict(re.findall(r"\tchain (\w+) {(.*?)\n\t}", listing, re.S))

    mirror(world)
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    plain = chains()
    assert not any(name.endswith("_range") for name in plain)
    subuid = containers_on(box) + 1
    twinned = chains()
    for name, rules in plain.items():
        twin = twinned.get(f"{name}_range", "")
        assert twin.count("skuid &") == twin.count("skuid") == rules.count("skuid"), name
        if "skuid" in rules and " hook " in rules:
            assert f"goto {name}_range" in twinned[name]
    world.reaches(subuid, "https good.test 443")
    world.is_refused(subuid, "https evil.test 443", *LAN, control=None)
    # As at boot, for an admin who has saved the rules.
    box.ok("for table in useradm{,_hold}; do nft list table inet $table; done >/root/saved")
    box.ok("unshare --net nft -f /root/saved")


def test_its_lines_wait_for_the_rules_and_no_other_command_does(box, world):
    pretend_installed(box)
    box.do("add-project web")
    box.do("add-project third")
    profile = box.do("export").json()
    next(each for each in profile["projects"] if each["name"] == "web")["containers"] = "on"
    box.write("/root/profile.json", json.dumps(profile))
    netd = world.layer()["keeper"]
    for name, line in (("web", "apply /root/profile.json"), ("app", "set app containers on")):
        claims = box.run("ls /var/lib/useradm/subid").out
        box.ok(f"kill -STOP {netd}")
        waiting = box.start(f"useradm {line}")
        wait_until(lambda claims=claims: box.run("ls /var/lib/useradm/subid").out != claims)
        box.ok(f"timeout 10 useradm set third env.BESIDE {name}")
        assert not lines_of(box, f"proj-{name}")
        box.ok(f"kill -CONT {netd}")
        assert waiting.wait() == 0
        (first,) = lines_of(box, f"proj-{name}")
        world.is_refused(first + 1, *LAN, control=None)

    # The claim is enough for netd, with no change to the state.
    box.ok(f"ln -s ../uid/70000 /var/lib/useradm/subid/{first - COUNT}; useradm net up")
    world.is_refused(first - 1, *LAN, control=None)


def test_the_audit_probes_as_a_subuid_too(box, world):
    first = containers_on(box)
    box.do("set app network allowlist")
    box.do("add-project web")
    options = f"app --target {DATABASE}:22"
    assert (found := Audit(box, options)).verdict == "PASS", found

    # Rules that leave the range out, and a home that is open to a subgid.
    rules = "/usr/share/useradm/net/rules.nft"
    box.ok(f"sed -i '/meta skuid vmap @modes/i meta skuid != 70000 goto api' {rules}")
    box.ok(f"sed -i 's/meta skuid @proxied goto/meta skuid 70000 goto/' {rules}")
    box.ok("useradm net down --force; useradm net up")
    box.ok(f"setfacl -m g:{first + 1000}:rx /home/proj-web")
    found = Audit(box, options)
    for check in ("targets", "gateway", "other-ports", "other-home"):
        assert "as a subuid" in found.detail(check) and check in found.ids("FAIL"), found
    assert "unlisted-name" in found.ids("FAIL")
