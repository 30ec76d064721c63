"""A project without grants cannot hold up another's sudo or git. See also network/test_bounds."""

from tests.machine import wait_until
from tests.system import abuses, upstream
from tests.system.abuses import abuse


def test_calls_that_never_end_count_against_their_own_project(fresh):
    box = fresh
    abuses.install(box)
    # The kernel counts a uid's processes over all roots, so these are no other test's.
    for name, uid, most in (("app", 91701, 36), ("web", 91702, 30)):
        box.do(f"add-project {name} --uid {uid}")
        box.do(f"set {name} max-processes {most}")
    box.do("allow web run 'uname {-r|-s}'")

    def running(user, program):
        return int(box.run(f"pgrep -c -U {user} -x {program}").out)

    for line in ("sudo id", "sudo -l", "useradm status"):
        _, staller = abuse(box, "app", f"stalled 40 {line}")
        wait_until(lambda: running("root", "sudo") == 0 and running("proj-app", "sudo") > 8)
        if line == "useradm status":
            wait_until(lambda: running("nobody", "useradm") == 8)
            assert "You are proj-app" in box.do("status app").out
        assert box.inside("sudo uname -s", "web") == "Linux\n"
        assert "You are proj-web" in box.inside("useradm status", "web")
        staller.stdin.close()
        wait_until(lambda: running("proj-app", "sudo") == 0)
    assert "You are proj-app" in box.inside("useradm status")


def test_no_lock_that_a_project_can_take_holds_up_another(fresh):
    box = upstream.add_project(fresh)
    abuses.install(box)
    box.do("add-project web")
    places = "/var/lib/useradm /var/lib/useradm/uid/70000 /etc/useradm /var/log /run/useradm"
    assert abuse(box, "web", f"locks 300 {places}")[0]["ok"] > 10
    assert box.run("flock -n /var/lib/useradm/uid/70000 true").status == 1
    news = upstream.advance(box)
    assert box.inside("timeout 20 git pull -q && git rev-parse HEAD") == f"{news}\n"
    for line in ("allow app run 'id -u'", "snapshot app", "disable app", "enable app"):
        box.do(line)
    assert box.inside("sudo id -u") == "0\n"


def test_only_a_shared_localhost_lets_a_project_take_others_ports(box):
    abuses.install(box)
    box.do("add-project web")
    bind = f"python3 -SI {abuses.PROGRAM} ports 20 3000 </dev/null"
    for localhost, others_get in (("shared", "EADDRINUSE"), ("private", "ok")):
        box.do(f"set app localhost {localhost}")
        assert abuse(box, "app", "ports 20 3000")[0] == {"ok": 20}
        assert box.inside(bind, "web") == box.ok(bind, "alice") == f'{{"{others_get}": 20}}\n'
        box.do("stop app")
