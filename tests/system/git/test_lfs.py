"""Git LFS through the host side, with the real git-lfs."""

import base64
import hashlib
import json

import pytest

from tests.system import upstream
from tests.system.conftest import Box
from tests.system.upstream import PASSWORD, REPOSITORY, URLS, refs

SHADOW = "sudo /usr/libexec/useradm/shadow"
COMMIT = "git add -A; git commit -qm Files"
PUBLIC = "http://127.0.0.1:8418/public.git"


def oid(content):
    return hashlib.sha256(content.encode()).hexdigest()


def pointer(content):
    version = "version https://git-lfs.github.com/spec/v1"
    return f"{version}\noid sha256:{oid(content)}\nsize {len(content)}\n"


def header(content):
    return f"LFS {oid(content)} {len(content):018}\n"


def has(box, content, repository=REPOSITORY):
    name = oid(content)
    return box.path(f"{repository}/lfs/objects/{name[:2]}/{name[2:4]}/{name}").exists()


def owner(box, lines):
    return box.ok(f"set -e; cd ~/work\n{lines}", "alice")


def refused(box, line, cause):
    before = refs(box)
    result = box.enter(line)
    assert result.status != 0 and cause in result.err, result
    assert refs(box) == before


def serve(box, way):
    """Over ssh, git-lfs only asks where the HTTP server is, and for a token."""
    if way == "ssh":
        upstream.serve(box, "http")
        token = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
        answer = {"href": f"{URLS['http']}/info/lfs", "header": {"Authorization": f"Basic {token}"}}
        box.script("/usr/local/bin/git-lfs-authenticate", f"echo '{json.dumps(answer)}'")
    return upstream.serve(box, way)


@pytest.fixture(scope="module")
def lfs_layers(layers, add_layer):
    def prepare(box):
        upstream.create(box)
        owner(box, f"git lfs track '*.bin'; echo old > old.bin; {COMMIT}; git push -q")

    return add_layer(layers["installed"], prepare)


@pytest.fixture
def box(lfs_layers):
    with Box(lfs_layers) as machine:
        yield machine


def add_app(box, way):
    box.do(["add-project", "app", "--owner", "alice", "--remote", serve(box, way)])
    box.do("allow app push agent/*")


@pytest.mark.parametrize("way", ["path", "ssh"])
def test_files_cross_both_ways(box, way):
    add_app(box, way)
    assert box.inside("git status -s; cat old.bin") == "old\n"
    box.inside(f"echo new > 'a new.bin'; {COMMIT}; git push origin HEAD:agent/a")
    assert has(box, "new\n")
    assert box.ok("find /var/lib/useradm/uid/70000/git -name lfs") == ""


def test_uploads_keep_to_the_grants_the_limit_and_their_hashes(box):
    add_app(box, "http")
    box.inside(f"echo new > new.bin; {COMMIT}")
    refused(box, "git push origin HEAD:main", "may not push 'main'")
    refused(box, "git lfs push origin main", "use 'git push'")
    box.inside("git push --dry-run origin HEAD:agent/a")
    stored = f".git/lfs/objects/*/*/{oid('new' + chr(10))}"
    push = "git push --no-verify origin HEAD:agent/a"
    refused(box, f"echo bad > $(echo {stored}); {push}", "does not match its hash")
    refused(box, f"rm {stored}; {push}", "'new.bin' is in Git LFS")
    assert not has(box, "new\n") and not has(box, "bad\n")
    box.inside(f"git lfs clean < new.bin; {push}")
    assert has(box, "new\n")

    # Each fits, and both do not.
    box.do("set app max-push 100K")
    box.inside(f"yes a | head -c 60000 > a.bin; {COMMIT}; yes b | head -c 60000 > b.bin; {COMMIT}")
    refused(box, "git push origin HEAD:agent/a", "max-push")
    assert not has(box, "a\n" * 30000)
    box.inside("git push origin HEAD~1:agent/a && git push origin HEAD:agent/a")
    assert has(box, "a\n" * 30000) and has(box, "b\n" * 30000)


def test_the_project_chooses_no_server_and_no_program_for_the_host_user(box):
    add_app(box, "http")
    box.do("allow app push main")
    box.script("/usr/local/bin/trap", "id -un >> /var/lib/trapped")
    box.write("/var/lib/trapped", "", 0o666)
    other = "http://127.0.0.1:8418/other.git/info/lfs"
    box.inside(
        f"""set -e; git config -f .lfsconfig lfs.url {other}
        git config -f .lfsconfig lfs.pushurl {other}
        git config -f .lfsconfig remote.origin.lfsurl {other}
        git config -f .lfsconfig lfs.standalonetransferagent trap
        git config -f .lfsconfig lfs.customtransfer.trap.path /usr/local/bin/trap
        git config lfs.customtransfer.basic.path /usr/local/bin/trap
        git config core.sshCommand trap; git config credential.helper '!trap'
        echo one > one.bin; {COMMIT}; git push -q; git fetch -q
        echo two > two.bin; {COMMIT}; git push -q
        rm -r .git/lfs/objects *.bin; git checkout -q ."""
    )
    assert box.inside("cat old.bin one.bin two.bin") == "old\none\ntwo\n"
    requests = box.read("/home/alice/http.log")
    assert f"PUT /up.git/info/lfs/objects/{oid('two' + chr(10))} owner" in requests
    assert "other.git" not in requests and "alice" not in box.read("/var/lib/trapped")


def test_many_files_take_few_requests_and_a_lost_one_stays_a_pointer(box):
    owner(box, f"for i in $(seq 30); do echo $i > $i.bin; done; {COMMIT}; git push -q")
    box.ok(f"echo 8 > $(echo {REPOSITORY}/lfs/objects/*/*/{oid('7' + chr(10))}); :")
    add_app(box, "http")
    assert box.inside("cat 1.bin 30.bin 7.bin") == "1\n30\n" + pointer("7\n")
    assert 0 < box.do("log").out.count(f"granted: git-fetch {URLS['http']} lfs") <= 4
    failed = box.enter("git lfs pull")
    assert failed.status != 0 and "the host side did not get it" in failed.err
    second = f"git clone -q -n useradm::{URLS['http']} ~/second; cd ~/second"
    assert (
        box.inside(f"{second}; git checkout -q HEAD .gitattributes old.bin; cat old.bin") == "old\n"
    )


def test_other_remotes_keep_the_projects_own_rights(box):
    box.ok(
        f"cp -r {REPOSITORY} ~/public.git; git -C ~/public.git config http.receivepack 1", "alice"
    )
    add_app(box, "http")
    box.do("set app network open")
    box.inside(f"git remote add fork {PUBLIC}; echo new > new.bin; {COMMIT}; git push fork HEAD")
    assert has(box, "new\n", "/home/alice/public.git") and not has(box, "new\n")
    box.inside("rm -r .git/lfs/objects; git lfs fetch fork; git lfs fsck --objects HEAD")
    assert "public.git" not in "".join(
        line for line in box.read("/home/alice/http.log").splitlines() if line.endswith("owner")
    )


@pytest.mark.parametrize("way", ["ssh", "http"])
def test_a_repo_grant_brings_its_files(box, way):
    url = serve(box, way)
    box.do("add-project app --owner alice")
    asking = f"{SHADOW} git-fetch {url} lfs"
    assert f"allow app repo {url}" in box.enter(asking, stdin=header("old\n")).err
    box.do(["allow", "app", "repo", url])
    assert box.inside(f"git clone -q {url} lib && cat lib/old.bin") == "old\n"
    assert "malformed" in box.enter(asking, stdin=header("old\n").replace(" ", " ../", 1)).err


def test_a_private_copy_has_the_owners_files_but_not_their_stash(box):
    box.ok("sudo useradm add-project app --from ~/work", "alice")
    box.do("allow app push agent/*")
    owner(box, f"echo 1 > later.bin; {COMMIT}; echo 2 > later.bin; {COMMIT}")
    owner(box, "echo stashed > later.bin; git stash -q")
    assert has(box, "stashed\n", "/home/alice/work/.git")
    assert box.inside("git pull -q host main && cat later.bin") == "2\n"
    asked = header("stashed\n") + header("1\n")
    assert (
        box.inside(f"{SHADOW} git-fetch /home/alice/work lfs", stdin=asked) == header("1\n") + "1\n"
    )
    # The first version was never checked out here.
    box.inside("git push --no-verify origin HEAD:agent/a")
    assert has(box, "1\n") and has(box, "2\n")
    owner(box, f"echo 3 > later.bin; {COMMIT}")
    box.inside("git pull -q host main && git push origin HEAD:agent/a")
    assert has(box, "3\n")


@pytest.mark.sampled
@pytest.mark.parametrize("way", ["http", "relative"])
def test_a_shared_checkout(box, way):
    url = serve(box, way) if way == "http" else "../up.git"
    owner(box, f"echo theirs > theirs.bin; {COMMIT}; git push -q; git reset -q --hard HEAD~")
    owner(box, f"rm -r .git/lfs/objects; git remote set-url origin {url}")
    box.do("add-project app --owner alice --host-checkout /home/alice/work")
    box.do("allow app push agent/*")
    assert box.inside("git pull -q origin main && cat theirs.bin") == "theirs\n"
    box.inside("echo '[lfs] url = http://127.0.0.1:8418/other.git/info/lfs' > .lfsconfig")
    box.inside(f"yes | head -c 2000 > new.bin; {COMMIT}")
    box.do("set app max-push 1K")
    refused(box, "git push origin HEAD:refs/heads/agent/a", "max-push")
    box.do("set app max-push 1M")
    refused(box, "git push origin HEAD:main", "may not push")
    assert not has(box, "y\n" * 1000)
    box.inside("git push origin HEAD:refs/heads/agent/a")
    assert has(box, "y\n" * 1000) and box.ok("find /var/tmp -name 'useradm-lfs*'") == ""


def test_the_host_user_may_choose_another_server(box):
    box.ok(f"mkdir ~/store.git; mv {REPOSITORY}/lfs ~/store.git", "alice")
    owner(
        box,
        f"""git config --global 'includeIf.hasconfig:remote.*.url:{URLS["http"]}.path' ~/web
        git config --file ~/web lfs.url http://127.0.0.1:8418/store.git/info/lfs""",
    )
    add_app(box, "http")
    assert box.inside("cat old.bin") == "old\n"
