"""What past releases left on disk, in fixtures/FORMAT/, and the making of the next such directory.

The keys in there are for tests and seal nothing real. Never change a directory: when the state or
the log gains a field, use it in populate(), and record a new one with

    python3 -m tests.system.releases ROOT DEB tests/system/fixtures/NAME
"""

import json
import shutil
import sys
from pathlib import Path

from tests.machine import wait_until
from tests.system import recorder, upstream
from tests.system.conftest import KEY, STATE, Box
from tests.system.containers.packages import pretend_installed
from tests.system.world import World

DIRECTORIES = sorted((Path(__file__).parent / "fixtures").glob("*"))
LOGS = "/var/log/useradm"
SECRET = "first line\nsecond: \u00e9"
GUARD = {
    "version": 1,
    "about": "print a granted word",
    "subject": "word",
    "commands": [
        {
            "programs": ["/usr/bin/basename"],
            "operands": {"values": ["{granted}"]},
        }
    ],
    "examples": {"granted": ["a"], "match": [["basename", "a"]], "refuse": [["basename", "b"]]},
}
VPN = f"""[Interface]
PrivateKey = {"A" * 42}E=
Address = 10.8.0.2/24
DNS = 10.8.0.1
[Peer]
PublicKey = {"B" * 42}E=
AllowedIPs = 0.0.0.0/0
Endpoint = 203.0.113.11:51820
"""


def furnish(box):
    """What the projects refer to, and a backup does not hold."""
    upstream.create(box)
    box.ok("git clone -q ~/up.git ~/shared; mkdir ~/data ~/old", "alice")
    box.ok("chgrp 0 /home/alice/shared/.git")
    box.write("/etc/useradm/guards/word.json", json.dumps(GUARD))
    recorder.install(box, "/usr/bin/gh")


def populate(box):
    pretend_installed(box)
    world = World(box)
    box.ok("mknod -m 600 /dev/loop-control c 10 237")
    box.do("add-project app --owner alice --owner carol --network allowlist")
    for key, value in {"token": SECRET, "ANTHROPIC_API_KEY": "sk-test"}.items():
        box.do(f"secret set app {key}", stdin=value)
    box.do("secret set @defaults:alice token", stdin=SECRET)
    lines = f"""\
        allow app run '/usr/bin/printenv TOKEN' --secret TOKEN=token
        allow app run '/usr/bin/id {{-u|-g}}' --as bob --auth password
        allow app run /usr/bin/wc --stdin --auth approve
        allow app run '/usr/bin/tee {{text}}' --unsafe
        allow app run '/usr/bin/uname' --for 1s
        allow app run '/usr/bin/cat /etc/debian_version'
        allow app apt jq 'libtext-*'
        allow app service cron.service
        allow app guard word:shop
        allow app login sshd cron
        allow app mount /home/alice/data:/data:ro /home/alice/old:/old:rw
        allow app tool env
        allow app tool who-am-i --program /usr/bin/whoami
        allow app shadow gh:acme/web
        allow app shadow me --program /usr/bin/whoami
        allow app net good.test '*.good.test' @npm 192.168.1.5:5432 localhost:5432
        allow app api anthropic
        allow app device /dev/zero @gpu
        set app host-user alice
        set app expires 2099-12-31
        set app max-sessions 9
        set app max-processes 900
        set app memory 8G
        set app cpu 150%
        set app umask 027
        set app env.GREETING 'a "b" = \u00e9'
        allow @defaults:alice run '/usr/bin/printenv TOKEN' --secret TOKEN=token --for 3650d
        allow @defaults:alice mount ~/data:~/data
        set @defaults:alice expires 30d
        set @defaults:carol disk 20G
        add-project My.Site --owner alice --remote {upstream.REPOSITORY} --uid 70500
        allow My.Site push 'agent/*'
        allow My.Site repo /home/alice/work
        set My.Site max-push 1G
        add-project shared --owner alice --host-checkout /home/alice/shared --network open
        add-project copied --owner alice --from /home/alice/work --include src
        add-project served --owner alice --set localhost=private
        allow served port 8080:3000
        set copied network learn
        add-project paused --network none
        set paused containers on
        disable paused
        add-project gone --set containers=on
        remove-project gone"""
    for line in lines.splitlines():
        box.do(line)
    box.enter("sudo printenv TOKEN; me; sudo nproc; sudo -n id -u; sudo wc")
    box.do(["approve", box.requests()[0]["id"]])
    box.enter("true", "paused")
    world.probe("app", ["https good.test 443", "https evil.test 443"])
    wait_until(lambda: len({r["decision"] for r in box.log() if r["event"] == "net"}) == 2)
    box.do("net upstream http://192.168.1.1:3128", stdin="ann:test")
    box.do("vpn up -", stdin=VPN)
    # A directory is listed as released only while a session may have it.
    box.start_inside("echo; sleep 60")
    box.do("revoke app mount /home/alice/old:/old:rw")
    wait_until(lambda: any(grant["expired"] for grant in box.show()["grants"]))


def observe(box):
    projects = box.do("list --json").json()["projects"]
    return {"projects": projects, "log": box.log(), "password": box.do("password app").out}


def record(root, deb, directory):
    with Box([Path(root).resolve()]) as box:
        box.add_people()
        box.install(deb)
        furnish(box)
        populate(box)
        box.do("net down --force")
        shutil.copytree(box.path(LOGS), directory / "log")
        for path in (STATE, KEY):
            shutil.copyfile(box.path(path), directory / Path(path).name)
        (directory / "expected.json").write_text(json.dumps(observe(box), indent=1) + "\n")


if __name__ == "__main__":
    record(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
