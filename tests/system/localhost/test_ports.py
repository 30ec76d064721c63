"""The way in to a private localhost, and the hints about other projects' ports."""

import json
import socket
import threading

import pytest

from tests.machine import wait_until
from tests.system.containers.packages import pretend_installed
from tests.system.localhost.serving import Server, call, connect
from tests.system.world import OURS, OURS_PUBLIC


def ps(box, name="app"):
    return box.do(f"ps {name} --json").json()["projects"][0]


def reasons(box, name="app"):
    return {each["machine_port"]: each["reason"] for each in ps(box, name)["unpublished"]}


def answers(box, port, name):
    wait_until(lambda: call(box, port) == name, failure=f"{port} does not lead to {name}")


def test_listeners_appear_and_go(box):
    app = Server(box, "app")
    everywhere = {"127.0.0.1": 3000, "::1": 5173, "0.0.0.0": 3001, "::": 3002}
    everywhere["::ffff:127.0.0.1"] = 3003
    for host, port in everywhere.items():
        app.listen(port, host)
    app.listen(80)
    app.listen(4000, "127.0.0.2")
    picked = app.listen(0)
    ports = [*everywhere.values(), picked]
    for port in ports:
        answers(box, port, "app")
        assert call(box, port, "::1") == "app"
    bound = {line.split()[3] for line in box.ok("ss -Hltn").splitlines()}
    assert bound == {f"{host}:{port}" for host in ("127.0.0.1", "[::1]") for port in ports}

    shown = ps(box)
    assert shown["ports"] == sorted([80, 4000, *ports]) == shown["processes"][0]["ports"]
    assert shown["urls"] == [f"http://localhost:{port}" for port in sorted(ports)]
    assert reasons(box) == {80: "low-port", 4000: "address"}
    text = box.do("ps").out
    assert "http://localhost:5173" in text and "sudo useradm allow app port 8080:80" in text

    app.close(3000)
    answers(box, 3000, None)
    assert call(box, 5173) == "app"
    box.do("stop app")
    answers(box, 5173, None)


def test_streams_pass_whole_in_both_directions(box):
    Server(box, "app").listen(3000)
    answers(box, 3000, "app")
    crowd = [connect(box, 3000) for _ in range(300)]
    for number, caller in enumerate(crowd):
        assert caller.recv(9) == b"app\n"
        caller.sendall(b"%d" % number)
    assert [caller.recv(9) for caller in crowd] == [b"%d" % i for i in range(len(crowd))]

    caller, data = crowd[0], bytes(range(251)) * 40_000
    sender = threading.Thread(
        target=lambda: (caller.sendall(data), caller.shutdown(socket.SHUT_WR))
    )
    sender.start()
    assert caller.makefile("rb").read() == data + b"bye"
    sender.join()
    for caller in crowd:
        caller.close()


@pytest.mark.parametrize("network", ["open", "internet"])
def test_other_projects_do_not_get_in(box, network):
    box.do(f"set app network {network}")
    box.do("add-project private --network open")
    app, bob = Server(box, "app"), Server(box, user="bob")
    app.listen(3000, "::")
    bob.listen(4000, "::")
    answers(box, 3000, "app")
    assert bob.call(3000) == "app"
    box.is_private = False
    box.do("add-project shared --network open")
    for caller in (Server(box, "shared"), Server(box, user="proj-private")):
        for host in ("127.0.0.1", "::1"):
            assert (caller.call(4000, host), caller.call(3000, host)) == ("bob", "refused")
    assert Server(box, "private").call(3000) == "refused"
    assert "another project's" in box.useradm("check shared net localhost:3000").text
    box.do("check shared net localhost:4000")
    assert "allow private net localhost:4000" in box.useradm("check private net localhost:4000").out
    assert "already" not in box.do("allow private net localhost:4000").out

    # As under a flood, the answer to a SYN now belongs to no socket.
    box.ok("echo 2 >/proc/sys/net/ipv4/tcp_syncookies")
    shared = Server(box, "shared")
    for host in ("127.0.0.1", "::1"):
        assert (shared.call(4000, host), shared.call(3000, host)) == ("bob", "refused")
    box.ok("echo 1 >/proc/sys/net/ipv4/tcp_syncookies")

    pretend_installed(box)
    box.do("set shared containers on")
    subuid = int(box.ok("grep ^proj-shared: /etc/subuid").split(":")[1]) + 5
    as_subuid = f"setpriv --reuid {subuid} --regid {subuid} --clear-groups bash -c"
    calls = [box.run(f"{as_subuid} ': </dev/tcp/127.0.0.1/{port}'") for port in (3000, 4000)]
    assert [result.status for result in calls] == [1, 0]

    # The open session keeps its localhost, and that stays closed.
    box.do("set app localhost shared")
    box.do("net up")
    assert (bob.call(3000), shared.call(3000)) == ("app", "refused")


def test_the_lan_does_not_get_in(box, world):
    Server(box, "app").listen(3000, "0.0.0.0")
    Server(box, user="bob").listen(4000, "0.0.0.0")
    answers(box, 3000, "app")
    outside = Server(box, namespace="outside")
    for host in (OURS, OURS_PUBLIC):
        assert (outside.call(4000, host), outside.call(3000, host)) == ("bob", "refused")


def test_a_number_is_taken_only_while_it_is_free(box):
    box.do("add-project web")
    alice, app, web = Server(box, user="alice"), Server(box, "app"), Server(box, "web")
    alice.listen(3000, "::1")
    for port in (3000, 3001):
        app.listen(port)
    answers(box, 3001, "app")
    web.listen(3001)
    assert call(box, 3000) is None
    assert (reasons(box), reasons(box, "web")) == ({3000: "in-use"}, {3001: "in-use"})
    assert "alice has the machine's port 3000" in box.do("ps app").out

    # Her server restarts, and the publisher has a turn in between.
    alice.close(3000)
    app.listen(3002)
    answers(box, 3002, "app")
    alice.listen(3000, "::1")

    alice.close(3000)
    app.close(3001)
    answers(box, 3000, "app")
    answers(box, 3001, "web")

    box.do("allow web net localhost:3000")
    answers(box, 3000, None)
    assert reasons(box) == {3000: "reserved"}
    alice.listen(3000)
    assert web.call(3000) == "alice"
    alice.close(3000)
    box.do("allow web net localhost:3000 --for 1s")
    answers(box, 3000, "app")


def test_a_project_publishes_only_so_many(box):
    app = Server(box, "app")
    app.listen(9000)
    answers(box, 9000, "app")
    for port in [*range(2000, 2130), *range(61000, 61040)]:
        app.listen(port)
    box.do("allow app port 8080:2129")
    wait_until(lambda: len(ps(box)["urls"]) == 128 + 32 + 1)
    assert set(reasons(box).values()) == {"limit"}
    assert (call(box, 9000), call(box, 8080), call(box, 2129)) == ("app", "app", None)


def test_port_grants(box):
    box.do("add-project web")
    app, web = Server(box, "app"), Server(box, "web")
    app.listen(80)
    web.listen(8080)
    answers(box, 8080, "web")
    assert "app now has: port 8080:80\n" == box.do("allow app port 127.0.0.1:8080:80/tcp").out
    answers(box, 8080, "app")
    assert ps(box)["published"] == [
        {"port": 80, "machine_port": 8080, "url": "http://localhost:8080"}
    ]
    assert (reasons(box), reasons(box, "web")) == ({}, {8080: "reserved"})

    box.do("allow web net localhost:5432")
    for line, cause in {
        "web port 8080:3000": "app's grant port 8080:80 names it",
        "app port 5432": "web's grant net localhost:5432 names it",
        "app port 80:3000": "below 1024",
        "app port 0.0.0.0:8081:80": "localhost only",
        "@defaults port 8081:80": "one project",
    }.items():
        box.rejects(f"allow {line}", cause)
    box.rejects("allow app port 8081 80", "8081:80", status=64)

    profile = box.do("export").json()
    by_name = {project["name"]: project for project in profile["projects"]}
    by_name["web"]["allow"]["port"] = by_name["app"]["allow"]["port"]
    box.rejects("apply -", "names it", stdin=json.dumps(profile))
    by_name["app"]["allow"] = {}
    by_name["web"]["allow"]["port"] = ["8080:8080"]
    box.do("apply --prune -", stdin=json.dumps(profile))
    answers(box, 8080, "web")

    box.do("allow app port 8081:80 8082:80 8083:81")
    answers(box, 8081, "app")
    assert reasons(box) == {8083: "no-listener"}
    box.do("revoke app port 8081")
    box.do("allow app port 8082:80 --for 1s")
    answers(box, 8081, None)
    answers(box, 8082, None)
    app.close(80)
    assert reasons(box) == {8083: "no-listener"}

    # The grants go with the private localhost, or no fresh machine would take the profile.
    assert "port 8083:81" in box.do("set app localhost shared").err
    box.rejects("allow app port 8090:80", "set app localhost private")
    wanted = {"name": "web", "localhost": "shared", "allow": {"port": ["8080:8080"]}}
    profile["projects"] = [wanted]
    box.rejects("apply -", "set web localhost private", stdin=json.dumps(profile))
    del wanted["allow"]
    box.do("apply -", stdin=json.dumps(profile))
    assert '"port"' not in box.do("export").out


def test_no_hint_offers_another_projects_port(box):
    box.is_private = False
    for name in ("shared", "asker"):
        box.do(f"add-project {name}")
    app, shared, bob = Server(box, "app"), Server(box, "shared"), Server(box, user="bob")
    box.ok("ip address add 192.168.7.7/32 dev lo")
    app.listen(3000)
    shared.listen(3001, "0.0.0.0")
    for port in (3002, 5432):
        bob.listen(port)
    box.do("allow app port 3003:3000")
    answers(box, 3000, "app")

    def offers():
        texts = box.inside("useradm status; useradm status --json", "asker")
        for verb in ("net audit asker", "net audit asker --json", "suggest asker"):
            texts += box.do(verb).text
        return texts

    asker = Server(box, "asker")
    assert [asker.call(port) for port in (3000, 3001, 3002, 5432)] == ["refused"] * 4
    assert asker.call(3001, "192.168.7.7") == "refused"
    wait_until(lambda: "192.168.7.7:3001" in box.do("net audit asker").out)
    texts = offers() + box.do("log --json").out
    assert "net localhost:5432" in texts and "net localhost:3002" in texts
    assert "set asker localhost private" in texts
    for theirs in ("localhost:3000", "localhost:3001", "192.168.7.7:3001"):
        assert f"net {theirs}" not in texts
        assert "another project's" in box.useradm(f"check asker net {theirs}").text

    box.enter("echo >/dev/udp/127.0.0.1/4000", "asker")
    wait_until(lambda: "UDP to itself after" in box.do("net audit asker --json").out)

    # What was bob's when it was logged has become a project's.
    bob.close(3002)
    shared.listen(3002)
    assert "net localhost:3002" not in offers()

    box.do("check app net localhost:3000")
    text = box.useradm("check app net localhost:3003").text
    assert "reaches at localhost:3000" in text and "useradm allow" not in text

    app.close(3000)
    answers(box, 3003, None)
    assert "allow" not in box.useradm("check asker net localhost:3003").text
    assert "allow" not in box.useradm("check app net localhost:3001").text
    assert "allow asker net localhost:5432" in box.useradm("check asker net localhost:5432").text
    assert "another project" in box.do("allow asker net localhost:3001").err
