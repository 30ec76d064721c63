"""Entering with a private localhost, and its way out, beside a shared one and beside pasta."""

import statistics
from contextlib import ExitStack

from tests.bench.network import CONNECTIONS, WORK
from tests.bench.race import Contender, race, ratio
from tests.bench.report import against_target, print_table
from tests.bench.roots import PROJECT, USER
from tests.system.abuses import pretend_table_size
from tests.system.conftest import Box
from tests.system.world import World

ENTER = ["/usr/bin/useradm", "enter", PROJECT, "--"]
PASTA = "/usr/bin/pasta -q --config-net --no-map-gw -t none -u none -T none -U none --".split()


def start(cleanup, layers, localhost):
    box = cleanup.enter_context(Box(layers))
    World(box)
    box.do(f"set {PROJECT} localhost {localhost}")
    # The race makes more connections than a project's usual budget.
    pretend_table_size(box, 2**22)
    box.ok([*ENTER, "true"])
    return box


def run(contenders, seconds):
    race(contenders.values(), seconds, share_ms=float("inf"))
    return contenders


def rows(races):
    yield ["Measure", "Projects", "Value", "Target", "Verdict"]
    entries = races["enter"]
    share = ratio(entries["private"], entries["shared"])
    yield against_target("enter, private / shared", 1, share, "<= 1.25")
    for name, target in (("private", ">= 0.5"), ("pasta", "")):
        for scheme in ("https", "http"):
            share = ratio(races[scheme]["shared"], races[scheme][name])
            yield against_target(f"{name} / direct, {scheme} throughput", 1, share, target)
        ours, plain = (races["connections"][each].samples for each in (name, "shared"))
        added = statistics.median(ours[n] - plain[n] for n in ours.keys() & plain.keys())
        yield against_target(f"{name}, ms added a connection", 1, added / CONNECTIONS, "")


def report_localhost(layers, seconds):
    with ExitStack() as cleanup:
        boxes = {name: start(cleanup, layers, name) for name in ("shared", "private")}
        entries = {name: Contender(box, [*ENTER, "true"]) for name, box in boxes.items()}
        races = {"enter": run(entries, seconds)}
        for work, argv in WORK.items():
            contenders = {name: Contender(box, argv, within=ENTER) for name, box in boxes.items()}
            contenders["pasta"] = Contender(boxes["shared"], argv, USER, within=PASTA)
            races[work] = run(contenders, seconds)
        names = [*boxes, "pasta"]
        times = [
            [work, *(f"{each[name].median:.1f}" if name in each else "" for name in names)]
            for work, each in races.items()
        ]
        print_table([["Localhost, median ms", *names], *times])
        print_table(list(rows(races)))
