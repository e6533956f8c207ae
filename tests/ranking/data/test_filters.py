import pytest

from smallclass.ranking.data.filters import filter_sentences
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import RankOptions


def get_reason(pair, sentence, **options):
    filtered = filter_sentences(Pair.parse(pair), [sentence], RankOptions(**options))
    assert len(filtered.usages) + filtered.left_out.total() == 1
    return next(iter(filtered.left_out), None)


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("We drove to Little Rock on Monday.", "part of a name"),
        ("Little Richard sang on the radio.", "part of a name"),
        ("It is a small-scale farm in Wales.", "part of a compound"),
        ("and then a small dog came in.", "not a whole sentence"),
        ("A small dog came in and", "not a whole sentence"),
        ("It is a small town (see the map.", "not a whole sentence"),
        ("It covers a small area of , near the sea.", "not a whole sentence"),
        ("This is a <b>small</b> problem for us.", "not a whole sentence"),
        ("The small box has a [MASK] in it.", "not a whole sentence"),
        ("Too small.", "too short or long"),
        ("A small dog ran " + "and ran " * 20 + "home.", "too short or long"),
        ("The little boy had a small dog.", "has the words more than once"),
        ('Here is a sentence with "small" in it.', "mentions the word"),
        ("Small means not big in size.", "mentions the word"),
        ("Small dogs often bark a lot.", None),
    ],
)
def test_a_malformed_sentence_is_left_out_with_its_reason(sentence, reason):
    assert get_reason("little/small", sentence) == reason


@pytest.mark.parametrize(
    ("pair", "sentence", "reason"),
    [
        ("make/do", "She did not go to the party.", "auxiliary verb"),
        ("make/do", "Do you like green tea?", "auxiliary verb"),
        ("make/do", "Where does the bus stop?", "auxiliary verb"),
        ("make/do", "He did eventually return to Spain.", "auxiliary verb"),
        ("make/do", "She runs faster than he does.", "auxiliary verb"),
        ("make/do", "They were happy to do so.", "auxiliary verb"),
        ("have/own", "We have never seen the sea.", "auxiliary verb"),
        ("have/own", "You have to leave now.", "auxiliary verb"),
        ("have/own", "They have two dogs.", None),
        ("make/do", "She does her homework at night.", None),
        ("make/do", "Do your best in the test.", None),
        ("make/do", "I want to do research on birds.", None),
        ("make/do", "He made it up on the bus.", "idiom or phrasal verb"),
        ("make/do", "She made sure that we were safe.", "idiom or phrasal verb"),
        ("big/large", "The plan was, by and large, a success.", "idiom or phrasal verb"),
        ("bring/take", "The match took place on Sunday.", "idiom or phrasal verb"),
        ("rob/steal", "Rob's friends were at the party.", "part of a name"),
        ("wear/carry", "They carried on with the game.", "idiom or phrasal verb"),
        ("trip/journey", "A trip is a short visit to a place.", "mentions the word"),
        ("trip/journey", "The trip is a present from my aunt.", None),
        ("delay/put off", "We put off the trip until May.", None),
        ("traffic/transportation", "The report is about human trafficking.", "unsuitable subject"),
        ("big/large", "A large group of men was killed there.", "unsuitable subject"),
        ("big/large", "He worked in a large concentration camp.", "unsuitable subject"),
        ("big/large", "A large part of Essex has skilled workers.", None),
        ("kill/murder", "The frost killed all our plants.", None),
        ("kill/murder", "He killed the man with a gun.", "unsuitable subject"),
    ],
)
def test_auxiliaries_idioms_and_unsuitable_subjects_are_left_out(pair, sentence, reason):
    assert get_reason(pair, sentence) == reason


def test_any_subject_admits_unsuitable_subjects():
    assert get_reason("big/large", "A large army won the war.", any_subject=True) is None


@pytest.mark.parametrize(
    ("sentence", "lowest_level", "level_below"),
    [
        ("We don't live in a small house.", "A1", None),
        ("We live in a small house at the end of the road.", "A2", "A1"),
        ("The legislation had a small impact on inflation.", "B2", "A2"),
    ],
)
def test_a_level_limits_length_and_vocabulary(sentence, lowest_level, level_below):
    assert get_reason("little/small", sentence, level=lowest_level) is None
    if level_below:
        assert get_reason("little/small", sentence, level=level_below) == "above the level"


def test_sentences_are_sorted_by_difficulty():
    sentences = [
        "We live in a small house at the end of the road.",
        "Our school is a small school for the town and the farms.",
        "The legislation had a small but measurable impact on inflation.",
        "However, Zbigniew's small (1974) oeuvre, Krakow aside, is unrepresentative.",
    ]
    usages = filter_sentences(Pair("little", "small"), sentences[::-1], RankOptions()).usages
    assert [usage.sentence for usage in usages] == sentences
