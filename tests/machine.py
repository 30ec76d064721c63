"""A throwaway Debian root in namespaces of its own, and ways to run things in it."""

import contextlib
import ctypes
import fcntl
import json
import os
import shlex
import socket
import struct
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pexpect.fdpexpect

BOOT = Path(__file__).parent / "root" / "boot"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ADMIN_PASSWORD = "correct horse"
PR_SET_CHILD_SUBREAPER = 36
# For nsenter and env, which would otherwise load a locale for every command.
BARE_ENVIRONMENT = {"PATH": PATH}


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    def json(self):
        return json.loads(self.out)


def wait_until(condition, seconds=20, failure="the condition never came true"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, failure
        time.sleep(0.03)
    return value


def as_argv(command):
    """A string is a line for bash; a list is an argv."""
    return ["bash", "-c", command] if isinstance(command, str) else list(command)


def as_user(command, user):
    """An argv that becomes `user` without PAM."""
    home = "/root" if user == "root" else f"/home/{user}"
    variables = [f"PATH={PATH}", f"HOME={home}", "LANG=C.UTF-8", "TERM=dumb"]
    # Under nohup, or in the background, the suite itself has SIGHUP or SIGINT ignored.
    clean = ["env", "-i", "--default-signal", *variables]
    become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"]
    return clean + ([] if user == "root" else become) + as_argv(command)


class Machine:
    def __init__(self, layers, beside=None):
        self.children = []
        self.syslog_socket = None
        _adopt_orphans()
        # bash, as process 1, reaps orphans; it ends when our end of its input closes.
        sharing = ["--beside", str(beside.pid)] if beside else []
        self.holder = subprocess.Popen(
            [BOOT, *sharing, ":".join(map(str, layers)), "bash", "-c", "echo ready; read"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"ready\n", "the root did not start"
        pid = self.holder.pid
        self.pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def close(self):
        self.holder.stdin.close()
        # The namespace cannot end until its stopped entrants have been reaped.
        for child in self.children:
            child.kill()
            child.wait()
        wait_until(self._has_ended, 120, f"the root whose process 1 is {self.pid} does not end")
        self.holder.stdout.close()
        if self.syslog_socket:
            self.syslog_socket.shutdown(socket.SHUT_RDWR)
            self.syslog_reader.join()
            self.syslog_socket.close()

    def _has_ended(self):
        _reap_orphans()
        return self.holder.poll() is not None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def path(self, path):
        """A file of the root. Do not use it through an absolute link, which leads outside."""
        return Path(f"/proc/{self.pid}/root") / str(path).lstrip("/")

    def read(self, path):
        return self.path(path).read_text()

    def write(self, path, text, mode=0o644):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
        self.path(path).chmod(mode)

    def script(self, path, body):
        self.write(path, f"#!/bin/bash\n{body}\n", 0o755)

    def argv(self, command, user="root"):
        """The host's argv for a command of `user` in the root."""
        enter = ["nsenter", "-t", str(self.pid), "-m", "-p", "-n", "-u", "-i", "-r", "-w"]
        return enter + as_user(command, user)

    def run(self, command, user="root", stdin="", timeout=120):
        _reap_orphans()
        done = subprocess.run(
            self.argv(command, user),
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            capture_output=True,
            timeout=timeout,
            env=BARE_ENVIRONMENT,
            start_new_session=True,
        )
        out, err = (b.decode(errors="surrogateescape") for b in (done.stdout, done.stderr))
        return Result(done.returncode, out, err)

    def ok(self, command, user="root", stdin="", timeout=120):
        result = self.run(command, user, stdin, timeout)
        assert result.status == 0, f"{command}: {result}"
        return result.out

    def start(self, command, user="root"):
        """Runs a command in the background; it ends with the root at the latest."""
        child = subprocess.Popen(
            self.argv(command, user),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=BARE_ENVIRONMENT,
            start_new_session=True,
        )
        self.children.append(child)
        return child

    def terminal(self, command="PS1='$ ' exec bash --norc -i", user="root"):
        """A command on a pty of the root's own devpts, as a pexpect object."""
        master = os.open(self.path("/dev/pts/ptmx"), os.O_RDWR | os.O_NOCTTY)
        name = _unlock_pty(master)
        inner = shlex.join(as_user(command, user))
        self.start(f"chown {user} {name}; exec setsid -wc {inner} <>{name} >&0 2>&0")
        wait_until(lambda: _has_foreground(master) or self.children[-1].poll() is not None)
        session = pexpect.fdpexpect.fdspawn(
            master, timeout=20, encoding="utf-8", codec_errors="replace"
        )
        session.name = name
        return session

    def listen_to_syslog(self):
        """Returns a function that gives the lines sent to /dev/log so far."""
        self.syslog_socket = server = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        address = str(self.path("/dev/log"))
        server.bind(address)
        os.chmod(address, 0o666)
        lines, caught_up = [], threading.Semaphore(0)

        def receive():
            while data := server.recv(65536):
                if data == b"<fence>":
                    caught_up.release()
                else:
                    lines.append(data.decode(errors="replace"))

        def so_far():
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
                client.sendto(b"<fence>", address)
            assert caught_up.acquire(timeout=20)
            return list(lines)

        self.syslog_reader = threading.Thread(target=receive, daemon=True)
        self.syslog_reader.start()
        return so_far

    def keep_as_layer(self, directory):
        """Copies what has been changed into a directory that later roots can lie on."""
        subprocess.run(["cp", "-aT", self.path("/run/changes"), directory], check=True)
        subprocess.run(["cp", "-aT", self.path("/home"), Path(directory) / "home"], check=True)
        return Path(directory)

    def add_people(self):
        """alice is an admin without a password prompt, carol one with it; bob is neither."""
        for user in ("alice", "bob", "carol"):
            self.ok(["useradd", "-m", "-s", "/bin/bash", "-K", "HOME_MODE=0700", user])
            self.ok("chpasswd -c SHA256", stdin=f"{user}:{ADMIN_PASSWORD}\n")
        self.ok("usermod -aG sudo carol")
        self.write("/etc/sudoers.d/alice", "alice ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440)

    def install(self, deb):
        self.write("/root/useradm.deb", Path(deb).read_bytes())
        self.ok("DEBIAN_FRONTEND=noninteractive dpkg -i /root/useradm.deb")

    def install_staged(self, package):
        """Installs one of the packages that tests/root/build has only downloaded."""
        self.script("/usr/sbin/policy-rc.d", "exit 101")
        self.ok(
            "SUDO_FORCE_REMOVE=yes DEBIAN_FRONTEND=noninteractive apt-get install -qq "
            f"--no-install-recommends /opt/staged/{package}/*.deb"
        )

    def add_nss_user(self, name, uid, home):
        """A user who is not in /etc/passwd, as one from LDAP is not."""
        self.ok(
            f"""set -e; cd /var/lib/extrausers
            sed -i -E '/extrausers/! s/^(passwd|group|shadow):.*/& extrausers/' /etc/nsswitch.conf
            echo {name}:x:{uid}:{uid}::{home}:/bin/bash >>passwd
            echo {name}:x:{uid}: >>group
            grep ^bob: /etc/shadow | sed s/^bob/{name}/ >>shadow
            install -d -o {uid} -g {uid} {home}"""
        )


def _adopt_orphans():
    """When an nsenter is killed, its command goes to the machine's process 1, not the root's.

    A pid namespace cannot end until all its processes are reaped, and in a container without an
    init nobody would reap that one. So this process takes the place of process 1.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def _reap_orphans():
    """An adopted child is told from one that subprocess waits for by its pid namespace."""
    ours = os.readlink("/proc/self/ns/pid")
    for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        # Another thread may reap it first.
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{child}/ns/pid") != ours:
                os.waitpid(int(child), os.WNOHANG)


def _unlock_pty(master):
    tiocsptlck, tiocgptn = 0x40045431, 0x80045430
    fcntl.ioctl(master, tiocsptlck, struct.pack("i", 0))
    return "/dev/pts/%d" % struct.unpack("i", fcntl.ioctl(master, tiocgptn, b"\0" * 4))


def _has_foreground(master):
    try:
        return os.tcgetpgrp(master) > 0
    except OSError:
        return False
