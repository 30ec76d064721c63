"""Signing commits and tags with the host user's key."""

import pytest

from tests.system import upstream
from tests.system.git.test_remote import SHADOW

COMMIT = "git commit -q --allow-empty -m Work"


def give_ssh_key(box, passphrase=""):
    box.ok(
        f"""set -e; mkdir -p ~/.ssh; cd ~/.ssh
        ssh-keygen -q -t ed25519 -N '{passphrase}' -f signing
        echo "alice@example.org $(cat signing.pub)" > signers
        git config --global gpg.format ssh
        git config --global user.signingKey '~/.ssh/signing.pub'
        git config --global gpg.ssh.allowedSignersFile ~/.ssh/signers""",
        "alice",
    )


def give_gpg_key(box, passphrase=""):
    box.ok(
        f"""set -e; mkdir -m 700 ~/.gnupg; echo s2k-count 65536 > ~/.gnupg/gpg-agent.conf
        gpg --batch --passphrase '{passphrase}' --quick-generate-key alice@example.org ed25519
        gpgconf --kill gpg-agent""",
        "alice",
    )


@pytest.fixture
def app(clone):
    clone.do("allow app shadow git-sign")
    return clone


def assert_signs(box):
    box.do("allow app push refs/tags/*")
    box.inside(f"{COMMIT} && git tag -sm One v1 && git push origin HEAD:agent/x v1")
    upstream.git(box, "verify-commit agent/x")
    upstream.git(box, "verify-tag v1")


def assert_cannot_sign(box, cause):
    before = box.inside("git rev-parse HEAD")
    result = box.enter(COMMIT)
    assert result.status != 0 and cause in result.err, result
    assert "Enter passphrase" not in result.err
    assert box.inside("git rev-parse HEAD") == before
    for options in ("-sm", "-m"):
        result = box.enter(f"set -o pipefail; git tag {options} One v1 2>&1 | cat")
        assert result.status != 0 and cause in result.out, result
    assert box.inside("git tag") == ""


@pytest.mark.parametrize("give_key", [give_ssh_key, give_gpg_key])
def test_git_verifies_what_was_signed(app, give_key):
    give_key(app)
    assert_signs(app)
    app.inside("git commit -q --amend --allow-empty -m Again && git push -f origin HEAD:agent/x")
    upstream.git(app, "verify-commit agent/x")


def test_a_merge_of_a_signed_tag_is_signed(app):
    give_gpg_key(app)
    app.inside(f"{COMMIT}; git tag -sm One v1; git reset -q --hard HEAD~1")
    app.inside("git merge --no-ff --no-edit v1 && git push origin HEAD:agent/x")
    assert "\nmergetag object " in upstream.git(app, "cat-file commit agent/x")
    upstream.git(app, "verify-commit agent/x")


def test_the_project_can_verify_with_the_public_key(app):
    give_ssh_key(app)
    app.inside("cat > ~/signers", stdin=app.read("/home/alice/.ssh/signers"))
    app.inside(f"{COMMIT} && git -c gpg.ssh.allowedSignersFile=~/signers verify-commit HEAD")


@pytest.mark.parametrize("give_key", [give_ssh_key, give_gpg_key])
def test_a_locked_key_is_an_error_and_never_a_prompt(app, give_key):
    give_key(app, "sesame")
    assert_cannot_sign(app, "signing key is locked")
    session = app.terminal(["useradm", "enter", "app", "--", *COMMIT.split()])
    assert session.expect(["signing key is locked", "Enter passphrase"]) == 0


@pytest.mark.parametrize("key", ["~/.ssh/signing.pub", '"key::$(cat ~/.ssh/signing.pub)"'])
def test_a_key_in_the_agent_signs(app, key):
    give_ssh_key(app, "sesame")
    app.ok(f"git config --global user.signingKey {key}", "alice")
    upstream.start_agent(app, "~/.ssh/signing", "sesame")
    assert_signs(app)


def test_a_gpg_key_signs_once_its_owner_has_unlocked_it(app):
    give_gpg_key(app, "sesame")
    assert_cannot_sign(app, "signing key is locked")
    app.ok("echo | gpg --batch --pinentry-mode loopback --passphrase sesame -as", "alice")
    assert_signs(app)


def test_no_key_is_an_error(app):
    assert_cannot_sign(app, "locked or missing")
    as_with_yama = "strace -fo /dev/null -e trace=pidfd_getfd -e inject=pidfd_getfd:error=EPERM"
    out = app.ok(f"{as_with_yama} useradm enter app -- sh -c 'git tag -sm One v1 2>&1 | cat'")
    assert "locked or missing" in out and app.inside("git tag") == ""
    app.ok("git config --global gpg.format ssh", "alice")
    assert_cannot_sign(app, "no ssh or OpenPGP user.signingKey")


def test_signing_starts_and_ends_with_its_grant(app):
    give_ssh_key(app)
    assert "gpgsig" in app.inside(f"{COMMIT} && git cat-file commit HEAD")
    app.do("revoke app shadow git-sign")
    assert "gpgsig" not in app.inside(f"{COMMIT} && git cat-file commit HEAD")
    result = app.enter(f"git cat-file commit HEAD | {SHADOW} git-sign")
    assert result.out == "" and "sudo useradm allow app shadow git-sign" in result.err
    app.do("add-project web --owner alice")
    app.rejects("allow web shadow git-sign", "--remote")


def test_only_a_commit_or_tag_is_signed(app):
    give_ssh_key(app)
    commit = app.inside("git cat-file commit HEAD")
    assert "BEGIN SSH SIGNATURE" in app.inside(f"{SHADOW} git-sign", stdin=commit)
    certificate = "certificate version 0.1\npusher A <a@example.org> 1 +0000\n\n"
    for payload in ("", "I owe bob 100\n", certificate, f"x\n{commit}", f"{commit}\0"):
        result = app.enter(f"{SHADOW} git-sign", stdin=payload)
        assert (result.status, result.out) == (1, "") and "well-formed commit" in result.err
    assert app.enter(f"{SHADOW} git-sign", stdin=commit + "x" * 2**20).status == 1
    assert "no well-formed" in app.enter(f"{SHADOW} git-sign -n file", stdin=commit).err
