import json
import subprocess
import sys
from functools import cache
from statistics import fmean

import pytest
from support import run_cli

import smallclass
from smallclass.ranking.data.corpus import BUNDLED, BUNDLED_PAIRS
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.tasks import AgentTask

LINES = BUNDLED.read_text().splitlines()


def test_the_command_prints_what_python_returns_and_needs_no_torch_or_scipy():
    without_torch = (
        "import sys; sys.modules.update(torch=None, transformers=None, optimum=None, scipy=None);"
        "from smallclass.cli.main import main; main()"
    )
    arguments = ["rank", "error", "mistake", "--sentences", BUNDLED, "--json"]
    process = subprocess.run([sys.executable, "-c", without_torch, *arguments], capture_output=True)
    assert process.returncode == 0, process.stderr
    ranking = smallclass.rank("error", "mistake", LINES[::-1])
    assert json.loads(process.stdout) == ranking.model_dump(exclude_none=True)


@cache
def rank_bundled_pair(pair):
    return smallclass.rank(*pair.split("/"), LINES)


@pytest.mark.parametrize("pair", BUNDLED_PAIRS)
def test_each_bundled_pair_gets_examples_as_written_and_best_first(pair):
    ranking = rank_bundled_pair(pair)
    assert list(ranking.examples) == pair.split("/")
    spellings_by_word = zip(ranking.examples.values(), Pair.parse(pair).spellings, strict=True)
    for examples, spellings in spellings_by_word:
        assert len(examples) == 3
        assert examples == sorted(examples, key=lambda example: -example.score)
        for example in examples:
            assert example.sentence in LINES
            assert example.sentence[example.start : example.end].lower() in spellings
    assert ranking.quiz_score >= max(0.75, ranking.random_score - 0.05)
    assert not get_example_sentences(ranking) & {item.sentence for item in ranking.practice}
    answer_indices = [item.choices.index(item.answer) for item in ranking.practice]
    assert abs(answer_indices.count(0) - answer_indices.count(1)) <= 2
    assert len(answer_indices) == 6 or "practice questions instead of 6" in ranking.notes[-1]


def test_selected_examples_outscore_random_ones_on_unseen_questions():
    """A pair's quiz has about ten questions, so only the mean over pairs is reliable."""
    rankings = list(map(rank_bundled_pair, BUNDLED_PAIRS))
    assert fmean(ranking.unseen_score - ranking.random_score for ranking in rankings) > 0.01
    assert fmean(ranking.quiz_score for ranking in rankings) > 0.95


def get_example_sentences(ranking):
    return {example.sentence for examples in ranking.examples.values() for example in examples}


def test_practice_omits_a_sentence_that_allows_both_words():
    ambiguous = ["They live in a big house.", "We saw a large dog in the park."]
    ranking = smallclass.rank("big", "large", ambiguous + LINES, practice=50)
    sentences = {item.sentence for item in ranking.practice}
    assert len(sentences) >= 6
    assert not sentences & set(ambiguous)


def test_practice_omits_a_hard_sentence_unless_the_level_admits_it():
    hard = "Please tell me more about Okonkwo, Gwendolyn and the Ljubljana palimpsest."
    for level, expected in ((None, False), ("C2", True)):
        ranking = smallclass.rank("say", "tell", [hard, *LINES], practice=50, level=level)
        assert (hard in {item.sentence for item in ranking.practice}) == expected


def test_each_rejection_replaces_one_example_and_retains_the_others():
    reject, sentences = [], get_example_sentences(smallclass.rank("say", "tell"))
    for _ in range(3):
        reject.append(min(sentences).upper()[:-1])
        updated = get_example_sentences(smallclass.rank("say", "tell", reject=reject))
        assert (sentences - updated, len(updated)) == ({min(sentences)}, 6)
        sentences = updated


def test_a_practice_question_can_be_rejected_as_it_is_printed():
    original = smallclass.rank("say", "tell").practice
    ranking = smallclass.rank("say", "tell", reject=[original[0].question, "zebra"])
    assert [item for item in original if item not in ranking.practice] == original[:1]
    assert len(ranking.practice) == 6
    assert ranking.notes[-1] == "No sentence in use contains 'zebra', so it rejected nothing."


def test_several_pairs_share_a_sheet_with_one_answer_key(tmp_path):
    options = ["--also", "job/work", "--also", "fun/funny", "--worksheet", tmp_path / "sheet.html"]
    ranking = json.loads(run_cli("rank", "make", "do", "--json", *options).stdout)
    assert ranking["also"][0] == smallclass.rank("job", "work").model_dump(
        exclude={"also", "version"}
    )
    sheet, answers = (tmp_path / "sheet.html").read_text().split('<section class="answers">')
    assert sheet.count("Choose the better word") == answers.count("<h3>") == 3


def test_the_agent_learns_from_its_examples_and_is_misled_by_swapped_ones():
    scores = AgentTask(
        agent="default", pairs=["big/large", "make/do", "say/tell"], judge=None
    ).trial()
    assert scores["random examples"] > 0.8
    assert scores["swapped examples"] < 0.2
    assert scores["swap p"] < 0.001


def test_the_worksheet_shows_sentences_as_text_and_separates_the_answers(tmp_path):
    sentences = [line.replace(".", ', said "R&D".') for line in LINES]
    ranking = smallclass.rank("big", "large", sentences, worksheet=tmp_path / "sheet.html")
    sheet, answers = (tmp_path / "sheet.html").read_text().split('<section class="answers">')
    assert "R&amp;D" in sheet
    assert "R&D" not in sheet + answers
    for item in ranking.practice:
        prefix = item.sentence.partition(", said")[0].replace("'", "&#39;")
        assert prefix in answers
        assert prefix not in sheet


def test_a_worksheet_does_not_replace_another_file(tmp_path):
    (tmp_path / "existing.html").write_text("existing")
    with pytest.raises(smallclass.SmallclassError, match=r"existing\.html"):
        smallclass.rank("big", "large", worksheet=tmp_path / "existing.html")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["big", "BIG"], "the same word"),
        (["brief", "short", "--sentences", BUNDLED], "Too few sentences for 'brief'"),
        (["big", "large", "--sentences", "absent.txt"], "no file absent.txt"),
        (["big", "large", "--reject", "e"], "No candidate is left"),
    ],
)
def test_invalid_input_exits_with_its_cause(arguments, cause):
    assert cause in run_cli("rank", *arguments, code=2).stderr
