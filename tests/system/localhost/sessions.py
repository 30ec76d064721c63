"""A session that stays open, and the processes that serve its private localhost."""

from tests.machine import wait_until

NAMESPACE = "readlink /proc/self/ns/net"


class Shell:
    def __init__(self, box, name="app"):
        self.session = box.start_inside("echo; exec bash", name)

    def run(self, line):
        """Gives its output and errors, as one line."""
        print(f"echo $({{ {line}; }} 2>&1 </dev/null)", file=self.session.stdin, flush=True)
        return self.session.stdout.readline().strip()


def helpers(box):
    listed = box.run(
        "ps -o state=,comm= -C localhost-watch,localhostd,gateway,publisher"
    ).out.splitlines()
    return [line.split()[1] for line in listed if not line.startswith("Z")]


def pid_of(box, name):
    """A process that localhostd has only just made is called localhostd too."""

    def only_one():
        pids = box.run(["pgrep", "-x", "--runstates=R,S,D,T,t", name]).out.split()
        return len(pids) == 1 and int(pids[0])

    return wait_until(only_one, failure=f"there is not just one {name}")
