"""Add items to Argilla. A record that is already there is never touched."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx

from smallclass.batching import batch_by_size
from smallclass.classification.review.items import ReviewItem, ReviewRejectedError
from smallclass.errors import SmallclassError, format_names
from smallclass.progress import Progress, ignore_progress
from smallclass_argilla.connection import Connection
from smallclass_argilla.datasets import Dataset, create_dataset, find_datasets
from smallclass_argilla.records import UNNAMED, compute_record_id, to_record

_BATCH_SIZE = 500
_BATCH_CHARACTERS = 2_000_000
_BATCH_TIMEOUT_SECONDS = 600
"""On a busy server, a bulk request can exceed the default timeout of 60 seconds."""


@dataclass
class PushResult:
    added: int = 0
    present: int = 0
    """Records that an earlier push added."""
    repeats: int = 0
    """Items with the same question and text as another, whose record they share."""
    unsent: dict[str, int] = field(default_factory=dict)
    """Rows that the model could not mark, by reason."""
    links: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"Sent {self.added:,} answers to Argilla."]
        if self.present:
            lines.append(f"{self.present:,} were there already, and stay as they are.")
        if self.repeats:
            lines.append(f"{self.repeats:,} repeat another answer's text, and share its record.")
        lines += [f"{count:,} were not sent: {reason}." for reason, count in self.unsent.items()]
        return "\n".join([*lines, *(f"  {name}: {url}" for name, url in self.links.items())])


class Destination:
    """Finds or makes the dataset for each question."""

    def __init__(self, connection: Connection, name: str, reviewers: int | None = None) -> None:
        self._connection, self._name, self._reviewers = connection, name, reviewers
        self.datasets = find_datasets(connection, name)
        for dataset in self.datasets:
            if reviewers not in (None, dataset.reviewers):
                raise SmallclassError(
                    f"The Argilla dataset {dataset.name!r} has other settings: it asks for "
                    f"{dataset.reviewers} marks an answer. Drop --reviewers, or use a new name."
                )

    def check(self, item: ReviewItem) -> None:
        """Refuse to mix two mark schemes for one question, which are likely two models'."""
        question_datasets = self._find_question_datasets(item)
        if question_datasets and not any(
            candidate.has_labels(item.labels, exact_match=False) for candidate in question_datasets
        ):
            existing_labels = [
                label
                for _, options in question_datasets[0].questions.values()
                for label in options.values()
            ]
            raise SmallclassError(
                f"The Argilla dataset {question_datasets[0].name!r} has other settings: for "
                f"question {item.question or UNNAMED!r} it offers "
                f"{format_names(existing_labels)} under "
                f"{format_names(question_datasets[0].questions)}, and these answers need "
                f"{format_names(label for labels in item.labels.values() for label in labels)} "
                f"under {format_names(item.labels)}. Nothing was sent. "
                "Choose another name for the dataset."
            )

    def get_or_create_dataset(self, item: ReviewItem) -> Dataset:
        compatible = [
            candidate
            for candidate in self._find_question_datasets(item)
            if candidate.has_labels(item.labels, exact_match=False)
        ]
        compatible += [
            candidate
            for candidate in self.datasets
            if candidate.has_labels(item.labels, exact_match=True)
        ]
        if compatible:
            return compatible[0]
        reviewers = self._reviewers or next((candidate.reviewers for candidate in self.datasets), 1)
        self.datasets.append(create_dataset(self._connection, self._name, item.labels, reviewers))
        return self.datasets[-1]

    def send(self, items: Sequence[ReviewItem], progress: Progress = ignore_progress) -> PushResult:
        distinct: dict[str, ReviewItem] = {}
        for item in items:
            distinct.setdefault(compute_record_id(item), item)
        schemas = {_get_schema_key(item): item for item in distinct.values()}
        for item in schemas.values():
            # A service cannot report a conflict, so a model with a new label gets a new dataset.
            if not item.live:
                self.check(item)
        datasets_by_schema = {
            schema_key: self.get_or_create_dataset(item) for schema_key, item in schemas.items()
        }
        items_by_dataset = defaultdict(list)
        for item in distinct.values():
            items_by_dataset[datasets_by_schema[_get_schema_key(item)]].append(item)
        result = PushResult(repeats=len(items) - len(distinct))
        progress("Sending", 0, len(distinct))
        for dataset, dataset_items in items_by_dataset.items():
            result.links[dataset.name] = dataset.url
            for batch in batch_by_size(
                dataset_items, lambda item: len(item.text), _BATCH_CHARACTERS, _BATCH_SIZE
            ):
                present = _add_records(
                    dataset, [to_record(item, dataset.questions) for item in batch]
                )
                result.added = result.added + len(batch) - present
                result.present = result.present + present
                progress("Sending", result.added + result.present, len(distinct))
        return result

    def _find_question_datasets(self, item: ReviewItem) -> list[Dataset]:
        return [
            candidate
            for candidate in self.datasets
            if (item.question or UNNAMED) in candidate.question_names
        ]


def _get_schema_key(item: ReviewItem) -> tuple[object, ...]:
    return item.question, *item.labels.items()


def _add_records(dataset: Dataset, records: list[dict[str, Any]]) -> int:
    """Return the number of existing records. The SDK's `log` would overwrite them."""
    path = f"{dataset.path}/records/bulk"
    try:
        dataset.connection.request(
            "POST", path, json={"items": records}, timeout=_BATCH_TIMEOUT_SECONDS
        )
    except httpx.HTTPStatusError as error:
        if error.response.status_code not in (413, 422):
            raise
        if not (
            duplicate_match := re.search(r"same external ids: ([0-9a-f, ]+)", error.response.text)
        ):
            raise ReviewRejectedError(
                f"Argilla refused records for {dataset.name!r} with status "
                f"{error.response.status_code}. Check whether its settings were changed."
            ) from None
        # A PUT with only the id changes nothing, but indexes a record that an outage left out.
        present = set(duplicate_match[1].split(", "))
        items = [{"external_id": i} if (i := r["external_id"]) in present else r for r in records]
        dataset.connection.request(
            "PUT", path, json={"items": items}, timeout=_BATCH_TIMEOUT_SECONDS
        )
        return len(present)
    return 0
