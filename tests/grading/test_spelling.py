from grading.classes import build_rows, record_marks, start_project

from smallclass.grading.loop.heads import list_readable_cards
from smallclass.grading.loop.spelling import correct_spelling


def correct_open_cards(directory, marked_texts, open_texts):
    rows = build_rows(*marked_texts, *open_texts, question="q")
    project = start_project(directory, rows, scale="0,1")
    record_marks(project, dict.fromkeys(marked_texts, "1"))
    return correct_spelling(*list_readable_cards(project.load_state(), "q"))


def test_a_rare_misspelling_takes_the_spelling_of_a_marked_card(tmp_path):
    texts = ["by evapouration!", "evaproation of 5 mL", "condensation"]
    assert set(correct_open_cards(tmp_path, ["evaporation"] * 5, texts)) == {
        "by evaporation!",
        "evaporation of 5 mL",
        "condensation",
    }


def test_a_word_that_several_students_wrote_is_not_a_misspelling(tmp_path):
    assert correct_open_cards(tmp_path, ["cytosine"] * 9, ["cytokine"] * 2) == ["cytokine"]


def test_a_spelling_that_a_person_marked_is_kept(tmp_path):
    marked_texts = ["evaporation"] * 20 + ["evapouration"]
    assert correct_open_cards(tmp_path, marked_texts, ["by evapouration"]) == ["by evapouration"]
