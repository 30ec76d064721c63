"""snapshot, snapshots and undo, as an owner uses them."""

import re

from tests.system import upstream
from tests.system.snapshots.state import (
    CLONE,
    HOME,
    commit_of,
    differences,
    everything,
    files,
    listed,
    snapshot,
    stored,
    undo,
    work,
)

A_DAYS_WORK = """git switch -qc agent/fix; echo 1 > a; git add a; git commit -qm One
git tag -m v1 v1; for n in 1 2 3; do echo $n >> a; git stash -q; done
git worktree add -q ~/tasks/login; echo draft > ~/tasks/login/draft
git worktree add -q --detach /tmp/spare; echo spare > /tmp/spare/draft
echo staged > b; git add b; echo unstaged >> b; echo later > c; git add -N c
mkdir empty closed; echo 1 > closed/key; chmod 0 closed/key closed; ln -s a link
echo '#!/bin/sh' > run; chmod 755 run"""
RUIN = """git reset -q --hard; chmod 700 closed; git clean -qfdx; git switch -q main
git worktree remove -f ~/tasks/login; git worktree remove -f /tmp/spare
git branch -qD agent/fix login; git tag -d v1; git stash clear; git remote remove origin
git reflog expire --expire=now --all; git gc -q --prune=now"""
TOPS = CLONE, f"{HOME}/tasks/login", "/var/lib/useradm/uid/70000/private/tmp/spare"


def test_a_days_work_comes_back(clone):
    assert clone.do("snapshots app").out == "app has no snapshots.\n"
    work(clone, A_DAYS_WORK)
    day = everything(clone, *TOPS)
    first = re.match(r"Saved app as snapshot (\w{8})\. ", clone.do("snapshot app").out)[1]
    work(clone, RUIN)
    ruin = everything(clone, *TOPS)

    result = clone.do("undo app")
    assert result.err == "" and f"app is back at snapshot {first} (snapshot, " in result.out
    assert not differences(everything(clone, *TOPS), day)
    clone.do(result.out.split("To undo that: sudo useradm ")[1])
    assert not differences(everything(clone, *TOPS), ruin)

    work(clone, "git commit-graph write --reachable; shred -f .git/objects/info/commit-graph")
    undo(clone, first)
    assert not differences(everything(clone, *TOPS), day)
    clone.ok(["rm", "-rf", CLONE])
    undo(clone, first[:6])
    assert not differences(everything(clone, *TOPS), day)
    assert clone.ok(f"find {CLONE} ! -user proj-app -o ! -group proj-app") == ""
    work(clone, "git fetch -q; git push -q origin agent/fix")
    assert "refs/heads/agent/fix" in upstream.refs(clone)

    snapshots = listed(clone)
    assert [each["cause"] for each in snapshots] == ["snapshot", *["undo"] * 4]
    assert all(each.keys() == {"id", "time", "cause"} for each in snapshots)
    assert clone.do("snapshots app").out.split()[:4] == ["ID", "TIME", "CAUSE", first]
    records = [(each["event"], each["detail"]) for each in clone.log("app") if "detail" in each]
    assert ("snapshot", f"{first} (snapshot)") in records
    assert (
        "undo",
        f"back to {first}; the state before is snapshot {snapshots[1]['id']}",
    ) in records
    clone.rejects("undo app nonsense", "app has no snapshot 'nonsense'")

    fields = stored(clone, f"show {commit_of(clone, first)}:work-trees").split("\0")
    head = work(clone, "git rev-parse HEAD")
    assert fields[5:10] == ["1", f"{HOME}/tasks/login", "login", head, "refs/heads/login"]


def test_a_write_that_moves_no_time_and_a_remote_that_moved(clone):
    work(clone, "echo 0 > data; git config --global trace2.normalTarget /scratch/git/config")
    writer = clone.start_inside(
        """exec python3 -uc 'import mmap
file = open("data", "r+b"); data = mmap.mmap(file.fileno(), 0)
while True: data[0] += 1; print(); input()'"""
    )
    assert clone.do("snapshot app").err == ""
    writer.communicate("\n", timeout=20)
    moved = "/home/alice/moved.git"
    clone.ok(["mv", upstream.REPOSITORY, moved], "alice")
    clone.do(f"set app remote {moved}")

    saved = undo(clone)
    assert work(clone, "cat data; git fetch -q; git remote get-url origin").split() == ["1", moved]
    undo(clone, saved)
    assert work(clone, "cat data") == "2"


def test_what_git_ignores_is_left_alone(clone):
    work(
        clone,
        """printf '.env\\n*.log\\nbuild/\\n' > .gitignore; echo /local >> .git/info/exclude
        mkdir -p build ~/.config/git; echo '*.swp' > ~/.config/git/ignore
        echo old | tee .env local a.swp build/out build/tracked tracked.log notes in-the-way
        git add -f .gitignore build/tracked tracked.log; git commit -qm Ignore""",
    )
    first = snapshot(clone)
    saved = stored(clone, f"ls-tree -r --name-only {commit_of(clone, first)}:trees/0").split()
    assert saved == ".gitignore build/tracked in-the-way notes src/main.c tracked.log".split()

    work(
        clone,
        """printf 'notes\\nfresh\\n*.o\\n' > .gitignore; : > .git/info/exclude
        rm ~/.config/git/ignore in-the-way; mkdir in-the-way; echo '!*.log' > src/.gitignore
        echo new | tee .env local a.swp build/{out,tracked,more} tracked.log notes fresh
        echo new | tee src/b.log in-the-way/a.o junk forced.log
        git add forced.log""",
    )
    changed = files(clone)
    result = clone.do("undo app --json")
    assert result.err == ""
    new, old = (set(work(clone, f"grep -rlx {word} * .env").split()) for word in ("new", "old"))
    assert new == {*".env local a.swp build/out build/more fresh src/b.log".split()}
    assert old == {"build/tracked", "tracked.log", "notes", "in-the-way"}
    undo(clone, result.json()["saved"])
    assert not differences(files(clone), changed)

    # What no snapshot can hold is never deleted.
    work(clone, "truncate -s 1G src/main.c")
    assert "it is now named main.c.before-undo-1" in clone.do(f"undo app {first}").err
    assert work(clone, "stat -c %s src/main.c.before-undo-1") == str(2**30)


def test_submodules_lfs_and_old_histories(clone):
    work(
        clone,
        """git init -q ~/lib; cd ~/lib; echo '*.o' > .gitignore; git add .; git commit -qm Lib; cd -
        git -c protocol.file.allow=always submodule -q add ~/lib lib
        git lfs install --local; git lfs track '*.bin'; head -c 9000 /dev/urandom > big.bin
        git add -A; git commit -qm More; echo changed >> big.bin
        cd lib; echo 1 > a; git add a; git commit -qm Unpushed; echo 2 >> a; echo 1 > a.o; cd ..
        git init -q --object-format=sha256 nested; git -C nested commit -q --allow-empty -m Nested
        tree=$({ printf '040000 src\\0'; printf $(git rev-parse HEAD:src | sed 's/../\\\\x&/g'); } |
            git hash-object -t tree -w --literally --stdin)
        printf 'tree %s\\nauthor A<a> 1 +99999\\ncommitter A <a> 01 +0000\\n\\nOld\\n' $tree > ~/old
        git branch old $(git hash-object -t commit -w --literally ~/old)""",
    )
    assert "zeroPaddedFilemode" in clone.enter("git fsck --strict").err
    assert clone.do("snapshot app").err == ""
    work(clone, "rm lib/a.o")
    before = everything(clone)
    clone.ok(["rm", "-rf", CLONE, f"{HOME}/lib"])
    undo(clone)
    assert not differences(everything(clone), before)
    assert work(clone, "git -C lib log -1 --format=%s; git -C nested log --format=%s").split() == [
        "Unpushed",
        "Nested",
    ]
    assert work(clone, "git checkout -q big.bin; wc -c < big.bin") == "9000"


def test_a_work_trees_tree_is_the_one_that_git_would_make(clone):
    work(
        clone,
        """mkdir a a.b far never-cloned; touch a/x a.b/x a-b a0 far/x 'a"\n'; ln -s a link
        git init -q nested; git -C nested commit -q --allow-empty -m Nested; chmod +x a0
        git add -A 2> /dev/null
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),never-cloned
        git commit -qm More; git update-index --skip-worktree far/x; rm -r far src
        git -C nested commit -q --allow-empty -m Later; echo 1 > a/x; echo 2 > a/new""",
    )
    tree = stored(clone, f"rev-parse {commit_of(clone, snapshot(clone))}:trees/0")
    assert tree == work(clone, "git add -A; git write-tree")

    # To read a sparse index, git writes trees.
    work(
        clone,
        """git commit -qm All; git sparse-checkout set --sparse-index a
        echo 3 > a/x; git add a; mkdir a.b; touch a.b/outside""",
    )
    result = clone.do("snapshot app --json")
    assert result.err == ""
    tree = stored(clone, f"rev-parse {commit_of(clone, result.json()['id'])}:trees/0")
    assert tree == work(clone, "git add --sparse a.b/outside; git write-tree")


def test_private_copies_of_every_kind(fresh):
    upstream.create(fresh)
    fresh.ok(
        f"""set -e; cd; git clone -q --depth 1 file://{upstream.REPOSITORY} shallow
        git init -q unborn; mkdir plain; echo '*.o' > plain/.gitignore
        git init -q --object-format=sha256 sha256; git -C sha256 commit -q --allow-empty -m One
        for each in shallow unborn plain sha256; do echo draft > $each/draft; done""",
        "alice",
    )
    for name in ("shallow", "unborn", "plain", "sha256"):
        top = f"/home/proj-{name}/{name}"
        result = fresh.do(f"add-project {name} --owner alice --from /home/alice/{name}")
        assert "not recorded" not in result.err and listed(fresh, name) == []
        before = files(fresh, top)
        assert fresh.do(["snapshot", name]).err == ""
        work(fresh, "git init -q; echo new > draft; git add -A; git commit -qm Two", name)
        assert fresh.do(["undo", name]).err == ""
        assert files(fresh, top) == before
        fresh.ok(["rm", "-rf", top])
        undo(fresh, name=name)
        assert files(fresh, top) == before
        assert name == "plain" or work(fresh, "git fsck --no-dangling", name) == ""

    # The history gets deeper, and each snapshot keeps its own depth.
    fresh.ok(f"cp -r {upstream.REPOSITORY} /srv/up.git; chown -R proj-shallow /srv/up.git")
    work(fresh, "git fetch -q --unshallow /srv/up.git main", "shallow")
    depths = {listed(fresh, "shallow")[0]["id"]: "1", snapshot(fresh, "shallow"): "2"}
    for snapshot_id, depth in depths.items():
        fresh.ok("rm -rf /home/proj-shallow/shallow")
        undo(fresh, snapshot_id, "shallow")
        assert work(fresh, "git fsck; git rev-list --count HEAD", "shallow") == depth


def test_a_project_that_is_busy_full_or_disabled(clone):
    first = snapshot(clone)
    clone.do("set app max-sessions 1")
    session = clone.start_inside("echo 1 > junk; echo $$; read; ls junk; cat src/main.c | wc -l")
    warnings = clone.do("undo app").err
    assert "processes were paused, and now run on" in warnings
    assert ("type 'fg'" in warnings) != clone.path("/run/systemd/system").exists()
    out, _ = session.communicate("\n", timeout=20)
    assert "No such file" in out and out.endswith("2\n")

    sleeper = clone.start_inside("echo 1 > junk; echo $$; exec sleep 600").first_line
    clone.do("disable app")
    assert snapshot(clone) != first
    undo(clone, first)
    assert not clone.path(f"{CLONE}/junk").exists()
    assert "State:\tT" in clone.read(f"/proc/{sleeper}/status")
