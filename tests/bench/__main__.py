"""Times useradm beside its peers, in throwaway roots.

docs/internals/performance.md gives the method.
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tests.bench.audit import report_audit
from tests.bench.button import report_button
from tests.bench.containers import report_containers
from tests.bench.dashboard import report_dashboard
from tests.bench.git_remote import report_git_remote
from tests.bench.localhost import report_localhost
from tests.bench.logs import report_logs
from tests.bench.many_projects import report_many_projects
from tests.bench.mounts import report_mounts
from tests.bench.neighbours import report_neighbours
from tests.bench.network import report_network
from tests.bench.peers import DOAS, PLEASE, peer_layers, write_rules
from tests.bench.provisioning import report_provisioning
from tests.bench.race import Contender, race
from tests.bench.report import report
from tests.bench.roots import COMMAND, MAX_PROJECTS, PROJECT, USER
from tests.bench.roots import copy_accounts, start_roots, stock_layers, useradm_layers
from tests.bench.shadows import report_shadows
from tests.bench.snapshots import report_snapshots
from tests.bench.start import report_start
from tests.bench.take import report_take
from tests.machine import BOOT, Machine

SUDO = ["/usr/bin/sudo", "-n", *COMMAND]
ENTER = ["/usr/bin/useradm", "enter", PROJECT, "--"]
BWRAP = "/usr/bin/bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp".split()


def project_calls(roots):
    assert roots.stock.run(COMMAND, USER).status == 1, "the command does not need root"
    return {
        "sudoers": Contender(roots.sudoers, SUDO, USER),
        "empty, direct": Contender(roots.direct, SUDO, USER),
        "empty, forking": Contender(roots.forking, SUDO, USER),
        "project": Contender(roots.useradm, SUDO, USER),
        "project with guards": Contender(roots.guarded, SUDO, USER),
        "project by a pattern": Contender(roots.patterned, SUDO, USER),
        "project in a session": Contender(roots.useradm, SUDO, within=ENTER),
    }


def peer_calls(roots, peers):
    """A race of their own: one call of doas can outlast all the others' rounds."""
    copy_accounts(roots.useradm, peers)
    write_rules(peers, roots.users)
    return {
        "OpenDoas": Contender(peers, DOAS, USER),
        "please": Contender(peers, PLEASE, USER),
        "project, beside them": Contender(roots.useradm, SUDO, USER),
    }


def admin_calls(roots):
    return {
        "admin, stock": Contender(roots.stock, SUDO, "alice"),
        "admin, useradm": Contender(roots.useradm, SUDO, "alice"),
    }


def entries(roots):
    su = ["/usr/bin/su", "-", USER, "-c"]
    assert roots.stock.ok([*su, "whoami"]) == roots.useradm.ok([*ENTER, "whoami"]) == f"{USER}\n"
    return {
        "su": Contender(roots.stock, [*su, "true"]),
        "bwrap": Contender(roots.stock, [*BWRAP, "true"]),
        "enter": Contender(roots.useradm, [*ENTER, "true"]),
    }


def measure(stock, ours, peers, size, seconds):
    print(f"Timing with {size:,} project(s)", file=sys.stderr)
    result = {}
    with ExitStack() as cleanup:
        roots = start_roots(cleanup, stock, ours, size)
        beside_peers = partial(peer_calls, peers=cleanup.enter_context(Machine(peers)))
        # bwrap goes last: the kernel clears its network namespaces away in the background.
        for field in (project_calls, beside_peers, admin_calls, entries):
            contenders = field(roots)
            race(contenders.values(), seconds)
            result |= contenders
    return result


def report_sudo(run):
    layers = run.stock, run.ours, peer_layers(run.stock, run.scratch)
    report({size: measure(*layers, size, run.seconds) for size in run.sizes})


PARTS = {
    "sudo": report_sudo,
    "provisioning": report_provisioning,
    "many-projects": lambda run: report_many_projects(run.ours, run.stock),
    "logs": lambda run: report_logs(run.ours, run.seconds),
    "mounts": lambda run: report_mounts(run.ours, run.seconds),
    "shadows": lambda run: report_shadows(run.ours, run.seconds),
    "git": lambda run: report_git_remote(run.ours, run.scratch, run.seconds),
    "start": lambda run: report_start(run.ours, run.seconds),
    "snapshots": lambda run: report_snapshots(run.ours, run.seconds),
    "take": lambda run: report_take(run.ours, run.seconds),
    "network": lambda run: report_network(run.ours, run.seconds),
    "localhost": lambda run: report_localhost(run.ours, run.seconds),
    "containers": lambda run: report_containers(run.ours, run.seconds),
    "button": lambda run: report_button(run.ours),
    "dashboard": lambda run: report_dashboard(run.ours),
    "neighbours": lambda run: report_neighbours(run.ours),
    "audit": lambda run: report_audit(run.ours),
}


def project_count(text):
    if not 1 <= int(text) <= MAX_PROJECTS:
        raise argparse.ArgumentTypeError(f"a size is from 1 to {MAX_PROJECTS}")
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python3 -m tests.bench", description=__doc__)
    parser.add_argument("--root", type=Path, required=True, help="the base root")
    parser.add_argument("--deb", type=Path, required=True, help="the package")
    parser.add_argument(
        "--sizes",
        type=project_count,
        nargs="+",
        default=[1, 100, 1000, 10000],
        help="numbers of projects",
    )
    parser.add_argument("--seconds", type=float, default=8, help="for each race; four a size")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=list(PARTS), help="parts to run"
    )
    return parser.parse_args()


def main():
    options = parse_arguments()
    deb = options.deb.resolve()
    scratch = Path(tempfile.mkdtemp(prefix="useradm-bench-"))
    try:
        stock = stock_layers(options.root.resolve(), deb, scratch)
        ours = useradm_layers(stock, deb, scratch)
        run = SimpleNamespace(stock=stock, ours=ours, scratch=scratch, **vars(options))
        for part in options.only:
            PARTS[part](run)
    finally:
        subprocess.run([BOOT.parent / "delete", scratch], check=True)


if __name__ == "__main__":
    main()
