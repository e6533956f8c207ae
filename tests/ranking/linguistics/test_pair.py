import pytest

from smallclass import SmallclassError
from smallclass.ranking.linguistics.pair import Pair


def find_usage(pair, sentence):
    (usage,) = Pair.parse(pair).find_usages(sentence)
    return usage


@pytest.mark.parametrize(
    ("pair", "sentence", "swapped"),
    [
        ("error/mistake", "It was an error to go.", "It was a mistake to go."),
        ("error/mistake", "A mistake was found.", "An error was found."),
        ("error/mistake", 'He saw an "error" here.', 'He saw a "mistake" here.'),
        ("error/mistake", "Errors are common.", "Mistakes are common."),
        ("error/mistake", "THIS IS AN ERROR.", "THIS IS A MISTAKE."),
        ("error/mistake", "I made the plan error again.", "I made the plan mistake again."),
        ("cause/reason", "The reason is clear.", "The cause is clear."),
        ("big/large", "It is the biggest one.", "It is the largest one."),
        ("quick/rapid", "We need a quicker reply.", "We need a more rapid reply."),
        ("say/speak", "She said it well.", "She spoke it well."),
        ("say/speak", "She has never said it.", "She has never spoken it."),
        ("let/allow", "They won't let it.", "They won't allow it."),
        ("fit/suit", "Why can't it fit you?", "Why can't it suit you?"),
        ("come/go", "Call me when you come.", "Call me when you go."),
        ("come/go", "Have you come far?", "Have you gone far?"),
        ("leave/forget", "Have you left it?", "Have you forgotten it?"),
        ("delay/postpone", "He is delaying it.", "He is postponing it."),
        ("delay/put off", "She delays the trip.", "She puts off the trip."),
        ("frank/honest", "He is a frank man.", "He is an honest man."),
        ("odd/unique", "It is an odd case.", "It is a unique case."),
        ("odd/unusual", "It is an odd case.", "It is an unusual case."),
        ("among/between", "It lies among the trees.", "It lies between the trees."),
    ],
)
def test_a_swap_keeps_inflection_capitals_and_articles_right(pair, sentence, swapped):
    original = find_usage(pair, sentence)
    other = original.swap_word()
    assert other.sentence == swapped
    assert swapped[other.start : other.end] == original.slot.choices[other.word_index]
    assert other.swap_word() == original


@pytest.mark.parametrize(
    ("pair", "sentence"),
    [
        ("error/mistake", "It was an error to go."),
        ("cause/reason", "The cause is clear."),
        ("cause/reason", "The causes are clear."),
        ("senior/elder", "An elder member spoke."),
        ("say/tell", "They have said so."),
    ],
)
def test_a_slot_is_the_same_whichever_word_stood_in_it(pair, sentence):
    original = find_usage(pair, sentence)
    assert find_usage(pair, original.swap_word().sentence).slot == original.slot


def test_a_blank_offers_both_articles_only_where_they_differ():
    assert find_usage("error/mistake", "It is an error.").slot.format_blank("_") == "It is a/an _."
    assert find_usage("big/large", "It is a big one.").slot.format_blank("_") == "It is a _ one."


@pytest.mark.parametrize(
    ("pair", "sentence", "part_of_speech"),
    [
        ("cause/reason", "Rain can cause floods.", "verb"),
        ("cause/reason", "The main cause was rain.", "noun"),
        ("cause/reason", "It has layers that cause them to fall.", "verb"),
        ("delay/postpone", "After the storm, delays pushed the opening back.", "noun"),
        ("delay/postpone", "We waited for a delayed train.", ""),
        ("provide/offer", "The school offers courses in art.", "verb"),
        ("provide/offer", "She had two job offers.", "noun"),
        ("job/work", "Acme42 works with small firms.", ""),
        ("little/small", "They live in a little house.", "adjective"),
        ("little/small", "She was a little worried.", "adverb"),
        ("senior/elder", "He spoke to the village elders.", "noun"),
    ],
)
def test_the_part_of_speech_follows_from_the_neighbours(pair, sentence, part_of_speech):
    assert find_usage(pair, sentence).part_of_speech == part_of_speech


def test_a_form_of_both_words_is_an_example_of_neither():
    assert not Pair("lie", "lay").find_usages("He lay on the bed.")
    assert find_usage("lie/lay", "He laid it on the bed.").word_index == 1


@pytest.mark.parametrize("words", [("big", "big"), ("Big", " big "), ("errors", "error")])
def test_the_same_word_twice_is_refused(words):
    with pytest.raises(SmallclassError, match="the same word"):
        Pair(*words)


@pytest.mark.parametrize("word", ["", "a.*", 'x" OR "y', "12", "a" * 51, "a b c d e"])
def test_an_invalid_word_is_refused(word):
    with pytest.raises(SmallclassError, match="not a word"):
        Pair(word, "small")


def test_most_is_an_example_of_neither_much_nor_many():
    assert not Pair("much", "many").find_usages("It is the most likely cause, and more so now.")


def test_a_negative_contraction_is_no_usage():
    assert not Pair("win", "earn").find_usages("Dad won't lend me the car, and Mum won’t either.")
