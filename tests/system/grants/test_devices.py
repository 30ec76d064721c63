"""`device` grants. Every node is made in the throwaway root. Only /dev/kvm, the likes of
/dev/zero, and serial ports without hardware are ever opened."""

import json
import os
from pathlib import Path

import pytest

from tests.machine import wait_until

ZERO = "c 1 5"
# The last of USB's serial ports: with permission, opening it fails for want of hardware.
SERIAL = "c 188 511"
BY_ID = "/dev/serial/by-id/usb-Test_Board-if00"
OPENER = """
import errno, os, sys
for line in sys.stdin:
    try:
        os.close(os.open(line.strip(), os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK))
        print("allowed", flush=True)
    except OSError as error:
        absent = error.errno in (errno.ENXIO, errno.ENODEV)
        print("allowed" if absent else errno.errorcode[error.errno], flush=True)
"""


def make(box, nodes):
    lines = (
        f"mkdir -p {os.path.dirname(path)}; rm -f {path}; mknod -m 600 {path} {numbers}"
        for path, numbers in nodes.items()
    )
    box.ok("set -e; " + "; ".join(lines))


def session(box, name="app"):
    """A function that tries to open a path, always in the same session."""
    child = box.start(["useradm", "enter", name, "--", "python3", "-Sc", OPENER])

    def opens(path):
        print(path, file=child.stdin, flush=True)
        return child.stdout.readline().strip()

    return opens


def ratings(box):
    return {grant["value"]: grant["rating"] for grant in box.show()["grants"]}


def test_a_grant_opens_one_device_to_one_project_until_it_ends(box):
    make(box, {"/dev/probe": ZERO, "/dev/brief": "c 1 7", "/dev/other": "c 1 9"})
    box.do("add-project web --owner alice --network open")
    described = "stat -c '%a %u %g %Y %Z' /dev/probe; id proj-app; ls /dev"
    before = box.ok(described)
    box.do("allow app device probe")
    opens = session(box)
    assert [opens("/dev/probe"), opens("/dev/other")] == ["allowed", "EACCES"]
    assert box.inside("head -c 3 /dev/probe; ! chmod 600 /dev/probe") == "\0\0\0"
    assert "/dev/probe" in box.inside("useradm status")
    assert box.run("head -c 1 /dev/probe", "proj-app").status == 1
    assert box.ok(described) == before

    box.do("allow web device /dev/brief --for 1h")
    others = session(box, "web")
    assert [others("/dev/brief"), others("/dev/probe")] == ["allowed", "EACCES"]
    box.do("allow web device /dev/brief --for 2s")
    wait_until(lambda: others("/dev/brief") == "EACCES")

    box.do("revoke app device /dev//probe")
    assert opens("/dev/probe") == "EACCES"
    box.do("allow app device /dev/probe")
    assert opens("/dev/probe") == "allowed"

    profile = box.do("export").json()
    assert profile["projects"][0]["allow"].pop("device") == ["/dev/probe"]
    box.do("apply --prune -", stdin=json.dumps(profile))
    assert opens("/dev/probe") == "EACCES"


def test_a_serial_port_is_followed_by_its_link_and_must_stay_one(box):
    make(box, {"/dev/ttyUSB0": SERIAL})
    box.ok(f"mkdir -p /dev/serial/by-id; ln -s ../../ttyUSB0 {BY_ID}")
    box.do(f"allow app device {BY_ID}")
    assert ratings(box) == {BY_ID: "reviewed"}
    assert session(box)("/dev/ttyUSB0") == "allowed"

    box.ok(f"rm /dev/ttyUSB0 {BY_ID}")
    assert box.enter("ls /dev | grep -c ttyUSB").text == "0\n"
    box.do("apply -", stdin=box.do("export").out)

    make(box, {"/dev/ttyACM3": "c 166 255"})
    box.ok(f"ln -s ../../ttyACM3 {BY_ID}")
    assert session(box)(BY_ID) == "allowed"

    make(box, {"/dev/ttyACM3": "b 60 0"})
    result = box.enter(f"test -r {BY_ID}")
    assert result.status == 1 and f"goes without {BY_ID}: it is now a disk" in result.err


def test_a_serial_port_where_someone_is_logged_in_is_a_terminal(box):
    """No test can have a real one as its terminal, so the process's record is a stand-in."""
    make(box, {"/dev/ttyUSB0": SERIAL})
    record = f"1 (bash) S 1 1 1 {os.makedev(188, 511)} 1 0"
    pid = box.ok("sleep 60 >/dev/null 2>&1 & echo $!", "bob").strip()
    box.ok(f"echo '{record}' >/root/stat; mount --bind /root/stat /proc/{pid}/stat")
    box.rejects("allow app device /dev/ttyUSB0", "hole (terminal) with --unsafe")
    box.ok(f"umount /proc/{pid}/stat")
    box.do("allow app device /dev/ttyUSB0")


def test_the_numbers_decide_the_rating(box):
    unsafe = {
        "b 60 0": "raw-disk",
        "c 21 0": "raw-disk",
        "c 10 237": "raw-disk",
        "c 10 222": "raw-disk",
        "c 1 1": "memory",
        "c 1 11": "memory",
        "c 13 64": "input-device",
        "c 10 223": "input-device",
        "c 4 1": "terminal",
        "c 5 1": "terminal",
        "c 7 0": "terminal",
        "c 226 0": "terminal",
        "c 226 192": "terminal",
        "c 10 241": "vsock",
        "c 180 0": "hardware",
        "c 189 1": "hardware",
        "c 231 192": "hardware",
    }
    for line in box.ok("cat /proc/consoles").splitlines():
        if ":" in line:
            unsafe["c " + line.split()[-1].replace(":", " ")] = "terminal"
    for line in box.ok("cat /proc/misc").splitlines():
        if line.endswith(" vsock"):
            unsafe[f"c 10 {line.split()[0]}"] = "vsock"
    make(box, {f"/dev/ttyUSB{i}": numbers for i, numbers in enumerate(unsafe)})
    for i, hole in enumerate(unsafe.values()):
        result = box.useradm(f"allow app device /dev/ttyUSB{i}")
        assert result.status == 1 and f"hole ({hole}) with --unsafe" in result.err, result

    make(box, {"/dev/sda": ZERO, "/dev/odd": "c 60 0", "/dev/disk": "b 60 0"})
    assert box.do("allow app device /dev/sda").err == ""
    assert "unreviewed: it is a device that useradm does not know" in (
        box.do("allow app device /dev/odd").err
    )
    box.do("allow app device /dev/disk --unsafe")
    expected = {"/dev/sda": "reviewed", "/dev/odd": "unreviewed", "/dev/disk": "unsafe"}
    assert ratings(box) == expected
    assert "/dev/disk (unsafe, and accepted)" in box.do("audit --ratings --json").out

    box.ok("ln -s /dev/sda /dev/shm/link; touch /dev/file")
    terminal = box.terminal("sleep 60", "bob")
    for value, cause in {
        "/dev/missing": "no such device",
        "/dev/file": "not a device",
        "/dev/net": "a directory",
        "/dev/shm/link": "a project could change",
        "/etc/passwd": "a path in /dev",
        "/dev/../etc/passwd": "a path in /dev",
        "/dev/sda:/dev/sda": "give only /dev/sda",
        "/dev/tty*": "name each device",
        "/dev/sda,/dev/odd": "a blank between",
        "@usb": "the only preset",
        f"{terminal.name} --unsafe": "pseudo-terminal",
    }.items():
        box.rejects(f"allow app device {value}", cause)


def test_gpu_gives_render_nodes_and_not_the_screen(box):
    assert "has no GPU now" in box.do("allow app device @gpu").err
    given = {"/dev/dri/renderD191": "c 226 191", "/dev/nvidia200": "c 195 200", "/dev/dxg": ZERO}
    withheld = {"/dev/dri/card63": "c 226 63", "/dev/nvidia1": "b 60 0", "/dev/kfd": "c 60 0"}
    make(box, {**given, **withheld})
    box.script("/usr/lib/wsl/lib/nvidia-smi", "echo driver")
    usable = f"for node in {' '.join([*given, *withheld])}; do test -w $node && echo $node; done"
    assert box.inside(f"{usable}; nvidia-smi").split() == [*given, "driver"]
    box.do("revoke app device GPU")
    assert box.enter(f"{usable}; command -v nvidia-smi").out == ""


@pytest.mark.skipif(not Path("/dev/kvm").exists(), reason="this machine has no KVM")
def test_kvm_answers(box):
    make(box, {"/dev/kvm": "c 10 232"})
    ask = "import fcntl, os; print(fcntl.ioctl(os.open('/dev/kvm', os.O_RDWR), 0xAE00))"
    assert "PermissionError" in box.enter(["python3", "-Sc", ask]).err
    box.do("allow app device /dev/kvm")
    assert ratings(box) == {"/dev/kvm": "reviewed"}
    assert box.inside(["python3", "-Sc", ask]) == "12\n"
