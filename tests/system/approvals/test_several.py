"""Answering several requests, and by the start of an id."""

import json

from tests.system.approvals.test_approvals import ask

QUEUE = "/var/lib/useradm/requests/70000"


def ask_as(box, command, request):
    box.ok(f"mv {QUEUE}/{ask(box, command)} {QUEUE}/{request}")


def waiting(box):
    return sorted(request["id"] for request in box.requests())


def test_ids_may_be_short_and_many_and_a_bad_one_stops_all(box):
    ids = ["ab0000000000", "ab1111111111", "c00000000000", "d00000000000"]
    for request, option in zip(ids, "ugGa"):
        ask_as(box, f"sudo id -{option}", request)
    first = next(request for request in box.requests() if request["id"] == ids[0])
    assert (first["kind"], first["value"], first["rating"]) == ("run", "/usr/bin/id -u", "reviewed")
    assert sorted(box.ok("/usr/libexec/useradm/complete approve c0 ''").split()) == ids

    ambiguous = box.useradm("approve c ab")
    assert ambiguous.status == 1 and "Nothing was answered" in ambiguous.err
    assert f"{ids[0]}  app  sudo id -u\n" in ambiguous.err and ids[1] in ambiguous.err
    box.rejects("deny c ee", "no request 'ee'")
    box.rejects("deny", "--all", status=64)
    assert waiting(box) == ids

    box.do("deny ab1")
    answers = box.do(f"approve AB c {ids[2]} --json").out.splitlines()
    assert [json.loads(line)["id"] for line in answers] == [ids[0], ids[2]]
    assert box.inside("sudo id -u; sudo id -G") == "0\n0\n"

    partly = box.useradm("approve ab1 d --always")
    assert partly.status == 1 and f"{ids[1]}: that request was denied" in partly.err
    assert [grant["value"] for grant in box.show()["grants"]] == ["/usr/bin/id -a"]
    box.rejects("approve d", "no request")


def test_deny_all_takes_those_that_wait_and_a_grant_settles_a_request(box):
    box.do("add-project web")
    box.do(["approve", ask(box, "sudo id -u")])
    ask(box, "sudo id -g")
    covered, other = ask(box, "sudo id -G"), ask(box, "sudo id", "web")
    box.do("allow app run '/usr/bin/id -G'")
    assert len(waiting(box)) == 2 and covered not in waiting(box)
    box.rejects("deny --all nobody", "nobody")
    box.do("deny --all app")
    assert waiting(box) == [other]
    assert box.inside("sudo id -u") == "0\n" and "has denied" in box.enter("sudo id -g").err
    box.do("deny --all")
    assert box.do("deny --all").out == "No requests are waiting.\n"
    box.do("revoke app run '/usr/bin/id -G'")
    assert waiting(box) == [] and ask(box, "sudo id -G") != covered
