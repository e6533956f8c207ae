import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import ROOT

from docs.commands import list_contexts
from smallclass.cli.main import build_app
from smallclass.examples import JOB, MARKED_ANSWERS, NEW_ANSWERS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"<!-- run -->\n```(sh|python)\n(.*?)```", re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def strip_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", strip_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name
)
def test_a_pages_examples_run_in_order(page, model, tmp_path):
    for file in (JOB, MARKED_ANSWERS, NEW_ANSWERS):
        shutil.copy(file, tmp_path)
    shutil.copytree(model.artifact.directory, tmp_path / "science")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in EXAMPLE.findall(page.read_text()):
        process = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == 0, code + process.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", strip_code_blocks(page)):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        assert not anchor or anchor in list_anchors(linked), target


def test_every_documented_command_line_has_existing_options():
    options = {
        context.info_name: {
            flag
            for option in context.command.params
            for flag in option.opts + option.secondary_opts
        }
        for context in list_contexts(typer.main.get_command(build_app()), "smallclass")
    }
    blocks = re.findall(r"```sh\n(.*?)```", "".join(p.read_text() for p in PAGES), re.DOTALL)
    lines = re.findall(r"^smallclass .*", "".join(blocks).replace("\\\n", " "), re.MULTILINE)
    assert lines
    for line in lines:
        names = [name for name in options if line.startswith(f"{name} ")]
        assert names, line
        flags = {word for word in shlex.split(line, comments=True) if word.startswith("--")}
        assert flags <= options[names[0]], line
