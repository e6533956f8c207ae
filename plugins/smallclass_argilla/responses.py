"""The reviewers' responses to each item, and the rule that resolves disagreements."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from smallclass.classification.review.items import ReviewItem
from smallclass.errors import NotFoundError, SmallclassError
from smallclass.progress import Progress, ignore_progress
from smallclass_argilla.connection import Connection
from smallclass_argilla.datasets import PLACEHOLDER_LABEL, find_datasets
from smallclass_argilla.records import COMMENT, from_record, get_question_name


@dataclass
class Review:
    item: ReviewItem
    required_count: int
    """How many reviewers the dataset asks for."""
    marks: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each reviewer who submitted, the label for each criterion."""
    administrators: set[str] = field(default_factory=set)
    """The owners and admins among them."""
    discards: list[str] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return len(self.marks) + len(self.discards) >= self.required_count

    def get_votes(self, criterion: str) -> dict[str, str]:
        return {name: marks[criterion] for name, marks in self.marks.items() if criterion in marks}

    def resolve_label(self, criterion: str) -> str:
        """The majority label. Owners and admins break a tie. Blank if the tie remains."""
        votes = self.get_votes(criterion)
        administrator_votes = Counter(
            label for name, label in votes.items() if name in self.administrators
        )
        weights = {
            label: (n, administrator_votes[label]) for label, n in Counter(votes.values()).items()
        }
        best = [label for label, weight in weights.items() if weight == max(weights.values())]
        return best[0] if len(best) == 1 and best[0] != PLACEHOLDER_LABEL else ""

    @property
    def is_dropped(self) -> bool:
        """A discard is no mark. For a synthetic row, it is also a vote against the row."""
        against = self.item.picked == "synthetic" and len(self.discards) >= len(self.marks)
        return bool(self.discards) and (against or not self.marks)


def read_reviews(
    connection: Connection, name: str, progress: Progress = ignore_progress
) -> list[Review | None]:
    """One per record, in insertion order. None for a foreign or modified record."""
    datasets = find_datasets(connection, name)
    if not datasets:
        known = [entry.name for entry in connection.workspace.datasets]
        raise NotFoundError(
            f"dataset in workspace {connection.workspace.name!r} named", name, known
        )
    current_user = connection.request("GET", "/me")
    # An owner may review in a workspace without being a member of it.
    users_path = (
        "/users"
        if current_user["role"] == "owner"
        else f"/workspaces/{connection.workspace.id}/users"
    )
    users = {user["id"]: user for user in connection.request("GET", users_path)["items"]}
    reviews = []
    for dataset in datasets:
        # By id, since pages overlap if records arrive meanwhile.
        reviews_by_order, total = {}, 0
        for records, total in dataset.iterate_pages():
            for record in records:
                order = record["inserted_at"], record["external_id"] or record["id"]
                reviews_by_order[order] = _parse_review(record, dataset.reviewers, users)
            progress(f"Reading {dataset.name}", len(reviews_by_order), total)
        if len(reviews_by_order) < total:
            raise SmallclassError(f"{dataset.name!r} changed while it was being read. Try again.")
        reviews += [reviews_by_order[order] for order in sorted(reviews_by_order)]
    return reviews


def _parse_review(
    record: Mapping[str, Any], required_count: int, users: Mapping[str, Any]
) -> Review | None:
    if (item := from_record(record)) is None:
        return None
    review = Review(item, required_count)
    for response in sorted(
        record["responses"], key=lambda entry: (entry["inserted_at"], entry["id"])
    ):
        # A deleted user's responses stay, without a user.
        unknown = {"username": response.get("user_id") or response["id"], "role": ""}
        user = users.get(response.get("user_id"), unknown)
        values = {name: answer["value"] for name, answer in (response.get("values") or {}).items()}
        name = user["username"]
        # A discarded response holds the suggested label, which nobody chose.
        if response["status"] == "discarded":
            review.discards.append(name)
        elif response["status"] == "submitted":
            question_names = {criterion: get_question_name(criterion) for criterion in item.labels}
            review.marks[name] = {
                c: values[key] for c, key in question_names.items() if key in values
            }
            review.administrators |= {name} if user["role"] in ("owner", "admin") else set()
        if response["status"] != "draft" and values.get(COMMENT):
            review.comments[name] = values[COMMENT]
    return review
