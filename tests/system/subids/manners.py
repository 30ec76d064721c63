"""More ways to act as a subuid."""

from tests.system.subids.ranges import AS_SUBUID, as_id

# What a project could make for itself: a setuid program of a subuid's.
SETUID = "/opt/as-subuid"


def make_setuid(box, number):
    """Returns what the project puts before a command to be that id alone, in no user namespace."""
    box.ok(f"install -o {number} -g {number} -m 6755 /usr/bin/setpriv {SETUID}-{number}")
    return f"{SETUID}-{number} --reuid {number} --regid {number} --keep-groups"


def add_manners(world):
    """Lets the world's `who` also be an id, or "NAME/container" for a subuid in a user namespace
    of a session."""
    usual = world.command

    def command(who, argv):
        if isinstance(who, int):
            return [*as_id(who).split(), *argv], "root"
        if who.endswith("/container"):
            return usual(who.removesuffix("/container"), [*AS_SUBUID.split(), *argv])
        return usual(who, argv)

    world.command = command
    return world
