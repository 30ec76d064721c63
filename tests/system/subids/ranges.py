"""Giving a project its range of subordinate ids, and acting as one of them."""

from tests.system.containers.packages import pretend_installed

COUNT = 65536


def lines_of(box, owner, file="/etc/subuid"):
    """The first ids of the ranges that the file gives to `owner`."""
    lines = (line.split(":") for line in box.read(file).splitlines())
    return [int(line[1]) for line in lines if line[0] == owner and line[2] == str(COUNT)]


def containers_on(box, name="app"):
    """Returns the first id of the range."""
    pretend_installed(box)
    box.do(f"set {name} containers on")
    (first,) = lines_of(box, f"proj-{name}")
    return first


def as_id(number):
    """What root puts before a command to run it as that id, outside any user namespace."""
    return f"setpriv --reuid {number} --regid {number} --clear-groups"


# What a session puts before a command to be root in a user namespace with its range, as podman is.
# The id 1 there is the first of the range.
AS_ROOT = "unshare --map-auto --map-root-user"
AS_SUBUID = f"{AS_ROOT} {as_id(1000)}"
