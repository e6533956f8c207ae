"""Fit one question's head and input checks on the cards that people have marked."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question, read_dataset
from smallclass.classification.data.labels import Labels
from smallclass.classification.modeling.calibration import (
    build_agreement_matrix,
    find_agreeing_ranges,
)
from smallclass.classification.modeling.embedding_cache import (
    EmbeddingCache,
    LoadedEncoders,
    load_encoder,
)
from smallclass.classification.modeling.input_checks import InputChecker, fit_input_checker
from smallclass.classification.modeling.presets import (
    choose_encoders,
    choose_entailment,
    detect_question_languages,
)
from smallclass.classification.schema import MAX_TEXT_LENGTH
from smallclass.classification.training.head_fitting import HeadFitter
from smallclass.classification.training.learners import assign_question_folds
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.evaluation.splits import create_rng
from smallclass.grading.data.cards import Card
from smallclass.grading.loop.encodings import load_encodings
from smallclass.grading.loop.spelling import correct_spelling
from smallclass.grading.store.state import ProjectState
from smallclass.tables import Table

CRITERION = "label"
_FOLD_COUNT = 5
_MAX_ENTAILMENT_CARDS = 3000
"""Entailment takes tens of milliseconds a card, so `fast` uses it only up to this many."""
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class QuestionFit:
    question: Question
    labels: Labels
    cards: list[Card]
    """The marked cards, in the order of `question.examples`, and then the open ones."""
    true_labels: Integers
    """(marked cards,) indices into `labels`."""
    folds: Integers
    probabilities: Floats
    """(cards, labels). A marked card's row comes from a fit without that card."""
    checker: InputChecker
    languages: list[str]

    @property
    def agreeing_ranges(self) -> list[tuple[int, int]] | None:
        return find_agreeing_ranges(self.labels.values, self.question.tolerance)

    @property
    def agreeing(self) -> Flags:
        """(labels, labels): whether two labels are within the tolerance."""
        return build_agreement_matrix(len(self.labels.names), self.agreeing_ranges)


def list_readable_cards(state: ProjectState, name: str) -> tuple[list[Card], list[Card]]:
    """The question's marked and open cards, without those that no model can read."""
    cards = state.questions[name].cards
    readable = [card for card in cards if not card.is_blank and len(card.text) <= MAX_TEXT_LENGTH]
    return [c for c in readable if c in state.human_marks], [
        c for c in readable if c not in state.marks
    ]


def build_question(state: ProjectState, name: str) -> tuple[TrainJob, Question]:
    """The question as training reads it, with a row for each card. It needs a marked card."""
    settings = state.questions[name].settings
    options = state.settings.model_dump(
        include={"preset", "encoder", "entailment", "seed", "agreement"}
    )
    if state.get_labels(name).values:
        options |= {
            "scale": settings.scale or state.settings.scale,
            "tolerance": state.settings.tolerance,
        }
    job = TrainJob.validate_options(options)
    marked, unmarked = list_readable_cards(state, name)
    # The input checks trust a word that two students wrote, so a repeated answer has two rows.
    labelled = [*marked, *(card for card in marked if card.count > 1)]
    rows = [[c.text, state.human_marks[c].label] for c in labelled] + [
        [c.text, ""] for c in unmarked
    ]
    table = Table(
        "the project",
        ["question", "question_text", "reference", "text", CRITERION],
        [[name, settings.wording, settings.reference, *row] for row in rows],
        list(range(1, len(rows) + 1)),
    )
    return job, read_dataset(table, job).questions[0]


class QuestionFitter:
    """Keeps each question's encodings and last fit, so a round repeats only what has changed."""

    def __init__(self, cache_path: Path | None = None) -> None:
        self._cache_path = cache_path
        self._has_nli_model = True
        self._encoders: LoadedEncoders = {}
        self._caches: dict[str, tuple[object, list[str], EmbeddingCache]] = {}
        self._fits: dict[str, tuple[object, QuestionFit]] = {}

    def fit_question(self, state: ProjectState, name: str) -> QuestionFit | None:
        """None where the question has no readable marked card, or no readable open one."""
        marked, unmarked = list_readable_cards(state, name)
        if not marked or not unmarked:
            return None
        labels = state.get_labels(name)
        true_labels = [labels.get_index(state.human_marks[card].label) for card in marked]
        key = marked, unmarked, true_labels, labels
        if name not in self._fits or self._fits[name][0] != key:
            with single_threaded:
                self._fits[name] = key, self._fit(state, name, [*marked, *unmarked], true_labels)
        return self._fits[name][1]

    def _get_cache(
        self, state: ProjectState, name: str, job: TrainJob, question: Question
    ) -> tuple[list[str], EmbeddingCache]:
        key = job.preset, job.encoder, job.entailment, question.references
        if name not in self._caches or self._caches[name][0] != key:
            languages = detect_question_languages([question])[question.name]
            is_implied = job.preset == "fast" and not job.entailment and self._has_nli_model
            is_implied &= len(state.index.cards) <= _MAX_ENTAILMENT_CARDS
            entailment = choose_entailment(job, question, languages, any_preset=is_implied)
            if entailment and is_implied:
                try:
                    load_encoder(entailment.model_name, self._encoders, is_pair=True)
                except SmallclassError as error:
                    # Typing a reference answer must not stop the marking.
                    _logger.warning("Marking without entailment. %s", error)
                    entailment, self._has_nli_model = None, False
            cache = EmbeddingCache(choose_encoders(job, languages), self._encoders, entailment)
            self._caches[name] = key, languages, cache
        return self._caches[name][1:]

    def _fit(
        self, state: ProjectState, name: str, cards: list[Card], true_labels: Sequence[int]
    ) -> QuestionFit:
        job, question = build_question(state, name)
        languages, cache = self._get_cache(state, name, job, question)
        labels, marked_count = state.get_labels(name), len(true_labels)
        marked_cards, open_texts = cards[:marked_count], question.unlabelled_texts
        if not state.settings.exact:
            open_texts = correct_spelling(marked_cards, cards[marked_count:])
        if self._cache_path:
            load_encodings(cache, [*(c.text for c in marked_cards), *open_texts], self._cache_path)
        rng = create_rng(job.seed, "grade", name)
        fitter = HeadFitter(question, question.examples, cache, {}, job.label_kind, rng)
        fitted = fitter.fit(question.examples)
        columns = [labels.get_index(label) for label in fitted.head_set.heads[CRITERION].labels]
        probabilities = np.zeros((len(cards), len(labels.names)))
        if held_out := fitted.held_out.get(CRITERION):
            is_first = held_out.sources < marked_count
            probabilities[np.ix_(held_out.sources[is_first], columns)] = held_out.probabilities[
                is_first
            ]
            predictions = fitted.predict(open_texts)[CRITERION]
            probabilities[marked_count:, columns] = predictions.probabilities
        else:
            # All marks so far are the same: Laplace's rule of succession.
            probabilities += 1 / (marked_count + len(labels.names))
            probabilities[:, true_labels[0]] *= marked_count + 1
        folds = assign_question_folds(question, _FOLD_COUNT, job.seed)
        checker = fit_input_checker(question, [], languages, [], is_saved=False).checker
        return QuestionFit(
            question,
            labels,
            cards,
            np.array(true_labels),
            folds[:marked_count],
            probabilities,
            checker,
            languages,
        )
