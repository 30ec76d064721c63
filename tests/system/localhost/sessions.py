"""A session that stays open, and the processes that serve its private localhost."""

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
    return int(box.ok(["pgrep", "-x", name]))
