"""The real podman in a session. A root has no cgroups, and podman must not find the machine's."""

import pytest

from tests.machine import wait_until
from tests.system.containers.packages import install, pretend_installed, quietly, turn_on
from tests.system.routes import LOGINS, ROUTES
from tests.system.tasks.conftest import COMMIT

PING = "curl -sS --unix-socket ${DOCKER_HOST#unix://} http://podman/_ping"
SERVE = "podman run -d --init --name {0} --network net {1} base httpd -f -h /etc"
FETCH = "podman exec {} timeout 5 wget -qO- {}/hostname"


@pytest.fixture
def podman(box):
    install(box)
    turn_on(box)
    return box


def processes(box):
    return box.run("pgrep -l -u proj-app").out


def holders_of(box, target):
    """The names of the processes that have a mount there."""
    names = f"grep -ls ' {target} ' /proc/[0-9]*/mountinfo | sed s/mountinfo/comm/ | xargs -r cat"
    return set(box.run(names).out.split())


@pytest.mark.slow
def test_podman_works_without_setting_up(podman):
    box = podman
    box.ok("rm /dev/net/tun /dev/ptmx; mknod -m 666 /dev/ptmx c 5 2; chmod 600 /dev/fuse")
    box.do("allow app run '/usr/bin/id -u'")
    own = "mkdir -p ~/.config/containers; cat >~/.config/containers/containers.conf"
    box.inside(own, stdin='[containers]\nenv = ["OWN=yes"]\n')
    out = quietly(
        box,
        f"""podman info --format '{{{{.Store.GraphDriverName}}}}'
        script -qec tty /dev/null | grep -q /dev/pts/; touch /dev/shm/file
        exec 3<>/dev/fuse; echo bound >file; sudo id -u
        docker run --rm -v kept:/kept -v ~/file:/file -v /usr/bin/sudo:/sudo base sh -c \\
            'cp /file /kept; chown 5 /kept/file; echo $OWN; grep -c " - cgroup" /proc/1/mountinfo
            /sudo id -u 2>/dev/null || echo no sudo'
        podman run --rm --network none -v kept:/kept base sh -c 'cat /kept/file; stat -c %u /kept/*'
        {PING}; curl -sS --unix-socket /var/run/docker.sock http://podman/_ping""",
    )
    assert out == "overlay\n0\nyes\n0\nno sudo\nbound\n5\nOKOK"
    assert set(box.ok("ps -o user= -C podman,container-servi").split()) == {"proj-app"}
    assert box.ok("ls -A /dev/net; stat -c %a /dev/fuse") == "600\n"
    assert not box.path("/etc/containers/storage.conf").exists()
    assert box.ok("find /home/proj-app -user root") == ""
    wait_until(lambda: not processes(box))

    box.ok("mknod -m 600 /dev/probe c 1 5")
    box.do("allow app device /dev/probe")
    read = "podman run --rm --network none --user 5 --device /dev/probe base head -c 1 /dev/probe"
    assert quietly(box, read) == "\0"
    wait_until(lambda: not processes(box))

    # podman gets a device that was plugged in after its first command.
    box.ok("mknod -m 600 /dev/net/tun c 10 200; mv /dev/probe /dev/unplugged")
    holder = box.start_inside("podman unshare echo in; read")
    box.ok("mv /dev/unplugged /dev/probe")
    assert quietly(box, f"exec 3<>/dev/net/tun; {read}") == "\0"
    holder.communicate("\n")
    wait_until(lambda: not processes(box))

    # What a session has just left behind does not stand in the way of a move.
    box.ok("mknod -m 600 /dev/loop-control c 10 237")
    box.inside("true")
    box.do("set app disk 64M")
    assert quietly(box, "podman run --rm -v kept:/kept base stat -c %u /kept/file") == "5\n"
    wait_until(lambda: not processes(box))
    box.do("remove-project app --purge")


@pytest.mark.slow
def test_containers_outlast_sessions_and_follow_the_mounts(podman):
    box = podman
    box.ok("cd; mkdir old new; echo old >old/file; echo new >new/file", "alice")
    box.do("allow app mount /home/alice/old:/old")
    command = f"podman network create net; {SERVE.format('web', '-h web -p 8080:80')}"
    first = box.terminal(["useradm", "enter", "app", "--", "bash", "-c", f"{command}; echo done"])
    first.expect("done", timeout=60)
    wait_until(lambda: box.children[-1].poll() is not None)
    assert box.ok("curl -sS localhost:8080/hostname", "alice").strip() == "web"

    assert {"catatonit", "conmon"} <= holders_of(box, "/old")
    box.do("revoke app mount /home/alice/old:/old")
    box.do("allow app mount /home/alice/new:/new")
    read = "podman run --rm --network net -v /new:/new base sh -c 'cat /new/file; wget -qO- {}'"
    assert quietly(box, read.format("web/hostname")).split() == ["new", "web"]
    assert quietly(box, "podman unshare ls /old") == ""
    # That one has a mount namespace of its own, and ends with the last container.
    wait_until(lambda: holders_of(box, "/old") <= {"aardvark-dns"})
    box.ok("cd; mv new former; mkdir new; echo anew >new/file", "alice")
    assert quietly(box, "podman unshare cat /new/file") == "anew\n"
    quietly(box, "podman cp web:/etc/hostname copied")

    box.do("disable app")
    box.do("enable app")
    assert quietly(box, FETCH.format("web", "web")).strip() == "web"
    box.do("stop app")
    assert not processes(box)
    assert quietly(box, f"podman ps -q; podman start web; {PING}") == "web\nOK"
    assert box.ok("curl -sS localhost:8080/hostname", "alice").strip() == "web"
    box.do("revoke app mount /home/alice/new:/new")
    quietly(box, "podman rm -f web")
    wait_until(lambda: not processes(box))


@pytest.mark.slow
def test_stopping_a_task_leaves_the_containers_of_others_their_network(world):
    box = world.box
    install(box)
    box.ok(f"git init -q ~/web; cd ~/web; {COMMIT} --allow-empty -m first", "alice")
    box.ok("sudo useradm add-project web --from ~/web", "alice")
    turn_on(box, "web")
    quietly(box, "podman network create net", "web")
    # Neither a helper's name, nor a helper as the parent, nor the machine's pids save a process.
    strays = "cp /bin/sleep ~/conmon; ~/conmon 601 & catatonit -- sleep 601 &"
    strays += " podman run -d --rm --network none --pid host base sleep 601;"
    for task, more in (("first", strays), ("second", "")):
        line = f"{more} {SERVE.format(task, f'-h {task}')} && touch ~/{task}; sleep 600"
        box.ok(f"cd ~/web; sudo useradm start --detach --task {task} sh -c '{line}'", "alice")
        wait_until(box.path(f"/home/proj-web/{task}").exists, 60)
    running = "pgrep -cf '^[^ ]*(conmon|sleep) 601$'"
    assert box.run(running).out == "3\n"
    assert box.do("stop web first").err == ""
    assert box.run(running).out == "0\n"
    wait_until(lambda: quietly(box, "podman ps --format '{{.Names}}'", "web") == "second\n")
    assert quietly(box, FETCH.format("second", "good.test"), "web").startswith("ok")
    assert quietly(box, "podman rm first", "web") == "first\n"
    box.do("stop web second")
    wait_until(lambda: box.run("pgrep -u proj-web").status == 1)


def test_every_way_in_finds_the_same_podman(box):
    install(box)
    box.do("set app containers on")
    box.do(f"allow app login {' '.join(LOGINS)}")
    holder = box.start_inside("podman unshare readlink /proc/self/ns/user; read")
    assert holder.first_line.startswith("user:")
    for name, route in ROUTES.items():
        result = route(box, f"(docker unshare readlink /proc/self/ns/user; {PING}) 2>&1")
        assert result.out == f"{holder.first_line}\nOK", (name, result)
    by_hand = "podman system service -t 1 &>log; until test -S /run/docker.sock; do sleep .1; done"
    assert quietly(box, f"{by_hand}; {PING}") == "OK"


def test_set_says_what_is_missing(box):
    box.rejects("set app containers on", "sudo apt install podman slirp4netns aardvark-dns catat")
    pretend_installed(box)
    box.write("/run/zero", "0\n")
    box.ok("mount --bind /run/zero /proc/sys/user/max_user_namespaces")
    box.rejects("set app containers on", "sudo sysctl user.max_user_namespaces=")
    box.ok(
        "umount /proc/sys/user/max_user_namespaces; mount --bind -o nosuid /usr/bin/newuidmap{,}"
    )
    box.rejects("set app containers on", "without nosuid")
    box.ok("umount /usr/bin/newuidmap")
    assert box.inside("echo $DOCKER_HOST; command -v docker; ls /run/user 2>&-; true") == "\n"
    box.do("set app containers on")

    # A podman that cannot start gives its caller an error, and one that has gone locks nobody out.
    result = box.enter(f"test -S /run/docker.sock && timeout 10 {PING}")
    assert result.err.startswith("curl: "), result
    holder = box.start_inside("echo in; read")
    assert " 0 failed" in box.useradm("audit app").out
    wait_until(lambda: processes(box).count("container-servi") == 1)
    holder.communicate("\n")
    box.ok("rm /usr/bin/podman")
    result = box.enter("echo in")
    assert result.out == "in\n" and "sudo apt install podman" in result.err


def test_start_leads_to_the_setting(box):
    pretend_installed(box)
    box.script("/usr/bin/podman", "echo podman $*")
    box.script("/home/alice/.local/bin/docker", "echo the Docker of alice")
    box.ok("chown -R alice: /home/alice")
    box.ok(f"git init -q ~/web; cd ~/web; touch compose.yaml; git add .; {COMMIT} -m a", "alice")

    def start(command):
        return box.run(f"cd ~/web; sudo useradm start -- {command}", "alice")

    hint = "sudo useradm set web containers on"
    assert hint in start("true").err
    assert hint not in start("true").err
    assert hint in start("docker ps").err
    box.ok(hint, "alice")
    result = start("docker ps")
    assert result.out == "podman ps\n" and "docker" not in result.err, result
