"""The toy kind and the toy setting of CONTRIBUTING.md, built as that page says."""
import base64
import json
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import jsonschema
import pytest

TOP = Path(__file__).parents[3]
STATE = "/var/lib/useradm/state.json"
COMPLETE = "/usr/libexec/useradm/complete"


def follow(tree, heading):
    """Adds the section's one row and one file."""
    section = (TOP / "CONTRIBUTING.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    row, code = map(textwrap.dedent, re.findall(r"```c\n(.*?) *```", section, re.S))
    table = tree / re.search(r"`(lib/model/\w+\.h)`", section)[1]
    text, count = re.subn(r"(\tROW\(.*\))\n", rf"\1 \\\n\t{row}", table.read_text())
    assert count == 1
    table.write_text(text)
    (tree / re.search(r"Write `(.*?)`", section)[1]).write_text(code)


@pytest.mark.thorough
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a compiler")
def test_a_kind_and_a_setting_are_one_row_and_one_file_each(box, tmp_path):
    for name in ("docs", "lib", "packaging", "scripts", "shims", "useradm"):
        shutil.copytree(TOP / name, tmp_path / name)
    shutil.copy(TOP / "Makefile", tmp_path)
    follow(tmp_path, "Adding a kind of grant")
    follow(tmp_path, "Adding a setting")
    # The command needs no header of sudo's, and builds fastest without optimization.
    flags = ["CFLAGS=-O0 -Werror", "HARDENING=", "--old-file=build/include/sudo_plugin.h"]
    goals = ["build/useradm", "build/profile.schema.json"]
    subprocess.run(
        ["env", "-u", "MAKEFLAGS", "make", "-sj2", "-C", tmp_path, *flags, *goals], check=True
    )
    program = base64.b64encode((tmp_path / "build/useradm").read_bytes()).decode()
    box.ok("cp /usr/bin/useradm /root/released; base64 -d > /usr/bin/useradm", stdin=program)
    before = box.read(STATE)

    box.rejects("allow app printer a/b", "the name of a printer")
    assert "means nothing" in box.useradm("allow app printer office --auth approve").err
    box.rejects("set app pager cat", "less, more or most")
    box.do("set app pager less")
    # A version that lacks the setting must not run the project without it.
    assert box.run("/root/released show app").status == 1
    box.do("allow app printer office")

    assert "printer" in box.ok(f"{COMPLETE} allow app ''").split()
    assert "pager" in box.ok(f"{COMPLETE} set app ''").split()
    assert box.ok(f"{COMPLETE} set app pager ''").split() == ["less", "more", "most"]
    assert re.search(r"pager +less\n.*printer office", box.do("show app").out)
    assert box.show()["pager"] == "less"
    assert "Print on:\n    office\n" in box.do("status app").out
    assert "printer office (it can use up the paper)" in box.do("audit --radius").out

    exported = box.do("export").json()
    [project] = exported["projects"]
    assert project["pager"] == "less" and project["allow"] == {"printer": ["office"]}
    jsonschema.validate(exported, json.loads((tmp_path / "build/profile.schema.json").read_text()))

    box.do("revoke app printer office")
    box.do("set app pager none")
    assert box.read(STATE) == before and box.show()["pager"] is None
    box.ok("/root/released show app")
    plan = box.do("apply -", stdin=json.dumps(exported)).out
    assert "pager less" in plan and "allow printer office" in plan
    assert box.do("export").json() == exported
