"""Keys that a project can use but not read."""

import hashlib
import json

import pytest

from tests.system.world import EVIL

KEY = "sk-real-0123456789%[src]"
ENDPOINT = "http://127.64.0.1:295"


def hashed(value):
    return [hashlib.sha256(value.encode()).hexdigest()]


def call(box, line, name="app"):
    """What the upstream saw."""
    answer = box.inside(f"curl -sS --fail-with-body {line}", name)
    return json.loads(answer[answer.index("{") :])


@pytest.fixture
def world(world):
    world.box.do("secret set app ANTHROPIC_API_KEY", stdin=KEY)
    world.box.do("allow app api anthropic")
    return world


@pytest.mark.parametrize("mode", ["internet", "allowlist", "open"])
def test_the_endpoint_swaps_the_placeholder_for_the_key(box, world, mode):
    box.do(f"set app network {mode}")
    box.do("secret set app openai", stdin="sk-other")
    box.do("allow app api openai")
    seen = call(
        box, '-H "x-api-key: $ANTHROPIC_API_KEY" -d hi "$ANTHROPIC_BASE_URL/v1/messages?a=/b"'
    )
    assert (seen["target"], seen["host"], seen["body"]) == (
        "/v1/messages?a=/b",
        ["api.anthropic.com"],
        "hi",
    )
    assert seen["hashed"]["x-api-key"] == hashed(KEY)
    seen = call(box, '-H "Authorization: Bearer $OPENAI_API_KEY" $OPENAI_BASE_URL/models')
    assert seen["target"] == "/v1/models" and "x-api-key" not in seen["hashed"]
    assert seen["hashed"]["authorization"] == hashed("Bearer sk-other")
    assert call(box, '"$ANTHROPIC_BASE_URL?a=/b"')["target"] == "/?a=/b"


def test_the_key_rests_nowhere_and_runs_under_another_uid(box, world):
    call(box, "$ANTHROPIC_BASE_URL/")
    assert box.inside("echo $ANTHROPIC_API_KEY") == "useradm-placeholder\n"
    assert box.ok(f"ps -o user:20= -p {world.layer()['engines']['api']}") == "useradm-api\n"
    # The rest of the key may be escaped where it is stored.
    key = KEY[:18]
    assert box.files_holding(key, "/etc /var /run/useradm /tmp /home /dev/shm".split()) == []
    decoy = box.start(["env", f"KEY={key}", "sh", "-c", "echo $$; read line", key])
    pid = decoy.stdout.readline().strip()
    found = box.run("grep -lsF -f - /proc/[0-9]*/{cmdline,environ}", stdin=key).out
    assert found.split() == [f"/proc/{pid}/cmdline", f"/proc/{pid}/environ"]
    box.do("secret set app ANTHROPIC_API_KEY", stdin="k" * 4096)
    assert call(box, "$ANTHROPIC_BASE_URL/")["hashed"]["x-api-key"] == hashed("k" * 4096)


def test_the_key_goes_to_its_host_alone(box, world):
    for trick in (
        "-H 'Host: evil.test'",
        "--request-target http://127.64.0.1:295/api.anthropic.com:443//evil.test/",
    ):
        assert call(box, f"{trick} $ANTHROPIC_BASE_URL/")["host"] == ["api.anthropic.com"]
    for line in (
        f"{ENDPOINT}/evil.test:443/",
        f"{ENDPOINT}/api.anthropic.com:8443/",
        "-X TRACE $ANTHROPIC_BASE_URL/",
    ):
        assert box.enter(f"curl -sf {line}").status == 22


def test_nobody_else_can_use_the_endpoint(box, world):
    url = box.inside("echo $ANTHROPIC_BASE_URL").strip()
    box.do("add-project web")
    box.do("add-project wide --network open")
    box.do("add-project rival")
    box.do("secret set rival k", stdin="theirs")
    box.do("allow rival api good.test --secret GOOD_TOKEN=k")
    for source in ("127.0.0.1", "127.129.17.112"):
        line = f"curl -sf -m 8 --interface {source} {url}/"
        results = [box.enter(line, name) for name in ("web", "wide", "rival")]
        assert all(result.status in (7, 22) for result in [*results, box.run(line, "bob")]), results
    assert "127.129.17.112" in box.ok("nft list map inet useradm callers")
    assert call(box, "$GOOD_BASE_URL/", "rival")["hashed"]["authorization"] == hashed(
        "Bearer theirs"
    )
    call(box, f"{url}/")


def test_the_upstreams_certificate_is_verified(box, world):
    box.do("allow app api forge.test --secret FORGE_KEY=ANTHROPIC_API_KEY --header API-Key")
    box.do("allow app api good.test:8443 --secret GOOD_KEY=ANTHROPIC_API_KEY --header api-key")
    assert call(box, "$GOOD_BASE_URL")["hashed"]["api-key"] == hashed(KEY)
    assert "certificate is not trusted" in box.inside("curl -s $FORGE_BASE_URL/")
    box.ok("cat /usr/share/ca-certificates/mozilla/ISRG* > /etc/ssl/certs/ca-certificates.crt")
    assert "certificate is not trusted" in box.inside("curl -s $GOOD_BASE_URL/")
    world.reaches("app", "https forge.test 443", f"https {EVIL} 443")


@pytest.mark.both_localhosts
def test_responses_stream_until_the_grant_is_revoked(box, world):
    box.do("allow app api good.test --secret GOOD_KEY=ANTHROPIC_API_KEY")
    stream = world.download("app", "http 127.64.0.1 295 /api.anthropic.com:443/endless")
    box.do("revoke app api anthropic")
    assert stream.stdout.readline() == "cut\n"
    assert box.enter(f"curl -sf {ENDPOINT}/api.anthropic.com:443/").status == 22
    call(box, "$GOOD_BASE_URL/")


def test_a_grant_that_could_not_work_is_refused(box):
    box.rejects("allow app api anthropic", "useradm secret set app ANTHROPIC_API_KEY")
    box.rejects("allow app api antropic", "there are anthropic, openai")
    box.rejects("allow app api good.test", "--secret ENV=KEY")
    box.do("secret set app k", stdin="two\nlines")
    box.rejects("allow app api good.test --secret A_KEY=k", "without blanks")
    box.do("secret set app k", stdin="fine")
    box.rejects("allow app api *.good.test --secret A_KEY=k", "one host name")
    box.rejects("allow app api good.test --secret A_KEY=k --header cookie", "x-api-key")
    box.do("allow app api good.test --secret A_KEY=k")
    box.rejects("allow app api evil.test --secret A_TOKEN=k", "revoke it first")
    box.rejects("secret remove app k", "revoke it first")
