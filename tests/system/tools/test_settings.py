"""What comes with a described tool, what never does, and whose changes win."""

import json
import re
import shlex
import tomllib

from tests.system.start.test_start import checkout, start
from tests.system.tools.conftest import Home

HOME = "/home/proj-app"
SECRET = "hunter2"
TOKEN = f"ghp_{SECRET * 6}"
SKILL = "---\nname: x\n---\n"


def settings_of(box, path=".claude/settings.json"):
    parse = tomllib.loads if path.endswith(".toml") else json.loads
    return parse(box.inside(f"cat ~/{path}"))


def test_instructions_and_settings_come_and_secrets_stay(box, alice):
    for name in ("claude", "codex"):
        box.script(f"/usr/local/bin/{name}", "")
    settings = {
        "model": "opus",
        "language": {"nested": SECRET},
        "env": {"KEY": SECRET},
        "apiKeyHelper": f"echo {SECRET}",
        "hooks": {"Stop": [SECRET]},
        "permissions": {
            "allow": [
                "Bash(gh auth token:*)",
                f"Bash(curl -H 'Authorization: Bearer {SECRET}')",
                f"Bash(psql postgres://me:{SECRET}@db)",
                f"Bash(API_KEY={SECRET} make)",
            ]
        },
    }
    config = f"""\ufeffmodel = 'mine' # {SECRET}\r
        developer_instructions = '''\nBe "brief".\\\nmodel = "no"\n'''
        tui = {{ theme = "dark", other = "{SECRET}" }}
        [mcp_servers.x]\nhttp_headers = {{ A = "{SECRET}" }}\nmodel = "{SECRET}"
        [projects."/home/alice/{SECRET}"]\ntrust_level = "trusted"
        """
    private = """.claude/.credentials.json .claude/history.jsonl .claude/projects/p/memory/MEMORY.md
        .claude/settings.local.json .claude/skills/a/.env .claude/skills/a/credentials.json
        .codex/auth.json .codex/sessions/one .ssh/id_rsa .aws/credentials Documents/taxes.txt"""
    alice.write(dict.fromkeys(private.split(), SECRET))
    alice.write(
        {
            ".claude/settings.json": "\ufeff" + json.dumps(settings),
            ".claude.json": json.dumps({"theme": "light", "primaryApiKey": SECRET}),
            ".claude/skills/a/SKILL.md": SKILL,
            ".claude/skills/a/notes.md": f"Use {TOKEN}",
            ".codex/config.toml": config,
            "dotfiles/AGENTS.md": "Be kind.",
            "dotfiles/my-commands/ship.md": "Ship it.\n",
            "elsewhere/b/SKILL.md": SKILL,
        }
    )
    alice.programs({".claude/skills/a/run": "echo ran"})
    alice.run(
        """ln -s ../dotfiles/AGENTS.md .codex; ln -s ../.codex/AGENTS.md .claude/CLAUDE.md
        ln -s ~/dotfiles/my-commands .claude/commands; ln -s ~/.ssh .claude/rules
        ln -s ~ .claude/agents; cd .claude/skills; ln -s ~/elsewhere/b .; cd a
        ln -s ~/.ssh/id_rsa key.md; ln -s ~/.claude/projects/p/memory/MEMORY.md ~/Documents/* .
        ln -s ~/Documents ~/.claude/projects /etc/shadow .; ln ~/.aws/credentials hard
        ln -s . loop; mkfifo pipe; mkdir ~/.codex/skills; cp -P MEMORY.md ~/.codex/skills"""
    )
    said = box.do("allow app tool claude codex").err
    assert "claude comes without ~/.claude/agents (it is a link to something else)" in said
    assert SECRET not in said and box.files_holding(SECRET, [HOME, "/var/lib/useradm"]) == []
    files = box.inside("cd; find .claude -type f -user proj-app | sort").split()
    assert [file.removeprefix(".claude/") for file in files] == [
        *("CLAUDE.md commands/ship.md settings.json skills/a/SKILL.md skills/a/run".split()),
        "skills/b/SKILL.md",
    ]
    assert box.inside("~/.claude/skills/a/run") == "ran\n"
    for notes in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        assert "Be kind.\n" in box.read(f"{HOME}/{notes}")
        assert "useradm status" in box.read(f"{HOME}/{notes}")
    own = settings_of(box)
    assert own["model"] == "opus" and own["permissions"] == {"allow": ["Bash(gh auth token:*)"]}
    assert settings_of(box, ".claude.json")["theme"] == "light"
    own = settings_of(box, ".codex/config.toml")
    assert (own["model"], own["tui"]) == ("mine", {"theme": "dark"})
    assert own["developer_instructions"] == 'Be "brief".\\\nmodel = "no"\n'

    again = box.run("strace -fe trace=execve,renameat useradm enter app -- /bin/true").err
    assert again.count("execve(") == 2 and "useradm-draft" not in again and "without" not in again


def test_the_projects_own_changes_stay(box, alice):
    alice.programs({".local/bin/claude": "", ".local/bin/codex": ""})
    first = {"model": "a", "theme": "a", "language": "a", "agent": "a", "outputStyle": "a"}
    alice.write({f".claude/commands/{name}.md": "first" for name in ("kept", "new", "gone")})
    alice.write({".claude/settings.json": json.dumps(first), ".claude/CLAUDE.md": "First.\n"})
    own = '# mine\nmodel = "own"\n[[hooks.Stop]]\nrun = ["a\\u007f", 1.5]\n[empty."a b"]\n'
    box.inside("cat >~/.codex/config.toml; echo Own. >>~/.claude/CLAUDE.md", stdin=own)
    box.do("secret set app OPENAI_API_KEY", stdin="sk-real")
    box.do("allow app api openai")
    box.do("allow app tool claude codex")
    assert settings_of(box, ".codex/config.toml").items() > tomllib.loads(own).items()
    assert settings_of(box, ".codex/config.toml")["model_provider"] == "useradm"
    assert box.read(f"{HOME}/.codex/config.toml.before-useradm") == own
    box.do("revoke app api openai")
    assert "useradm" not in box.read(f"{HOME}/.codex/config.toml")

    mine = {"model": "own", "theme": "a", "language": "a", "outputStyle": "a", "env": {"A": "1"}}
    box.inside("cat >~/.claude/settings.json", stdin=json.dumps(mine))
    box.inside("echo own >~/.claude/commands/kept.md")
    alice.run("cd .claude; rm commands/gone.md; echo second | tee commands/* >CLAUDE.md")
    second = {**first, "model": "b", "theme": "b"}
    del second["language"]
    alice.write({".claude/settings.json": json.dumps(second)})
    assert settings_of(box) == {
        **{"model": "own", "theme": "b", "outputStyle": "a", "env": {"A": "1"}},
        **{"sandbox": {"enabled": False}, "skipDangerousModePermissionPrompt": True},
    }
    assert box.inside("cd ~/.claude/commands; grep . *") == "kept.md:own\nnew.md:second\n"
    notes = box.read(f"{HOME}/.claude/CLAUDE.md")
    assert "Own." in notes and "second" in notes and "First" not in notes

    alice.write({"CLAUDE.md": "Copied.\n", ".claude/settings.json": f'{{"a": {SECRET}'})
    alice.run("sudo useradm cp CLAUDE.md app:.claude")
    notes = box.read(f"{HOME}/.claude/CLAUDE.md")
    assert "Copied." in notes and "useradm status" in notes
    broken = box.enter("cat ~/.claude/settings.json; echo '{' >~/.claude.json")
    assert "/home/alice/.claude/settings.json" in broken.err and SECRET not in broken.err
    assert broken.json()["theme"] == "b"
    broken = box.enter("cat ~/.claude.json")
    assert broken.out == "{\n" and "~/.claude.json" in broken.err

    box.ok("install -d -m 777 /srv/open")
    box.inside("cd; rm -r .claude .claude.json; ln -s /srv/open .claude; mkfifo .claude.json")
    assert box.inside("ls -A /srv/open") == ""
    box.inside("cd; rm .claude .claude.json")
    assert box.inside("cat ~/.claude/commands/kept.md") == "second\n"


def test_an_admins_descriptions_and_policies_count(box, alice):
    alice.programs({".local/bin/mine": "", ".local/bin/claude": ""})
    alice.write({".mine/a.json": '{"a": 1, "b": 2}', ".mine/notes": "x", ".mine/other": "x"})
    file = "/etc/useradm/tools/mine.json"
    for text, cause in {
        '{"file": []}': "did you mean 'files'",
        '{"files": ["../bob"]}': "relative path",
        '{"files": ["/etc"]}': "relative path",
        '{"settings": [{"file": "a.yaml"}]}': ".json or .toml",
    }.items():
        box.write(file, text)
        box.rejects("allow app tool mine", cause)
    described = {"files": [".mine/notes"], "settings": [{"file": ".mine/a.json", "keys": ["a"]}]}
    box.write(file, json.dumps(described))
    box.do("allow app tool mine claude")
    assert box.inside("ls ~/.mine") == "a.json\nnotes\n"
    assert settings_of(box, ".mine/a.json") == {"a": 1}

    managed = "/etc/claude-code/managed-settings.json"
    assert "sandbox" in box.inside(f"cat {managed}") and not box.path(managed).exists()
    box.write(managed, "the company's")
    assert box.inside(f"cat {managed}") == "the company's"


def test_start_grants_what_is_lacking_and_says_how_to_sign_in(fresh):
    alice = Home(fresh)
    web = checkout(fresh, "/home/alice/web")
    alice.programs({".local/bin/claude": "echo mine", ".local/bin/ls": "", "bin/extra": "echo x"})
    alice.write({".codex/AGENTS.md": "Be kind.\n"})
    fresh.script("/usr/local/bin/codex", "cat ~/.codex/AGENTS.md")
    alice.run("sudo useradm allow @defaults tool extra")
    first = start(fresh, web, "claude")
    assert first.out == "mine\n" and "+ useradm allow web tool claude" in first.err
    assert "/login" in first.err
    lines = re.findall("^  (sudo useradm .*@defaults.*)", first.err, re.M)
    assert len(lines) == 2
    assert start(fresh, web, "claude").err == start(fresh, web, "ls").err == ""
    assert "Be kind." in start(fresh, web, "codex").out
    assert [grant["value"] for grant in fresh.show("web")["grants"]] == ["extra", "claude", "codex"]
    fresh.do("set web network allowlist")
    later = start(fresh, web, "claude").err
    assert "sudo useradm allow web net @anthropic" in later
    fresh.do("revoke web tool claude")
    assert "by itself" in start(fresh, web, "claude").err and "by itself" not in first.err + later

    for line in lines:
        fresh.ok(line, "alice", stdin="sk-real")
    other = checkout(fresh, "/home/alice/other")
    own = "mkdir -p ~/.local/bin; ln -s /bin/cat ~/.local/bin/claude; extra"
    assert start(fresh, other, f"sh -c '{own}'").out == "x\n"
    ready = start(fresh, other, "claude ../.claude.json")
    assert ready.err == "" and ready.json()["customApiKeyResponses"]["approved"]


def test_approved_commands_come_without_their_secrets(box, alice):
    alice.programs({".local/bin/claude": "", ".local/bin/codex": ""})
    harmless = [
        *("npm run test:*", "ssh-keygen -l", "gh auth token", "git log --author=me", "mkdir -p a"),
        *("TOKEN=$TOKEN make", "curl -sS https://example.com/a", "mysql -p", "apt-key list"),
    ]
    secret = [
        *("DB_PASS=% make", "MYSQL_PWD=% mysql", "mysql -uroot -p%", "curl -u me:% a"),
        *("x --api-key %", "sshpass -p % ssh a", "docker login -p %", "redis-cli -a %"),
        *('curl -d \'{"password": "%"}\'', "curl -H 'Cookie: a=%'", "curl -H 'X-Auth: %'"),
        *("aws configure set aws_secret_access_key %", "a token:* b token:%", "curl a/%%%%"),
    ]
    commands = harmless + [command.replace("%", SECRET) for command in secret]
    allow = [f"Bash({command})" for command in commands]
    rules = [
        f'prefix_rule(pattern={json.dumps(shlex.split(command))}, decision="allow")\n'
        for command in commands
    ]
    tokens = ["sk-" + SECRET * 7, "AKIA" + "A2" * 8, "AIza" + SECRET * 5, "hf_" + SECRET * 5]
    tokens.append('"-----BEGIN PRIVATE KEY-----\\nMIIE"')
    alice.write({f".claude/commands/{i}.md": f"Use {token}" for i, token in enumerate(tokens)})
    alice.write(
        {
            ".claude/commands/sample.md": "AKIAIOSFODNN7EXAMPLE sk-ant-xxxxxxxxxxxxxxxxxxxxxxxx",
            ".claude/settings.json": json.dumps({"permissions": {"allow": allow}}),
            ".codex/rules/default.rules": "".join(rules),
            ".codex/rules/long.rules": f'prefix_rule(pattern=["a",\n"--token", "{SECRET}",\n])',
        }
    )
    said = box.do("allow app tool claude codex").err
    assert f"item {len(allow)} of the setting 'allow' stays behind" in said and SECRET not in said
    assert settings_of(box)["permissions"]["allow"] == allow[: len(harmless)]
    assert box.inside("cat ~/.codex/rules/*") == "".join(rules[: len(harmless)])
    assert box.inside("ls ~/.claude/commands") == "sample.md\n"


def test_a_link_inside_a_skill_leads_only_to_skills(box, alice):
    alice.programs({".local/bin/claude": ""})
    private = "src/other/CLAUDE.local.md notes/diary.md .claude/skills/a/.git/config"
    alice.write(dict.fromkeys(private.split(), SECRET))
    public = "dotfiles/claude/skills/a/run kit/a/SKILL.md kit/b/SKILL.md kit/b/data notes/ship.md"
    alice.write(dict.fromkeys(public.split(), "public"))
    alice.run(
        """ln -s data kit/b/alias; mkdir .claude/commands; ln -s ~/notes/ship.md .claude/commands
        cd .claude/skills; ln -s ~/kit/b .; cd a; mkdir alice src
        ln -s ~/dotfiles/claude/skills/a/run ~/kit/a/SKILL.md ~/notes/diary.md .git/config .
        ln -s ~/notes alice; ln -s ~/src/other src"""
    )
    box.do("allow app tool claude")
    assert box.inside("cd ~/.claude; find commands skills -type f | sort").split() == [
        *("commands/ship.md skills/a/SKILL.md skills/a/run".split()),
        *("skills/b/SKILL.md skills/b/alias skills/b/data".split()),
    ]
