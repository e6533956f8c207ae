"""People as the judge of synthetic rows."""

from collections.abc import Sequence
from threading import Lock
from typing import Literal

from pydantic import Field, PrivateAttr

from smallclass.augmentation.base import Context, Example
from smallclass.augmentation.judging import Candidate, Judge, Paused, Ruling
from smallclass.classification.review.items import ReviewItem, Suggestion
from smallclass_argilla.connection import connect
from smallclass_argilla.records import compute_record_id
from smallclass_argilla.responses import Review, read_reviews
from smallclass_argilla.sending import Destination

_FOLD_LOCK = Lock()


class PeopleJudge(Judge):
    """Sends each row once, and pauses the job until all are reviewed."""

    dataset: str
    reviewers: int | None = Field(None, ge=1)
    unreviewed: Literal["wait", "drop"] = "wait"
    """With `drop`, the job goes on with the rows that people have kept so far."""

    _reviews: dict[str, Review] = PrivateAttr(default_factory=dict)
    """Read once, so that all folds see the same rulings."""
    _waiting: set[str] = PrivateAttr(default_factory=set)

    def judge(
        self, candidates: Sequence[Candidate], labelled: Sequence[Example], context: Context
    ) -> list[Ruling]:
        items = [_build_item(candidate, context) for candidate in candidates]
        ids = list(map(compute_record_id, items))
        with _FOLD_LOCK:
            self._request_reviews(dict(zip(ids, items, strict=True)))
            waiting = {key for key in ids if not self._reviews[key].is_complete}
            self._waiting |= waiting
        if waiting and self.unreviewed == "wait":
            raise Paused(
                f"Paused: {len(self._waiting):,} synthetic rows wait for reviewers in the Argilla "
                f"dataset {self.dataset!r}. When they are done, run the same command again. To go "
                "on with those kept so far, give the judge the option unreviewed: drop."
            )
        return [
            _build_ruling(self._reviews[key], item) for key, item in zip(ids, items, strict=True)
        ]

    def _request_reviews(self, items: dict[str, ReviewItem]) -> None:
        if items.keys() <= self._reviews.keys():
            return
        with connect() as connection:
            destination = Destination(connection, self.dataset, self.reviewers)
            if destination.datasets and not self._reviews:
                reviews = filter(None, read_reviews(connection, self.dataset))
                self._reviews = {compute_record_id(review.item): review for review in reviews}
            new = {key: item for key, item in items.items() if key not in self._reviews}
            destination.send(list(new.values()))
        self._reviews |= {key: Review(item, required_count=1) for key, item in new.items()}


def _build_item(candidate: Candidate, context: Context) -> ReviewItem:
    row, source = candidate.row, candidate.source
    return ReviewItem(
        picked="synthetic",
        text=row.text,
        labels={name: criterion.labels for name, criterion in context.criteria.items()},
        question=candidate.question,
        question_text=context.question_text,
        suggestions={name: Suggestion(label=label) for name, label in row.labels.items()},
        human_labels=dict(source.labels) if source else {},
        source=source.text if source else "",
    )


def _build_ruling(review: Review, item: ReviewItem) -> Ruling:
    labels = {criterion: review.resolve_label(criterion) for criterion in item.labels}
    return labels if all(labels.values()) and not review.is_dropped else None
