"""Split each pair's sentences into training sentences and held-out questions."""

from dataclasses import dataclass

from smallclass.errors import SmallclassError
from smallclass.evaluation.splits import create_rng
from smallclass.ranking.config import AgentJob
from smallclass.ranking.data.candidates import MIN_QUESTIONS, choose_part_of_speech, group_by_word
from smallclass.ranking.data.corpus import BUNDLED, Corpus
from smallclass.ranking.data.filters import Deduplicator, filter_sentences
from smallclass.ranking.linguistics.pair import Pair, Usage

_TEST_FRACTION = 0.3


@dataclass(frozen=True)
class PairSplit:
    pair: Pair
    part_of_speech: str
    train: list[Usage]
    """The first word's usages, then the second's, each in random order."""
    test: list[Usage]

    def get_examples(self, max_count: int) -> list[Usage]:
        """A random sample of `train`, with up to `max_count` usages of each word."""
        return [usage for group in group_by_word(self.train) for usage in group[:max_count]]


def split_pairs(job: AgentJob) -> list[PairSplit]:
    corpus = Corpus(job.sentences or BUNDLED, job.column)
    pairs = {frozenset(str(pair).split("/")): pair for pair in map(Pair.parse, job.pairs)}
    return [split_pair(pair, read_usages(corpus, pair, job), job) for pair in pairs.values()]


def read_usages(corpus: Corpus, pair: Pair, job: AgentJob) -> tuple[str, list[list[Usage]]]:
    """Return the part of speech, and each word's filtered usages without near-duplicates."""
    usages = filter_sentences(pair, corpus.find_sentences(pair), job).usages
    part_of_speech, deduplicator = choose_part_of_speech(pair, usages, job), Deduplicator()
    groups = [list(deduplicator.filter_usages(g)) for g in group_by_word(usages, part_of_speech)]
    if (count := min(map(len, groups))) < (min_count := 2 * (job.count + MIN_QUESTIONS)):
        raise SmallclassError(
            f"Too few sentences for {pair}: one word has {count} that can be used, and "
            f"training or measuring an agent needs {min_count}. Give a larger `sentences` file."
        )
    return part_of_speech, groups


def split_pair(pair: Pair, usages: tuple[str, list[list[Usage]]], job: AgentJob) -> PairSplit:
    """`usages` comes from `read_usages`. The split depends only on it and on `job.seed`."""
    part_of_speech, groups = usages
    rng, train, test = create_rng(job.seed, "unseen", pair), [], []
    for group in groups:
        shuffled = [group[index] for index in rng.permutation(len(group))]
        test_count = min(job.quiz // 2, round(_TEST_FRACTION * len(group)))
        test += shuffled[:test_count]
        train += shuffled[test_count:][: job.max_sentences]
    return PairSplit(pair, part_of_speech, train, test)
