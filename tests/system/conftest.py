import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.machine import BOOT, Machine, as_argv
from tests.system import apt_repository, checkout, shared, upstream
from tests.system.world import World

STATE = "/var/lib/useradm/state.json"
KEY = "/etc/useradm/master.key"
LOCALHOSTS = ["shared", "private"]


def pytest_addoption(parser):
    parser.addoption("--root", default="build/root/bookworm", help="the base root")
    parser.addoption("--deb", help="the package; default: the one in build/")
    parser.addoption("--thorough", action="store_true", help="also run the tests so marked")
    parser.addoption("--kills", type=int, default=40, help="random kills in test_crash.py")
    parser.addoption("--allocation-step", type=int, default=11, help="fail every Nth allocation")
    parser.addoption("--seed", type=int, default=1, help="for the kills and the first allocation")
    parser.addoption("--localhost", choices=LOCALHOSTS, help="of the projects in `box`")


def pytest_generate_tests(metafunc):
    is_for_both = metafunc.definition.get_closest_marker("both_localhosts")
    if is_for_both and not metafunc.config.getoption("--localhost"):
        metafunc.parametrize("localhost", LOCALHOSTS)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        scratch = os.environ[shared.SCRATCH_VARIABLE] = tempfile.mkdtemp(prefix="useradm-test-")
        config.add_cleanup(lambda: subprocess.run([BOOT.parent / "delete", scratch], check=True))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        skip_costly_tests(items)
    spread_slow_tests(items)


def skip_costly_tests(items):
    sampled = [item for item in items if item.get_closest_marker("sampled")]
    thorough = [item for item in items if item.get_closest_marker("thorough")]
    for item in thorough + sampled[1::2]:
        item.add_marker(pytest.mark.skip(reason="needs --thorough, as in make test-all"))


def spread_slow_tests(items):
    """xdist deals out the first quarter at once, in runs. With the slow tests spread through it,
    no worker is still busy with them when the others have finished."""
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if item not in slow]
    span = len(items) // 4
    for number, item in enumerate(slow):
        items.insert(number + number * span // len(slow), item)


class Box(Machine):
    """A root with useradm in it."""

    is_private = False

    def useradm(self, line, stdin=""):
        """Runs useradm as root. A string is split as a shell would."""
        words = shlex.split(line) if isinstance(line, str) else line
        if self.is_private and words[:1] == ["add-project"]:
            words = [*words, "--set", "localhost=private"]
        return self.run(["useradm", *words], stdin=stdin)

    def do(self, line, stdin=""):
        result = self.useradm(line, stdin)
        assert result.status == 0, f"{line}: {result}"
        return result

    def show(self, name="app"):
        return self.do(["show", name, "--json"]).json()

    def enter(self, command, name="app", stdin=""):
        return self.run(["useradm", "enter", name, "--", *as_argv(command)], stdin=stdin)

    def inside(self, command, name="app", stdin=""):
        result = self.enter(command, name, stdin)
        assert result.status == 0, f"{command}: {result}"
        return result.out

    def start_inside(self, command, name="app"):
        """Starts a session, and returns once `command` has printed its first line."""
        session = self.start(["useradm", "enter", name, "--", *as_argv(command)])
        session.first_line = session.stdout.readline().strip()
        return session

    def log(self, filters=""):
        return [json.loads(line) for line in self.do(f"log --json {filters}").out.splitlines()]

    def requests(self):
        return self.do("requests --json").json()["requests"]

    def edit_state(self, edit):
        """Rewrites the state as jq would: the same data in another layout."""
        state = json.loads(self.read(STATE))
        edit(state)
        self.write(STATE, json.dumps(state, indent=2), 0o600)

    def snapshot(self):
        """All that a refused command must leave alone."""
        files = "/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/sudo.conf /etc/pam.d/*"
        return self.run(f"sha256sum {files} {STATE} {KEY}; ls -A /home /var/lib/useradm/uid").out

    def files_holding(self, secret, directories, user="root"):
        """The files with `secret` in them that `user` can read, in or beneath the directories.

        A decoy in each directory shows that the search reaches it.
        """
        decoys = {f"{directory}/decoy" for directory in directories}
        for decoy in decoys:
            self.write(decoy, f"\0before{secret}after")
        grep = ["grep", "-rlsF", "--devices=skip", "--file=-", *directories]
        found = set(self.run(grep, user, stdin=secret).out.splitlines())
        for decoy in decoys:
            self.path(decoy).unlink()
        assert decoys <= found, f"the search missed {decoys - found}"
        return sorted(found - decoys)

    def rejects(self, line, cause, status=1, stdin=""):
        """The command fails with one line that names the cause, and changes nothing."""
        before = self.snapshot()
        result = self.useradm(line, stdin)
        assert result.status == status, result
        assert cause in result.err and result.err.count("\n") == 1 and result.out == "", result
        assert self.snapshot() == before
        return result


@pytest.fixture(scope="session")
def deb(request):
    return Path(request.config.getoption("--deb") or next(Path("build").glob("*.deb"))).resolve()


@pytest.fixture(scope="session")
def add_layer():
    """A function that gives a stack of layers with one more on top: what `step` changes.

    Only one worker runs the step. It is known by its place in the source, so it must always do
    the same.
    """

    def add(stack, step):
        def make(directory):
            with Box(stack) as box:
                step(box)
                box.keep_as_layer(directory)

        name = f"{stack} {step.__code__.co_filename}:{step.__code__.co_firstlineno}"
        return [shared.make_once(name, make), *stack]

    return add


def prepare_stock(box):
    box.add_people()
    # The default, which is post-quantum, takes over half of a connection's time.
    box.write("/etc/ssh/ssh_config.d/tests.conf", "KexAlgorithms curve25519-sha256\n")


@pytest.fixture(scope="session")
def layers(request, deb, add_layer):
    """Stacks of layers, by name, each one step beyond the last."""
    stack = [Path(request.config.getoption("--root")).resolve()]
    steps = {
        "stock": prepare_stock,
        "installed": lambda box: box.install(deb),
        "project": lambda box: box.do("add-project app --owner alice"),
    }
    stacks = {}
    for name, step in steps.items():
        stacks[name] = stack = add_layer(stack, step)
    return stacks


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return apt_repository.build(tmp_path_factory)


@pytest.fixture
def stock(layers):
    """Debian with alice, bob and carol, and without the package."""
    with Box(layers["stock"]) as machine:
        yield machine


@pytest.fixture
def fresh(layers):
    """The package installed, and nothing done with it."""
    with Box(layers["installed"]) as machine:
        yield machine


@pytest.fixture
def localhost(request):
    """The setting that app has in `box`, and that its add-project gives."""
    return request.config.getoption("--localhost") or "shared"


@pytest.fixture(scope="session")
def private_layers(layers, add_layer):
    return add_layer(layers["project"], lambda box: box.do("set app localhost private"))


@pytest.fixture
def box(request, layers, localhost):
    """One project, app, which alice owns."""
    is_private = localhost == "private"
    stack = request.getfixturevalue("private_layers") if is_private else layers["project"]
    with Box(stack) as machine:
        machine.is_private = is_private
        yield machine


@pytest.fixture
def clone(layers, add_layer):
    """The project app, with a clone of alice's repository."""
    with Box(add_layer(layers["installed"], upstream.add_project)) as machine:
        yield machine


@pytest.fixture
def shared_checkout(layers, add_layer):
    """The project app, which works in alice's own checkout."""
    with Box(add_layer(layers["installed"], checkout.share)) as machine:
        yield machine


@pytest.fixture
def world(box):
    """The same root, with a LAN and an internet."""
    return World(box)
