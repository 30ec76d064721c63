"""Users who are no project see the same sudo, su and runuser with useradm as without it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.system.parity import authentication, execution, logs, rules, tools
from tests.system.parity.record import play
from tests.system.parity.scenario import Scenario

SCENARIOS = [
    pytest.param(scenario, id=f"{topic.__name__.rpartition('.')[2]}: {scenario.name}")
    for topic in (authentication, rules, execution, logs, tools)
    for scenario in topic.SCENARIOS
]


def play_both(layers, scenario):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda name: play(layers[name], scenario), ("stock", "project")))


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.sampled
def test_same_as_stock(layers, scenario):
    stock, ours = play_both(layers, scenario)
    scenario.check_stock(stock)
    assert ours == stock


def test_only_one_side_goes_through_the_dispatcher(layers):
    scenario = Scenario("maps", "alice", "sudo sh -c 'cat /proc/$PPID/maps'")
    stock, ours = (record["out"] for record in play_both(layers, scenario))
    assert "/sudoers.so" in stock and "useradm" not in stock
    assert "/sudoers.so" in ours and "/useradm_sudo.so" in ours and "/pam_useradm.so" in ours
    assert "useradm_policy.so" not in ours and "useradm_gate.so" not in ours


def test_a_missing_io_plugin_would_be_noticed(layers):
    scenario = Scenario("logged", "alice", "sudo echo hello", sudoers="Defaults log_output")
    stock, ours = play_both(layers, scenario)
    assert ours == stock
    broken = replace(scenario, setup=r"sed -i '/^Plugin \w*_io /d' /etc/sudo.conf")
    assert play(layers["project"], broken)["files"] != stock["files"]
