"""Projects made with --remote: the clone, fetching, and what stays out of reach."""

import base64

import pytest

from tests.machine import wait_until
from tests.system import upstream
from tests.system.upstream import PASSWORD, REPOSITORY, URLS, add_project, advance, refs

MIRROR = "/var/lib/useradm/uid/70000/git/mirror"
SHADOW = "sudo /usr/libexec/useradm/shadow"

ORDINARY_LINES = """set -ex
change() { date +%N >> src/main.c; }
git status -z -u
git -C . status -sb
git --no-pager log --oneline -5
git rev-parse --show-toplevel
git diff --stat HEAD~1 -- src/main.c
git checkout -b agent/fix origin/main
change; git add -A -- .
git commit -am 'fix: handle empty input'
change; git add -A -- .; git commit -m '- first point'
change; git add -A -- .; git commit -m 'docs: explain --no-verify and core.hooksPath='
change; git add -A -- .; echo 'From a file' > /tmp/commit-msg.txt
git commit -F /tmp/commit-msg.txt
change; git add -A -- .
echo 'From the input' | git -c user.useConfigOnly=true commit --quiet --file -
change; git restore --staged --worktree .
change; git stash push -u -m 'wip' -- src/
git reset --soft HEAD~1; git commit -m Again
git fetch origin main
git pull --ff-only origin main
git ls-remote origin
git push -u origin HEAD
git commit --amend --no-edit --date=2020-01-01T00:00:00
git push --force-with-lease origin agent/fix
git checkout -b agent/clash origin/main; change; git commit -am Clash
git rebase agent/fix && exit 1
echo settled > src/main.c; git add -A -- .
git -c core.editor=true rebase --continue
git worktree add -b agent/docs .worktrees/docs HEAD
git -C .worktrees/docs push origin HEAD
git init /tmp/scratch
"""


@pytest.fixture
def app(clone):
    return clone


@pytest.mark.parametrize("way", URLS)
def test_the_ordinary_lines_work(fresh, way):
    box = add_project(fresh, way)
    assert box.show()["workdir"] == "/home/proj-app/app"
    assert box.inside("git remote get-url origin; git status -s") == f"{URLS[way]}\n"
    news = advance(box)
    assert f"{news}\trefs/heads/main\n" in box.inside("git ls-remote origin")
    assert box.inside("git pull -q && git rev-parse HEAD") == f"{news}\n"
    box.inside(ORDINARY_LINES)
    for ref in ("refs/heads/agent/fix", "refs/heads/agent/docs"):
        assert refs(box)[ref] == box.inside(f"git rev-parse {ref}").strip()
    author = upstream.git(box, "log -1 --format='%an <%ae>' agent/fix")
    assert author == "Alice Owner <alice@example.org>"
    assert box.inside("git rev-parse --abbrev-ref agent/fix@{u}") == "origin/agent/fix\n"
    upstream.git(box, "fsck --strict")


@pytest.mark.parametrize("way", URLS)
def test_the_credentials_stay_on_the_host_side(fresh, way):
    box = add_project(fresh, way)
    secret = {"path": None, "ssh": "PRIVATE KEY", "http": PASSWORD}[way]
    header = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
    trace = "GIT_TRACE=1 GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0"
    ssh = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no"
    direct = f"{trace} GIT_TERMINAL_PROMPT=0 GIT_SSH_COMMAND='{ssh}' git ls-remote {URLS[way]}"

    owners = box.run(direct, "alice")
    assert "refs/heads/main" in owners.out and (header in owners.err) == (way == "http")
    refused = box.enter(direct)
    assert refused.status == 128 and refused.out == ""
    traced = box.enter(f"{trace} git fetch -v")
    assert traced.status == 0 and "trace: " in traced.err
    log = box.do("log --json").out
    assert "git-fetch" in log
    for text in (refused.text, traced.text, log):
        assert PASSWORD not in text and header not in text and "Authorization" not in text

    assert box.enter("ls /home/alice").status != 0
    if secret:
        assert box.files_holding(secret, ["/home/alice"], "alice")
        assert box.files_holding(secret, ["/home/proj-app", MIRROR], "proj-app") == []


def test_only_the_host_user_writes_the_mirror_and_only_its_project_reads_it(app):
    assert app.inside(f"cat {MIRROR}/HEAD") == "ref: refs/heads/main\n"
    assert app.inside(f"find {MIRROR}/.. -writable") == ""
    assert f"{MIRROR}/HEAD" in app.ok(f"find {MIRROR} -writable", "alice").split()
    app.do("add-project web --owner alice")
    assert "Permission denied" in app.enter(f"cat {MIRROR}/HEAD", "web").err
    assert "Permission denied" in app.run(f"cat {MIRROR}/HEAD", "bob").err
    assert "not made with --remote" in app.enter(f"{SHADOW} git-fetch {REPOSITORY}", "web").err


def test_only_that_url_is_reached(app):
    app.ok(f"git clone -q --bare {REPOSITORY} ~/other.git", "alice")
    app.inside("git remote set-url origin /home/alice/other.git")
    for line in ("git fetch", "git ls-remote origin", "git push origin HEAD:agent/x"):
        refused = app.enter(line)
        assert refused.status != 0 and f"reaches only {REPOSITORY}" in refused.err
    assert app.requests() == []
    app.inside(f"git remote set-url origin {REPOSITORY}; git fetch")


def test_fetch_follows_tags_rewrites_and_deletions(app):
    advance(app, "topic")
    upstream.git(app, "tag -am One v1 main")
    app.inside("git fetch && git rev-parse origin/topic v1")
    upstream.git(app, "branch -D topic")
    upstream.git(app, "update-ref refs/heads/main main~1")
    app.inside("git fetch --prune")
    assert app.enter("git rev-parse --verify origin/topic").status != 0
    assert app.inside("git rev-parse origin/main").strip() == refs(app)["refs/heads/main"]


def test_other_refs_come_when_a_fetch_names_them(app):
    def publish():
        tip = advance(app, "topic")
        upstream.git(app, f"update-ref refs/pull/7/head {tip}")
        upstream.git(app, "branch -D topic")
        return tip

    for words in ("pull/7/head", "refs/pull/7/head", "'+refs/pull/*:refs/pull/*'"):
        tip = publish()
        assert app.inside(f"git fetch -q origin {words}; git rev-parse FETCH_HEAD") == f"{tip}\n"
    upstream.git(app, "update-ref -d refs/pull/7/head")
    assert app.inside("git ls-remote origin | cut -f2") == "HEAD\nrefs/heads/main\n"
    assert "couldn't find remote ref" in app.enter("git fetch origin pull/7/head").err
    for prefix in ("--upload-pack=id", "refs/a:refs/b", "refs/*", "refs/../x", "''"):
        assert "no ref can begin" in app.enter(f"{SHADOW} git-fetch {REPOSITORY} {prefix}").err


@pytest.mark.parametrize("version", [2, 0])
def test_a_commit_on_no_branch_comes_by_its_id(app, version):
    # In version 0 a server refuses an id that it has not listed.
    app.ok(f"git config --global protocol.version {version}", "alice")
    inner = advance(app, "topic")
    upstream.git(app, f"update-ref refs/pull/7/head {advance(app, 'topic')}")
    upstream.git(app, "branch -D topic")
    assert app.inside(f"git fetch -q origin {inner}; git rev-parse FETCH_HEAD") == f"{inner}\n"
    unknown = app.enter(f"git fetch origin {'1' * 40}")
    assert unknown.status != 0 and "nothing was fetched" in unknown.err


def test_a_filter_leaves_blobs_out_until_they_are_needed(app):
    missing = "git rev-list --objects --all --missing=print | grep -c '^?' || :"
    app.ok("cd ~/work; head -c 400K /dev/urandom > big; git add big", "alice")
    app.ok("cd ~/work; git commit -qm Big; git rm -q big; git commit -qm Gone; git push", "alice")
    cloned = app.enter(f"git clone -q --filter=blob:none useradm::{REPOSITORY} ~/second")
    assert (cloned.status, cloned.err) == (0, "")
    assert app.inside(f"cd ~/second; {missing}") == "2\n"
    assert app.inside(f"git fetch -q --filter=blob:none; {missing}") == "1\n"
    assert app.inside(f"git show origin/main~:big | wc -c; {missing}") == "409600\n0\n"
    app.inside("cd ~/second; date > new; git add new; git commit -qm New")
    app.inside("git -C ~/second push origin HEAD:agent/a")


@pytest.mark.sampled
@pytest.mark.parametrize("way", ["http", "ssh"])
def test_an_empty_sha256_upstream_takes_its_first_commit(fresh, way):
    fresh.ok(f"git init -q --bare -b main --object-format=sha256 {REPOSITORY}", "alice")
    box = add_project(fresh, way, empty=True)
    box.do("allow app push main")
    box.inside(f"git clone -q useradm::{URLS[way]} ~/second")
    # Through this sshd, git does not learn the name of an empty repository's branch.
    target = "origin HEAD:main" if way == "ssh" else ""
    box.inside(f"git commit -q --allow-empty -m First && git push -q {target}")
    head = box.inside("git rev-parse HEAD")
    assert len(head) == 65 and refs(box) == {"refs/heads/main": head.strip()}
    assert box.inside("cd ~/second; git pull -q origin main && git rev-parse HEAD") == head


def test_a_repository_that_has_moved(app):
    moved = "/home/alice/new place.git"
    old_profile = app.do("export").out
    app.inside("git commit -q --allow-empty -m Mine")
    app.ok(["mv", REPOSITORY, moved], "alice")
    for url, cause in {
        REPOSITORY + "x": "alice cannot read",
        "ext::id": "no https, ssh or git URL",
        "https://me:token@127.0.0.1/x": "password or token",
        "none": "not unset",
    }.items():
        app.rejects(["set", "app", "remote", url], cause)
    assert app.do(["set", "app", "remote", moved, "--json"]).json()["changed"]
    assert not app.do(["set", "app", "remote", moved, "--json"]).json()["changed"]
    assert app.inside("git remote get-url origin; git push -q origin HEAD:agent/a") == moved + "\n"
    assert moved in app.read(f"{MIRROR}/config") and moved in app.do("export").out
    assert "reaches only" in app.enter(f"{SHADOW} git-fetch {REPOSITORY}").err

    app.ok(["mv", moved, REPOSITORY], "alice")
    assert f"remote {REPOSITORY}" in app.useradm("apply --dry-run -", old_profile).out
    assert app.show()["remote"] == moved
    app.do("apply -", old_profile)
    assert app.inside("git fetch -q && git remote get-url origin") == REPOSITORY + "\n"
    assert "refs/heads/agent/a" in refs(app)

    app.ok(["mv", REPOSITORY, moved], "alice")
    app.do("disable app")
    assert "the clone still has the old one" in app.useradm(["set", "app", "remote", moved]).err
    app.do("enable app")
    app.do(["set", "app", "remote", moved])
    app.inside("git fetch")
    app.do("add-project bare --owner alice")
    app.rejects(["set", "bare", "remote", moved], "has no repository")


def test_a_new_default_branch_is_seen(app):
    upstream.git(app, "branch -m main trunk")
    app.inside("git fetch --prune && git remote set-head origin --auto")
    assert app.inside("git rev-parse --abbrev-ref origin/HEAD") == "origin/trunk\n"


def test_a_sha256_repository_works(fresh):
    fresh.ok(f"git init -q --bare -b main --object-format=sha256 {REPOSITORY}", "alice")
    box = add_project(fresh)
    news = advance(box)
    box.inside("git pull -q && git push origin HEAD:agent/a")
    box.inside("git branch agent/b; git commit -q --allow-empty -m More")
    box.inside("git push origin HEAD:agent/a agent/b")
    box.inside("git push origin :agent/a")
    assert len(news) == 64 and refs(box) == {"refs/heads/main": news, "refs/heads/agent/b": news}


def test_settings_that_the_host_user_keeps_for_that_url_hold(fresh):
    upstream.create(fresh)
    url = upstream.serve(fresh, "http")
    fresh.ok(
        f"""git config --global --unset credential.helper
        git config --global 'includeIf.hasconfig:remote.*.url:{url}.path' ~/at-work
        git config -f ~/at-work credential.helper store
        git config -f ~/at-work user.email alice@work.example""",
        "alice",
    )
    fresh.do(f"add-project app --owner alice --remote {url}")
    assert fresh.inside("git fetch && git config user.email") == "alice@work.example\n"


def test_an_interrupted_fetch_leaves_nothing_running_or_locked(app):
    app.script("/usr/local/bin/stall", "touch ~/stalled; exec sleep 600")
    app.ok("git config --global uploadpack.packObjectsHook stall", "alice")
    news = advance(app)
    session = app.terminal(["useradm", "enter", "app", "--", "git", "fetch"])
    wait_until(app.path("/home/alice/stalled").exists)
    session.send("\x03")
    wait_until(lambda: app.run("pgrep -u alice").status == 1)
    assert app.inside("git rev-parse origin/main") != f"{news}\n"
    app.ok("git config --global --unset uploadpack.packObjectsHook", "alice")
    assert app.inside("git fetch -q && git rev-parse origin/main") == f"{news}\n"
    app.ok(f"rm -r {MIRROR}")
    app.inside("git push origin origin/main:refs/heads/agent/x")


def test_a_large_fetch_and_a_second_shallow_clone_are_whole(app):
    files = "for i in $(seq 200); do head -c 4096 /dev/urandom > f$i; done"
    app.ok(f"cd ~/work; {files}; git add -A; git commit -qm Many; git push -q", "alice")
    app.inside("git pull -q && git fsck --strict && test -f f200")
    taken = "ls -S objects/pack/*.pack | head -1"
    assert app.inside(f"cd .git; {taken}") == app.inside(f"cd {MIRROR}; {taken}")
    clone = f"git clone -q --depth 1 useradm::{REPOSITORY} ~/second"
    assert app.inside(f"{clone} && git -C ~/second rev-list --count HEAD") == "1\n"


def test_parallel_fetches_and_pushes_all_succeed(app):
    lines = "git ls-remote origin > /dev/null && git push -q origin HEAD:refs/heads/agent/{}"
    app.inside(f"seq 4 | xargs -P4 -I{{}} sh -c '{lines}'")
    assert len(refs(app)) == 5


def test_a_failed_fetch_is_not_answered_from_the_mirror(fresh):
    box = add_project(fresh, "http")
    box.ok("mv ~/.git-credentials ~/aside", "alice")
    refused = box.enter("git fetch")
    assert refused.status != 0 and "terminal prompts disabled" in refused.err
    assert "nothing was fetched" in refused.err
    box.ok("mv ~/aside ~/.git-credentials", "alice")
    box.inside("git fetch")


def test_a_locked_ssh_key_works_through_its_agent(fresh):
    box = add_project(fresh, "ssh")
    box.ok("ssh-keygen -p -N sesame -f ~/.ssh/id_ed25519", "alice")
    adding = ["add-project", "web", "--owner", "alice", "--remote", URLS["ssh"]]
    for words in (["enter", "app", "--", "git", "fetch"], adding):
        assert box.terminal(["useradm", *words]).expect(["Permission denied", "passphrase"]) == 0
    upstream.start_agent(box, "~/.ssh/id_ed25519", "sesame")
    box.inside("git fetch")


@pytest.mark.parametrize("way", ["path", "http"])
def test_an_empty_upstream_takes_its_first_commit(fresh, way):
    box = add_project(fresh, way, empty=True)
    box.do("allow app push main")
    head = box.inside("git commit -q --allow-empty -m First && git push -q && git rev-parse HEAD")
    assert refs(box) == {"refs/heads/main": head.strip()}
    box.inside("git pull")


def test_bad_urls_change_nothing(fresh):
    upstream.create(fresh)
    url = upstream.serve(fresh, "http")
    fresh.ok(f"git clone -q --bare {REPOSITORY} /tmp/open.git", "alice")
    fresh.ok(f"git clone -q --bare {REPOSITORY} ~/lax.git; chmod 777 ~/lax.git/hooks", "alice")
    fresh.ok("git init -q --bare ~/linked; ln -s /tmp/hook ~/linked/hooks/update", "alice")
    malformed = ["", "up.git", "tmp/a:b", "-oProxyCommand=id:x", "ext::id", "other://x", "/a\nb"]
    malformed += ["file://localhost/tmp/open.git", "file:///%74mp/open.git"]
    causes = dict.fromkeys(malformed, "no https, ssh or git URL") | {
        "/home/alice/missing.git": "alice cannot read",
        url.replace("up.git", "missing.git"): "alice cannot read",
        url.replace("//", f"//alice:{PASSWORD}@"): "password or token",
        "/tmp/open.git": "a project can write /tmp",
        "file:///tmp/open.git": "a project can write /tmp",
        "/home/alice/linked": "a project can write /tmp",
        "/home/alice/lax": "a project can write /home/alice/lax.git/hooks",
    }
    for bad, cause in causes.items():
        fresh.rejects(["add-project", "app", "--owner", "alice", f"--remote={bad}"], cause)
    fresh.rejects(f"add-project app --owner bob --remote {url}", "bob cannot read")
    fresh.rejects(f"add-project app --remote {url}", "needs an owner")
    fresh.do(f"add-project app --owner alice --remote file://{REPOSITORY}")


def test_an_upstream_that_a_project_can_now_write_is_not_opened(app):
    app.do(f"allow app mount {REPOSITORY}:/data:rw --unsafe")
    assert "will not open" in app.enter("git fetch").err
    app.do(f"revoke app mount {REPOSITORY}:/data:rw")
    app.inside("git fetch")


def test_a_project_gets_its_repository_once(box):
    upstream.create(box)
    line = f"add-project app --remote {REPOSITORY}"
    box.inside("mkdir ~/app; touch ~/app/notes")
    assert "has no clone yet" in box.useradm(line).err
    box.inside("rm -r ~/app")
    assert "Updated" in box.do(line).out
    box.inside("touch mine")
    assert "Already have" in box.do(line).out
    assert box.inside("git status -s") == "?? mine\n"
    box.rejects("add-project app --remote /home/alice/work", "already has the repository")
    assert box.path(MIRROR).exists()
    box.do("remove-project app --purge")
    assert not box.path(MIRROR).exists()


def test_a_new_host_user_gets_a_new_mirror_and_none_of_the_old_credentials(fresh):
    box = add_project(fresh, "http")
    box.do("set app host-user bob")
    assert "could not read Username" in box.enter("git fetch").err
    box.ok("git config --global credential.helper store", "bob")
    box.ok("cat > ~/.git-credentials", "bob", box.read("/home/alice/.git-credentials"))
    box.inside("git fetch")
    assert box.ok(f"find {MIRROR} ! -user bob") == ""
