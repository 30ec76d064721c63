"""Nothing that a --remote project plants runs as anyone but the project."""

import pytest

from tests.system import canary, upstream
from tests.system.git.test_remote import ORDINARY_LINES, SHADOW
from tests.system.git.test_signing import give_ssh_key

# They reach the canaries that the ordinary lines do not.
FURTHER_LINES = """set -ex
git checkout -q agent/fix; date >> src/main.c
git diff; git log -p -1 -- src/main.c; git canary; git commit -a -m More -e --trailer canary=x
git tag -m One agent/one; git archive --format=canary HEAD > /dev/null
git fetch canary || git fetch external || true
git rebase --force-rebase HEAD~1
git merge --no-ff --no-edit origin/topic; git push origin HEAD
git -C nested commit -am Two
"""
EXPECTED = (
    {
        f"top:{name}"
        for name in """pre-commit prepare-commit-msg commit-msg post-commit pre-rebase post-checkout
    pre-merge-commit post-merge pre-push reference-transaction post-rewrite post-index-change
    core.hooksPath.pre-push core.fsmonitor core.editor filter.canary.clean filter.canary.smudge
    diff.canary.command diff.canary.textconv merge.canary.driver gpg.program alias.canary
    trailer.canary.cmd tar.canary.command git-merge-canary git-remote-canary ext""".split()
    }
    | {"nested:pre-commit", "nested:core.fsmonitor", "nested:filter.canary.clean"}
)


@pytest.mark.parametrize("way", upstream.URLS)
@pytest.mark.sampled
def test_every_canary_runs_as_the_project(fresh, way):
    box = upstream.add_project(fresh, way)
    upstream.advance(box, "topic")
    give_ssh_key(box)
    box.do("allow app shadow git-sign")
    canary.install(box)
    box.inside(canary.WORK_TREE + canary.GIT_DIRECTORY + "cat .canary-config >> ~/.gitconfig")
    box.inside(ORDINARY_LINES)
    box.inside("git fetch origin\n" + FURTHER_LINES)
    # The host side, called from a nested repository and with variables that name the canaries.
    variables = f"GIT_DIR=$PWD/.git GIT_CONFIG_GLOBAL={canary.PROGRAMS}/top/config"
    box.inside(
        f"""set -e; commit=$(git cat-file commit origin/main); cd nested; export {variables}
        {SHADOW} git-list {upstream.URLS[way]}; echo "$commit" | {SHADOW} git-sign"""
    )
    # The planted files have crossed, and come back through the mirror.
    assert "bare/hooks/pre-receive" in upstream.git(box, "ls-tree -r --name-only agent/fix")
    box.inside("git fetch origin")
    project = box.show()["uid"]
    assert canary.runs(box).keys() == {project}
    assert EXPECTED - canary.runs(box)[project] == set()

    # The records would have shown the host user.
    box.ok("cd ~/work\n" + canary.arm(".git") + "git fetch -q; git status", "alice")
    assert "top:core.fsmonitor" in canary.runs(box)[int(box.ok("id -u alice"))]
