"""A shared checkout on a Windows drive."""

import shlex

import pytest

from tests.machine import wait_until
from tests.system import drives, upstream
from tests.system.auditing import Audit
from tests.system.checkout import COMMIT, EVERYDAY, work
from tests.system.git.test_signing import give_gpg_key, give_ssh_key

TOP = "/mnt/c/Source Code/wëb"
SPELLINGS = (".git", ".GIT", "GIT~1", "git~1.", ".git.", ".git ", ".git::$INDEX_ALLOCATION")
# WSL works out where a program starts from the last mount that is listed at or above the directory.
LAST_MOUNT = """cut -d' ' -f5 /proc/self/mountinfo | while read -r point; do
    point=$(printf %b "$point"); [[ $PWD/ == "${point%/}"/* ]] && echo "$point"; done | tail -1"""


def owner(box, command):
    return box.ok(["env", "-C", TOP, "bash", "-ec", command], "alice").strip()


def repository(box):
    return owner(box, "find . -ipath '*/.git*' -type f ! -name index -exec md5sum {} + | sort")


@pytest.fixture
def cloned(fresh):
    """As Git for Windows clones, whose core.autocrlf is in settings of its own."""
    drives.mount(fresh)
    upstream.create(fresh)
    clone = ["git", "-c", "core.autocrlf=true", "clone", "-qc", "core.symlinks=false"]
    fresh.ok([*clone, upstream.REPOSITORY, TOP], "alice")
    assert owner(fresh, "git config core.ignorecase; git config core.filemode") == "true\nfalse"
    return fresh


def share(box, typed=TOP):
    result = box.do(["add-project", "app", "--owner", "alice", "--host-checkout", typed])
    box.do("allow app push agent/*")
    return result


def test_everyday_work_lands_in_the_owners_repository(cloned):
    box = cloned
    windows = "C:/Source Code/wëb"
    owner(box, "git worktree add -q --detach tasks/a; git worktree add -q --detach ../beside")
    for tree, name in (("wëb/tasks/a", "a"), ("beside", "beside")):
        box.write(f"/mnt/c/Source Code/{tree}/.git", f"gitdir: {windows}/.git/worktrees/{name}\n")
        box.write(f"{TOP}/.git/worktrees/{name}/gitdir", f"C:/Source Code/{tree}/.git\n")
    box.write(f"{TOP}/.git/info/exclude", "tasks\n")
    box.script(f"{TOP}/.git/hooks/pre-commit", "id -un > ~/hooked")

    assert "core.autocrlf=true" in share(box, "c:\\SOURCE~1\\WëB\\").err
    assert box.show()["host_checkout"] == TOP
    assert "Already have" in share(box, TOP.replace("Source", "source")).out
    assert work(box, "pwd; touch src/main.c; git status -s; ls /mnt/c/*") == f"{TOP}\nwëb"
    work(box, "\n".join(EVERYDAY))
    work(box, f"cd .worktrees/docs; {COMMIT}; cd ../..; git worktree remove .worktrees/docs")
    work(box, "cd Tasks/A/src; git switch -qc agent/task; echo 1 > t; git add t; git commit -qm T")
    assert work(box, "git -C tasks/a status -sb") == "## agent/task"
    assert owner(box, "git log -1 --format=%s agent/task; ls .git/worktrees") == "T\na\nbeside"
    assert "i/lf    w/crlf" in owner(box, "git ls-files --eol src/main.c")
    assert upstream.refs(box)["refs/heads/agent/fix"] == owner(box, "git rev-parse agent/fix")
    assert box.read("/home/proj-app/hooked") == "proj-app\n"
    assert not box.path("/home/alice/hooked").exists()
    assert "no repository can be made inside" in box.enter("git clone -q . copy").err

    box.start_inside("echo draft > unsaved; echo open; read")
    before = repository(box)
    box.do("remove-project app --force")
    assert repository(box) == before and owner(box, "cat unsaved") == "draft"
    owner(box, COMMIT)
    assert box.path("/home/alice/hooked").exists()
    wait_until(lambda: drives.servers(box) == [])


def test_hooks_lfs_ignore_files_and_the_record_of_moves(cloned):
    box = cloned
    owner(box, "git lfs track '*.bin'; git config --global core.excludesFile '~/ignore'")
    owner(box, "echo .envrc > ~/ignore; touch .envrc; git add -A; git commit -qm Large")
    box.script(f"{TOP}/.git/hooks/pre-commit", "id -un > stamp; git add stamp")
    box.script(f"{TOP}/.git/hooks/commit-msg", 'echo Reworded > "$1"')
    head = owner(box, "git rev-parse HEAD")
    share(box)
    out = work(
        box,
        """cd SRC; echo 1 > a.bin; git add -A; git commit -qm One; git switch -qc two
        echo 2 > a.bin; git commit -qam Two; git switch -q main; git clean -f ..; git status -s
        cat a.bin""",
    )
    assert out == "1"
    assert owner(box, "git show -s --format=%s two; git show two:stamp") == "Reworded\nproj-app"
    assert owner(box, "git cat-file --filters two:src/a.bin; ls .envrc") == "2\n.envrc"
    box.ok(
        ["/usr/libexec/useradm/host", "checkout", "alice", TOP, "70000", ".", "useradm-undo", "0"]
    )
    assert owner(box, "git for-each-ref --format='%(objectname)' refs/heads") == head


def test_no_spelling_changes_or_makes_a_repository(cloned):
    box = cloned
    owner(box, "git init -q vendor")
    assert all(box.path(f"{TOP}/{git}/HEAD").exists() for git in SPELLINGS)
    share(box)
    work(box, "echo x > evil; git add evil; git commit -qm Evil; mkdir new; ln -s .git link")
    before = repository(box)
    attempts = ["echo x > link/config", "echo x > 'src\\..\\.git\\config'", "git init new"]
    for git in map(shlex.quote, SPELLINGS):
        attempts += [
            f"echo x >> {git}/config",
            f"echo x >> vendor/{git}/config",
            f"cp evil {git}/hooks/pre-commit",
            f"rm {git}/HEAD",
            f"mv {git} aside",
            f"ln {git}/config hard",
            f"chmod 0 {git}/config",
            f"mkdir new/{git}",
            f"echo x > new/{git}",
            f"ln -s ../vendor new/{git}",
            f"mv -T src new/{git}",
            f"git mv evil {git}/hooks/post-commit",
            f"git mv evil new/{git}",
            f"git worktree add --detach {git}/hooks/tree",
        ]
    script = "".join(f"if ({line}) >&2; then echo {shlex.quote(line)}; fi\n" for line in attempts)
    assert box.inside(script) == ""
    assert repository(box) == before and owner(box, "ls -A new") == ""
    work(
        box,
        "echo x > .gitignore; mkdir .github git; git mv evil new/fine; grep -q core .GIT/config",
    )

    found = Audit(box, "app")
    assert "checkout" in found.ids("PASS"), found

    drives.mount(box, "/host/code", "c:/Source Code")
    box.do("add-project other")
    for source in ("/mnt/c/SOURCE~1", f"{TOP}/GIT~1/Hooks", "/host/code", "/host/code/wëb/.git."):
        box.rejects(["allow", "other", "mount", f"{source}:/x:rw", "--unsafe"], "stay read-only")
        box.do(["allow", "other", "mount", f"{source}:/x:ro"])


def test_git_exe_only_fetches_and_pushes_and_only_from_within_git(cloned):
    box = cloned
    url = upstream.serve(box, "http")
    owner(box, f"git remote set-url origin {url}")
    box.script(
        "/mnt/c/Program Files/Git/cmd/git.exe",
        f'echo "$({LAST_MOUNT}) $*" >> ~/calls; exec git -c credential.helper=store "$@"',
    )
    share(box)
    work(box, "git fetch -q")
    assert not box.path("/home/alice/calls").exists()

    owner(box, "git config --global --unset credential.helper")
    news = upstream.advance(box)
    work(box, f"git pull -q; git switch -qc agent/x; {COMMIT}; git push -q origin HEAD")
    assert owner(box, "git rev-parse HEAD~") == news
    assert upstream.refs(box)["refs/heads/agent/x"] == owner(box, "git rev-parse HEAD")
    calls = box.read("/home/alice/calls").splitlines()
    verbs = {"fetch", "ls-remote", "push"}
    assert {verb for call in calls for verb in verbs & set(call.split())} == verbs
    for call in calls:
        assert call.startswith(f"{TOP}/.git --bare --git-dir=. -c core.hooksPath=NUL ")
        assert verbs & set(call.split())

    owner(box, "git config --global useradm.windowsGit false")
    assert "could not read Username" in box.enter("git fetch").err
    owner(box, "git config --global useradm.windowsGit 'C:\\nowhere\\git.exe'")
    assert "whole path of git.exe" in box.enter("git fetch").err


def test_an_origin_on_windows_is_checked_and_left_to_git_exe(cloned):
    box = cloned
    drives.mount(box, "/mnt/team", "drvfs-team")
    box.ok(["mkdir", "-p", "/run/wsl/virtiofs"])
    box.ok(["ln", "-s", "\\\\nas\\team", "/run/wsl/virtiofs/drvfs-team"])
    share(box)
    owner(box, "git remote set-url origin C:/up.git")
    assert "only git.exe can open" in box.enter("git fetch").err
    box.script("/mnt/c/Program Files/Git/cmd/git.exe", "echo from Windows")
    for url, answer in (
        ("file:///C:/up.git", "from Windows"),
        ("\\\\nas\\team\\up.git", "from Windows"),
        ("file://nas/team/up.git", "from Windows"),
        ("file://C:/Source%20Code/wëb/up.git", "a project can write"),
        ("//other/team/up.git", "not mounted here"),
        ("//wsl.localhost/Debian/home/proj-app/up.git", "as Linux has it"),
    ):
        owner(box, shlex.join(["git", "config", "remote.origin.url", url]))
        assert answer in box.enter("git ls-remote origin").text, url
    owner(box, "git remote set-url origin C:/up.git; git remote set-url --add origin ../up.git")
    assert "another kind" in box.enter("git fetch").err


@pytest.mark.sampled
@pytest.mark.parametrize("give_key", [give_ssh_key, give_gpg_key])
def test_the_grant_has_commits_signed_by_linuxs_key_or_else_by_git_exe(cloned, give_key):
    box = cloned
    give_key(box)
    share(box)
    work(box, COMMIT)
    assert owner(box, "git log -1 --format=%G?") == "N"
    box.do("allow app shadow git-sign")
    work(box, f"{COMMIT}; {COMMIT}; git rebase -q --signoff HEAD~2; git tag -m One linux")
    owner(box, "git verify-commit HEAD HEAD~; git verify-tag linux")

    owner(box, "cp ~/.gitconfig ~/windows; git config --global --unset user.signingKey || true")
    box.script(
        "/mnt/c/Program Files/Git/cmd/git.exe",
        'echo "$PWD ${*: -1}" >> ~/calls; GIT_CONFIG_GLOBAL=~/windows exec git "$@"',
    )
    work(box, f"{COMMIT}; git tag -m Two windows; git switch -qc other")
    owner(box, "git verify-commit HEAD; git verify-tag windows")
    assert box.read("/home/alice/calls") == f"{TOP}/.git useradm-sign\n" * 2

    head = owner(box, "git config -f ~/windows user.signingKey lost; git rev-parse HEAD")
    for line in (COMMIT, "git tag -m Three three"):
        result = box.enter(line)
        assert result.status != 0 and "key is locked or missing" in result.err, result
    assert owner(box, "git rev-parse HEAD; git tag -l three") == head
    box.do("revoke app shadow git-sign")
    work(box, COMMIT)
    assert owner(box, "git log -1 --format=%G?") == "N"


def test_other_mounts_of_the_drive_and_what_is_said_when_it_cannot_work(cloned):
    box = cloned
    add = ["add-project", "app", "--owner", "alice", "--host-checkout"]
    box.rejects([*add, "D:\\src\\web"], "Windows drive that is not mounted")
    box.rejects([*add, "/mnt/d/src/web"], "is its drive mounted?")
    box.write("/mnt/c/task/.git", "gitdir: C:/Source Code/wëb/.git/worktrees/task\n")
    box.rejects([*add, "/mnt/c/task"], "its main work tree, C:/Source Code/wëb")
    drives.mount(box, "/host/bobs", "C:/Source Code", owner="bob")
    box.rejects([*add, "/host/bobs/wëb"], "mount the drive with that user's uid=")
    box.ok("umount /host/bobs /mnt/c")

    drives.mount(box, "/c")
    drives.mount(box, "/host/web", "C:/Source Code/wëb", mask="022")
    box.ok("mv /dev/fuse /dev/aside")
    box.rejects([*add, "/host/web"], "/dev/fuse")
    box.ok("mv /dev/aside /dev/fuse")
    commit = f"date +%N > new; git add new; {COMMIT}; test ! -w .GIT"
    box.do([*add, "/host/web"])
    work(box, commit)
    box.do("remove-project app")
    box.do([*add, "/c/Source Code/wëb"])
    work(box, commit)
    wait_until(lambda: box.run("umount /c").status == 0)
    assert "mount its drive" in box.enter("true").err
    box.do("remove-project app")
