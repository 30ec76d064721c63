"""Pushing from a --remote project."""

import re

import pytest

from tests.system import upstream
from tests.system.git.test_remote import MIRROR, SHADOW
from tests.system.upstream import REPOSITORY, URLS, add_project, advance, refs

COMMIT = 'git commit -q --allow-empty -m "Work $(date +%N)"'
ZERO = "0" * 40


@pytest.fixture
def app(clone):
    clone.inside(f"git checkout -qb agent/fix && {COMMIT}")
    return clone


def refused(box, line, cause):
    """The line fails with that cause, and upstream stays as it was."""
    before = refs(box)
    result = box.enter(line)
    assert result.status != 0 and cause in result.err, result
    assert refs(box) == before
    return result


def pushed(box, line, ref="refs/heads/agent/fix"):
    box.inside(line)
    assert refs(box)[ref] == box.inside("git rev-parse HEAD").strip()


def test_the_update_is_checked_and_not_its_spelling(app):
    app.inside("git branch -f main HEAD")
    for words in (
        "origin HEAD:main",
        "origin +HEAD:refs/heads/main",
        "origin HEAD:heads/main",
        "origin :main",
        "origin --delete main",
        "origin :",
        "origin 'refs/heads/*:refs/heads/*'",
        "--all",
        "origin agent/fix main",
    ):
        refused(app, f"git push {words}", "sudo useradm allow app push main\n")
    refused(app, "git -c remote.origin.push=HEAD:refs/heads/main push", "may not push 'main'")
    refused(app, "git push origin HEAD:agent-x", "may not push 'agent-x'")
    for words in ("--mirror", "origin HEAD:refs/notes/x", "origin HEAD:refs/heads/refs/heads/x"):
        refused(app, f"git push {words}", "only branches and tags")
    pushed(app, "git push origin +main:refs/heads/agent/a/b", "refs/heads/agent/a/b")
    app.inside("git push origin :agent/a/b && git push --dry-run origin agent/fix")
    assert list(refs(app)) == ["refs/heads/main"]
    app.do("allow app push main")
    pushed(app, "git push --all", "refs/heads/main")
    app.do("revoke app push agent/*")
    refused(app, f"{COMMIT}; git push origin HEAD", "may not push 'agent/fix'")


def test_tags_need_their_own_grant(app):
    app.inside("git tag -am One v1; git tag agent/light")
    refused(app, "git push origin agent/light", "allow app push refs/tags/agent/light")
    refused(app, "git push --follow-tags origin HEAD", "allow app push refs/tags/v1")
    app.do("allow app push refs/tags/v*")
    refused(app, "git push --tags", "may not push 'refs/tags/agent/light'")
    pushed(app, "git push --follow-tags origin HEAD")
    assert upstream.git(app, "cat-file -t v1") == "tag"
    refused(app, "git tag -fam Two v1; git push origin v1", "already exists")


@pytest.mark.parametrize("branch", ["agent/fix", 'agent/é"=x'])
def test_work_that_the_project_has_not_seen_is_lost_only_by_force(app, branch):
    ref, spec = f"refs/heads/{branch}", f"origin 'HEAD:refs/heads/{branch}'"
    pushed(app, f"git push {spec}", ref)
    theirs = advance(app, f"'{branch}'")
    refused(app, f"{COMMIT}; git push {spec}", "fetch first")
    refused(app, f"git push --atomic {spec} HEAD:agent/new", "atomic push failed")
    refused(app, f"git push --force-with-lease {spec}", "stale info")
    assert app.enter(f"git push {spec} HEAD:agent/new").status == 1
    assert refs(app)[ref] == theirs and "refs/heads/agent/new" in refs(app)
    refused(app, f"git fetch; git push {spec}", "non-fast-forward")
    pushed(app, f"git push --force-with-lease {spec}", ref)
    advance(app, f"'{branch}'")
    pushed(app, f"git push --force {spec}", ref)


def test_upstream_moving_during_a_push_stops_it(app):
    pushed(app, "git push origin HEAD")
    old, new = app.inside("git rev-parse HEAD~2 HEAD~1").split()
    push = f"git pack-objects --stdout < /dev/null | {SHADOW} git-push {REPOSITORY} plain"
    app.inside("git fetch")
    stale = refused(app, f"{push} refs/heads/agent/fix {old} {new}", "failed to push")
    assert "stale info" in stale.out
    app.inside(f"{push} refs/heads/agent/fix $(git rev-parse HEAD) {new}")
    assert refs(app)["refs/heads/agent/fix"] == new


def test_a_ref_named_like_an_id_does_not_stand_in_for_it(app):
    upstream.git(app, f"tag {app.inside('git rev-parse HEAD').strip()} main")
    pushed(app, "git push origin HEAD")


@pytest.mark.sampled
@pytest.mark.parametrize("way", URLS)
def test_upstreams_rejection_is_the_pushs(fresh, way):
    box = add_project(fresh, way)
    box.script(f"{REPOSITORY}/hooks/update", '[[ $1 != */bad ]] || { echo "Not $1"; exit 1; }')
    result = refused(box, f"{COMMIT}; git push origin HEAD:agent/bad", "hook declined")
    assert "remote: Not refs/heads/agent/bad" in result.err
    both = "origin HEAD:agent/bad HEAD:agent/good"
    refused(box, f"git push --atomic {both}", "hook declined")
    assert box.enter(f"git push {both}").status == 1
    assert sorted(refs(box)) == ["refs/heads/agent/good", "refs/heads/main"]
    assert box.inside("git branch -r --list '*/agent/*'").split() == ["origin/agent/good"]


def test_malformed_objects_are_not_pushed(app):
    store = "git hash-object -w --literally --stdin -t"
    no_email = f"printf 'tree %s\\nauthor A\\ncommitter A\\n\\n' $(git write-tree) | {store} commit"
    entry = "printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:src/main.c)"
    dot_git = f"git commit-tree -m Bad $({entry} | git mktree)"
    for maker in (no_email, dot_git):
        refused(app, f"git push origin $({maker}):refs/heads/agent/bad", "are malformed")
    push = f"{SHADOW} git-push {REPOSITORY} plain refs/heads/agent/x {ZERO} $(git rev-parse HEAD)"
    refused(app, f"echo no pack at all | {push}", "are malformed")
    app.inside(f"date > new; git add new; {COMMIT}")
    refused(app, f"git rev-parse HEAD | git pack-objects --stdout | {push}", "are malformed")
    pushed(app, "git push origin HEAD")
    assert app.ok(f"ls {MIRROR}/..") == "mirror\npushed\n"


def test_malformed_requests_are_refused(app):
    one = "1" * 40
    for words in (
        "plain",
        f"plain refs/heads/agent/x {ZERO}",
        f"--mirror refs/heads/agent/x {ZERO} {one}",
        f"plain refs/heads/agent/x {ZERO} HEAD",
        f"plain refs/heads/agent/x:refs/heads/main {ZERO} {one}",
        f"plain refs/heads/agent/../main {ZERO} {one}",
        f"plain -f {ZERO} {one}",
    ):
        refused(app, f"{SHADOW} git-push {REPOSITORY} {words}", "no well-formed git-push")
    refused(app, "git push -o skip origin HEAD", "does not support")
    pushed(app, "git push origin HEAD")


def test_the_pack_is_checked_without_credentials(app):
    push = f"{SHADOW} git-push {REPOSITORY} plain refs/heads/agent/x {ZERO} {'1' * 40}"
    app.start_inside(f"echo started; (printf 'PACK\\0\\0\\0\\2\\0\\0\\0\\1'; sleep 600) | {push}")
    find = "pgrep -f '^/usr/bin/git .*[i]ndex-pack'"
    pid = upstream.wait_until(lambda: app.run(find).out.strip())
    status = app.read(f"/proc/{pid}/status")
    assert re.search(r"^Uid:(\t65534){4}$", status, re.M) and "NoNewPrivs:\t1" in status
    assert re.search(r"^Groups:\s*$", status, re.M)


def test_max_push_limits_the_size(app):
    app.do("set app max-push 1M")
    pushed(app, "git push origin HEAD")
    app.inside(f"head -c 2M /dev/urandom > large; git add large; {COMMIT}")
    refused(app, "git push origin HEAD", "max-push of 1048576 bytes")
    app.do("set app max-push 3M")
    pushed(app, "git push origin HEAD")


def test_a_mirror_at_its_bound_takes_no_push(app):
    app.ok("truncate -s 9G $(find /var/lib/useradm/uid/*/git -name pack -type d | head -1)/bulk")
    refused(app, "git push origin HEAD", "its bound is 8192")
    app.do("set app max-push 1G")
    pushed(app, "git push origin HEAD")


def test_one_push_updates_up_to_340_refs(app):
    app.inside("seq -f 'create refs/heads/agent/%g HEAD' 340 | git update-ref --stdin")
    push = "git push -q origin 'refs/heads/agent/*'"
    refused(app, push, "can update 340 refs, not 341")
    app.inside(f"git branch -q -D agent/340; {push}")
    assert len(refs(app)) == 341


def test_an_approval_covers_that_one_update(app):
    def ask(line):
        result = refused(app, line, "sudo useradm approve")
        return re.search(r"approve ([0-9a-f]{12})\n", result.err)[1]

    app.do(["approve", ask("git push origin HEAD:main")])
    ask(f"{COMMIT}; git push origin HEAD:main")
    pushed(app, "git reset -q --hard HEAD~1; git push origin HEAD:main", "refs/heads/main")
    assert "can run: sudo useradm allow app push main" in app.inside("useradm status")
    app.do(["approve", ask(f"{COMMIT}; git push origin HEAD:main"), "--always"])
    status = app.inside("useradm status")
    assert "granted since" in status and "can run" not in status
    pushed(app, f"{COMMIT}; git push origin HEAD:main", "refs/heads/main")
    app.do("allow app push agent/release --auth approve")
    app.do(["approve", ask("git push origin HEAD:agent/release")])
    pushed(app, "git push origin HEAD:agent/release", "refs/heads/agent/release")
    last = [r for r in app.log("app") if r.get("argv", [""])[:1] == ["git-push"]][-1]
    assert last["argv"][3:] == ["refs/heads/agent/release", ZERO, refs(app)["refs/heads/main"]]


def test_a_request_says_what_the_push_does_to_each_ref(app):
    upstream.git(app, "branch gone main")
    old, new = refs(app)["refs/heads/main"], app.inside("git rev-parse HEAD").strip()
    refused(app, "git push --atomic origin HEAD:main :gone HEAD:refs/tags/v1", "may not push")
    listing = app.do("requests").out
    answer = app.do(["approve", app.requests()[0]["id"]]).out
    for text in (listing, answer):
        assert f"git push --atomic to {REPOSITORY}: " in text and "host's /" not in text
        assert f"refs/heads/main moves from {old} to {new}" in text
        assert f"refs/heads/gone is deleted, at {old}" in text
        assert f"refs/tags/v1 is created, at {new}" in text


def test_a_branch_that_looks_like_an_option_gets_no_allow_line(app):
    push = "git push origin HEAD:refs/heads/--unsafe"
    assert "useradm allow" not in refused(app, push, "sudo useradm approve").err
    request = app.requests()[0]["id"]
    app.rejects(["approve", request, "--always"], "approve it without --always")
    app.do(["approve", request])
    pushed(app, push, "refs/heads/--unsafe")


def test_a_pointer_outside_lfs_is_an_ordinary_file(app):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    app.inside(f"cat > src/a.bin; git add -A; {COMMIT}", stdin=pointer)
    pushed(app, "git push origin HEAD")
    attributes = "echo '*.bin filter=lfs' > src/.gitattributes"
    app.inside(f"{attributes}; cat > src/b.bin; git add -A; {COMMIT}", stdin=pointer[:-1] + "9\n")
    refused(app, "git push --no-verify origin HEAD", "'src/b.bin' is in Git LFS")


def test_a_star_covers_every_branch_and_can_want_the_password(app):
    for bad in ("a*b", "refs/notes/*", "a..b"):
        app.rejects(f"allow app push {bad}", "give a branch")
    app.do("allow app push * --auth password")
    session = app.terminal(["useradm", "enter", "app", "--", "git", "push", "origin", "HEAD:a/b"])
    session.expect("[Pp]assword")
    session.sendline(app.do("password app").out.strip())
    session.expect("new branch")
    assert refs(app)["refs/heads/a/b"] == app.inside("git rev-parse HEAD").strip()
    refused(app, "git push origin HEAD:refs/tags/v1", "may not push 'refs/tags/v1'")
