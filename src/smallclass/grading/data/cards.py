"""A project's questions, each with one card for every set of equal answers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from smallclass.classification.data.labels import Labels
from smallclass.classification.data.scale import Scale
from smallclass.errors import SmallclassError, format_names
from smallclass.grading.config import QuestionSettings, Settings
from smallclass.grading.data.equality import compute_answer_key
from smallclass.grading.data.sources import AnswerRow, Source
from smallclass.store.manifest import compute_digest
from smallclass.tables.marks import is_excused, is_placeholder
from smallclass.text.words import is_blank, normalize_text


@dataclass(eq=False)
class Card:
    id: str
    question: str
    text: str
    """The first of the equal answers."""
    count: int = 0
    file_labels: Counter[str] = field(default_factory=Counter)
    """The marks that the input files give these answers."""

    @cached_property
    def is_blank(self) -> bool:
        return is_blank(self.text)


@dataclass(eq=False)
class QuestionCards:
    name: str
    settings: QuestionSettings
    scale: Labels | None
    """None where no scale is declared."""
    cards: list[Card] = field(default_factory=list)


class CardIndex:
    """The part of a project's state that does not depend on decisions."""

    def __init__(
        self,
        sources: Sequence[Source],
        settings: Settings,
        question_settings: Mapping[str, Mapping[str, object]],
    ) -> None:
        self.sources, self.settings = sources, settings
        self.all_questions: dict[str, QuestionCards] = {}
        self.cards: dict[str, Card] = {}
        self._cards_by_text: dict[tuple[str, str], Card] = {}
        self._file_labels: dict[str, Labels] = {}
        answers_by_question = defaultdict(list)
        for source in sources:
            for answer in source.answers:
                answers_by_question[normalize_text(answer.question)].append((source, answer))
        for entries in answers_by_question.values():
            self._add_question(entries, question_settings.get(entries[0][1].question, {}))
        self.questions = {n: q for n, q in self.all_questions.items() if q.settings.included}

    def find_card(self, question: str, text: str) -> Card | None:
        if card := self._cards_by_text.get((question, text)):
            return card
        return self.cards.get(self._compute_card_id(question, text))

    def get_card(self, answer: AnswerRow) -> Card:
        return self._cards_by_text[answer.question, answer.text]

    def get_file_label(self, answer: AnswerRow) -> str:
        """The answer's mark in its file, in the scale's spelling. Blank where it has none."""
        labels = self._file_labels[self.get_card(answer).question]
        if (index := labels.get_index(answer.label)) >= 0 and not is_placeholder(answer.label):
            return labels.names[index]
        return "" if is_placeholder(answer.label) or is_excused(answer.label) else answer.label

    def _compute_card_id(self, question: str, text: str) -> str:
        key = "" if is_blank(text) else compute_answer_key(text, self.settings.exact)
        # The prefix stops a spreadsheet from reading the id as a number.
        return "k" + compute_digest([normalize_text(question), key])

    def _add_question(
        self, entries: Sequence[tuple[Source, AnswerRow]], edited: Mapping[str, object]
    ) -> None:
        answers = [answer for _, answer in entries]
        from_file = {
            "wording": next((answer.wording for answer in answers if answer.wording), ""),
            "reference": next((answer.reference for answer in answers if answer.reference), ""),
        }
        settings = QuestionSettings.validate_options({**from_file, **edited})
        scale_text = settings.scale or self.settings.scale
        scale = Scale.parse(scale_text).to_labels(a.label for a in answers) if scale_text else None
        question = QuestionCards(answers[0].question, settings, scale)
        self.all_questions[question.name] = question
        self._file_labels[question.name] = scale or Labels.from_cells(a.label for a in answers)
        for source, answer in entries:
            if not (card := self.find_card(answer.question, answer.text)):
                card_id = self._compute_card_id(question.name, answer.text)
                card = self.cards[card_id] = Card(card_id, question.name, answer.text)
                question.cards.append(card)
            self._cards_by_text[answer.question, answer.text] = card
            card.count += 1
            if answer.label and (label := self.get_file_label(answer)):
                if scale and settings.included and label not in scale.names:
                    raise SmallclassError(
                        f"{source.table.name}, row {answer.row_number}: the mark {label[:40]!r} "
                        f"is not on the scale {format_names(scale.names)}. Correct one of them."
                    )
                card.file_labels[label] += 1
