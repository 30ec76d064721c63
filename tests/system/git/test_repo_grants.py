"""`repo` grants: another repository by its ordinary URLs, with the host user's credentials."""

import json
import time

import re

import pytest

from tests.machine import wait_until
from tests.system import staged, upstream
from tests.system.conftest import Box

SHADOW = "sudo /usr/libexec/useradm/shadow"
PLACES = "/var/lib/useradm/uid/70000/repos"
# ssh reads a relative path from alice's home, and so does the HTTP server.
SSH = "alice@127.0.0.1:acme/lib.git"
SERVER = "http://127.0.0.1:8418"
QUIET = "export GIT_TERMINAL_PROMPT=0 GIT_SSH_COMMAND='ssh -oBatchMode=yes'"
LIBRARY = {
    "package.json": json.dumps({"name": "lib", "version": "1.0.0"}),
    "index.js": "console.log('from lib')",
}


@pytest.fixture(scope="module")
def forge_layers(layers, add_layer):
    """acme/web has the submodules ../lib.git and ../lib-public.git."""

    def prepare(box):
        upstream.create(box, empty=True)
        for name, text in LIBRARY.items():
            box.write(f"/home/alice/work/{name}", text)
        box.ok(
            """set -e; cd ~/work; git add -A; git commit -qm Lib
            for name in lib lib-public secret; do git clone -q --bare . ~/acme/$name.git; done
            for name in lib lib-public; do
                git config -f .gitmodules submodule.$name.path $name
                git config -f .gitmodules submodule.$name.url ../$name.git
                git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$name
            done
            git add .gitmodules; git commit -qm Web; git clone -q --bare . ~/acme/web.git""",
            "alice",
        )

    return add_layer(layers["project"], prepare)


@pytest.fixture
def box(forge_layers):
    with Box(forge_layers) as machine:
        upstream.serve(machine, "ssh")
        upstream.serve(machine, "http")
        machine.do("set app network open")
        yield machine


def lists(box, url):
    return "refs/heads/main" in box.enter(f"{QUIET}; git ls-remote {url}").out


def give_own_key(box):
    public = box.inside(
        """mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
        echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" > ~/.ssh/known_hosts
        cat ~/.ssh/id_ed25519.pub"""
    )
    box.ok("cat >> ~/.ssh/authorized_keys", "alice", public)


def test_a_refused_fetch_from_origins_host_leaves_one_request(box):
    box.do("add-project web --owner alice --network open --remote alice@127.0.0.1:acme/web.git")
    box.script("/etc/useradm/notify", "cat >> /tmp/told")
    refused = box.enter(f"{QUIET}; git clone {SSH}", "web")
    others = ["ssh://git@127.0.0.1/acme/lib", "git@localhost:acme/x", f"{SERVER}/acme/secret.git"]
    others += ["ssh://127.0.0.1:2/acme/x", "/home/alice/acme/secret.git", "file:///home/alice/work"]
    box.enter("; ".join(f"{SHADOW} git-fetch {url} refs/heads/" for url in others), "web")
    (request,) = box.requests()
    assert (request["kind"], request["value"], request["stores"]) == ("repo", SSH, [f"repo {SSH}"])
    assert f"1 hour:  sudo useradm approve {request['id']}\n" in refused.err
    assert "approved for 1h" in box.do(["approve", request["id"]]).out
    box.inside(f"{QUIET}; git clone {SSH}", "web")
    assert box.show("web")["grants"][-1]["expires_at"] and not box.path("/tmp/told").exists()

    box.write("/etc/useradm/config.json", '{"notify_kinds": ["repo"]}')
    box.enter(f"{SHADOW} git-fetch alice@127.0.0.1:acme/secret.git", "web")
    wait_until(lambda: box.run("grep -q secret.git /tmp/told").status == 0)
    box.do("allow web repo ssh://alice@127.0.0.1/acme/secret")
    assert box.requests() == []


def test_on_this_machine_only_origins_own_port_leaves_a_request(box):
    box.ok("echo 127.0.1.1 mine.example.org Git.Example.org >> /etc/hosts")
    for name, host in (("a", "localhost"), ("b", "git.example.org"), ("c", "forge.example.org")):
        box.ok(f"git config --global --add url./home/alice/.insteadOf https://{host}/", "alice")
        box.do(f"add-project {name} --owner alice --remote https://{host}/acme/web.git")
        urls = [f"https://{host}:443/same", f"http://{host}/plain", f"{host}:ssh"]
        box.enter("; ".join(f"{SHADOW} git-fetch {url}" for url in urls), name)
    found = sorted((r["project"], re.split("[:/]", r["value"])[-1]) for r in box.requests())
    assert found == [("a", "same"), ("b", "same"), ("c", "plain"), ("c", "same"), ("c", "ssh")]


def test_a_grant_serves_every_spelling_read_only_until_it_is_revoked(box):
    for url in (SSH, "ssh://alice@127.0.0.1/~/acme/lib", f"{SERVER}/acme/lib.git"):
        refused = box.enter(f"{QUIET}; git clone {url}")
        assert refused.status == 128 and "sudo useradm allow app repo " in refused.err, refused
        assert refused.err.count("useradm allow") == 1 and refused.err.count(url) >= 2
    assert box.requests() == []

    session = box.start_inside(f"echo ready; read; git ls-remote {SSH} main | cut -f2")
    assert box.do(["allow", "app", "repo", SSH]).err == ""
    assert session.communicate("\n")[0] == "refs/heads/main\n"
    starts = ["alice@127.0.0.1:", "git@127.0.0.1:", "ssh://git@127.0.0.1/", "https://127.0.0.1/"]
    starts += ["git+ssh://git@127.0.0.1/", "ssh://git@127.0.0.1:22/", "https://git@127.0.0.1/"]
    for index, start in enumerate(starts):
        ending = (".git", "", "/")[index % 3]
        assert lists(box, f"{start}acme/lib{ending}"), start
    assert not lists(box, "alice@127.0.0.1:acme/secret.git")
    assert not lists(box, "https://127.0.0.1/acme/lib.git/../secret.git")

    box.do(f"add-project app --remote {SERVER}/acme/web.git")
    box.do("allow app push *")
    assert box.inside(f"git clone -q {SSH} ~/lib; git -C ~/lib remote get-url origin") == SSH + "\n"
    for target, cause in {"origin": "read-only", f"useradm::{SSH}": "may only fetch"}.items():
        pushed = box.enter(f"{QUIET}; git -C ~/lib push {target} HEAD:refs/heads/x")
        assert pushed.status != 0 and cause in pushed.err
    assert box.ok("git -C ~/acme/lib.git branch", "alice") == "* main\n"

    head = box.ok(f"echo {PLACES}/*/git/mirror/HEAD").strip()
    box.inside(f"cat {head}")
    box.do("add-project web --owner alice")
    assert "Permission denied" in box.enter(f"cat {head}", "web").err
    box.do("revoke app repo https://127.0.0.1/acme/lib")
    assert box.ok(f"ls -A {PLACES}") == "" and not lists(box, SSH)
    assert box.enter(f"{SHADOW} git-fetch {SSH}").status == 1


def test_urls_without_a_grant_keep_the_projects_own_rights(box):
    box.do(f"allow app repo {SERVER}/acme/lib.git")
    assert lists(box, f"{SERVER}/acme/lib") and lists(box, f"{SERVER}/acme/lib-public.git")
    give_own_key(box)
    box.inside("git config --global credential.helper store")
    box.inside("cat > ~/.git-credentials", stdin=box.read("/home/alice/.git-credentials"))
    for url in ("alice@127.0.0.1:acme/secret.git", f"{SERVER}/acme/secret.git"):
        fetched = box.enter(f"git ls-remote {url}")
        assert (fetched.status, fetched.err) == (0, "")
    box.inside(f"git clone -q {SSH} ~/lib && git -C ~/lib push origin HEAD:refs/heads/own")
    assert box.inside("echo in | ssh alice@127.0.0.1 'cat; id -un'") == "in\nalice\n"
    assert box.enter("ssh alice@127.0.0.1 exit 7").status == 7
    assert box.enter("PATH=/usr/libexec/useradm/ssh/:$PATH ssh -V").err.startswith("OpenSSH")
    assert not lists(box, "https://127.0.0.1/acme/lib-public")
    box.inside(f"git config --global url.{SERVER}/.insteadOf https://127.0.0.1/")
    assert lists(box, "https://127.0.0.1/acme/lib-public")
    box.write("/etc/gitconfig", "[our]\n\tsetting = kept\n")
    assert box.inside("git config our.setting") == "kept\n"

    box.do(f"allow app repo {SERVER}/acme/secret.git")
    assert lists(box, f"{SERVER}/acme/secret")
    mirrored = f"grep -hos 'acme/.*' {PLACES}/*/git/mirror/config | sort"
    assert box.ok(mirrored) == "acme/lib.git\nacme/secret.git\n"
    for url in (f"{SERVER}/acme/lib-public.git", f"{SERVER}/acme/secret.git"):
        box.do(f"allow app repo {url} --for 1s")
    box.inside("rm ~/.git-credentials; git config --global --unset credential.helper")
    time.sleep(1)
    assert "has expired" in box.enter(f"{QUIET}; git ls-remote {SERVER}/acme/secret").err
    assert box.ok(mirrored) == "acme/lib.git\n"
    assert lists(box, f"{SERVER}/acme/lib-public.git")
    box.do(f"allow app repo {SERVER}/acme/secret.git")
    assert lists(box, f"{SERVER}/acme/secret")


@pytest.mark.sampled
@pytest.mark.parametrize("start", ["alice@127.0.0.1:", f"{SERVER}/", "git://127.0.0.1/"])
def test_relative_submodules_in_both_clones(box, start):
    is_public = start.startswith("git:")
    if is_public:
        box.start("git daemon --listen=127.0.0.1 --export-all --base-path=$HOME", "alice")
        wait_until(lambda: ":9418 " in box.ok("ss -ltn"))
    box.do(f"add-project app --remote {start}acme/web.git")
    box.inside(f"git clone -q useradm::{start}acme/web.git ~/second")
    update = f"{QUIET}; git submodule -q update --init"
    for place in () if is_public else ("app", "second"):
        assert f"allow app repo {start}acme/lib.git" in box.enter(f"cd ~/{place}; {update} lib").err
    box.do(f"allow app repo {start}acme/lib.git")
    for place in ("app", "second"):
        box.inside(f"cd ~/{place}; {update} lib && test -f lib/index.js")
    if "@" in start:
        give_own_key(box)
    for place in ("app", "second"):
        box.inside(f"cd ~/{place}; {update} && test -f lib-public/index.js")


@pytest.mark.thorough
def test_npm_installs_a_private_dependency(box):
    staged.unpack(box, "nodejs", "npm")
    install = "npm install --offline --no-audit --no-fund git+ssh://git@127.0.0.1/acme/lib.git#main"
    box.inside("mkdir site; echo {} > site/package.json")
    assert "allow app repo ssh://git@127.0.0.1/acme/lib.git" in box.enter(f"cd site; {install}").err
    box.do(["allow", "app", "repo", SSH])
    assert box.inside(f"cd site; {install} >&2; node -e 'require(\"lib\")'") == "from lib\n"


def test_the_grant_is_typed_rated_audited_and_exported(box):
    for typed in (f"git+ssh://{SSH}#v1", f"{SSH}@v1#egg=lib"):
        assert box.do(["allow", "app", "repo", typed]).out.endswith(f"repo {SSH}\n")
    box.do(f"allow app repo git+{SERVER}/acme/lib")
    (grant,) = box.show()["grants"]
    assert (grant["value"], grant["rating"]) == (f"{SERVER}/acme/lib", "reviewed")
    for bad, cause in {
        "acme/lib": "give the URL",
        "ext::id": "give the URL",
        "ssh://-oProxyCommand=id/x": "give the URL",
        "git@127.0.0.1:acme/*": "one repository",
        "https://me:token@127.0.0.1/x": "password or token",
        "/tmp/lib.git": "a project can write /tmp",
    }.items():
        box.rejects(["allow", "app", "repo", bad], cause)
    assert "alice cannot read" in box.do(f"allow app repo {SERVER}/acme/typo.git").err
    advice = box.do("allow app repo /home/alice/acme/secret.git").err
    assert "file:///home/alice/acme/secret.git;" in advice
    box.inside("git clone -q file:///home/alice/acme/secret.git")
    assert f"{SERVER}/acme/lib" in box.inside("useradm status")
    assert "it reads all of that repository" in box.useradm("audit app").out

    profile = box.do("export").out
    box.do(f"revoke app repo {SERVER}/acme/lib {SERVER}/acme/typo")
    assert not lists(box, f"{SERVER}/acme/lib.git")
    box.do("apply -", profile)
    assert lists(box, f"{SERVER}/acme/lib.git")
