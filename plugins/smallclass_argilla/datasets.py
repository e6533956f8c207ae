"""The Argilla datasets behind one name.

A dataset offers every record the same labels, so each further set of labels gets a dataset of its
own: `biology`, `biology (labels 2)` and so on.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from itertools import count
from typing import Any

from smallclass.classification.data.labels import normalize_label
from smallclass.classification.review.items import ReviewRejectedError
from smallclass.errors import SmallclassError, format_names
from smallclass_argilla.connection import Connection, sdk
from smallclass_argilla.records import COMMENT, CONFIDENCE, FIELDS, FILTERS, get_question_name

Labels = Mapping[str, Sequence[str]]

PLACEHOLDER_LABEL = "(another label)"
"""Offered beside a lone label, since Argilla needs two. It counts as no mark."""
_MAX_NAME_LENGTH = 180
_MAX_LABEL_LENGTH = 200
_PAGE_SIZE = 1000


class Dataset:
    def __init__(self, connection: Connection, resource: Any) -> None:
        self.connection = connection
        self.name: str = resource.name
        self.path = f"/datasets/{resource.id}"
        self.url = f"{connection.url}/dataset/{resource.id}/annotation-mode"
        self.reviewers: int = resource.distribution.min_submitted
        self.questions: dict[str, tuple[str, dict[str, str]]] = {
            q.name: (
                str(q.id),
                {normalize_label(label): label for label in q.labels if label != PLACEHOLDER_LABEL},
            )
            for q in resource.questions
            if isinstance(q, sdk.LabelQuestion)
        }
        filters = {entry.name: entry.id for entry in resource.settings.metadata}
        if {field.name for field in resource.fields} != set(FIELDS) or "question" not in filters:
            raise SmallclassError(
                f"The Argilla dataset {self.name!r} has other settings than smallclass uses "
                f"(its fields are {format_names(f.name for f in resource.fields)}). "
                "It was left as it is. Choose another name for the dataset."
            )
        if any(field.use_markdown for field in resource.fields):
            raise SmallclassError(
                f"The Argilla dataset {self.name!r} has other settings than smallclass uses: "
                "Markdown is on for a field, and garbles answers. Turn it off in its settings."
            )
        self._question_filter = filters["question"]

    @cached_property
    def question_names(self) -> set[str]:
        """The values of its records' `question` metadata."""
        resource = self.connection.request(
            "GET", f"/metadata-properties/{self._question_filter}/metrics"
        )
        return {value["term"] for value in resource["values"]}

    def has_labels(self, labels: Labels, exact_match: bool) -> bool:
        expected = {
            get_question_name(name): set(map(normalize_label, names))
            for name, names in labels.items()
        }
        available = {name: set(options) for name, (_, options) in self.questions.items()}
        if exact_match:
            return expected == available
        return expected.keys() == available.keys() and all(
            expected[name] <= available[name] for name in available
        )

    def iterate_pages(self) -> Iterator[tuple[list[dict[str, Any]], int]]:
        """Yield (records with their responses, total record count), oldest first."""
        for offset in count(0, _PAGE_SIZE):
            parameters = {"offset": offset, "limit": _PAGE_SIZE, "include": "responses"}
            page = self.connection.request("GET", f"{self.path}/records", params=parameters)
            yield page["items"], page["total"]
            if offset + _PAGE_SIZE >= page["total"]:
                return


def find_datasets(connection: Connection, name: str) -> list[Dataset]:
    existing = _list_datasets(connection, name)
    return [
        Dataset(connection, entry.get()) for entry in existing.values() if entry._is_published()
    ]


def create_dataset(connection: Connection, name: str, labels: Labels, reviewers: int) -> Dataset:
    for criterion, names in labels.items():
        if max(map(len, [criterion, *names])) > _MAX_LABEL_LENGTH:
            raise ReviewRejectedError(
                f"The criterion {criterion[:80]!r} has a label or a name of over "
                f"{_MAX_LABEL_LENGTH} characters, which Argilla refuses. Shorten it and retrain."
            )
    existing = _list_datasets(connection, name)
    for title, entry in list(existing.items()):
        # A draft left by an interrupted creation. It is unpublished, so it has no records.
        if not entry._is_published() and {field.name for field in entry.get().fields} <= set(
            FIELDS
        ):
            existing.pop(title).delete()
    if name in existing and not existing[name]._is_published():
        raise SmallclassError(f"Someone is setting up {name!r} in Argilla. Choose another name.")
    titles = (name if number == 1 else f"{name} (labels {number})" for number in count(1))
    dataset = sdk.Dataset(
        name=next(title for title in titles if title not in existing),
        workspace=connection.workspace,
        settings=_build_settings(connection.client, labels, reviewers),
        client=connection.client,
    )
    return Dataset(connection, dataset.create())


def _list_datasets(connection: Connection, name: str) -> dict[str, Any]:
    if not name.strip() or len(name) > _MAX_NAME_LENGTH:
        raise SmallclassError(f"A dataset's name must have 1 to {_MAX_NAME_LENGTH} characters.")
    pattern = re.compile(rf"{re.escape(name)}( \(labels \d+\))?")
    resource = (entry for entry in connection.workspace.datasets if pattern.fullmatch(entry.name))
    return {
        entry.name: entry
        for entry in sorted(resource, key=lambda entry: (len(entry.name), entry.name))
    }


def _build_settings(client: Any, labels: Labels, reviewers: int) -> Any:
    choices = [
        sdk.LabelQuestion(
            get_question_name(criterion),
            [*names, PLACEHOLDER_LABEL] if len(names) == 1 else list(names),
            title=criterion,
            client=client,
        )
        for criterion, names in labels.items()
    ]
    comment = sdk.TextQuestion(COMMENT, title="Comment (optional)", required=False, client=client)
    return sdk.Settings(
        guidelines=files(__package__).joinpath("guidelines.md").read_text(encoding="utf-8"),
        fields=[
            sdk.TextField(name, title, use_markdown=False, required=name == "text", client=client)
            for name, title in FIELDS.items()
        ],
        questions=[*choices, comment],
        metadata=[
            *(sdk.TermsMetadataProperty(n, title=t, client=client) for n, t in FILTERS.items()),
            sdk.FloatMetadataProperty(CONFIDENCE, 0, 1, title="Lowest confidence", client=client),
        ],
        allow_extra_metadata=True,
        distribution=sdk.TaskDistribution(min_submitted=reviewers),
    )
