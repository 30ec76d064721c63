"""Makes docs/dashboard.svg from a real run, in a throwaway root. It is no part of the suite:

    make test-system PYTEST_FLAGS='-k picture -o python_files=picture.py'
"""

import html
import re
import time
from pathlib import Path

from tests.system.dashboard.pane import SETTLED, Pane

COLUMNS, ROWS = 100, 34
CELL, LINE, BORDER = 9, 19, 14
BACKGROUND, FOREGROUND = "#1b1e24", "#d8dee9"
COLOURS = {31: "#ef7b7b", 32: "#98c379", 33: "#e5c07b", 36: "#61c3d4", 39: FOREGROUND}
SWITCHES = {1: "bold", 2: "faint", 7: "reverse"}
COMMIT = "git -c user.name=A -c user.email=a@example.com commit -q"


def runs(capture):
    """Gives (row, column, text, style) for the output of `tmux capture-pane -e`."""
    style = {}
    for row, line in enumerate(capture.split("\n")):
        column = 0
        for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", line):
            for code in map(int, filter(None, codes.split(";"))):
                if code == 0:
                    style = {}
                elif code in SWITCHES:
                    style = style | {SWITCHES[code]: True}
                elif code in COLOURS:
                    style = style | {"colour": COLOURS[code]}
            yield row, column, text, style
            column += len(text)


def shapes(row, column, text, style):
    """Each word is placed by itself, and rules are lines, so that any font keeps the grid."""
    top = BORDER + row * LINE
    colour = style.get("colour", FOREGROUND)
    faint = ' opacity=".55"' if style.get("faint") else ""
    bold = ' font-weight="bold"' if style.get("bold") else ""
    if style.get("reverse") and text:
        size = f'width="{len(text) * CELL + 1}" height="{LINE}"'
        yield f'<rect x="{BORDER + column * CELL}" y="{top}" {size} fill="{colour}"/>'
        colour = BACKGROUND
    for word in re.finditer("─+|│|[^ ─│]+", text):
        x, width = BORDER + (column + word.start()) * CELL, len(word[0]) * CELL
        if word[0][0] in "─│":
            path = f"M{x + 4} {top}v{LINE}" if word[0] == "│" else f"M{x} {top + 10}h{width}"
            yield f'<path d="{path}" stroke="{colour}"{faint}/>'
        else:
            place = f'x="{x}" y="{top + 14}" textLength="{width}"'
            yield f'<text {place} fill="{colour}"{bold}{faint}>{html.escape(word[0])}</text>'


def svg(capture, columns, rows):
    width, height = columns * CELL + 2 * BORDER, rows * LINE + 2 * BORDER
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-size="15" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            "<title>useradm dashboard</title>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
            *(shape for run in runs(capture) for shape in shapes(*run)),
            "</svg>\n",
        ]
    )


def stage(box):
    """Three checkouts, with tasks that edit, serve, compute, call an API and are refused."""
    box.script(
        "/usr/local/bin/run-tests", "while :; do seq 900000 | sort -R | cksum; sleep 1; done"
    )
    for name in ("web", "billing", "handbook"):
        box.ok(
            f"""set -e; git init -q -b main ~/{name}; cd ~/{name}
            cp -r /usr/lib/python3*/{'email' if name == 'web' else 'json'} src
            git add .; {COMMIT} -m first; sudo useradm add-project {name} --from .""",
            "alice",
        )
    box.do("remove-project app --purge")
    box.do("secret set web ANTHROPIC_API_KEY", stdin="sk-example")
    box.do("allow web api anthropic")
    box.do("set billing network allowlist")
    for name, task, line in (
        ("web", "fix-login", "run-tests --watch"),
        ("web", "preview", "python3 -m http.server 3000"),
        ("billing", "invoices", "run-tests --watch"),
        ("billing", "tidy", "sed -i 1d src/tool.py src/scanner.py"),
    ):
        box.ok(f"cd ~/{name} && sudo useradm start --task {task} --detach {line}", "alice")
    work = """sed -i 1d src/[a-h]*.py; curl -s $ANTHROPIC_BASE_URL/v1/models?[1-42]; sleep 2
        sudo apt-get install -y libpq-dev; sleep 2; sudo du -sh /var/cache; sleep 1"""
    for name, line in (("web", work), ("billing", "curl -m 2 https://registry.npmjs.org/")):
        box.run(["sudo", "useradm", "enter", name, "--", "bash", "-c", line], "alice")


def test_picture(box, world):
    stage(box)
    pane = Pane(box, COLUMNS, ROWS)
    pane.open(until="Request 1 of")
    pane.wait(r"^  handbook .* 0 ")
    time.sleep(3 * SETTLED)
    Path("docs/dashboard.svg").write_text(svg(pane.text("-e", "-N"), COLUMNS, ROWS))
