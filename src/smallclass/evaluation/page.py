"""Write a report as one self-contained HTML page, with the same figures as JSON beside it."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from pydantic import BaseModel

from smallclass.errors import SmallclassError
from smallclass.evaluation.plots import render_interval_plot, render_line_plot
from smallclass.tables import check_output, write_output

_SIGNATURES = {".html": b'<meta name="generator" content="smallclass">', ".json": b'"smallclass"'}


class Page(BaseModel):
    """The data of a report. `generator` lets a later run know that it may replace the file."""

    generator: str = "smallclass"

    def write_page(
        self, path: Path, template: str, *, overwrite: bool = False, **context: Any
    ) -> None:
        """`template` is a path inside the package, such as "evaluation/templates/page.html"."""
        contents = {
            path: _get_environment().get_template(template).render(report=self, **context),
            path.with_suffix(".json"): self.model_dump_json(),
        }
        for file, content in contents.items():
            signature = _SIGNATURES.get(file.suffix, b"")
            with write_output(file, overwrite=overwrite, signature=signature) as temporary_path:
                temporary_path.write_text(content, encoding="utf-8")


def get_report_path(path: Path, kind: str = "report") -> Path:
    """Reports contain student text, so they are written outside the model directory."""
    path = Path(os.path.abspath(path))
    return path.with_name(f"{path.name}.{kind}.html")


def check_report_path(path: Path, overwrite: bool = False) -> Path:
    """Raise early if writing to `path` would replace anything but an unedited report."""
    if path.suffix != ".html":
        raise SmallclassError(f"A report's name ends in .html, and {path} does not.")
    for suffix, signature in _SIGNATURES.items():
        advice = "Move or delete it, or write the report under another name."
        check_output(path.with_suffix(suffix), (), overwrite, signature=signature, advice=advice)
    return path


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("smallclass", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        render_line_plot=render_line_plot, render_interval_plot=render_interval_plot
    )
    return environment
