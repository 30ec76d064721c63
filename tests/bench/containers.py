"""`podman run` in a session, beside an ordinary user's with the same settings."""

import os
import sys
import tempfile

from tests.bench.race import Contender, race, ratio
from tests.bench.report import against_target, print_table
from tests.machine import Machine
from tests.system import shared
from tests.system.containers.packages import install
from tests.system.world import World

BUILD = "podman build -q -t base /srv/stack/base".split()
RUN = "/usr/bin/podman run --rm base true".split()
# What logind and a mounted /sys would give bob. The root has no cgroups, so the directory is empty.
FOR_BOB = """set -e; install -d -o bob -m 700 /run/bob
mount -t tmpfs -o mode=755 sys /sys; mkdir -p /sys/fs/cgroup
cp -r /usr/share/useradm/containers/. /etc/containers"""
AS_BOB = ["env", "-C", "/", "XDG_RUNTIME_DIR=/run/bob", "PODMAN_IGNORE_CGROUPSV1_WARNING=1"]


def report_containers(layers, seconds):
    print("Timing podman", file=sys.stderr)
    with Machine(layers) as machine, tempfile.TemporaryDirectory() as scratch:
        os.environ[shared.SCRATCH_VARIABLE] = scratch
        World(machine)
        install(machine)
        machine.ok(FOR_BOB)
        machine.ok([*AS_BOB, *BUILD], "bob")
        contenders = {"an ordinary user": Contender(machine, RUN, "bob", within=AS_BOB)}
        for localhost in ("shared", "private"):
            name = f"with-{localhost}"
            enter = ["/usr/bin/useradm", "enter", name, "--"]
            machine.ok(
                f"useradm add-project {name} --set containers=on --set localhost={localhost}"
            )
            machine.ok([*enter, *BUILD])
            contenders[f"a session, {localhost} localhost"] = Contender(machine, RUN, within=enter)
        race(contenders.values(), seconds, share_ms=5000)
    times = [[name, f"{each.median:.0f}"] for name, each in contenders.items()]
    print_table([["podman run --rm base true", "Median ms"], *times])
    ordinary = contenders.pop("an ordinary user")
    rows = [
        against_target(f"{name} / ordinary", 1, ratio(each, ordinary), "<= 1.1")
        for name, each in contenders.items()
    ]
    print_table([["Measure", "Projects", "Value", "Target", "Verdict"], *rows])
