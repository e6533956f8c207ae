"""A printable page: examples and practice questions, then the answers on a separate sheet."""

from pathlib import Path

from smallclass.evaluation.page import Page
from smallclass.ranking.schema import Ranking


class Worksheet(Page):
    ranking: Ranking

    def write(self, path: Path, overwrite: bool = False) -> None:
        self.write_page(path, "ranking/worksheet.html", overwrite=overwrite)
