"""@defaults, and `secret set --all`."""

import json

from tests.system.conftest import KEY, STATE

TOKEN = "hush-8f3a1c"
PRINT = "run '/usr/bin/printenv T' --secret T=token"


def attempt(box, line, user="alice", stdin=""):
    return box.run(f"cd; sudo useradm {line}", user, stdin)


def do(box, lines, user="alice", stdin=""):
    for line in lines.strip().splitlines():
        result = attempt(box, line.strip(), user, stdin)
        assert result.status == 0, f"{line}: {result}"
    return result


def copy(box, name, options="", user="alice", origin=None):
    box.ok(f"mkdir -p ~/src/{name}; cd ~/src/{name}; echo x >file", user)
    if origin:
        box.ok(f"cd ~/src/{name}; git init -q; git remote add origin {origin}", user)
    return do(box, f"add-project {name} --from src/{name} {options}", user)


def grants(project):
    return {f"{grant['kind']} {grant['value']}" for grant in project["grants"]}


def token_of(box, name):
    return box.inside("sudo printenv T", name).strip()


def make_admin(box, user):
    box.write(f"/etc/sudoers.d/{user}", f"{user} ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440)


def test_a_new_copy_begins_with_them_and_no_other_project_does(fresh):
    box = fresh
    box.script("/usr/local/bin/gh", "true")
    box.ok("mkdir ~/data; echo figures >~/data/file", "alice")
    box.ok("install -D /usr/bin/echo ~/.local/bin/mine", "alice")
    do(box, "secret set @defaults token", stdin=TOKEN)
    do(
        box,
        f"""allow @defaults {PRINT}
        allow @defaults api anthropic --secret ANTHROPIC_API_KEY=token
        allow @defaults mount '~/data:~/data'
        allow @defaults apt jq --for 2h
        allow @defaults apt zip tree --auth approve
        revoke @defaults apt tree
        allow @defaults push 'agent/*'
        allow @defaults shadow gh
        allow @defaults tool mine
        set @defaults network none
        set @defaults expires 30d
        set @defaults umask 27
        set @defaults memory 1G
        set @defaults memory none
        set @defaults env.A 'b c'""",
    )
    assert box.files_holding(TOKEN, ["/var/lib/useradm", "/etc/useradm"]) == []
    shown = do(box, "show @defaults --json").json()
    assert shown["settings"] == dict(network="none", expires="30d", umask="027") | {"env.A": "b c"}
    assert shown["secrets"] == ["token"] and "mount /home/alice/data:~/data:ro" in grants(shown)
    assert {(g["rating"], g["problem"]) for g in shown["grants"]} == {("reviewed", None)}
    assert not do(box, "set @defaults umask 027 --json").json()["changed"]
    assert "uses token" in attempt(box, "secret remove @defaults token").err

    assert "api anthropic" in copy(box, "web", origin="https://github.com/acme/web.git").err
    web = box.show("web")
    assert grants(web) == {g.replace("~", "/home/proj-web") for g in grants(shown)}
    for key in ("expires_at", "auth"):
        assert {g[key] for g in web["grants"]} == {g[key] for g in shown["grants"]}
    assert web["network"] == "none" and web["limits"]["memory_bytes"] is None
    assert web["expires_at"] >= shown["expires_at"]
    assert token_of(box, "web") == TOKEN and box.inside("mine runs", "web") == "runs\n"
    line = "cat ~/data/file; umask; echo $A $ANTHROPIC_API_KEY"
    assert box.inside(line, "web") == "figures\n0027\nb c useradm-placeholder\n"
    box.do("check web shadow -- gh pr list -R acme/web")
    assert box.useradm("check web shadow -- gh pr list -R OWNER/NAME").status == 1

    # A plain directory has no repository, and the command line outranks a default.
    warnings = copy(box, "plain", "--network open --set umask=002").err
    assert "umask" not in warnings and box.show("plain")["umask"] == "002"
    assert "without your default push 'agent/*'" in warnings
    assert "without your default shadow gh" in warnings
    assert box.show("plain")["network"] == "open" and token_of(box, "plain") == TOKEN

    do(box, "revoke web apt zip")
    copy(box, "web")
    assert "apt zip" not in grants(box.show("web"))
    do(box, "add-project bare")
    applied = {"version": 1, "projects": [{"name": "applied", "owners": ["alice"]}]}
    do(box, "apply -", stdin=json.dumps(applied))
    for name in ("bare", "applied"):
        assert box.show(name)["grants"] == [] and box.show(name)["network"] == "internet"
    assert do(box, "show @defaults --json").json()["grants"] == shown["grants"]


def test_a_grant_edited_by_hand_has_exactly_the_keys_of_a_default(box):
    do(box, "allow @defaults apt jq")
    saved = box.read(STATE)
    for edit in (lambda grant: grant.pop("auth"), lambda grant: grant.update(rated=True)):
        box.write(STATE, saved, 0o600)
        assert "jq" in do(box, "show @defaults").out
        box.edit_state(lambda state, edit=edit: edit(state["defaults"]["alice"]["grants"][0]))
        assert "is damaged" in attempt(box, "show @defaults").err


def test_each_is_rated_again_and_none_is_lost(box):
    box.script("/usr/local/sbin/deploy", "true")
    box.ok("mkdir -p ~/gone ~/src/web", "alice")
    assert "--unsafe" in attempt(box, "allow @defaults run 'tee {text}'").err
    assert "in the past" in attempt(box, "set @defaults expires 2020-01-01").err
    do(
        box,
        """allow @defaults run 'tee {text}' --unsafe
        allow @defaults run deploy
        allow @defaults mount '~/gone:/gone' '~/src:/src:rw'
        allow @defaults apt jq zip
        set @defaults host-user bob""",
    )
    box.edit_state(lambda state: state["defaults"]["alice"]["grants"][-1].update(expires_at=1))
    box.ok("chmod 777 /usr/local/sbin/deploy; rmdir /home/alice/gone; userdel bob")
    refusal = attempt(box, "add-project web --from src/web")
    assert refusal.status == 1 and "set @defaults host-user default" in refusal.err
    assert "web" not in box.do("list").out
    do(box, "set @defaults host-user default")

    warnings = copy(box, "web").err
    assert grants(box.show("web")) == {"run /usr/bin/tee {text}", "apt jq"}
    for value in ("run /usr/local/sbin/deploy", "/gone:ro", "/src:rw"):
        assert f"{value}, which stays" in warnings
    box.ok("chmod 755 /usr/local/sbin/deploy")
    lines = do(box, "show @defaults").out.splitlines()
    assert ["(left out: " in line for line in lines if "deploy" in line or "/gone" in line] == [
        False,
        True,
    ]
    copy(box, "next")
    assert "run /usr/local/sbin/deploy" in grants(box.show("next"))


def test_their_secrets_follow_the_key(fresh):
    box = fresh
    do(box, "secret set @defaults token", stdin=TOKEN)
    do(box, f"allow @defaults {PRINT}\nkey rotate\nkey backup /root/saved")
    assert do(box, "key status --json").json()["opened"] == 1

    # With no project, they alone must keep a new key from being made unasked.
    box.ok(f"rm {KEY}")
    assert "key restore" in attempt(box, "add-project bare").err
    remedy = "useradm secret set @defaults:alice token"
    assert box.do("key reissue --json").json()["to_do"] == [remedy]
    assert "does not open" in copy(box, "early").err and box.show("early")["grants"] == []
    box.do("key restore /root/saved")
    box.do("key status")
    copy(box, "web")
    assert token_of(box, "web") == TOKEN


def test_they_belong_to_one_name_with_one_uid(box):
    make_admin(box, "bob")
    make_admin(box, "dave")
    uid = box.ok("id -u bob").strip()
    box.do("audit --accept")
    do(box, "secret set @defaults token", "bob", TOKEN)
    assert "@defaults:bob" in box.useradm("audit --drift").out
    assert do(box, "secret list @defaults", "bob").out == "token\n"
    assert do(box, "secret list @defaults").out == ""
    copy(box, "bobs", user="bob")
    assert box.do("secret list bobs").out == "token\n"
    do(box, "secret set @defaults hers", stdin=TOKEN)
    box.ok("mkdir ~/site", "bob")
    assert "not one of its" in do(box, "add-project site --from ~bob/site --owner bob").err
    assert box.do("secret list site").out == ""
    do(box, "secret remove @defaults hers\nremove-project site")
    box.do("remove-project bobs")

    box.ok(f"userdel -r bob; useradd -m -u {uid} dave")
    copy(box, "daves", user="dave")
    assert box.do("secret list daves").out == ""
    box.ok("useradd -m -u 2000 bob")
    assert "an earlier bob" in copy(box, "later", user="bob").err
    assert box.do("secret list later").out == ""

    checks = box.useradm("audit --json").json()["checks"]
    (fix,) = [check["fix"] for check in checks if check["id"] == "defaults"]
    box.ok(fix, "alice")
    assert "defaults" not in json.loads(box.read(STATE))


def test_all_replaces_a_secret_in_the_callers_projects_at_once(box):
    box.do("add-project joint --owner bob,alice")
    box.do("add-project bobs --owner bob")
    box.do("add-project without --owner alice")
    for name in ("app", "joint", "bobs", "@defaults:alice", "@defaults:bob"):
        box.do(f"secret set {name} token", stdin="old")
        box.do(f"allow {name} {PRINT}")
    before = json.loads(box.read(STATE))
    assert "secret set @defaults other" in attempt(box, "secret set --all other", stdin="x").err
    assert attempt(box, "secret set --all app token", stdin="x").status == 64
    failing = "SUDO_USER=alice strace -o /dev/null -e inject=/rename:error=EIO"
    assert "Input/output" in box.run(f"{failing} useradm secret set --all token", stdin="x").err
    assert json.loads(box.read(STATE)) == before

    result = do(box, "secret set --all token", stdin=f"\ufeff{TOKEN}\r\n")
    assert [line.split(":")[0] for line in result.out.splitlines()] == ["app", "joint", "@defaults"]
    copy(box, "web")
    names = ("app", "joint", "web", "bobs")
    assert [token_of(box, name) for name in names] == [TOKEN, TOKEN, TOKEN, "old"]
    assert box.do("secret list without").out == ""
    assert json.loads(box.read(STATE))["defaults"]["bob"] == before["defaults"]["bob"]
    assert ["secret", "set", "--all", "token"] in [r.get("argv") for r in box.log("joint")]
    for words, offered in {"allow": True, "secret set": True, "enter": False}.items():
        names = box.ok(f"/usr/libexec/useradm/complete {words} ''").split()
        assert "app" in names and ("@defaults" in names) == offered
