"""Notes on rows that were excluded or handled specially, for counting and reporting."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

MEANINGS = {
    "unmarked": "Rows not marked yet, left out",
    "excused": "Rows marked as excused or absent, left out",
    "blank": "Blank answers, left out",
    "total_row": "Final rows that hold a total or an average, left out",
    "too_long": "Answers over the length limit, left out",
    "no_question": "Rows that name no question, left out",
    "unknown_question": "Rows of a question or criterion that the model lacks, left out",
    "no_marks": "Questions with no marked answer, left out",
    "too_many_labels": "Criteria whose marks look like free text, left out",
    "picked": "Rows that are no fair sample: learned from, but never scored",
    "synthetic": "Synthetic rows: never scored, and learned from only beside their sources",
    "transferred": "Rows from another language: learned from, but never scored",
    "refused": "Rows for which the generator refused",
    "cut_off": "Rows for which the generator's reply was cut off",
    "malformed": "Rows for which the generator's reply was malformed",
    "failed": "Rows for which a call to the generator failed; a rerun tries again",
    "changed": "Rows with a variant dropped for changing a number, negation or protected phrase",
    "not_editable": "Rows with no word that the augmenter may edit: numbers, negations, symbols "
    "and protected phrases stay, and typos need a word of four letters",
    "duplicate_variant": "Rows with a variant dropped for being the same as another row",
    "too_short": "Rows too short to cut a fragment from",
    "no_partner": "Rows with no answer that earns nothing to be joined with",
    "no_zero_label": "Rows or questions not augmented, since no label earns nothing: name one "
    "with --no-credit",
    "no_question_text": "Questions whose text is missing, or too long to restate",
    "no_new_rows": "Questions with no new rows, since the labels were already balanced or the "
    "rows did not help",
    "untranslated": "Rows that could not be translated",
    "distilled": "Unmarked answers that the grader labelled and the model learned from",
    "not_distilled": "Grader labels for unmarked answers that did not help, left out",
    "grader_example": "Rows that the grader may have seen: learned from, but never scored",
    "ungraded": "Rows for which the grader gave no usable label",
    "suggestions_only": "Questions with no marked answer: suggestions only, all held for review",
    "corrected": "Marks replaced by a reviewer's",
    "recognised": "How the files were read",
    "windows": "Long answers, read in several windows",
    "respelled": "Spellings counted as another spelling of the same label",
    "single_example": "Labels with a single example, which can hardly be learned or checked",
    "one_label": "Criteria with a single label, so every answer goes to review",
    "unchecked": "Questions with too few separate answers to check, so all go to review",
    "mixed_labels": "Criteria that mix numbers and words, so all are read as names",
    "combined_labels": "Criteria whose cells combine several labels. Each combination is learned "
    "separately, so use a column per criterion, with --label for each",
    "codes": "Numeric criteria that were learned as separate labels, not as a scale",
    "multilingual": "Questions not in English, read by a multilingual encoder",
    "language": "Questions not in English: check that your encoder knows the language",
    "finetune_size": "Questions with enough answers that --finetune is worth comparing",
    "exported": "Fine-tuned encoders, exported to ONNX and checked against torch",
    "no_second_marks": "Criteria with too few second marks to compare with the first",
    "new_label": "Labels that the model never learned",
    "different_population": "Questions with marks held as the file is unlike the training rows",
    "seen_before": "Questions whose answers look like the training rows, so figures flatter",
}


@dataclass(frozen=True)
class Note:
    kind: str
    question: str = ""
    row: int | None = None
    detail: str = ""


def count_notes(notes: Iterable[Note]) -> dict[str, int]:
    counts = Counter(note.kind for note in notes)
    return {kind: counts[kind] for kind in MEANINGS if counts[kind]}
