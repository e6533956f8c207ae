"""A snapshot of a project: which mark each answer has, and where it came from."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, takewhile
from typing import Literal, NamedTuple

from smallclass.classification.data.labels import Labels, normalize_label
from smallclass.grading.data.cards import Card, CardIndex
from smallclass.grading.data.sources import AnswerRow
from smallclass.grading.store.audit import Audit, Proposal, is_conclusive

MarkSource = Literal["person", "file", "model", "blank"]


class FinalMark(NamedTuple):
    label: str
    source: MarkSource


class Decision(NamedTuple):
    """None leaves the label or the comment as it is."""

    card: Card
    label: str | None = None
    comment: str | None = None


class StoredAudit(NamedTuple):
    id: int
    attempt: int
    failed: bool
    sample: list[Proposal]
    remainder: list[Proposal]


class ProjectState:
    def __init__(
        self, index: CardIndex, decisions: Iterable[Decision], audits: Iterable[StoredAudit]
    ) -> None:
        self.index, self.settings, self.questions = index, index.settings, index.questions
        self.human_marks: dict[Card, FinalMark] = {}
        self.comments: dict[Card, str] = {}
        for card in index.cards.values():
            if card.file_labels and (_is_unanimous(card) or card.file_labels.total() == card.count):
                self.human_marks[card] = FinalMark(card.file_labels.most_common(1)[0][0], "file")
        for card, label, comment in decisions:
            if label is not None:
                self.human_marks[card] = FinalMark(label, "person")
            if comment is not None:
                self.comments[card] = comment
        self.audits = [self._evaluate_audit(audit) for audit in audits]
        self.marks = {
            proposal.card: FinalMark(proposal.label, "model")
            for audit in self.audits
            if audit.status == "passed"
            for proposal in audit.remainder
        }
        for question in self.questions.values():
            for card in question.cards:
                if card.is_blank and (label := self.get_labels(question.name).find_no_credit()):
                    self.marks[card] = FinalMark(label, "blank")
        self.marks |= self.human_marks

    @cached_property
    def _inferred_labels(self) -> dict[str, Labels]:
        cells: dict[str, list[str]] = {n: [] for n, q in self.questions.items() if not q.scale}
        for card, mark in self.human_marks.items():
            if card.question in cells:
                cells[card.question].append(mark.label)
        pooled = Labels.from_cells(chain.from_iterable(cells.values()))
        return {
            n: Labels.from_cells(own) if pooled.is_mixed else pooled for n, own in cells.items()
        }

    def get_labels(self, question: str) -> Labels:
        """The declared scale, or else the marks so far: of all questions, if they are of a kind."""
        scale = self.index.all_questions[question].scale
        return scale or self._inferred_labels.get(question, Labels(()))

    def get_points(self, question: str, label: str) -> float | None:
        """The label's numeric value, or None if the labels have no known order."""
        labels = self.get_labels(question)
        if (index := labels.get_index(label)) < 0:
            return None
        if labels.values:
            return labels.values[index]
        points: dict[str | None, float] = {labels.find_no_credit(): 0, labels.find_full_credit(): 1}
        return points.get(labels.names[index])

    def get_answer_mark(self, answer: AnswerRow) -> FinalMark | None:
        """The card's mark, except where the file itself marks equal answers differently."""
        card = self.index.get_card(answer)
        mark = self.marks.get(card)
        if answer.label and not _is_unanimous(card) and (own := self.index.get_file_label(answer)):
            is_overruled = (
                mark and mark.source == "person" and card.file_labels.total() == card.count
            )
            return mark if is_overruled else FinalMark(own, "file")
        return mark

    def list_open_cards(self, question: str) -> list[Card]:
        return [card for card in self.questions[question].cards if card not in self.marks]

    def count_answers(self, question: str | None = None) -> tuple[int, int]:
        """The numbers of answers with a final mark and of all answers."""
        names = self.questions if question is None else [question]
        cards = [card for name in names for card in self.questions[name].cards]
        return sum(c.count for c in cards if c in self.marks), sum(c.count for c in cards)

    @property
    def is_finished(self) -> bool:
        return not any(map(self.list_open_cards, self.questions))

    def _agrees(self, proposal: Proposal) -> bool:
        question, label = proposal.card.question, self.human_marks[proposal.card].label
        if normalize_label(label) == normalize_label(proposal.label):
            return True
        first, second = (self.get_points(question, name) for name in (label, proposal.label))
        if first is None or second is None:
            return False
        return abs(first - second) <= self.settings.tolerance + 1e-9

    def _evaluate_audit(self, stored: StoredAudit) -> Audit:
        marked = takewhile(lambda proposal: proposal.card in self.human_marks, stored.sample)
        agreements = [self._agrees(proposal) for proposal in marked]
        weights = [proposal.weight for proposal in (*stored.sample, *stored.remainder)]
        status: Literal["waiting", "inconclusive", "passed", "failed"]
        if stored.failed:
            status = "failed"
        elif len(agreements) < len(stored.sample):
            status = "waiting"
        elif is_conclusive(weights, agreements, self.settings.agreement, stored.attempt):
            status = "passed"
        else:
            status = "inconclusive"
        return Audit(stored.id, stored.attempt, stored.sample, stored.remainder, agreements, status)


def _is_unanimous(card: Card) -> bool:
    return len(set(map(normalize_label, card.file_labels))) <= 1
