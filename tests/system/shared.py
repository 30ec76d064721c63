"""Files that are costly to make, and that the workers of one run share."""

import fcntl
import hashlib
import os
import tempfile
from pathlib import Path

# Names the directory that they are in.
SCRATCH_VARIABLE = "USERADM_TEST_SCRATCH"


def make_once(name, make):
    """The file or directory of that name. The first to ask for it calls make(path)."""
    scratch = os.environ[SCRATCH_VARIABLE]
    # Short, since the paths of all layers must fit in the options of one mount.
    path = Path(scratch, hashlib.sha256(name.encode()).hexdigest()[:12])
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = Path(tempfile.mkdtemp(dir=scratch), "draft")
            make(draft)
            draft.rename(path)
    return path
