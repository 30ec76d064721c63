"""The released 0.1.0, built from the repository's history, is upgraded under an open session."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from tests.machine import BOOT, wait_until
from tests.system import apt_repository, releases, upstream
from tests.system.conftest import KEY
from tests.system.routes import by_cron
from tests.system.storage.test_releases import holds
from tests.system.world import DATABASE, World

COMMIT, VERSION = "33fab24", "0.1.0"
NO_HISTORY = 77
API_KEY = "sk-test"
GRANTS = f"""\
    allow app run '/usr/bin/printenv TOKEN' --secret TOKEN=token
    allow app run '/usr/bin/id {{-u|-g}}' --as bob --auth password
    allow app apt jq libssl-dev g++
    allow app service cron.service
    allow app guard word:shop
    allow app login cron
    allow app mount /home/alice/data:/data:rw
    allow app shadow gh:acme/web
    allow app shadow me --program /usr/bin/whoami
    allow app push 'agent/*'
    allow app net good.test {DATABASE}:5432
    allow app api anthropic
    set app max-sessions 9"""


@pytest.fixture
def released_deb():
    path = Path(f"build/releases/useradm_{VERSION}.deb").resolve()
    if not path.exists():
        status = subprocess.run([BOOT.with_name("build-release"), COMMIT, path]).returncode
        if status == NO_HISTORY:
            pytest.skip(f"this copy of the source lacks the commit {COMMIT}")
        assert status == 0
    return path


class Session:
    """A shell that stays open, and runs one line at a time."""

    def __init__(self, box):
        self.shell = box.start(["useradm", "enter", "app", "--", "bash"])

    def run(self, line):
        self.shell.stdin.write(f'{{ {line}; }} </dev/null 2>&1; printf "\\nstatus $?\\n"\n')
        self.shell.stdin.flush()
        lines = []
        while not (each := self.shell.stdout.readline()).startswith("status "):
            assert each, f"the session has ended: {lines}"
            lines.append(each)
        return int(each.split()[1]), "".join(lines).strip()

    def ok(self, line):
        status, text = self.run(line)
        assert status == 0, f"{line}: {text}"
        return text

    def is_refused(self, line):
        return self.run(line)[0] != 0


def use_every_grant(box, session, password, package):
    assert session.ok("sudo printenv TOKEN") == "hush"
    assert session.ok(f"echo {password} | sudo -kSp '' -u bob id -u") == box.ok("id -u bob").strip()
    session.ok(f"sudo apt-get update && sudo apt-get install -y {package}")
    box.ok(["dpkg", "--status", package])
    assert session.ok("sudo systemctl restart cron").endswith("restart -- cron.service")
    assert session.ok("sudo basename shop; me") == "shop\nalice"
    assert json.loads(session.ok("gh pr list -R acme/web"))["user"] == "alice"
    session.ok(f"touch /data/{package}")
    assert box.ok(f"stat -c %U /home/alice/data/{package}") == "alice\n"
    session.ok(f"git commit -q --allow-empty -m {package} && git push origin HEAD:agent/work")
    assert upstream.git(box, "log -1 --format=%s agent/work") == package
    session.ok(f"curl -fsS https://good.test && echo >/dev/tcp/{DATABASE}/5432")
    answer = session.ok('curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1')
    assert hashlib.sha256(API_KEY.encode()).hexdigest() in answer
    assert by_cron(box, "whoami").out == "proj-app\n"

    assert session.is_refused("sudo basename other")
    assert session.is_refused("git push origin HEAD:main")
    assert session.is_refused("curl -fsS https://evil.test")
    assert session.is_refused(f"echo >/dev/tcp/{DATABASE}/22")


@pytest.mark.slow
def test_every_grant_works_before_and_after_and_nothing_is_lost(
    stock, released_deb, deb, repository
):
    box = stock
    box.install(released_deb)
    assert VERSION in box.do("--version").out
    World(box)
    releases.furnish(box)
    apt_repository.publish(box, repository)
    box.script("/usr/bin/systemctl", 'echo "$@"')
    box.do(f"add-project app --owner alice --network allowlist --remote {upstream.REPOSITORY}")
    box.do("secret set app token", stdin="hush")
    box.do("secret set app ANTHROPIC_API_KEY", stdin=API_KEY)
    for line in GRANTS.splitlines():
        box.do(line)
    password = box.do("password app").out.strip()

    session = Session(box)
    session.ok("echo kept | tee unsaved /tmp/scratch /dev/shm/memory; sleep 600 & job=$!")
    use_every_grant(box, session, password, "jq")
    assert session.is_refused("sudo nproc")
    waiting = next(r["id"] for r in box.requests() if "nproc" in json.dumps(r))
    wait_until(lambda: any("evil.test" in json.dumps(record) for record in box.log()))
    before, key = releases.observe(box), box.read(KEY)

    box.install(deb)
    assert VERSION not in box.do("--version").out
    after = releases.observe(box)
    assert holds(after["projects"], before["projects"]) and box.read(KEY) == key
    assert after["password"] == before["password"]
    for record in before["log"]:
        assert any(holds(found, record) for found in after["log"]), record

    session.ok("kill -0 $job")
    use_every_grant(box, session, password, "libssl-dev")
    box.do(["approve", waiting])
    session.ok("sudo nproc")

    later = Session(box)
    for each in session, later:
        assert each.ok("cat unsaved /tmp/scratch /dev/shm/memory").split() == ["kept"] * 3
    use_every_grant(box, later, password, "g++")

    # What is new works on the old project, and on the old session.
    box.do("snapshot app")
    assert "sleep 600" in box.do("ps app --json").out
    box.do("stop app")
    assert session.shell.wait(20) != 0
