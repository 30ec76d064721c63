"""useradm status --wait"""

import json
import re

from tests.machine import wait_until
from tests.system import upstream

HINT = "useradm status --wait"


def ask(box, command):
    refusal = box.enter(command)
    assert refusal.status != 0 and HINT in refusal.err, refusal
    return re.search(r"useradm approve (\w+)", refusal.err)[1]


def start_waiting(box, then="exit $?"):
    waiter = box.start_inside(f"{HINT} 2>&1; {then}")
    assert "waiting for an owner" in waiter.first_line
    return waiter


def outcome(waiter):
    return waiter.wait(20), waiter.stdout.read()


def test_it_returns_with_the_answer(box):
    request = ask(box, "sudo id -u")
    waiters = [start_waiting(box) for _ in range(9)]
    # More than `status` has turns, and none holds one, or any process that is not the project's.
    assert "Requests" in box.inside("useradm status")
    assert box.run("pgrep -x sudo || pgrep -u nobody").status == 1
    box.do(f"approve {request}")
    for waiter in waiters:
        status, printed = outcome(waiter)
        assert status == 0 and "Approved once: sudo id -u\n  Run the command again" in printed
    assert box.inside("sudo id -u") == "0\n"

    request = ask(box, "sudo id -g")
    waiter = start_waiting(box)
    box.do(f"deny {request}")
    status, printed = outcome(waiter)
    assert status == 1 and printed.startswith("Denied: sudo id -g\n")
    assert HINT not in box.enter("sudo id -g").err

    ask(box, "sudo id -un")
    waiter = start_waiting(box, "sudo id -un")
    box.do("allow app run '/usr/bin/id -un'")
    assert outcome(waiter) == (0, "Approved: sudo id -un\n  Run the command again.\nroot\n")
    assert not [record for record in box.log() if "--recent" in record.get("argv", [])]


def test_an_earlier_answer_counts_once_and_only_if_it_is_the_latest_news(box):
    def now():
        result = box.enter(f"{HINT} --timeout 0 --json")
        answer = result.json()
        return result.status, answer["result"], [(r["id"], r["state"]) for r in answer["requests"]]

    assert now() == (2, "none", [])
    first, second = ask(box, "sudo id -u"), ask(box, "sudo id -g")
    box.do(f"approve {first} --always")
    assert now() == (0, "approved", [(first, "approved"), (second, "waiting")])
    assert now() == (2, "timeout", [(second, "waiting")])
    box.do(f"deny {second}")
    third = ask(box, "sudo id -un")
    late = box.enter(f"{HINT} --timeout 1s")
    assert (
        late.status == 2 and f"approve {third}\nTimed out." in late.out and "id -g" not in late.out
    )
    box.do(f"deny {third}")
    assert now() == (1, "denied", [(third, "denied")])
    assert "No request is waiting" in box.enter(f"{HINT} --timeout 0").out


def test_it_ends_without_an_answer(box):
    request = ask(box, "sudo id -u")
    terminal = box.terminal(f"sudo useradm enter app -- {HINT}; echo status=$?", "alice")
    terminal.expect("waiting for an owner")
    terminal.send("\x03")
    terminal.expect("status=130")

    path = f"/var/lib/useradm/requests/{box.show()['uid']}/{request}"
    stored = json.loads(box.read(path))
    box.write(path, json.dumps({**stored, "expires_at": int(box.ok("date +%s")) + 2}), 0o600)
    status, printed = outcome(start_waiting(box))
    assert status == 2 and "Expired without an answer: sudo id -u" in printed

    request = ask(box, "sudo id -u")
    waiter = start_waiting(box)
    box.do("disable app")
    outside = box.run(HINT, "proj-app")
    assert outside.status == 2 and "app is disabled" in outside.err
    box.do("enable app")
    box.do(f"approve {request}")
    assert outcome(waiter)[0] == 0

    for line in ("--wait --timeout soon", "--timeout 1s", "--wait app"):
        assert box.enter(f"useradm status {line}").status == 64
    assert "without sudo" in box.enter(f"sudo {HINT}").err
    box.rejects("status app --wait", "requests -f", 64)


def test_a_connection_works_as_soon_as_it_returns(box, world):
    box.do("set app network allowlist")
    assert HINT in box.inside("curl -s http://good.test")
    waiter = start_waiting(box, "curl -fsS http://good.test")
    box.do(["approve", wait_until(box.requests)[0]["id"]])
    status, printed = outcome(waiter)
    assert (
        status == 0 and printed.startswith("Approved: connect to good.test") and "\nok" in printed
    )


def test_names_that_the_agent_itself_calls_do_not_decide(box, world):
    box.do("set app network allowlist")

    def connect(host):
        box.enter(f"curl -s https://{host}")
        return wait_until(lambda: [r["id"] for r in box.requests() if host in r["argv"][1]])[0]

    def now():
        return box.enter(f"{HINT} --timeout 0").status

    def hook(event):
        box.inside("useradm status --hook", stdin=json.dumps({"hook_event_name": event}))

    box.do(["approve", connect("good.test")])
    telemetry = connect("statsig.anthropic.com")
    assert now() == 0
    request = ask(box, "sudo id -u")
    box.do(["deny", telemetry])
    assert now() == 2
    box.do(["approve", request])
    other = connect("notanthropic.com")
    assert now() == 0
    box.do(["approve", other])
    box.do(["deny", connect("ab.chatgpt.com")])
    assert now() == 0

    # Where the hook runs, any name counts only if one of the agent's commands has met it.
    box.do(["deny", ask(box, "sudo id -g")])
    connect("updates.test")
    hook("PreToolUse")
    assert now() == 1
    box.do(["deny", ask(box, "sudo id -un")])
    connect("needed.test")
    hook("PostToolUseFailure")
    hook("PreToolUse")
    assert now() == 2


def test_a_shadow_is_named_as_it_was_typed(box):
    box.script("/opt/host/tool", "echo ran $1")
    box.do("allow app shadow 'tool a' --program /opt/host/tool")
    box.do(["approve", ask(box, "tool b")])
    printed = box.inside(f"{HINT} && tool b")
    assert printed.startswith("Approved once: tool b\n") and printed.endswith("ran b\n")


def test_a_refused_push_says_how_to_wait(box):
    upstream.add_project(box)
    push = "git commit -q --allow-empty -m More; git push origin HEAD:main"
    box.do(["approve", ask(box, push), "--for", "1h"])
    assert box.inside(f"{HINT} && {push}").startswith("Approved: git push of main\n")
