"""Write the reviewers' marks as a table that `smallclass train` takes."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from smallclass.classification.data.provenance import ALL_ROWS, SOURCE_ROW
from smallclass.classification.data.reviewed_rows import PICKED
from smallclass.classification.review.items import ReviewItem
from smallclass.errors import NotFoundError, SmallclassError, format_names
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import Table, check_writable, write_table
from smallclass_argilla.connection import connect
from smallclass_argilla.responses import Review, read_reviews

_DISAGREEMENT = "disagreement"
_MAX_LISTED = 10
_OUTCOMES = {
    "waiting": "wait for a reviewer",
    "discarded": "were discarded",
    "foreign": "were left out, because someone else added them or changed their text",
    "settled": f"have marks that differ, settled by the rule (see the column {_DISAGREEMENT!r})",
    "tied": "have marks that are tied, so they stay unmarked until someone changes theirs",
}


@dataclass(frozen=True)
class PullResult:
    table: Table
    counts: Counter[str]
    disagreements: list[str]
    comments: list[str]
    """On discarded answers. These quote the answer, so they are kept out of logs."""

    def __str__(self) -> str:
        lines = [f"Pulled {len(self.table):,} reviewed answers."]
        lines += [
            f"{self.counts[k]:,} {description}."
            for k, description in _OUTCOMES.items()
            if self.counts[k]
        ]
        lines += [f"  {line}" for line in self.disagreements[:_MAX_LISTED]]
        if len(self.disagreements) > _MAX_LISTED:
            lines.append(f"  and {len(self.disagreements) - _MAX_LISTED:,} more")
        return "\n".join(lines)


def pull(
    dataset: str,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> PullResult:
    """Fetch all submitted responses. `model` selects one of a service's models."""
    if out is not None:
        check_writable(out, overwrite=overwrite)
    with connect() as connection:
        all_reviews = read_reviews(connection, dataset, progress)
    reviews = _filter_by_model([review for review in all_reviews if review], model)
    counts, rows, disagreements, comments = Counter(foreign=all_reviews.count(None)), [], [], []
    partly_reviewed = _find_partly_reviewed(reviews)
    for review in reviews:
        if review.marks and not review.is_dropped:
            rows.append(
                row := _build_row(review, _get_selection_method(review.item, partly_reviewed))
            )
            counts[row[_DISAGREEMENT]] += 1
            if row[_DISAGREEMENT]:
                disagreements.append(
                    f"answer {len(rows)} of the file: {_format_json(review.marks)}"
                )
        else:
            counts["discarded" if review.is_dropped else "waiting"] += 1
        if review.is_dropped and review.comments:
            comments.append(f"Discarded {review.item.text[:40]!r}: {_format_json(review.comments)}")
    # An empty table has the columns too.
    empty = (
        reviews[0]
        if reviews
        else Review(ReviewItem(picked="all", text="", labels={"label": ()}), 1)
    )
    table = Table.from_records(rows or [_build_row(empty, "")], dataset).take(range(len(rows)))
    if out is not None:
        write_table(table, out, overwrite=overwrite)
    return PullResult(table, counts, disagreements, comments)


def _filter_by_model(reviews: list[Review], model: str | None) -> list[Review]:
    if model is not None:
        if model not in (known := {review.item.model for review in reviews}):
            raise NotFoundError("model in this dataset named", model, known - {""})
        return [review for review in reviews if review.item.model == model]
    if len(served := {review.item.model for review in reviews if review.item.live}) > 1:
        raise SmallclassError(
            f"The dataset has answers for several models: {format_names(sorted(served))}. "
            "Choose one with --model."
        )
    return reviews


def _find_partly_reviewed(reviews: Sequence[Review]) -> set[str]:
    """The questions of which people have not seen every answer that `--all` sent.

    Where an earlier push took the doubtful ones, those that `--all` added are the easy ones.
    """
    return {
        review.item.question
        for review in reviews
        if review.item.picked in ("doubtful", "audit")
        or (review.item.picked == "all" and not (review.marks or review.discards))
    }


def _get_selection_method(item: ReviewItem, partly_reviewed: set[str]) -> str:
    if item.picked == "all" and item.question in partly_reviewed:
        return "doubtful" if item.reasons else "audit"
    return item.picked


def _build_row(review: Review, picked: str) -> dict[str, str]:
    item = review.item
    row = {name: getattr(item, role) for role, name in item.columns.items()}
    resolved = {criterion: review.resolve_label(criterion) for criterion in item.labels}
    differing = [name for name in item.labels if len(set(review.get_votes(name).values())) > 1]
    row |= resolved | {PICKED: picked}
    for criterion in item.labels:
        suggestion = item.suggestions.get(criterion)
        row[f"{criterion}_suggested"] = suggestion.label if suggestion else ""
        row[f"{criterion}_marks"] = _format_json(review.get_votes(criterion))
    tied = not all(resolved[criterion] for criterion in differing)
    row[_DISAGREEMENT] = "tied" if tied else "settled" if differing else ""
    row["reviewer_comments"] = _format_json(review.comments) if review.comments else ""
    # A pipeline's rows depend on all labelled rows, so no fold may train on them.
    return row | ({SOURCE_ROW: ALL_ROWS} if picked == "synthetic" else {})


def _format_json(content: object) -> str:
    return json.dumps(content, ensure_ascii=False)
