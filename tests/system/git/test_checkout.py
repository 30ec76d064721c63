"""Everyday git in a --host-checkout project."""

import pytest

from tests.system import upstream
from tests.system.checkout import COMMIT, EVERYDAY, SHADOW, TOP, owner, refused, share, work


@pytest.fixture
def app(shared_checkout):
    return shared_checkout


def test_everyday_lines(app):
    for line in EVERYDAY:
        work(app, line)
    assert owner(app, "git log --format=%s origin/main..side").splitlines() == [
        "Side",
        "From the input, reworded",
        "From a file",
        "docs: explain --no-verify and core.hooksPath=",
        "- first point",
        "fix: handle empty input",
    ]
    assert owner(app, "git log -1 --format='%an %ce'") == "Alice Owner alice@example.org"
    assert owner(app, "git show --format= --name-only 'stash^3'") == "src/draft.c"
    assert owner(app, "git rev-parse agent/fix@{u}") == upstream.git(app, "rev-parse agent/fix")
    assert owner(app, "cat .worktrees/docs/src/new.c; git -C .worktrees/docs status -s") == "10"
    assert owner(app, "git fsck --no-dangling; find . ! -user alice") == ""


def test_reading_and_other_repositories_stay_with_the_project(app):
    owner(app, "git tag v1; touch -d yesterday src/main.c; git status")
    out = work(
        app,
        """git status; git diff-index --quiet HEAD; git branch -avv; git tag -l 'v*'; git remote -v
        git branch --contains HEAD; git stash list; git worktree list; git config remote.origin.url
        git blame src/main.c; git clean -n; git --version; git log -1 --output=/tmp/log
        git config --global user.name Agent; git config --global user.email agent@example.org
        for other in /tmp/scratch nested; do
            git init -q $other; git -C $other commit -q --allow-empty -m Other
            (cd $other; git -c core.abbrev=9 rebase --root --exec 'id -un')
        done
        git clone -q . /tmp/copy; git push -q /tmp/copy HEAD:refs/heads/pushed
        git -C /tmp/copy rev-parse pushed; stat -c %U /tmp/log""",
    )
    assert out.count("proj-app\n") == 2 and out.endswith("proj-app")
    refused(app, "touch new; GIT_INDEX_FILE=/tmp/index git add new", "Read-only")
    assert "shadow" not in str(app.log())
    work(app, "git add new")
    assert "shadow" in str(app.log())


def test_more_verbs_directories_and_aliases(app):
    work(
        app,
        """git switch -qc topic; mkdir 'a b' ./-odd; echo 1 > 'a b/é'; echo 2 > ./-odd/--x
        ln -s /etc/passwd link; printf '#!/bin/sh' > tool; chmod +x tool
        git -C 'a b' add é ../link "$PWD/tool"; (cd ./-odd; git add -- --x); git commit -qm One
        (cd src; git mv ../tool tool); git rm -q 'a b/é'
        git config --global alias.ci 'commit -q'; git ci -m '----- Two'
        git tag -a v1 -m '-- one'; echo Second > /tmp/m; git tag -aF /tmp/m v2
        git switch -q -; git cherry-pick topic~; git revert --no-edit HEAD
        git reset -q --hard HEAD~2
        echo Joined > /tmp/m; git merge --no-ff -F /tmp/m topic; git branch -d topic
        echo 3 >> src/main.c; git stash; git stash pop; git stash push src; git stash drop
        git update-index -q --refresh; git branch old HEAD~; git branch -m old older""",
    )
    assert owner(app, "git ls-files -s | cut -c1-6,50-").splitlines() == [
        "100644\t-odd/--x",
        "120000\tlink",
        "100644\tsrc/main.c",
        "100755\tsrc/tool",
    ]
    assert owner(app, "git log -1 --format=%s; git log -1 --format=%B v2") == "Joined\n----- Two"
    assert owner(app, "git tag -l --format='%(subject)'") == "-- one\nSecond"
    assert owner(app, "git status -s; git stash list; git branch") == "* main\n  older"


def test_message_files_are_opened_as_the_project(app):
    owner(app, "echo private > ~/note")
    app.write("/etc/only-alice", "private", 0o600)
    app.ok("chown alice /etc/only-alice")
    for file in ("/home/alice/note", "/etc/only-alice"):
        for words in ("commit -F ", "commit -aF", "commit --file=", "tag v1 -F ", "merge -F "):
            refused(app, f"git {words}{file}", f"cannot open {file}")
        refused(app, f"{SHADOW} git commit -F {file}")
    refused(app, "git commit -F /tmp", "cannot read /tmp")
    work(app, "cd src; echo Near > m; git commit --allow-empty -qFm")
    work(app, "git commit --allow-empty -F <(echo Piped); git commit --allow-empty -m -F")
    assert owner(app, "git log -3 --format=%s") == "-F\nPiped\nNear"


def test_linked_work_trees(app):
    owner(app, "git worktree add -q ~/elsewhere")
    work(
        app,
        """git worktree add -q "$PWD/.worktrees/docs" -b agent/docs; cd .worktrees/docs/src
        echo 1 > doc; git add doc; git commit -qm Docs; git push -qu origin HEAD; git pull -q""",
    )
    assert upstream.git(app, "log -1 --format=%s agent/docs") == "Docs"
    assert owner(app, "git log -1 --format=%s; git diff --cached") == "From alice"
    for path in ("../out", "/tmp/out", ".git/hooks", "src/.GIT/x"):
        refused(app, f"git worktree add {path}")
    refused(app, "git worktree remove --force elsewhere", "Read-only")
    refused(app, "touch .worktrees/docs/x; git worktree remove docs", "use --force")
    refused(app, "mv .worktrees/docs moved; git -C moved add x", "moved or deleted")
    work(app, "mv moved .worktrees/docs; rm .worktrees/docs/x; git worktree remove docs")
    work(
        app,
        f"""git worktree add -q --lock --reason Mine a; git worktree add -q b; cd src
        git worktree add -q {TOP}/c; git worktree lock {TOP}/b; git worktree unlock a
        rm -r ../a ../b; git worktree prune; cd ../c; git worktree remove {TOP}/c""",
    )
    assert owner(app, "ls .git/worktrees; ls -A .worktrees") == "b\nelsewhere"


def test_the_owners_submodules_are_left_alone(app):
    owner(app, f"git -c protocol.file.allow=always submodule -q add {upstream.REPOSITORY} lib")
    work(app, "git commit -qm Library; git checkout -q HEAD~; git checkout -q main")
    work(app, "date > lib/src/main.c; git add -A; git reset -q --hard; git -C lib diff")
    for line in ("git -C lib commit -am Inside", "git mv lib other", "git submodule update"):
        refused(app, line)
    refused(app, "git rm -f lib")
    assert owner(app, "git submodule status; git -C lib rev-parse --git-dir").endswith("/lib")


def test_pull(app):
    head = "git rev-parse HEAD"

    def advance():
        owner(app, f"git -C ~/second pull -q; cd ~/second; {COMMIT}; git push -q")
        return upstream.git(app, "rev-parse main")

    owner(app, f"git clone -q {upstream.REPOSITORY} ~/second")
    assert advance() == work(app, f"git pull -q; {head}")
    assert advance() == work(app, "git fetch -q --all --prune; git rev-parse origin/main")
    work(app, "date > mine; git add mine; git commit -qm Mine")
    assert "fast-forward" in app.enter("git pull").err
    assert advance() == work(app, f"git pull -qr; {head}~")
    assert advance() == work(app, f"git pull -q --no-rebase origin main; {head}^2")
    owner(app, "git config pull.rebase true")
    assert advance() == work(app, f"git pull -q; {head}~")
    refused(app, "git pull --rebase=interactive")
    refused(app, "git pull -s ours")


@pytest.mark.parametrize("way", ["ssh", "http"])
def test_the_owners_credentials_are_used_and_not_seen(fresh, way):
    app = share(fresh, way)
    work(app, f"git checkout -qb agent/fix; {COMMIT}; git push -qu origin HEAD; git pull -q")
    assert upstream.refs(app)["refs/heads/agent/fix"] == owner(app, "git rev-parse HEAD")
    assert "refs/heads/agent/fix" in work(app, "git ls-remote")
    assert work(app, "ls -A /home/alice") == "work"
    direct = "GIT_TERMINAL_PROMPT=0 GIT_SSH_COMMAND='ssh -o BatchMode=yes' /usr/bin/git ls-remote"
    assert app.enter(direct).status == 128


def test_pushes_obey_the_grants(app):
    work(app, f"{COMMIT}; git checkout -qb agent/fix; git tag v1")
    for words in ("+HEAD:refs/heads/main", ":main", "--delete main", "--all", "-f main agent/fix"):
        refused(app, f"git push origin {words}", "sudo useradm allow app push main\n")
    refused(app, "git push --mirror", "only branches and tags")
    refused(app, "git push origin v1", "allow app push refs/tags/v1")
    for words in ("--dry", "--receive-pack=id", "--exec id", "-o x", "--signed", "--repo=/tmp"):
        refused(app, f"git push {words} origin HEAD")
    refused(app, f"{SHADOW} git push origin main")
    old, new = owner(app, "git rev-parse origin/main HEAD").split()
    refused(app, f"{SHADOW} git-push - plain refs/heads/main {old} {new}", "may not push 'main'")
    work(app, "git push -nu origin HEAD")
    assert list(upstream.refs(app)) == ["refs/heads/main"]

    work(app, "git push -qu origin HEAD; git commit -q --amend --allow-empty -m Other")
    refused(app, "git push", "non-fast-forward")
    upstream.git(app, "update-ref refs/heads/agent/fix main")
    refused(app, "git push --force-with-lease", "stale info")
    work(app, "git push -f")
    assert upstream.git(app, "log -1 --format=%s agent/fix") == "Other"

    app.script(f"{upstream.REPOSITORY}/hooks/pre-receive", "echo Not today; exit 1")
    refused(app, "git push origin :agent/fix", "Not today")
    app.path(f"{upstream.REPOSITORY}/hooks/pre-receive").unlink()
    app.do("allow app push main")
    work(app, "git push origin main :agent/fix")
    assert upstream.refs(app) == {"refs/heads/main": new}


def test_a_push_sets_the_upstream_whenever_git_would(app):
    tracked = "git rev-parse --abbrev-ref @{u}"
    work(app, "git switch -qc agent/a; git push origin HEAD; git push -nu origin HEAD")
    assert "no upstream" in app.enter(tracked).err
    assert work(app, f"git push -qu origin HEAD 2>&1; {tracked}") == "origin/agent/a"
    work(app, "git config --global push.autoSetupRemote true")
    out = work(app, f'git switch -qc "agent/it\'s"; git push; {tracked}')
    assert "Would" not in out and out.endswith("\norigin/agent/it's")
    refused(app, "git push -qu origin HEAD:other", "may not push 'other'")
    assert "refs/heads/agent/b\t[new" in work(app, "git push --porcelain origin HEAD:agent/b")


def test_signing_is_refused_whole(app):
    owner(app, "git config --global commit.gpgSign true; git config --global tag.gpgSign true")
    head = owner(app, "git rev-parse HEAD")
    for line in (COMMIT, "git tag -m One v1"):
        result = app.enter(line)
        assert result.status != 0 and "ask for a signature" in result.err, result
    assert owner(app, "git tag; git rev-parse HEAD") == head
    work(app, f"{COMMIT} --no-gpg-sign")


def test_the_shadow_can_be_revoked_and_given_back(app):
    assert app.show()["workdir"] == TOP == work(app, "pwd")
    assert ("shadow", "git") in [(g["kind"], g["value"]) for g in app.show()["grants"]]
    app.do("revoke app shadow git")
    refused(app, COMMIT, "Read-only")
    for words in ("git add .", "git-list -"):
        refused(app, f"{SHADOW} {words}", "has no shadow 'git'")
    app.do("allow app shadow git")
    work(app, "echo Back | git commit --allow-empty -F -")
    app.do("remove-project app --purge")
    assert owner(app, "git log -1 --format=%s; git status -s") == "Back"
