"""The manual's own examples, and a first hour's work from a fresh root."""

import re
from pathlib import Path

import pytest

from tests.system import upstream
from tests.system.apt_repository import publish
from tests.system.start.test_start import checkout
from tests.system.world import World

TOP = Path(__file__).parents[3]


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", (TOP / "README.md").read_text(), re.S)


@pytest.fixture
def machine(stock, deb, repository):
    """After the README's install lines. `make deb` has made the package."""
    publish(stock, repository)
    stock.ok("apt-get update")
    stock.write(f"/home/alice/build/{deb.name}", deb.read_bytes())
    install = next(block for block in blocks("sh") if "apt install" in block)
    assert install.startswith("make deb\n")
    stock.ok("set -e; cd; " + install.removeprefix("make deb\n"), "alice", stdin="y\n")
    return stock


def test_the_readmes_session(machine):
    """tests/system/tools has the real agents."""
    machine.script("/home/alice/.local/bin/claude", "git rm -q src/where; echo Done as $USER")
    machine.ok("chown -R alice: /home/alice")
    in_checkout = f"set -e; cd {checkout(machine, '/home/alice/src/web')}\n"
    start, dashboard, *rest = re.findall(r"(?m)^\S+\$ (.*)", blocks("console")[0])
    said = machine.ok(in_checkout + start, "alice")
    screen = machine.terminal(f"export TERM=xterm; {dashboard}", "alice")
    screen.expect("web")
    screen.close()
    machine.ok(in_checkout + "\n".join(rest), "alice")
    assert "Done as proj-web" in said and machine.inside("ls src", "web") == "where\n"

    terminal = machine.terminal(user="alice")
    steps = re.findall(r"^[\w-]+\$ (.*)\n((?:(?![\w-]+\$ ).*\n)*)", blocks("console")[1], re.M)
    assert len(steps) > 3
    for command, output in steps:
        terminal.expect(r"\$ $")
        terminal.sendline(command)
        for line in output.splitlines():
            terminal.expect(re.sub("[0-9a-f]{12}", "[0-9a-f]{12}", re.escape(line)))
    assert [item["package"] for item in machine.show("web")["installed"]] == ["jq", "libjq"]


def test_a_first_hour(machine):
    world = World(machine)
    upstream.create(machine)
    url = upstream.serve(machine, "ssh")
    machine.ok(f"sudo useradm add-project web --remote {url}", "alice")
    machine.ok("sudo useradm allow web push 'agent/*'", "alice")

    def work(line):
        return machine.run(["sudo", "useradm", "enter", "web", "--", "bash", "-lec", line], "alice")

    installed = work(
        """curl -fsS https://good.test/toolchain > /tmp/download; mkdir -p ~/.local/bin
        printf '#!/bin/sh\\nmkdir -p out; cp src/* out; dpkg -s jq\\n' > ~/.local/bin/compile
        chmod +x ~/.local/bin/compile"""
    )
    assert installed.status == 0, installed
    assert "not installed" in work("compile").err
    refusal = work("sudo apt-get install -y jq").err
    machine.ok(re.search("once: +(.*)", refusal)[1], "alice")
    assert work("sudo apt-get install -y jq; compile").status == 0

    world.serve("web", "http:3000")
    world.reaches("+alice", "http localhost 3000")
    pushed = work(
        "git switch -c agent/first; git add out; git commit -m Build; git push -u origin HEAD"
    )
    assert pushed.status == 0, pushed
    assert (
        upstream.git(machine, "log -1 --format=%an:%s agent/first").strip() == "Alice Owner:Build"
    )
    assert "useradm allow web push main" in work("git push origin HEAD:main").err
    assert work("git status --short").out == ""


def test_the_manuals_links_lead_somewhere():
    pages = [*TOP.glob("*.md"), *TOP.glob("docs/*/*.md")]
    for page in pages:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            headings = re.findall("^#+ (.*)", (page.parent / (file or page.name)).read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {file}#{anchor}"
