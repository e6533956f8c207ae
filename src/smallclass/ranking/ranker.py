"""Rank the pairs of a sheet: get candidates, select examples and add practice questions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.errors import SmallclassError, TooLargeError
from smallclass.ranking.agents.base import AdditiveAgent, SlotAgent
from smallclass.ranking.agents.finetuned import TrainedAgent
from smallclass.ranking.agents.masked_lm import MaskedModel, get_masked_model
from smallclass.ranking.agents.mean_pooled import MeanPooledEmla
from smallclass.ranking.data.candidate_source import CandidateSource
from smallclass.ranking.data.candidates import CandidateSet, TooFewSentencesError
from smallclass.ranking.data.corpus import Corpus
from smallclass.ranking.linguistics.pair import Pair, Usage
from smallclass.ranking.options import RankOptions, SheetOptions
from smallclass.ranking.practice import select_practice
from smallclass.ranking.schema import BLANK, PairRanking, Practice, RankedExample, Ranking
from smallclass.ranking.selection import Selection, select_examples
from smallclass.text.words import normalize_text

Texts = Corpus | Sequence[str] | None
SentenceGenerator = Callable[[Pair, RankOptions], list[str]]

_MIN_UNSEEN_SCORE = 0.7
"""Below this, the ranking has a warning."""


@dataclass(frozen=True)
class Ranker:
    source: CandidateSource
    encoder: str
    trained_agent: TrainedAgent | None = None
    generate_sentences: SentenceGenerator | None = None
    always_generates: bool = False
    """Otherwise sentences are generated only if `source` has too few and the caller gave none."""
    max_encoder_runs: float = math.inf
    """Per pair, for a format-1 agent, which encodes each (example, question, word)."""

    def rank(
        self,
        words: Sequence[str],
        options: SheetOptions,
        sentences: Texts = None,
        questions: Texts = None,
    ) -> Ranking:
        pairs = [Pair(*words), *map(Pair.parse, options.also)]
        masked_model = self._get_masked_model()
        agents = [
            self.trained_agent.get_selecting_agent(pair)
            if self.trained_agent
            else SlotAgent(masked_model)
            for pair in pairs
        ]
        rankings, sentences_in_use = [], []
        for pair, agent in zip(pairs, agents, strict=True):
            texts = _find_texts(sentences, pair), _find_texts(questions, pair)
            candidate_set, generated = self._get_candidates(
                pair, options.get_pair_options(), *texts
            )
            self._check_cost(candidate_set)
            rankings.append(self._rank_pair(candidate_set, generated, agent, options))
            sentences_in_use += candidate_set.candidates + candidate_set.quiz
        first, *others = rankings
        first.notes += [
            f"No sentence in use contains {text!r}, so it rejected nothing."
            for text in options.reject
            if not any(_contains(usage, text) for usage in sentences_in_use)
        ]
        return Ranking(**dict(first), also=others)

    def _get_masked_model(self) -> MaskedModel:
        stored_model = self.trained_agent and self.trained_agent.masked_model
        return stored_model or get_masked_model(self.encoder)

    def _check_cost(self, candidate_set: CandidateSet) -> None:
        run_count = 2 * len(candidate_set.candidates) * len(candidate_set.quiz)
        is_format_1 = self.trained_agent and not self.trained_agent.masked_model
        if is_format_1 and run_count > self.max_encoder_runs:
            raise TooLargeError(
                f"A format-1 agent would need {run_count:,} encoder runs, and the limit is "
                f"{self.max_encoder_runs:,}. Lower `candidates` or `quiz`."
            )

    def _get_candidates(
        self,
        pair: Pair,
        options: RankOptions,
        sentences: Sequence[str] | None,
        questions: Sequence[str] | None,
    ) -> tuple[CandidateSet, set[str]]:
        """Also return the sentences that were generated."""
        words, masked_model = (pair.words[0].typed, pair.words[1].typed), self._get_masked_model()
        if not (self.generate_sentences and self.always_generates):
            try:
                arguments = words, options, masked_model, sentences, questions
                return self.source.get_candidates(*arguments), set()
            except TooFewSentencesError:
                if not self.generate_sentences or sentences is not None or questions is not None:
                    raise
        generated = self.generate_sentences(pair, options)
        texts = [*generated, *(sentences or ())]
        try:
            candidate_set = self.source.get_candidates(
                words, options, masked_model, texts, questions
            )
        except TooFewSentencesError as error:
            raise SmallclassError(
                f"The generator wrote too few usable sentences; try a larger model. {error}"
            ) from None
        return candidate_set, set(generated)

    def _rank_pair(
        self,
        candidate_set: CandidateSet,
        generated: set[str],
        agent: AdditiveAgent,
        options: SheetOptions,
    ) -> PairRanking:
        candidates, quiz = candidate_set.candidates, candidate_set.quiz
        selection = select_for_agent(candidate_set, agent, options.count, options.reject)
        examples = [candidates[index] for index in selection.indices]
        usages, masked_model = candidates + quiz, self._get_masked_model()
        rejected = {u for u in usages if any(_contains(u, text) for text in options.reject)}
        excluded = {*examples, *rejected}
        practice = select_practice(usages, excluded, masked_model, options)

        words = [word.typed for word in candidate_set.pair.words]
        examples_by_word: dict[str, list[RankedExample]] = {word: [] for word in words}
        for index in np.argsort(-selection.example_scores, kind="stable"):
            usage = examples[index]
            examples_by_word[words[usage.word_index]].append(
                RankedExample(
                    sentence=usage.sentence,
                    score=round(float(selection.example_scores[index]), 4),
                    start=usage.start,
                    end=usage.end,
                    generated=usage.sentence in generated,
                )
            )
        left_out = dict[str, int](candidate_set.left_out.most_common())
        return PairRanking(
            words=words,
            part_of_speech=candidate_set.part_of_speech,
            examples=examples_by_word,
            quiz_score=round(selection.quiz_score, 4),
            unseen_score=round(selection.unseen_score, 4),
            random_score=round(selection.random_score, 4),
            practice=[_build_practice(usage, usage.sentence in generated) for usage in practice],
            candidates=len(candidates),
            questions=len(quiz),
            sets=selection.set_count,
            left_out=left_out | ({"rejected": len(rejected)} if rejected else {}),
            notes=candidate_set.notes + _build_notes(selection, len(practice), options, generated),
            model=self.trained_agent.name if self.trained_agent else masked_model.spec.name,
            version=self.trained_agent.version if self.trained_agent else None,
        )


def select_for_agent(
    candidate_set: CandidateSet, agent: AdditiveAgent, count: int, reject: Sequence[str] = ()
) -> Selection:
    candidates, quiz = candidate_set.candidates, candidate_set.quiz
    # A format-1 agent needs encoder runs for every further question.
    extra_questions = [] if isinstance(agent, MeanPooledEmla) else candidate_set.extra_questions
    slots = [question.slot for question in quiz + extra_questions]
    evidence = [member.compute_evidence(candidates, slots) for member in agent.get_committee()]
    rejections = [np.array([_contains(usage, text) for usage in candidates]) for text in reject]
    return select_examples(np.stack(evidence), candidates, quiz, count, rejections, extra_questions)


def _find_texts(texts: Texts, pair: Pair) -> Sequence[str] | None:
    return texts.find_sentences(pair) if isinstance(texts, Corpus) else texts


def _contains(usage: Usage, text: str) -> bool:
    """A practice question also matches as it is printed, with its blank."""
    printed = f"{usage.sentence}\0{usage.slot.format_blank(BLANK)}"
    return normalize_text(text).replace("’", "'") in normalize_text(printed).replace("’", "'")


def _build_practice(usage: Usage, generated: bool) -> Practice:
    return Practice(
        question=usage.slot.format_blank(BLANK),
        choices=list(usage.slot.choices),
        answer=usage.slot.choices[usage.word_index],
        sentence=usage.sentence,
        generated=generated,
    )


def _build_notes(
    selection: Selection, practice_count: int, options: RankOptions, generated: set[str]
) -> list[str]:
    notes = []
    if generated:
        notes.append("A language model generated sentences for this pair. Check them before use.")
    if selection.unseen_score < _MIN_UNSEEN_SCORE:
        notes.append(
            "Even the best examples taught the agent little. The words may be interchangeable "
            "in these sentences."
        )
    if practice_count < options.practice:
        notes.append(
            f"There are {practice_count} practice questions instead of {options.practice}: too "
            "few sentences suit the level and allow only one of the words."
        )
    return notes
