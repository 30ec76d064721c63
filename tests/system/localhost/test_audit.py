"""The audit's probes go through the gateway."""

from tests.system.audit.test_audit import NO_VIEW, rule
from tests.system.auditing import Audit, audit_with
from tests.system.localhost.sessions import helpers


def test_the_probes_hold_and_can_fail(box, world):
    box.ok("useradm add-project web")
    found = Audit(box)
    assert found.verdict == "PASS", found
    assert found.ids("PASS") >= {"localhost", "gateway", "link-local", "other-ports"}
    assert "its localhost is 'shared'" in found.detail("localhost")
    assert box.do("net audit app --json").json()["projects"][0]["denied"] == []
    assert not helpers(box)

    assert "localhost" in audit_with(box, NO_VIEW, "app").ids("FAIL")
    leaky = audit_with(
        box, rule("mode_internet", "udp dport 9 jump common; udp dport 9 accept"), "app"
    )
    assert "in a session it can reach 192.168.1.1:9 by UDP" in leaky.detail("gateway")
