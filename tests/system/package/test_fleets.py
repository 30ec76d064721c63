"""The Ansible role, the cloud-init example, and image builds."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from tests.machine import PATH, wait_until
from tests.system import upstream
from tests.system.conftest import Box
from tests.system.profiles import TOP, export, profile

ANSIBLE = TOP / "packaging" / "ansible"
# The roots have no network, and apt would wait for one.
NO_SOURCES = "rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*"


class Fleet:
    """ansible-playbook's ssh is a script that enters the root of the host that it is given."""

    def __init__(self, directory, hosts, deb):
        self.directory, self.deb = directory, deb
        cases = [
            f'{name}) exec {shlex.join(box.argv(["sh", "-c"], "alice"))} "${{@: -1}}";;'
            for name, box in hosts.items()
        ]
        (directory / "ssh").write_text(
            f'#!/bin/bash\ncase "${{@: -2:1}}" in {"".join(cases)} esac\n'
        )
        (directory / "ssh").chmod(0o755)
        self.inventory = ",".join(hosts) + ","

    def play(self, *options, **variables):
        """Runs the example playbook. Gives the output, and how many tasks changed each host."""
        variables |= {"useradm_deb": str(self.deb), "ansible_python_interpreter": "python3"}
        done = subprocess.run(
            ["ansible-playbook", "-i", self.inventory, ANSIBLE / "site.yml", *options]
            + ["-e", json.dumps(variables)],
            env={
                "PATH": PATH,
                "HOME": self.directory,
                "LC_ALL": "C.UTF-8",
                "ANSIBLE_SSH_EXECUTABLE": self.directory / "ssh",
                "ANSIBLE_SSH_TRANSFER_METHOD": "piped",
                "ANSIBLE_PIPELINING": "1",
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        self.output, self.status = done.stdout + done.stderr, done.returncode
        return [int(n) for n in re.findall(r": ok=\d+ +changed=(\d+)", done.stdout)]

    def changes(self, *options, **variables):
        counts = self.play(*options, **variables)
        assert self.status == 0 and len(counts) == 2, self.output
        return [count > 0 for count in counts]


@pytest.mark.thorough
def test_the_role_makes_two_hosts_agree_and_reports_honestly(stock, layers, deb, tmp_path):
    assert shutil.which("ansible-playbook"), "scripts/need test installs it"
    with Box(layers["project"]) as other:
        stock.ok(NO_SOURCES)
        fleet = Fleet(tmp_path, {"new": stock, "used": other}, deb)
        before = other.snapshot()
        assert fleet.changes("--check") == [True, True]
        assert "+ project web (proj-web, uid 80001)" in fleet.output
        assert other.snapshot() == before and not stock.path("/usr/bin/useradm").exists()

        assert fleet.changes() == [True, True]
        assert export(stock) == other.do("export web docs").json()
        assert stock.inside("id -u", "web") == other.inside("id -u", "web") == "80001\n"
        assert fleet.changes() == [False, False]

        assert fleet.changes("--check", useradm_prune=True) == [False, True]
        other.inside("true")
        assert fleet.changes(useradm_prune=True) == [False, True]
        assert export(stock) == export(other)

        fleet.play(useradm_projects=[{"name": "loose"}])
        assert fleet.status != 0 and "Give these projects a uid" in fleet.output
        assert fleet.play(useradm_projects=[{"name": "a", "uid": 70009, "netwrk": 1}]) == [0, 0]
        assert fleet.status != 0 and 'did you mean \\"network' in fleet.output


def test_the_cloud_init_example_installs_and_applies(stock, deb):
    """cloud-init itself is not in the root, so this does what write_files and runcmd would."""
    text = (TOP / "packaging" / "cloud-init" / "user-data.yaml").read_text()
    assert text.startswith("#cloud-config\n")
    data = yaml.safe_load(text.replace("https://packages.example.org", "http://127.0.0.1:8000"))
    for file in data["write_files"]:
        stock.write(file["path"], file["content"], int(file["permissions"], 8))
    stock.write("/srv/useradm.deb", deb.read_bytes())
    stock.start("exec python3 -m http.server -b 127.0.0.1 -d /srv 8000")
    wait_until(lambda: stock.run("curl -s 127.0.0.1:8000").status == 0)
    (command,) = data["runcmd"]

    assert stock.run(command).status != 0 and not stock.path("/usr/bin/useradm").exists()
    digest = hashlib.sha256(deb.read_bytes()).hexdigest()
    stock.ok(["sed", "-i", f"s/^DEB_SHA256=.*/DEB_SHA256={digest}/", command[0]])
    stock.ok(command)
    assert stock.ok("sudo useradm enter web -- id -u", "alice") == "80001\n"
    assert "Nothing to change." in stock.ok(command)


@pytest.mark.parametrize("mounts", ["dev", "dev proc"])
def test_an_image_build_leaves_the_rules_to_the_first_entry(fresh, mounts):
    """The image is an overlay of the root. Copying its changes down stands for booting it."""
    upstream.create(fresh)
    fresh.ok("mkdir ~/data; echo figures > ~/data/file", "alice")
    fresh.ok("mkdir /run/image /run/upper /run/work -m 755")
    layers = "lowerdir=/,upperdir=/run/upper,workdir=/run/work"
    fresh.ok(f"mount -t overlay -o {layers} image /run/image; mount --make-private /run/image")
    fresh.ok(f"for d in home {mounts}; do mount --bind /$d /run/image/$d; done")
    grants = {"mount": ["/home/alice/data:/data:ro"], "apt": ["jq"], "run": ["/usr/bin/id -u"]}
    web = {"name": "web", "owners": ["alice"], "remote": upstream.REPOSITORY, "allow": grants}
    wanted = json.dumps(profile({"name": "app"}, web | {"network": "none"}))
    fresh.ok("chroot /run/image useradm add-project app --owner alice")
    fresh.ok("chroot /run/image useradm add-project gone")
    # Outside the image, that uid is someone else's.
    outsider = fresh.start("exec setpriv --reuid 70001 sleep 100")
    wait_until(lambda: fresh.run("pgrep -u 70001").status == 0)
    fresh.ok("chroot /run/image useradm apply - --prune --force", stdin=wanted)
    assert "Nothing to" in fresh.ok("chroot /run/image useradm apply - --prune", stdin=wanted)
    assert outsider.poll() is None
    assert fresh.ok("nft list tables") == "" and fresh.run("pgrep netd").status == 1

    fresh.ok("cp -a /run/upper/{etc,var} /")
    fresh.inside("true")
    assert "useradm" in fresh.ok("nft list tables")
    assert fresh.do("apply - --json", stdin=wanted).json()["projects"][0]["missing"] == ["clone"]
    assert fresh.inside("sudo id -u; cat /data/file; ls", "web") == "0\nfigures\nsrc\n"


def test_a_container_build_that_may_not_load_rules_only_warns(fresh):
    container = "setpriv --bounding-set -net_admin,-sys_admin"
    wanted = json.dumps(profile({"name": "app"}))
    for line in ("add-project web", "apply -"):
        done = fresh.run(f"{container} useradm {line}", stdin=wanted)
        assert done.status == 0 and "nftables cannot work here" in done.err, done
    wait_until(lambda: fresh.run("pgrep netd").status == 1)
    fresh.inside("true")
    assert "useradm" in fresh.ok("nft list tables")
