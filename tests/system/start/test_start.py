"""`useradm start`, from a checkout to a session."""

import shlex

import pytest


CHECKOUT = """set -e; git config --global user.name Alice; git config --global user.email a@test
    git init -qb main {0}; cd {0}; mkdir src; echo {0} >src/where; git add -A; git commit -qm One"""


def checkout(box, path):
    box.ok(CHECKOUT.format(shlex.quote(path)), "alice")
    return path


def start(box, directory, line, user="alice", stdin=""):
    return box.run(f"cd {shlex.quote(directory)} && sudo useradm start {line}", user, stdin)


def sources(box):
    return {each["name"]: each["from"] for each in box.do("list --json").json()["projects"]}


@pytest.fixture
def web(fresh):
    return checkout(fresh, "/home/alice/src/web")


def test_one_command_reaches_the_owners_working_state_and_later_ones_copy_nothing(fresh, web):
    fresh.ok(f"cd {web}; echo draft >src/new; echo KEY=1 >.env", "alice")
    first = start(
        fresh, f"{web}/src", "sh -c 'id -un; pwd; umask; cat new -; ls -A ..'", stdin="in\n"
    )
    assert first.out.split() == "proj-web /home/proj-web/web/src 0022 draft in .git src".split()
    settings = "--set umask=022 --set localhost=private"
    assert f"+ useradm add-project web --from {web} {settings}\n" in first.err
    assert "+ useradm enter web -- sh -c" in first.err and ".env" in first.err

    fresh.ok(f"echo later >{web}/src/new", "alice")
    again = start(fresh, web, "cat src/new")
    assert (again.status, again.out, again.err) == (0, "draft\n", "")
    fresh.ok(f"cd {web}; git add src; git commit -qm Two", "alice")
    assert "1 commit ahead of web" in start(fresh, web, "git fetch -q host").err
    assert start(fresh, web, "true").err == ""

    assert start(fresh, web, "sh -c 'rm -rf ~/web; exit 7'").status == 7
    fresh.ok(f"cd {web}; sudo useradm undo .", "alice")
    assert start(fresh, web, "cat src/new").out == "draft\n"
    assert start(fresh, web, "no-such-program").status == 127
    assert start(fresh, web, "echo --task --help -- x").out == "--task --help -- x\n"
    assert start(fresh, web, "--name web -- echo x").out == "x\n"
    assert start(fresh, web, "", stdin="echo $USER").out == "proj-web\n"
    assert "useradm cp" in start(fresh, web, "--include .env true").err
    assert start(fresh, web, "--network none true").status == 0
    assert fresh.show("web")["network"] == "none"
    fresh.do("disable web")
    refused = start(fresh, web, "true")
    assert refused.status == 125 and "disabled" in refused.err


def test_each_checkout_gets_a_project_of_its_own(box):
    names = {"App-2": "a/App", "web": "a/web", "web-2": "b/web"}
    names |= {"My-Site-old": "a/.My Site (old)", "project": "a/\u4e16\u754c"}
    paths = {name: checkout(box, f"/home/alice/{path}") for name, path in names.items()}
    for path in [*paths.values(), paths["web"]]:
        assert start(box, path, "cat src/where").out == f"{path}\n"
    assert sources(box) == {"app": None, **paths}

    for name, cause in {"web-2": paths["web-2"], "app": "add-project app --from ."}.items():
        refused = start(box, paths["web"], f"--name {name} true")
        assert refused.status == 125 and cause in refused.err
    assert start(box, paths["web"], "--name second id -un").out == "proj-second\n"
    assert "web, second; choose one with --name" in start(box, paths["web"], "true").err


def test_what_cannot_be_started_makes_no_project(fresh, web):
    for directory, line, user, status, cause in [
        ("/home/alice", "true", "alice", 125, "home"),
        (web, "--name 'a b' true", "alice", 125, "no project name"),
        (web, "--task 'a b' true", "alice", 64, "cannot name a task"),
        (web, ". claude -c", "alice", 64, "try: sudo useradm start claude -c"),
        (web, "--network lan true", "alice", 125, "allowlist"),
        (web, "true", "root", 125, "not as root"),
    ]:
        refused = start(fresh, directory, line, user)
        assert refused.status == status and cause in refused.err, refused
    assert sources(fresh) == {}
    fresh.ok("sudo useradm set @defaults umask 027", "alice")
    assert start(fresh, web, "sh -c umask").out == "0027\n"
    assert "try: sudo useradm start claude\n" in start(fresh, web, "web claude").err
    assert "give a relative path" in start(fresh, web, "$PWD/run").err
    assert "tool x --program /home/alice/odd/x" in start(fresh, web, "~/odd/x").err


def test_first_starts_at_the_same_time_make_one_project_for_each_checkout(fresh, web):
    line = f"cd {web}; sudo useradm start cat src/where 2>/dev/null"
    assert fresh.ok(f"({line}) & ({line}); wait $!", "alice") == f"{web}\n" * 2
    assert sources(fresh) == {"web": web}
    others = [checkout(fresh, f"/home/alice/{parent}/shop") for parent in "ab"]
    lines = [line.replace(web, other) for other in others]
    assert sorted(fresh.ok("({}) & ({}); wait $!".format(*lines), "alice").split()) == others


def test_a_start_that_is_killed_is_finished_by_the_next(fresh, web):
    """strace kills each process as it is about to make its Nth rename."""
    fresh.ok(f"cd {web}; echo draft >>src/where", "alice")
    start(fresh, checkout(fresh, "/home/alice/first"), "true")  # or strace would wait for netd
    renames = "rename,renameat,renameat2"
    phases = set()
    for count in (1, 2, 4, 7, 10, 13):
        strace = f"strace -fo /dev/null -e inject={renames}:signal=KILL:when={count}"
        fresh.run(f"cd {web}; SUDO_USER=alice timeout 20 {strace} useradm start true")
        phases.add(fresh.run("ls /home/proj-web/web; useradm list").text)
        done = start(fresh, web, "sh -c 'umask; git status -s'")
        assert done.out == "0022\n M src/where\n", done
        assert list(sources(fresh)) == ["first", "web"]
        fresh.do("remove-project web --purge")
    assert len(phases) > 2, phases
