"""The hook that tells an agent's model why a command failed."""

import json

import pytest

from tests.system import staged
from tests.system.agents import Providers, with_npm
from tests.system.conftest import Box

REASON, LINE = "app may not reach blocked.test:443", "sudo useradm allow app net blocked.test"
OWN_HOOK = [{"hooks": [{"type": "command", "command": "touch ~/own-hook-ran"}]}]
PROVIDER = """model_provider = "own"
sandbox_mode = "danger-full-access"
[model_providers.own]
name = "own"
base_url = "http://127.64.0.1:295/api.openai.com:443/v1"
env_key = "OPENAI_API_KEY"
"""
AGENTS = {
    "claude": ("anthropic", "/messages", "claude -p --dangerously-skip-permissions"),
    "codex": (
        "openai",
        "/responses",
        "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust",
    ),
}


@pytest.mark.parametrize("agent", AGENTS)
def test_the_reason_reaches_the_model(layers, agent):
    api, ending, command = AGENTS[agent]
    with Box(with_npm(layers["project"])) as box:
        if agent == "codex":
            staged.unpack(box, "nodejs")
        providers = Providers(box)
        box.do("set app network allowlist")
        box.do(f"secret set app {api.upper()}_API_KEY", stdin="key")
        box.do(f"allow app api {api}")
        box.inside(f"mkdir -p ~/.local/bin; ln -s /opt/npm/bin/{agent} ~/.local/bin")

        def next_request(line, words=command):
            box.inside([*words.split(), f"RUN[{line}]"])
            return providers.calls(ending)[-1]["body"]

        # The project's own installation, beside a hook of its own.
        settings = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}[agent]
        hooks = json.dumps({"hooks": {"PreToolUse": OWN_HOOK}})
        box.inside(f"mkdir -p ~/.{agent}; cat >~/{settings}", stdin=hooks)
        box.inside("cat >~/.codex/config.toml", stdin=PROVIDER)
        box.enter("curl -s https://earlier.test")
        body = next_request("curl -sS https://blocked.test")
        assert body.count(REASON) == 1 and LINE in body and "earlier.test" not in body
        assert body.count("may not reach") == 1
        assert box.path("/home/proj-app/own-hook-ran").exists()

        box.inside(f"rm ~/.local/bin/{agent} ~/{settings}")
        box.do(f"allow app tool {agent} --program /opt/npm/bin/{agent}")
        words = command.removesuffix("--dangerously-bypass-hook-trust")
        assert LINE in next_request("curl -sS https://blocked.test | tail -1", words)


def call(event, number, output=""):
    fields = {"hook_event_name": event, "session_id": "one", "tool_use_id": f"call{number}"}
    return f"useradm status --hook <<'END'\n{json.dumps({**fields, 'error': output})}\nEND"


def test_each_refusal_is_told_once(box, world):
    box.do("set app network allowlist")
    numbers = iter(range(100))

    def told(command, event="PostToolUseFailure", output=""):
        number = next(numbers)
        lines = [
            call("PreToolUse", number),
            f"({command}) &>/dev/null",
            call(event, number, output),
        ]
        result = box.enter("\n".join(lines))
        assert result.status == 0 and result.err == ""
        return result.out and result.json()["hookSpecificOutput"]["additionalContext"]

    blocked = "curl https://blocked.test"
    assert told("false") == ""
    context = told(blocked)
    assert REASON in context and LINE in context and "status --wait" in context
    assert told("false") == "" and REASON in told(blocked)
    # Between two commands, as by a server in the background.
    box.enter("curl https://evil.test")
    assert told("true", "PostToolUse") == ""
    assert "evil.test" in told("false") and told("false") == ""
    assert told(blocked, "PostToolUse") == "" and told(blocked, "PostToolUse", "blocked.test")

    own = "curl https://api.anthropic.com"
    assert told(own) == "" and "api.anthropic.com" in told(own, output="api.anthropic.com: reset")

    assert "status --wait" not in told("curl http://192.168.1.5:5432")
    assert "allow app apt nmap" in told("sudo apt install nmap")
    assert told("sudo apt install jq", output="useradm: app may not install 'jq'. \0") == ""
    flood = told("for n in {1..9}; do curl https://$n.evil.test; done")
    assert flood.count("may not reach") == 3 and "More" in flood


def test_it_never_fails_and_leaves_an_admins_policy_alone(box):
    box.enter("sudo id")
    failure = call("PostToolUseFailure", 1)
    for command in (
        "useradm status --hook </dev/null",
        "echo '[1' | useradm status --hook",
        f"setpriv --no-new-privs {failure}",
    ):
        result = box.enter(command)
        assert (result.status, result.text) == (0, "")
    assert box.ok(failure, "bob") == ""
    assert "allow app run" in box.inside(f"echo damaged >/tmp/.useradm-hook-$UID; {failure}")

    assert box.ok("ls -A /etc/codex") == "" and box.inside("ls /etc/codex") == "hooks.json\n"
    box.write("/etc/codex/requirements.toml", "")
    assert box.inside("ls /etc/codex") == "requirements.toml\n"
    box.ok("rmdir /etc/claude-code")
    box.inside("true")
    box.ok("mkdir /home/alice/policy; ln -s /home/alice/policy /etc/claude-code")
    box.inside("true")
    box.script("/opt/agent/claude", "echo ran")
    box.do("allow app tool claude --program /opt/agent/claude")
    assert box.inside("claude") == "ran\n"
