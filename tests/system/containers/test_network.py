"""Containers and pulls under the project's network mode."""

import shlex
from pathlib import Path

import pytest

from tests.machine import wait_until
from tests.system.containers.packages import install, quietly, turn_on
from tests.system.world import DATABASE, EVIL, NAMES, OURS

HUB = "203.0.113.12"
HUB_NAMES = "registry-1.docker.io auth.docker.io production.cloudflare.docker.com"

# The world's own server has port 443 of every address.
SERVE_HUB = f"""set -e; cd /home/proj-app/image
ip address add {HUB} dev eth0
nft 'table ip hub {{ chain in {{ type nat hook prerouting priority -100
    ip daddr {HUB} tcp dport 443 redirect to :5000; }}; }}'
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub \\
    -addext subjectAltName={",".join("DNS:" + name for name in HUB_NAMES.split())} \\
    -keyout key.pem -out certificate.pem 2>/dev/null
cat certificate.pem >>/etc/ssl/certs/ca-certificates.crt
kill -HUP $(cat /srv/world/dnsmasq.pid)
exec python3 -SI /srv/registry.py"""


def reached(box, container, name, *targets):
    """Those of the HOST:PORTs that answer in a container. Each server's answer has an "ok"."""
    script = """for target; do
        (printf 'GET / HTTP/1.0\\r\\nHost: %s\\r\\n\\r\\n' ${target%:*}; sleep 1) |
            timeout 3 nc ${target%:*} ${target#*:} 2>&1 | grep -qi ok && echo $target &
    done; wait"""
    line = f"podman {container} {shlex.join(['sh', '-c', script, 'sh', *targets])}"
    return set(box.inside(line, name).split())


@pytest.mark.slow
def test_pulls_and_containers_obey_the_mode(world):
    box = world.box
    install(box)
    turn_on(box)
    quietly(box, "podman push -q --format v2s2 base dir:image")
    world.write_names(NAMES | {HUB: HUB_NAMES})
    box.write("/srv/registry.py", (Path(__file__).parent / "registry.py").read_text())
    hub = box.start(["ip", "netns", "exec", "outside", "bash", "-c", SERVE_HUB])
    assert hub.stdout.readline() == "ready\n"
    targets = ["good.test:80", "evil.test:80", f"{EVIL}:80", f"{DATABASE}:5432"]
    assert reached(box, "run --rm --user 5 base", "app", *targets) == set(targets[:3])

    box.do("set app network allowlist")
    box.do("allow app net good.test")
    quietly(box, "podman rmi -a")
    assert box.enter("timeout 2 podman pull postgres:16").status != 0
    assert "registry-1.docker.io:443" in world.denials(1)
    box.do("allow app net @docker")
    quietly(box, "podman pull -q postgres:16; podman network create net")
    box.ok(": >/srv/world/queries")
    for network in ("private", "net", "host"):
        container = f"run --rm --user 5 --network {network} postgres:16"
        assert reached(box, container, "app", *targets) == {"good.test:80"}, network
    assert "good.test" in world.queries() and "evil.test" not in world.queries()


@pytest.mark.slow
def test_two_projects_run_the_same_stack_on_the_same_ports(world):
    box = world.box
    install(box)
    box.do("add-project web --owner alice")
    for name in ("app", "web"):
        box.do(f"set {name} localhost private")
        box.do(f"set {name} network allowlist")
        box.do(f"allow {name} net good.test")
    box.do("allow web port 3001:3000")
    for name, compose, port in (("app", "docker compose", 3000), ("web", "podman-compose", 3001)):
        turn_on(box, name)
        result = box.enter(f"cd /srv/stack; timeout 100 {compose} up -d", name)
        assert result.status == 0 and "level=" not in result.text, result
        visit = f"curl -sf localhost:{port}/cgi-bin/visit"
        assert wait_until(lambda: box.run(visit, "alice").out) == f"{name} 1"
    assert box.ok("curl -sf localhost:3000/cgi-bin/visit", "alice") == "app 2"

    world.serve("app", "http:4000")
    wait_until(lambda: box.run("curl -sf localhost:4000", "alice").status == 0)
    others = [f"{host}:4000" for host in (OURS, "127.0.0.1", "host.containers.internal")]
    others += [f"{DATABASE}:5432", "evil.test:80", f"{EVIL}:80"]
    for container in ("exec stack_app_1", "run --rm --user 5 --network host base"):
        assert reached(box, container, "web", "good.test:80", *others) == {"good.test:80"}
    assert reached(box, "run --rm --network host base", "app", "127.0.0.1:4000")
