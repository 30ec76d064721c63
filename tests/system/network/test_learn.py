"""The mode `learn`, and `suggest`."""

from pathlib import Path

import pytest

from tests.system import staged
from tests.system.agents import with_npm
from tests.system.conftest import Box
from tests.system.containers.packages import pretend_installed
from tests.system.network.test_transparency import add_addresses, set_names
from tests.system.network.test_vpn import INSIDE, SERVER, sources
from tests.system.world import DATABASE, EVIL, GOOD, ROUTER, World

CDN = "203.0.113.20"
HOSTS = "pypi.org files.pythonhosted.org registry.npmjs.org git.good.test moved.good.test"
NAMES = [*HOSTS.split(), "cdn.good.test"]

# All on one address, where cdn.good.test is a CNAME.
REGISTRY = f"""set -e; cd /srv/world
openssl req -x509 -key key.pem -days 2 -subj /CN=registry -out registry.pem \\
    -addext subjectAltName={",".join("DNS:" + name for name in NAMES)}
cat registry.pem >>/etc/ssl/certs/ca-certificates.crt
kill $(<dnsmasq.pid); while ss -N outside -lnu | grep -q ':53 '; do sleep .02; done
ip netns exec outside dnsmasq --no-resolv --no-hosts --local=/#/ --addn-hosts=$PWD/hosts \\
    --cname=cdn.good.test,edge.provider.test --user=root
ip netns exec outside nft 'table ip cdn {{ chain in {{ type nat hook prerouting priority 0
    ip daddr {CDN} tcp dport 443 dnat to {CDN}:10443
    ip daddr {CDN} tcp dport 22 dnat to {CDN}:10022; }}; }}'

mkdir -p /run/sshd /srv/files/simple/pip /tmp/package; cd /srv/files
cp /usr/share/python-wheels/pip-*.whl .; wheel=$(ls pip-*.whl)
echo "<a href='https://files.pythonhosted.org/$wheel'>$wheel</a>" >simple/pip/index.html
echo '{{"name": "pad", "version": "1.0.0"}}' >/tmp/package/package.json
tar -C /tmp -czf pad.tgz package
echo '{{"name": "pad", "dist-tags": {{"latest": "1.0.0"}}, "versions": {{"1.0.0": {{"name": "pad",
    "version": "1.0.0", "dist": {{"tarball": "https://registry.npmjs.org/pad.tgz"}}}}}}}}' >pad
git init -q lib; git -C lib -c user.name=A -c user.email=a@a commit -q --allow-empty -m First
git -C lib update-server-info; chown -R bob: lib
useradm enter app -- sh -c 'mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519'
install -D -m 644 /home/proj-app/.ssh/id_ed25519.pub /home/bob/.ssh/authorized_keys
ip netns exec outside /usr/sbin/sshd -p 10022"""

BUILD = """set -e; cd $(mktemp -d); export PYTHONPATH=$(ls /usr/share/python-wheels/pip-*.whl)
getent hosts unused.good.test
curl -fsSL https://moved.good.test/pad >/dev/null
python3 -m pip -q download --no-cache-dir --disable-pip-version-check --retries 0 pip
/opt/npm/bin/npm install --cache cache --no-audit --no-update-notifier --fetch-retries 0 pad
git clone -q https://git.good.test/lib/.git by-https
git -c core.sshCommand='ssh -o StrictHostKeyChecking=no' clone -q bob@ssh.good.test:/srv/files/lib
ls pip-*.whl node_modules/pad/package.json by-https/.git/HEAD lib/.git/HEAD"""


def suggestions(box, name="app"):
    answer = box.do(f"suggest {name} --json").json()
    assert all(grant["kind"] == "net" for grant in answer["grants"])
    uncovered = {item["destination"]: item["reason"] for item in answer["uncovered"]}
    return {grant["value"]: grant["count"] for grant in answer["grants"]}, uncovered


def test_the_same_build_passes_under_the_suggested_allowlist(layers):
    with Box(with_npm(layers["project"])) as box:
        world = World(box)
        staged.unpack(box, "nodejs")
        staged.unpack(box, "pipx", only=("python3-pip-whl", "python3-distutils"))
        add_addresses(box, CDN)
        set_names(world, {CDN: f"{HOSTS} edge.provider.test ssh.good.test unused.good.test"})
        box.ok(REGISTRY)
        source = Path(__file__).parents[1] / "world/registry.py"
        box.write("/srv/world/registry.py", source.read_text())
        assert world.start("outside", "registry", "").stdout.readline() == "ready\n"

        box.do("set app network learn")
        box.inside(BUILD)
        grants, uncovered = suggestions(box)
        names = ["cdn.good.test", "git.good.test", "moved.good.test", "ssh.good.test:22"]
        assert list(grants) == ["@npm", "@pypi", *names] and uncovered == {}

        printed = box.do("suggest app").out
        assert box.show()["grants"] == []
        box.do("set app network allowlist")
        assert box.enter(BUILD).status != 0
        box.ok(["bash", "-e"], "alice", stdin=printed)
        box.inside(BUILD)
        assert suggestions(box) == ({}, {})


@pytest.mark.both_localhosts
def test_it_is_the_internet_and_records_only_what_answered(box, world):
    box.do("add-project other --network learn")
    box.do(f"allow app net {DATABASE}:5432 10.0.0.5")
    box.ok("echo 203.0.113.21 listed.test >>/etc/hosts")
    add_addresses(box, "203.0.113.21", "203.0.113.22")
    download = world.download("app", "https good.test 443")
    box.do("set app network learn")
    world.is_refused("app", f"tcp {ROUTER} 22", "tcp link.good.test 22", "tcp six.good.test 22")
    world.is_refused("app", "tcp a.b.good.test 23", "tcp nowhere.test 22", control=None)
    world.reaches("other", "tcp forge2.test 22")
    world.reaches("+bob", "tcp evilgood.test 22")
    world.reaches(
        "app",
        f"dns {ROUTER} 53 api.openai.com",
        *["https www.good.test 443", "http www.good.test 80", "tcp forge.test 22"],
        *[f"https {GOOD} 443 good.test", "https good.test 8443", "hello good.test 443 good.test"],
        *[f"dnstcp {ROUTER} 53 evil.test", f"tcp {EVIL} 5432", "udp good.test 7"],
        *["tcp listed.test 22", "tcp 203.0.113.22 22", f"http {GOOD} 80", f"https {GOOD} 443 -"],
        *[f"tcp {DATABASE} 5432", "tcp inner.good.test 22"],
    )
    grants, uncovered = suggestions(box)
    assert grants == {
        **{"www.good.test": 2, "forge.test:22": 1, "good.test": 2, "good.test:8443": 1},
        **{"evil.test:5432": 1, "listed.test:22": 1},
    }
    for destination, reason in {
        "good.test:7": "UDP",
        "203.0.113.22:22": "without a name",
        f"{GOOD}:80": "without a name",
        f"{GOOD}:443": "without a name",
        "inner.good.test:22": "on the LAN",
        f"{ROUTER}:22": "not on the internet",
    }.items():
        assert reason in uncovered[destination]
    assert f"{DATABASE}:5432" not in uncovered
    assert "203.0.113.22:22, 1 connection: an address" in box.do("suggest app").err
    assert suggestions(box, "other") == ({"forge2.test:22": 1}, {})
    assert "forge.test:22" in box.do("net audit app").out
    assert "are recorded" in box.inside("useradm status")
    assert box.do("check app net good.test:22") and box.useradm(f"check app net {ROUTER}:22").status

    box.do("allow app net *.good.test forge.test:22")
    assert not {"www.good.test", "forge.test:22"} & set(suggestions(box)[0])
    profile = box.do("export").out
    box.do("set app network internet")
    world.reaches("app", "tcp evilgood.test 22")
    assert "evilgood.test:22" not in suggestions(box)[0]
    box.do("apply -", stdin=profile)
    assert box.show()["network"] == "learn" and download.poll() is None


def test_refused_and_made_up_names(box, world):
    box.do("set app network allowlist")
    box.do("allow app net good.test")
    download = world.download("app", "https good.test 443")
    made_up = ["*.evil.test", "$(id).test", "a;b.test", "-x.test", "nas", "nas.lan", "localhost"]
    refused = ["https evil.test 443", "http evil.test 80"]
    # By itself, as its refusal is put down to the last name that was looked up.
    world.is_refused("app", "tcp forge.test 22", control=None)
    world.denials(1)
    box.ok("echo '10.0.0.5 wiki.test' >>/etc/hosts")
    as_hosts = [f"http good.test 80 {name}" for name in [*made_up, "0x7f.1", "wiki.test"]]
    world.is_refused("app", *refused, *as_hosts, "https api.openai.com 443", control=None)
    expected = {"@openai": 1, "evil.test": 2, "forge.test:22": 1}
    assert suggestions(box)[0] == expected

    box.do("set app network learn")
    world.reaches("app", *as_hosts)
    assert suggestions(box)[0] == expected and download.poll() is None
    lines = box.do("suggest app").text.splitlines()
    assert "# evil.test: 2 connections" in lines
    assert "sudo useradm allow app net evil.test" in lines
    assert not set("".join(lines)) & set("$;*`'\"()<>|&\\!?")
    assert "evil.test" not in world.queries()


def test_a_full_record_keeps_its_first_names(box, world):
    box.do("set app network learn")
    world.reaches("app", "tcp forge.test 22")
    assert suggestions(box)[0] == {"forge.test:22": 1}
    long = ".".join(["x" * 60] * 3)
    world.reaches("app", *[f"http {GOOD} 80 {n}.{long}.test" for n in range(1300)])
    world.reaches("app", "tcp forge.test 22")
    answer = box.do("suggest app --json").json()
    grants = {grant["value"]: grant["count"] for grant in answer["grants"]}
    assert grants["forge.test:22"] == 2 and f"0.{long}.test" in grants
    assert answer["unrecorded"] > 0 and len(grants) + answer["unrecorded"] == 1301
    record = box.do("suggest app").err.split()[-1]
    assert box.path(record).stat().st_size <= 256 * 1024
    box.path(record).unlink()
    world.reaches("app", "https good.test 443")
    assert suggestions(box)[0] == {"good.test": 1}


def test_a_containers_ids_learn_for_their_project(box, world):
    pretend_installed(box)
    box.do("set app containers on")
    box.do("set app network learn")
    first = box.ok("grep ^proj-app: /etc/subuid").split(":")[1]
    become = f"setpriv --reuid {int(first) + 5} --regid {first} --clear-groups"
    box.ok(f"{become} python3 /srv/world/probe.py 'tcp forge.test 22' 'https good.test 443'")
    assert suggestions(box) == ({"forge.test:22": 1, "good.test": 1}, {})


def test_it_learns_through_the_vpn(box, world):
    box.ok(f"exec &>/root/server.log; {SERVER}")
    box.do("set app network learn")
    box.do("vpn up /root/wg0.conf")
    assert sources(world.reaches("app", "tcp forge.test 22", "https good.test 443")) == {INSIDE}
    assert suggestions(box) == ({"forge.test:22": 1, "good.test": 1}, {})
    box.do("vpn down")
    world.is_refused("app", f"tcp {GOOD} 22")
