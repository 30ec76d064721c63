"""What `take` brings, where it puts that, and what `remove-project` says of the rest."""

import hashlib

from tests.system.copy.sources import FIRST_COMMIT, TOP, copy, owner, useradm
from tests.system.review.verbs import command, files, run, statuses, take, work

# All but the objects and our own refs.
THE_REST = r"""find . -path ./.git/objects -prune -o -path '*/refs/remotes/useradm' -prune \
    -o -type f -printf '%p %m %T@ %s\n' | sort"""


def test_take_brings_what_was_shown_and_its_line_works(box):
    work(
        box,
        """echo 1 >new; git add new; git commit -qm New; git tag v1
        sed -i 's/^owner-edit$/agent-edit/' a; echo more >>notes
        git worktree add -q ~/tasks/fix; echo 1 >~/tasks/fix/task""",
    )
    assert "/tasks/fix\nIn all of these:\n  modified   a " in run(box, "diff . --stat").out
    shown = run(box, "diff . --json").json()["snapshot"]
    work(box, "echo late >late; git add late; git commit -qm Late late")
    before = owner(box, THE_REST)
    taken = take(box, f". {shown}")
    assert owner(box, THE_REST) == before
    assert owner(box, "find .git/objects -name 'tmp*'") == ""
    assert owner(box, "find . ! -user alice; git fsck --no-dangling 2>&1") == ""
    assert statuses(taken) == dict.fromkeys(
        ["main", "old", "fix", "uncommitted", "uncommitted-fix"], "new"
    )
    assert "late" not in owner(box, "git cat-file --batch-all-objects --batch | tr -cd a-z")
    assert owner(box, "git show useradm/web/uncommitted-fix:task") == "1\n"
    assert command(taken, "/main") == "git merge useradm/web/main"
    assert set(statuses(take(box, f". {shown}")).values()) == {"unchanged"}

    # alice has gone on meanwhile, and still has the changes that the copy began with.
    owner(box, "echo 1 >mine; git add mine; git commit -qm Mine; echo 2 >mine; git add mine")
    text = run(box, f"take . {shown}").out
    line = "git stash push --all -- a notes && git merge --autostash useradm/web/uncommitted"
    assert f"  {line}\n" in text
    owner(box, line)
    assert owner(box, "head -n 1 a; cat notes new mine") == "agent-edit\nowner-note\nmore\n1\n2\n"

    # The same line once more is no conflict.
    work(box, "sed -i s/agent-edit/again/ a")
    taken = take(box)
    assert statuses(take(box))["uncommitted"] == "unchanged"
    owner(box, command(taken, "/uncommitted"))
    assert owner(box, "head -n 1 a; cat late") == "again\nlate\n"

    # Going back is no change that diff shows, so the merge must not undo a commit.
    work(box, "git reset -q --keep HEAD^; echo 1 >further")
    assert files(box) == {"further": "added"}
    owner(box, "git stash -q")
    take(box)
    owner(box, "git merge --no-edit useradm/web/uncommitted; test -e late -a -e further")


def test_a_missing_name_points_to_the_dot(box):
    box.rejects("take", "'.' for this checkout's; usage: useradm take NAME", 64)
    box.rejects("add-project", "something is missing", 64)


def test_a_file_that_was_not_saved_is_not_deleted(box):
    work(box, "truncate -s 1T a; rm src/b")
    assert files(box) == {"src/b": "deleted"}
    assert "web/a could not be saved" in str(take(box)["notes"])
    assert owner(box, "git diff --name-only HEAD useradm/web/uncommitted") == "notes\nsrc/b\n"


def test_branches_of_any_name_and_fate(box):
    work(
        box,
        """commit() { git commit-tree -p HEAD -m "$1" HEAD^{tree}; }
        for name in uncommitted gone dir/a file moved '$(id)' 'a;b' HEAD/x; do
            git update-ref "refs/heads/$name" $(commit "$name"); done
        git worktree add -q --detach '/tmp/a b..lock'; cd '/tmp/a b..lock'; echo 1 >x
        git commit -q --allow-empty -m Detached; cd -; echo 1 >loose""",
    )
    taken = take(box)
    assert statuses(taken).keys() >= {
        "uncommitted",
        "branch-uncommitted",
        "branch-HEAD/x",
        "uncommitted-a%20b.%2elock",
        "detached-a%20b.%2elock",
    }
    assert "git merge 'useradm/web/$(id)'" in taken["commands"]
    assert owner(box, "git log -1 --format=%s useradm/web/branch-uncommitted") == "uncommitted\n"

    work(
        box,
        """git branch -qD gone dir/a file; git branch dir 'a;b'; git branch file/a 'a;b'
        git branch -f moved 'a;b'; rm loose
        git branch apart $(git commit-tree -m Apart HEAD^{tree})""",
    )
    branches = run(box, "diff web --json").json()["branches"]
    assert {each["name"]: each["status"] for each in branches}.items() >= {
        ("gone", "deleted"),
        ("moved", "rewritten"),
        ("apart", "new"),
    }
    taken = take(box)
    assert statuses(taken).items() >= {
        ("gone", "kept"),
        ("dir/a", "removed"),
        ("dir", "new"),
        ("file", "removed"),
        ("file/a", "new"),
        ("moved", "rewritten"),
        ("uncommitted", "removed"),
    }
    assert owner(box, "git log -1 --format=%s useradm/web/moved@{1}") == "moved\n"
    owner(box, command(taken, "/apart"))


def test_other_kinds_of_checkout(box):
    sources = {
        "linked": f"git -C '{TOP}' worktree add -q ~/linked",
        "shallow": f"git -C '{TOP}' commit -qam 2; git clone -q --depth 1 'file://{TOP}' .",
        "sha": f"git init -q --object-format=sha256; {FIRST_COMMIT}",
        "empty": "git init -q",
        "unborn": "git init -q; echo 1 >untracked; echo 1 >staged; git add staged",
        "crlf": f"{FIRST_COMMIT}; git config core.autocrlf true; rm a src/b; git checkout -q .",
    }
    for name, lines in sources.items():
        top = f"/home/alice/{name}"
        owner(box, lines, top)
        copy(box, name, top)
        work(box, r"echo 1 >new; git add new; git commit -qm New new; printf 'x\r\n' >loose", name)
        assert files(box, name) == {"new": "added", "loose": "added"}
        owner(box, command(take(box, ".", top), "/uncommitted") + "; git fsck", top)
        assert owner(box, "git cat-file -s HEAD:loose", top) == ("2\n" if name == "crlf" else "3\n")

    # A project that never commits.
    top = "/home/alice/never"
    owner(box, "git init -q", top)
    copy(box, "never", top)
    for turn in "123":
        work(box, f"echo {turn} >file", "never")
        owner(box, command(take(box, ".", top), "/uncommitted"), top)
    assert owner(box, "git branch --show-current; cat file", top) == "main\n3\n"


def test_lfs_files_and_submodules(box):
    top = "/home/alice/media"
    owner(
        box,
        f"""{FIRST_COMMIT}; git lfs install --local; git lfs track '*.bin'; echo old >old.bin
        git -c protocol.file.allow=always submodule -q add -b main ~/up.git lib
        git add .; git commit -qm 2""",
        top,
    )
    copy(box, "media", top)
    assert run(box, "diff media --json").json()["notes"] == []
    forged = hashlib.sha256(b"honest\n").hexdigest()
    work(
        box,
        f"""echo committed >new.bin; echo honest >forged.bin; git add .; git commit -qm Files
        echo loose >loose.bin; rm forged.bin; echo 1 >lib/work
        {{ echo committed | git lfs clean; echo behind-a-pointer; }} >run.sh
        chmod -R u+w .git/lfs; echo forged >$(find .git/lfs -name {forged})""",
        "media",
    )
    text = run(box, "diff media").out
    assert "\n+committed\n" in text and "\n+loose\n" in text and "old.bin" not in text
    assert "\n+behind-a-pointer\n" in text
    assert "files have changed in /home/proj-media/media/lib" in text
    taken = take(box, ".", top)
    assert "for 1 of its LFS pointers" in str(taken["notes"]) and "/lib," in str(taken["notes"])
    assert owner(box, f"find .git -name {forged}", top) == ""
    owner(box, command(taken, "/uncommitted"), top)
    assert owner(box, "cat *.bin; git status -s; git lfs ls-files -n", top).split() == [
        *["loose", "committed", "old"],
        *["loose.bin", "new.bin", "old.bin"],
    ]


def test_a_patch_for_a_plain_directory(box):
    top = "/home/alice/plain"
    owner(box, "git init -q ~; echo 1 >kept; echo 1 >gone", top)
    copy(box, "plain", top)
    work(
        box, r"echo 2 >>kept; chmod +x kept; rm gone; printf '\0\1' >'b i n'; ln -s kept l", "plain"
    )
    assert files(box, "plain") == {"kept": "modified", "gone": "deleted"} | dict.fromkeys(
        ["b i n", "l"], "added"
    )
    assert "exists" in useradm(box, "take . --output kept", top).err
    taken = take(box, ".", top)
    assert owner(box, f"stat -c %U '{taken['file']}'; ls {top}") == "alice\ngone\nkept\n"
    owner(box, taken["commands"][0])
    look = r"find . -printf '%p %y %l\n' -perm /100 -print | sort; cat kept 'b i n' | od"
    assert owner(box, look, top) == work(box, look, "plain")
    assert take(box, "plain")["file"] is None
    work(box, "echo kept >.gitignore", "plain")
    assert files(box, "plain") == {".gitignore": "added"}
    owner(box, take(box, "plain")["commands"][0] + "; test -e .gitignore -a -e kept")
    again = take(box, f"plain {taken['snapshot']} --since copy", top)
    assert again["file"] == taken["file"].replace(".patch", "-2.patch")


def test_a_bundle_without_a_checkout(box):
    box.do("add-project far --owner alice --remote /home/alice/up.git")
    work(
        box, "git switch -q main; echo 1 >new; git add new; git commit -qm New; echo 2 >new", "far"
    )
    assert files(box, "far") == {"new": "added"}
    taken = box.do("take far --json").json()
    assert taken["file"] == f"/home/alice/far-{taken['snapshot']}.bundle"
    owner(box, "\n".join([*taken["commands"], "test -e new"]))
    assert owner(box, "git show useradm/far/uncommitted:new") == "2\n"

    work(box, "echo 1 >loose")
    owner(box, "chmod o+w .git")
    refusal = useradm(box, "take web")
    assert refusal.status == 1 and "a project can write" in refusal.err
    owner(box, f"chmod o-w .git; mv '{TOP}' ~/moved")
    box.ok(["rm", "-rf", TOP])
    refusal = box.useradm("take web")
    assert refusal.status == 1 and "--output FILE" in refusal.err
    assert box.do("diff web --json").json()["files"][0]["path"] == "loose"
    assert "a project can write" in box.useradm("take web --output /home/proj-web/x").err
    box.do("take web --output /tmp/web.bundle")
    assert owner(box, "git clone -q /tmp/web.bundle .; git show origin/uncommitted:loose") == "1\n"

    box.do("add-project bare --owner alice")
    box.rejects("take bare", "bare has no work tree")


def test_a_shared_checkout(box):
    top = "/home/alice/shared"
    owner(box, f"{FIRST_COMMIT}; echo mine >mine", top)
    box.do(f"add-project shared --owner alice --host-checkout {top}")
    work(box, "echo 2 >a; git commit -qam Two; echo 1 >.envrc", "shared")
    assert files(box, "shared") == {".envrc": "added", "a": "modified"}
    before = owner(box, THE_REST, top)
    assert "its work is there already" in run(box, "take .", top).out
    assert owner(box, THE_REST, top) == before and files(box, "shared") == {}


def test_remove_project_says_what_is_lost(box):
    box.do("allow web push agent/*")
    work(
        box,
        """commit() { git branch $1 $(git commit-tree -p HEAD -m $1 HEAD^{tree}); }
        commit taken; echo 1 >taken""",
    )
    take(box)
    work(
        box,
        """commit() { git branch $1 $(git commit-tree -p HEAD -m $1 HEAD^{tree}); }
        commit pushed; git push -q origin pushed:agent/pushed; commit lost
        echo 2 >src/b; git stash -q -- src; echo 1 >z""",
    )
    result = box.do("remove-project web --purge --json")
    assert result.json() == {"name": "web", "changed": True, "archive": None}
    assert result.err.split("\n") == [
        "useradm: web had work that was never pushed or taken:",
        "  1 commit on lost",
        "  uncommitted changes to z in /home/proj-web/web",
        "  it has a stash, which is neither shown nor taken",
        "",
    ]
    copy(box, "idle")
    assert box.do("remove-project idle").err == ""

    nothing = box.do("export").out
    copy(box, "pruned")
    work(box, "git commit -q --allow-empty -m Lost", "pruned")
    assert "'take' needs --output" in useradm(box, "add-project beside --host-checkout .").err
    assert box.do("apply --prune -", nothing).err.startswith(
        "useradm: pruned had work that was never pushed or taken:\n  1 commit on main\n"
    )
