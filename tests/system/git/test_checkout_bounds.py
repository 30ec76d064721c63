"""What a --host-checkout project cannot make the host user's git do."""

import json
import re

import pytest

from tests.system import canary, upstream
from tests.system.checkout import COMMIT, EVERYDAY, SHADOW, TOP
from tests.system.checkout import owner, refused, work

PROJECT = 70000


@pytest.fixture
def app(shared_checkout):
    return shared_checkout


def test_what_can_be_shared(fresh):
    box = fresh
    upstream.create(box)
    add = "add-project app --owner alice --host-checkout"
    box.rejects(f"{add} /home/alice/none", "cannot find")
    box.rejects(f"{add} {TOP}/src", "no .git folder")
    box.rejects(f"add-project app --owner bob --host-checkout {TOP}", "belong to the host user")
    box.ok("git init -q /srv/open; chown -R alice: /srv/open")
    box.rejects(f"{add} /srv/open", "chmod o-x")
    for setting, cause in (
        ("include.path ../settings", "sets include.path"),
        ("http.extraHeader 'Authorization: x'", "sets http.extraheader"),
        ("remote.other.pushUrl https://me:secret@example.org/x", "password or token"),
        ("url.https://me:secret@example.org/.insteadOf x:", "password or token"),
    ):
        owner(box, f"git config {setting}")
        assert "secret" not in box.rejects(f"{add} {TOP}", cause).err
        owner(box, f"git config --unset {setting.split()[0]}")
    owner(box, "git clone -q --shared . ~/borrower")
    box.rejects(f"{add} /home/alice/borrower", "borrows objects")
    assert owner(box, "stat -c %G .git") == "alice"

    owner(box, "git config core.hooksPath .husky; git init -q inner; mkdir ~/data")
    assert "the owner's own git will run" in box.do(f"{add} {TOP}").err
    assert not box.do(f"{add} {TOP}/ --json").json()["changed"]
    box.rejects(f"add-project web --owner alice --host-checkout {TOP}/inner", "read-only")
    box.do(f"add-project web --owner alice --host-checkout {TOP}")
    box.inside(COMMIT, "web")
    for source in (TOP, f"{TOP}/.git/hooks"):
        box.rejects(f"allow web mount {source}:/data:rw", "read-only")
    box.rejects(f"allow app mount /home/alice/data:{TOP}/.git", "would hide")
    box.do("allow app mount /home/alice/data:/data:rw")


@pytest.mark.parametrize("place", ["/home/proj-app", "/tmp", TOP, "/home/alice/data"])
def test_a_link_that_a_project_planted_is_not_followed(app, place):
    owner(app, "git init -q ~/private/repo; mkdir ~/data; ln -s private ~/alias")
    app.do("allow app mount /home/alice/data:/home/alice/data:rw")
    plant = f"ln -s /home/alice/private {place}/up; ln -s /home/alice/private/repo {place}/repo"
    if place == "/tmp":
        app.ok(plant, "proj-app")
    else:
        app.inside(plant)
    add = "add-project web --owner alice --host-checkout"
    for path in (f"{place}/repo", f"{place}/up/repo", f"{place}/repo/"):
        app.rejects(f"{add} {path}", "which a project may have made")
    project = {"name": "web", "owners": ["alice"], "host_checkout": f"{place}/repo"}
    profile = json.dumps({"version": 1, "projects": [project]})
    app.rejects("apply -", "a project may have made", stdin=profile)
    assert "a project may have made" in app.run(f"cd {place}; useradm {add} repo").err
    app.ok(f"cd /home/alice; useradm {add} alias/repo")
    assert app.show("web")["host_checkout"] == "/home/alice/private/repo"


def follow_advice(box, refusal, start):
    owner(box, refusal.err[refusal.err.index(start) :])


def test_hard_links_to_other_places_are_refused_until_they_are_copies(fresh):
    upstream.create(fresh)
    add = f"add-project app --owner alice --host-checkout {TOP}"
    owner(
        fresh,
        """mkdir -p node_modules/pad target; printf 'a\\0\\377' > ~/stored; chmod 750 ~/stored
        ln ~/stored node_modules/pad/index.js; ln ~/stored node_modules/twin.js
        date > target/app; ln target/app target/app-1; git clone -q . ~/linked""",
    )
    refusal = fresh.rejects(add, f"{TOP}/node_modules/pad/index.js is a hard link")
    follow_advice(fresh, refusal, "find ")
    owner(fresh, "cmp ~/stored node_modules/twin.js; ln -f target/app target/app-1")
    fresh.do(add)
    work(fresh, "test -x node_modules/twin.js; echo edited >> node_modules/pad/index.js")
    assert owner(fresh, "wc -c < ~/stored") == "3"


def test_a_partial_clone_is_refused_until_it_is_complete(fresh):
    upstream.create(fresh)
    upstream.git(fresh, "config uploadpack.allowFilter true")
    clone = f"git clone -q --filter=blob:none file://{upstream.REPOSITORY} {TOP}"
    fresh.ok(f"cd; rm -rf {TOP}; {clone}", "alice")
    add = f"add-project app --owner alice --host-checkout {TOP}"
    follow_advice(fresh, fresh.rejects(add, "is a partial clone"), "git config")
    fresh.do(add)
    assert work(fresh, "git pull -q; git log -p").count("+++ b/src/main.c") == 2


def test_a_checkout_beneath_a_closed_directory_outside_home(fresh):
    upstream.create(fresh)
    fresh.ok("install -d -o alice -m 700 /srv/alice")
    owner(fresh, "cd /srv/alice; mkdir -p sites data; git clone -q ~/work sites/a; date > private")
    fresh.do("add-project app --owner alice --host-checkout /srv/alice/sites/a")
    fresh.do("allow app mount /srv/alice/data:/srv/alice/data:rw")
    out = work(fresh, f'cd "$PWD/src"; {COMMIT}; git pull -q; ls /srv/alice; pwd')
    assert out.split() == ["data", "sites", "/srv/alice/sites/a/src"]
    assert fresh.ok("stat -c %a /srv/alice; ls /srv/alice") == "700\ndata\nprivate\nsites\n"


def test_a_checkout_that_holds_more_than_source_is_remarked_on(fresh):
    fresh.ok("git init -q ~/dotfiles; git init -q ~/site; touch ~/dotfiles/rc", "alice")
    fresh.ok("ln -sf dotfiles/rc ~/.bashrc", "alice")
    add = "add-project {0} --owner alice --host-checkout /home/alice/{0}"
    assert "/home/alice/.bashrc is a link" in fresh.do(add.format("dotfiles")).err
    assert "more than source" not in fresh.do(add.format("site")).err


# The kernel spares a mount point only in the namespace that has the mount.
RENAME_FROM_ELSEWHERE = """exec 3< .; mkdir -p /tmp/root; unshare -Urm python3 -c '
import ctypes, os, sys
libc = ctypes.CDLL(None)
os.system("cd /tmp; mount -t tmpfs none root && mkdir root/old && pivot_root root root/old")
assert libc.umount2(b"/old", 2) == 0
os.rename(sys.argv[1], "moved", src_dir_fd=3, dst_dir_fd=3)'"""


def test_dot_git_can_be_neither_changed_nor_moved(app):
    for line in (
        "touch .git/hooks/pre-commit",
        "chmod 777 .git",
        "chgrp proj-app .git",
        "/usr/bin/git config core.pager id",
    ):
        refused(app, line, "Read-only")
    refused(app, "echo x >> .git/config", ".git/config")
    refused(app, "unshare -Urm mount -o remount,rw,bind .git", "permission denied")
    refused(app, "ln .git/config config", "cross-device")
    for line in ("mv .git moved", "rmdir .git", f"mv {TOP} {TOP}2"):
        refused(app, line, "mv: cannot move" if "mv" in line else "failed to remove")
    rename = f"PATH=$PATH:/usr/sbin; {RENAME_FROM_ELSEWHERE}"
    refused(app, f"{rename} .git", "Value too large")
    work(app, f"{rename} src; mv moved src; chmod 777 .; {COMMIT}")

    session = app.start_inside(f"echo ready; read; {COMMIT}")
    mover = app.start_inside(f"echo ready; read; {rename} .git")
    owner(app, "chgrp alice .git")
    assert f"sudo chgrp 0 {TOP}/.git" in session.communicate("\n")[0]
    # The group is what held it; the mount alone does not.
    mover.communicate("\n")
    owner(app, "mv moved .git")
    refused(app, "true", f"sudo chgrp 0 {TOP}/.git")
    app.ok(f"chgrp 0 {TOP}/.git")
    work(app, COMMIT)


def test_lines_that_the_guard_cannot_make_safe(app):
    owner(app, "echo private > ~/note; git init -q ~/private; git remote add other ~/private")
    lines = """worktree add dir -bad
        branch -- -bad
        checkout -b -bad
        tag -- -bad
        fetch origin -- -bad
        fetch --upload-p=id origin
        fetch origin main:refs/replace/x
        fetch other
        fetch --all
        ls-remote /home/alice/private
        remote set-url origin /home/alice/private
        config core.pager id
        -c core.hooksPath=. commit -m x
        --exec-path=. commit -m x
        commit -t /home/alice/note
        add --pathspec-from-file=/home/alice/note
        rebase -x id HEAD~
        merge -s canary HEAD~
        submodule update --init
        apply --index --unsafe-paths /dev/null
        bisect run id
        gc"""
    for words in map(str.strip, lines.splitlines()):
        refused(app, f"git {words}")
        refused(app, f"{SHADOW} git {words}")
    refused(app, "git worktree add ./-m", "may begin with '-'")
    for words in ("log --output=/home/alice/log", "diff /home/alice/note /dev/null"):
        refused(app, f"git {words}", "/home/alice/")
        refused(app, f"{SHADOW} git {words}")
    for directory in ("/home/alice/private", "../private", ".git"):
        refused(app, f"{SHADOW} git -C {directory} add .")
    assert owner(app, "ls ~") == "note\nprivate\nup.git\nwork"
    owner(app, "git config branch.main.remote other")
    refused(app, "git pull")
    work(app, "git fetch origin; git worktree add dir HEAD; git branch good")


def test_the_view_ends_at_the_checkout(app):
    owner(app, "mkdir ~/private; echo private > ~/private/main.c; git init -q ~/private")
    work(app, "rm -r src; ln -s /home/alice/private src; ln -s .git/hooks hooks")
    refused(app, "git add src/main.c", "beyond a symbolic link")
    for link in ("src", "hooks"):
        refused(app, f"{SHADOW} git -C {link} add .", "cannot change to")
        assert app.enter(f"git worktree add --detach {link}/tree").status != 0
    work(app, "git reset -q --hard; git worktree add -q tree; mv tree away; ln -s .git tree")
    refused(app, f"{SHADOW} git -C tree reset --hard", "behind a link")
    assert owner(app, "cat ~/private/main.c; ls ~/private") == "private\nmain.c"
    assert "tree" not in owner(app, "ls .git/hooks")

    # The owner's own git would record the commit of the repository that this file names.
    owner(app, f"cd ~/private; {COMMIT}")
    work(app, "mkdir peek; echo 'gitdir: /home/alice/private/.git' > peek/.git")
    app.enter("git add peek")
    assert owner(app, "git ls-files peek") == ""
    assert owner(app, "git add peek; git ls-files peek") == "peek"

    # Moving this as a submodule would set core.worktree in the owner's configuration.
    work(app, "mkdir sub; echo 'gitdir: ../.git' > sub/.git; git add sub")
    assert owner(app, "git ls-files -s sub").startswith("160000")
    refused(app, "git mv sub other", "moves no submodule")
    work(app, "git mv src source")


def test_git_never_rewrites_gitmodules(app):
    """git would write its new text wherever a link of that name leads."""
    work(
        app,
        """mkdir -p deep/sub ./-sub '[id]'; touch deep/{a,b,c,--cached} '[id]/page'
        for sub in deep/sub ./-sub; do echo "gitdir: $PWD/.git" > $sub/.git; done
        git add -A; git commit -qm Nested; rm deep/sub/.git ./-sub/.git
        ln -s .git/config .gitmodules""",
    )
    for words in ("deep/sub", "-r deep", "'*sub'", "-- -sub", "-- --cached -sub", "x -- -sub"):
        refused(app, f"git rm -f {words}", "deletes no submodule")
    for path in ("sub", "sub/", "-r .", "../-sub", "$PWD/sub"):
        refused(app, f"cd deep; git rm -f {path}", "deletes no submodule")
        refused(app, f"cd deep; git mv {path.split()[-1]} ../src", "moves no submodule")
    for line in ("git rm -f ':(attr:x)*'", "cd '[id]'; git rm page"):
        refused(app, line, "run 'git rm' at the top")
    work(
        app,
        """git rm '[id]/page'; cd deep; git rm a -- --cached; git mv b ../src; git mv c d
        git rm --cached sub ../-sub; git rm -f ':/src/main.c'""",
    )
    assert owner(app, "git ls-files").split() == ["deep/d", "src/b"]


def test_a_local_origin_that_a_project_can_write_is_not_opened(app):
    app.do(f"allow app mount {upstream.REPOSITORY}:/data:rw")
    for line in ("git fetch", "git push origin HEAD:agent/x"):
        refused(app, line, "a project can write")
    app.do(f"revoke app mount {upstream.REPOSITORY}:/data:rw")
    owner(app, "git remote set-url origin ../up.git")
    work(app, "git fetch; git push origin HEAD:agent/x")


def test_a_local_origin_is_checked_however_it_is_spelled(app):
    path = upstream.REPOSITORY
    escaped = path.replace("up", "%75p")
    urls = [f"file://localhost{path}", f"file://{escaped}", f"file://%2F{path[1:]}"]
    urls += [f"file://elsewhere:1{escaped}", path.removesuffix(".git") + "/"]
    for url in urls:
        owner(app, ["git", "remote", "set-url", "origin", url])
        work(app, "git fetch")
    app.do(f"allow app mount {path}:/data:rw")
    for url in urls:
        owner(app, ["git", "remote", "set-url", "origin", url])
        refused(app, "git fetch", "a project can write")
    owner(app, ["git", "remote", "set-url", "origin", f"file:///srv/x@[y]{path}"])
    owner(app, "git ls-remote origin")
    refused(app, "git fetch", "give a plain path")


def traced(box, lines):
    """Runs lines in a session. Returns what the host user ran, and the files that it opened."""
    options = "-f -qq -z -y -o /root/trace -e trace=execve,openat,setresuid,clone,clone3,vfork"
    enter = ["useradm", "enter", "app", "--", "bash", "-ec", "\n".join(lines)]
    result = box.run(["strace", *options.split(), *enter], timeout=600)
    assert result.status == 0, result.err[-3000:]
    calls = [line.split(None, 1) for line in box.read("/root/trace").splitlines()]
    uid = box.ok("id -u alice").strip()
    parents, changed, ran, opened = {}, set(), set(), set()
    for pid, call in calls:
        if re.match(r"(<\.\.\. )?(clone|vfork)", call):
            parents[call.split()[-1]] = pid
    for pid, call in calls:
        if call.startswith(f"setresuid({uid}, {uid}, {uid})"):
            changed.add(pid)
        while pid and pid not in changed:
            pid = parents.get(pid)
        if pid:
            ran.update(re.findall(r'^execve\("([^"]*)"', call))
            opened.update(re.findall(r"^openat.* = \d+<(.*)>$", call))
    return ran, opened


def test_no_canary_runs_as_the_host_user(app):
    canary.install(app)
    work(app, canary.WORK_TREE)
    work(app, "printf '%s\\n' '*.store' bare .worktrees > .gitignore; git add -A")
    work(app, "git commit -qm Planted; git push -q origin HEAD:agent/base")
    upstream.git(app, "update-ref refs/heads/main agent/base")
    work(app, "git fetch -q")
    upstream.git(app, f"branch news {upstream.git(app, 'commit-tree -m News main^{tree}')}")
    assert owner(app, "git ls-files -s").count("160000") == 2  # no link is followed
    # As if the owner had trusted the project's hooks and settings, and had drivers of her own.
    owner(app, canary.GIT_DIRECTORY)
    owner(
        app, "git config --worktree commit.gpgSign false; cat .git/config.worktree >> ~/.gitconfig"
    )
    # How to reach origin is the owner's to say. The project's included file still tries.
    for place in ("--global", "--local", "--worktree"):
        for key in ("uploadpack", "receivepack"):
            owner(app, f"git config {place} --unset remote.origin.{key}")
    # A local origin obeys her global settings too.
    for key in ("core.alternateRefsCommand", "uploadpack.packObjectsHook"):
        owner(app, f"git config --global --unset {key}")
    canary.forget(app)

    nested = [
        "git fetch",
        "git stash -u; git stash pop",
        "git reset --hard; git checkout -f agent/fix",
        "git -C .worktrees/docs commit --allow-empty -m Linked",
        "git worktree remove --force .worktrees/docs",
        "git rm -f by-file || git rm --cached by-file",
        "git add -A; git commit -am Nested",
    ]
    # Traced hooks are slow. This turns off only the project's runs; the owner's settings stand.
    quiet = "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/dev/null"
    push = EVERYDAY.index("git push -u origin HEAD")
    lines = [EVERYDAY[0], quiet, *EVERYDAY[1 : push + 1], "unset GIT_CONFIG_COUNT"]
    ran, opened = traced(app, [*lines, EVERYDAY[push + 1], quiet, *EVERYDAY[push + 2 :], *nested])
    runs = canary.runs(app)
    assert runs.keys() == {PROJECT}
    assert {"top:core.fsmonitor", "nested:core.fsmonitor", "nested:post-index-change"} < runs[
        PROJECT
    ]
    assert not {"top:pre-commit", "top:filter.canary.smudge", "top:pre-push"} - runs[PROJECT]
    # The confined view cannot reach the records, so the trace has to speak for it.
    ours = ("/usr/lib/git-core/", "/tmp/.useradm/hooks/")
    assert {path for path in ran if not path.startswith(ours)} == {
        "/usr/bin/git",
        "/useradm/git",
        # Outside the confined view, git starts the two programs of a local origin by it.
        # Inside, it is inner-git, as the hooks are.
        "/bin/sh",
    }
    in_tree = {path.partition(f"{TOP}/")[2] for path in opened}
    assert {"src/main.c", ".git/index"} < in_tree
    assert not in_tree & {"nested/.git/index", "by-file.store/index", "nested/file.c"}

    # The hole that remains, and the proof that these canaries would have sung.
    owner(app, "git add nested; git status")
    assert "nested:core.fsmonitor" in canary.runs(app)[int(owner(app, "id -u"))]
