import pytest

from smallclass import SmallclassError
from smallclass.errors import TooLargeError
from smallclass.ranking.agents.masked_lm import get_masked_model
from smallclass.ranking.data.candidate_source import (
    MAX_SENTENCES,
    CandidateSource,
    get_bundled_source,
)
from smallclass.ranking.data.corpus import BUNDLED, Corpus
from smallclass.ranking.options import DEFAULT_ENCODER, RankOptions

LINES = BUNDLED.read_text().splitlines()
AMONG = [
    "She stood among the trees.",
    "It is popular among young people.",
    "He was among friends at last.",
    "I found it among my old papers.",
    "Among other things, we discussed money.",
]
BETWEEN = [
    "Sit between your two brothers.",
    "The shop closes between one and two.",
    "There is a path between the fields.",
    "You must choose between tea and coffee.",
    "Trains run between Paris and Lyon.",
]


def get_candidates(words, *texts, **options):
    masked_model = get_masked_model(DEFAULT_ENCODER)
    return get_bundled_source().get_candidates(words, RankOptions(**options), masked_model, *texts)


def test_the_quiz_holds_no_candidate_and_no_near_copy_of_one():
    copies = [line.replace(".", " today.") for line in LINES if line.endswith(".")]
    candidate_set = get_candidates(("little", "small"), LINES + copies)
    stems = [
        u.sentence.replace(" today.", ".") for u in candidate_set.candidates + candidate_set.quiz
    ]
    assert len(set(stems)) == len(stems) > 40
    assert candidate_set.left_out["near-copy"] > 30


def test_questions_that_are_also_candidates_are_not_asked():
    with pytest.raises(SmallclassError, match=r"Too few questions.*near-copy"):
        get_candidates(("little", "small"), LINES, LINES)


def test_both_words_have_the_part_of_speech_that_they_share():
    verbs = ["Heavy rain can cause floods in the valley.", "The noise caused a lot of trouble."]
    candidate_set = get_candidates(("cause", "reason"), LINES + verbs)
    assert candidate_set.part_of_speech == "noun"
    assert candidate_set.left_out["another part of speech"] >= 2
    assert not {usage.sentence for usage in candidate_set.candidates + candidate_set.quiz} & set(
        verbs
    )
    with pytest.raises(SmallclassError, match=r"Too few sentences for 'cause' \(verb\): 2 can"):
        get_candidates(("cause", "reason"), LINES + verbs, part_of_speech="verb")


def test_five_sentences_a_word_are_enough_and_four_are_too_few(tmp_path, masked_model):
    (tmp_path / "corpus.txt").write_text("This corpus cannot supply the quiz.")
    source = CandidateSource(Corpus(tmp_path / "corpus.txt"))
    arguments = ("among", "between"), RankOptions(), masked_model
    candidate_set = source.get_candidates(*arguments, AMONG + BETWEEN)
    assert len(candidate_set.candidates) == 6
    assert "only 3 candidates" in candidate_set.notes[0]
    with pytest.raises(SmallclassError, match=r"'among': 4 can be used, and at least 5"):
        source.get_candidates(*arguments, AMONG[1:] + BETWEEN)


def test_a_few_candidates_all_compete_when_the_corpus_can_supply_the_quiz():
    sentences = [
        f"{start} {word} {end}"
        for word, ends in {
            "little": ["baby slept all night.", "bird sat on our roof.", "lamb followed her home."],
            "small": ["sum was paid in cash.", "firm won that contract.", "engine uses less fuel."],
        }.items()
        for start, end in zip(["The", "One", "This"], ends, strict=True)
    ]
    candidate_set = get_candidates(("little", "small"), sentences)
    assert {usage.sentence for usage in candidate_set.candidates} == set(sentences)
    assert {usage.sentence for usage in candidate_set.quiz} <= set(LINES)
    assert "comes from the corpus" in candidate_set.notes[0]


def test_a_sense_that_the_other_word_lacks_is_left_out():
    unrelated = "She has long championed the cause of education for women."
    candidate_set = get_candidates(("cause", "reason"), [unrelated, *LINES])
    sentences = {usage.sentence for usage in candidate_set.candidates + candidate_set.quiz}
    assert len(sentences) > 30
    assert unrelated not in sentences
    assert candidate_set.left_out["unrelated sense"] >= 1


def test_a_minority_part_of_speech_with_few_sentences_is_not_chosen():
    assert get_candidates(("fun", "funny")).part_of_speech == "any"


def test_a_list_past_the_limit_is_refused():
    with pytest.raises(TooLargeError, match="20,000 sentences"):
        get_candidates(("little", "small"), ["It is a small dog.\n" * (MAX_SENTENCES + 1)])
