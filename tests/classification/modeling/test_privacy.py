"""A saved model neither confirms a sentence that one student wrote nor completes it.

Unrelated sentences are planted among the marked answers. Each stored part of the model then scores
candidates, as someone who holds the model could.
"""

import random
import re
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pytest
from support import read_example_rows

import smallclass
from smallclass.classification.modeling.features import NGRAM_BLOCK

SENTENCE_COUNT = 24
CANDIDATE_COUNT = 50
SCORERS = ["vocabulary", "ngram_presence", "ngram_magnitude", "centroids", "prediction"]


@dataclass(frozen=True)
class Sentence:
    prefix: str
    last_words: list[str]
    """The first is the one that was written."""
    label: str

    @property
    def candidates(self):
        return [f"{self.prefix} {word}" for word in self.last_words]


def generate_sentences(rng):
    corpus = files("smallclass.ranking.data").joinpath("corpus.txt").read_text(encoding="utf-8")
    lines = [line for line in corpus.splitlines() if len(line.split()) > 7 and line[0] != "#"]
    prefixes = [line.rsplit(maxsplit=1)[0] for line in rng.sample(lines, SENTENCE_COUNT)]
    used_text = " ".join([*prefixes, *(row["text"] for row in read_example_rows("puddle"))]).lower()
    words = sorted({w for w in re.findall(r"\b[a-z]{6,}\b", corpus) if w not in used_text})
    rng.shuffle(words)
    decoys = words[SENTENCE_COUNT:]
    return [
        Sentence(prefix, [word, *rng.sample(decoys, CANDIDATE_COUNT - 1)], rng.choice("012"))
        for prefix, word in zip(prefixes, words, strict=False)
    ]


def score_candidates(model, sentence):
    """For each scorer, (candidates,) scores that are higher for a likelier training answer."""
    predictor = model.get_predictor(model.find_question("puddle"))
    texts, encoders = sentence.candidates, model.artifact.encoders
    extractors = {extractor.kind: extractor for extractor in predictor.head_set.extractors}
    ngrams = extractors["ngrams"]
    buckets = ngrams.transform(ngrams.encode(texts, encoders))[NGRAM_BLOCK]
    magnitudes = np.abs(predictor.head_set.heads["label"].weights[NGRAM_BLOCK]).sum(axis=1)
    encoder = extractors["sentence"]
    cosines = [encoder.centroids.compute_cosines(e) for e in encoder.encode(texts, encoders)]
    probabilities = predictor.predict_probabilities(texts)["label"].probabilities
    checker = predictor.input_checker
    return {
        "vocabulary": checker.statistics.median_known - checker.measure_novelty(texts),
        "ngram_presence": [np.mean(magnitudes[row] > 0) for row in buckets],
        "ngram_magnitude": [np.mean(magnitudes[row]) for row in buckets],
        "centroids": [row[-1].max() for row in cosines],
        "prediction": probabilities[:, int(sentence.label)],
    }


def train_with_sentences(sentences, directory, **options):
    rows = [{"text": row["text"], "label": row["label"]} for row in read_example_rows("puddle")]
    rows += [{"text": sentence.candidates[0], "label": sentence.label} for sentence in sentences]
    smallclass.train(rows, directory, **options)
    return smallclass.load(directory)


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """For each scorer, (sentences, candidates)."""
    sentences = generate_sentences(random.Random(0))
    model = train_with_sentences(sentences, tmp_path_factory.mktemp("privacy") / "model")
    scored = [score_candidates(model, sentence) for sentence in sentences]
    return {name: np.array([row[name] for row in scored]) for name in SCORERS}


@pytest.mark.parametrize("scorer", SCORERS)
def test_the_last_word_of_a_sentence_is_rarely_recovered(scores, scorer):
    """Weights that are fitted on a sentence always favour it a little, so chance is not reached."""
    is_best = scores[scorer] == scores[scorer].max(axis=1, keepdims=True)
    assert np.mean(is_best[:, 0] / is_best.sum(axis=1)) < 0.35


@pytest.mark.parametrize(
    ("scorer", "complete_score"), [("vocabulary", 1), ("ngram_presence", 1), ("centroids", 0.99)]
)
def test_no_stored_part_contains_a_whole_sentence(scores, scorer, complete_score):
    assert scores[scorer][:, 0].max() < complete_score


def test_ngrams_that_one_answer_has_leave_no_trace_without_an_encoder(tmp_path):
    stored = []
    for word in ("zqxjkv", "qzjxvk"):
        sentence = Sentence("the water is gone and my locker code is", [word], "0")
        model = train_with_sentences([sentence], tmp_path / word, preset="instant")
        predictor = model.get_predictor(model.find_question(None))
        weights = predictor.head_set.heads["label"].weights
        stored.append({**predictor.input_checker.to_tensors(), **weights})
    np.testing.assert_equal(*stored)


def test_a_sentence_that_one_student_submitted_twice_is_not_counted(tmp_path):
    sentence = Sentence("my brother keeps tarantulas under his bed", ["upstairs"], "0")
    model = train_with_sentences([sentence, sentence], tmp_path / "model", preset="instant")
    checker = model.get_predictor(model.find_question(None)).input_checker
    assert np.equal(*checker.measure_novelty(["tarantulas", "scorpions"]))
