"""Build a pair's candidate set from the caller's sentences or from a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice

from smallclass.errors import TooLargeError
from smallclass.ranking.agents.masked_lm import MaskedModel
from smallclass.ranking.data.candidates import CandidateSet, build_candidate_set
from smallclass.ranking.data.corpus import BUNDLED, Corpus, split_sentences
from smallclass.ranking.data.filters import FilteredSentences, filter_sentences
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import RankOptions

MAX_SENTENCES = 20_000
"""In a list. A file has no such limit."""
_CACHED_PAIRS = 128


class CandidateSource:
    """A corpus, with an LRU cache of its candidate sets."""

    def __init__(self, corpus: Corpus, note: str = "") -> None:
        """`note` is added to each candidate set that comes from `corpus`."""
        self._corpus = corpus
        self._notes = [note] if note else []
        self._get_cached = lru_cache(_CACHED_PAIRS)(self._build_from_corpus)

    def get_candidates(
        self,
        words: tuple[str, str],
        options: RankOptions,
        masked_model: MaskedModel,
        sentences: Sequence[str] | None = None,
        questions: Sequence[str] | None = None,
    ) -> CandidateSet:
        """Without `sentences`, the candidates come from the corpus."""
        if sentences is None and questions is None:
            return self._get_cached(words, options, masked_model)
        pair = Pair(*words)
        quiz = None if questions is None else _filter_texts(pair, questions, options)
        if sentences is None:
            return self._build_from_corpus(words, options, masked_model, quiz)
        spare_questions = () if quiz else self._filter_corpus(pair, options).usages
        filtered = _filter_texts(pair, sentences, options)
        return build_candidate_set(pair, filtered, options, masked_model, quiz, spare_questions)

    def _build_from_corpus(
        self,
        words: tuple[str, str],
        options: RankOptions,
        masked_model: MaskedModel,
        quiz: FilteredSentences | None = None,
    ) -> CandidateSet:
        pair = Pair(*words)
        filtered = self._filter_corpus(pair, options)
        candidate_set = build_candidate_set(pair, filtered, options, masked_model, quiz)
        return replace(candidate_set, notes=candidate_set.notes + self._notes)

    def _filter_corpus(self, pair: Pair, options: RankOptions) -> FilteredSentences:
        return filter_sentences(pair, self._corpus.find_sentences(pair), options)


@cache
def get_bundled_source() -> CandidateSource:
    note = "The sentences come from the bundled corpus, which is model-written."
    return CandidateSource(Corpus(BUNDLED), note)


def _filter_texts(pair: Pair, texts: Sequence[str], options: RankOptions) -> FilteredSentences:
    sentences = list(islice(split_sentences(texts), MAX_SENTENCES + 1))
    if len(sentences) > MAX_SENTENCES:
        raise TooLargeError(
            f"The limit is {MAX_SENTENCES:,} sentences in a list. Give only those that have one "
            "of the words, or use a file as the corpus."
        )
    return filter_sentences(pair, sentences, options)
