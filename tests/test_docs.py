import re
import shlex
from pathlib import Path

import matplotlib as mpl
import pytest

from tailwise.cli import app

ROOT = Path(__file__).parents[1]
RUNNABLE = [
    "README.md",
    "docs/architecture.md",
    "docs/monitoring.md",
    *(f"docs/{p.name}" for p in ROOT.glob("docs/walkthrough*")),
]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", sorted(RUNNABLE))
def test_the_python_runs(page, tmp_path, monkeypatch):
    mpl.use("agg")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(ROOT / page, "python"))
    assert code
    exec(compile(code, page, "exec"), {})


def test_the_commands_parse():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [line.partition("tailwise ")[2] for line in lines if "tailwise " in line]
    assert commands
    for command in commands:
        app.parse_args(shlex.split(command, comments=True), exit_on_error=False)


def test_the_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
