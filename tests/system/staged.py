"""Staged packages whose programs work without being configured."""

import subprocess
from pathlib import Path

from tests.system.shared import make_once


def decompress(box, packages, only, archive):
    """Into one tar file. Two packages may depend on the same deb."""
    debs = {}
    for package in packages:
        found = box.ok(f"ls /opt/staged/{package}/*.deb").split()
        debs.update({Path(deb).name: deb for deb in found if Path(deb).name.startswith(only)})
    script = f"for deb in {' '.join(debs.values())}; do dpkg-deb --fsys-tarfile $deb || exit; done"
    with open(archive, "wb") as output:
        subprocess.run(box.argv(script), stdout=output, check=True)


def unpack(box, *packages, only=("",)):
    """Much quicker than installing them. Each set is decompressed once in a run.

    `only` has the beginnings of the names of the debs that are wanted.
    """
    name = f"{sorted(packages)} {only}"
    archive = make_once(name, lambda path: decompress(box, packages, only, path))
    tar = "tar -C / -xi --keep-directory-symlink --exclude=./usr/share/doc"
    with open(archive, "rb") as source:
        subprocess.run(box.argv(tar), stdin=source, check=True)
