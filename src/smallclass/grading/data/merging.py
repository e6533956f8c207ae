"""Decide how a file relates to the files that a project already has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from smallclass.errors import SmallclassError, format_names
from smallclass.grading.data.equality import compute_answer_key
from smallclass.grading.data.sources import AnswerRow, Source
from smallclass.text.words import normalize_text

_ADVICE = "Use another --project, or pass --replace to make it this project's only input."


@dataclass(frozen=True)
class MergeResult:
    sources: list[Source]
    message: str


def merge_source(existing: Sequence[Source], new: Source) -> MergeResult:
    """A file supersedes each source whose answers it all has. Other answers are late answers."""
    if not existing:
        return MergeResult([new], "")
    new_counts = Counter(map(_identify_answer, new.answers))
    retained, superseded_count = [], 0
    for source in existing:
        missing = Counter(map(_identify_answer, source.answers)) - new_counts
        if not missing:
            superseded_count += len(source.answers)
        elif source.table.name == new.table.name:
            raise SmallclassError(
                f"{new.table.name} has changed: {missing.total():,} of the answers that the "
                "project read from it are edited or gone. If it has only late answers, rename it. "
                "If it is a corrected copy, pass --replace. Marks are kept in both cases."
            )
        else:
            retained.append(source)
    if not superseded_count:
        _check_same_quiz(retained, new)
    # Without a student, equal answers in another file are other students' answers.
    known = {_identify_answer(a) for source in retained for a in source.answers if a.student}
    added = replace(new, answers=[a for a in new.answers if _identify_answer(a) not in known])
    is_first = existing[0] not in retained
    sources = [added, *retained] if is_first else [*retained, added]
    added_count = len(added.answers) - superseded_count
    return MergeResult(sources, f"{new.table.name} adds {added_count:,} answers to the project.")


def _identify_answer(answer: AnswerRow) -> tuple[str, str, str]:
    return answer.student, normalize_text(answer.question), compute_answer_key(answer.text, True)


def _check_same_quiz(existing: Sequence[Source], new: Source) -> None:
    old_answers = [answer for source in existing for answer in source.answers]
    old_wordings, new_wordings = map(_collect_wordings, (old_answers, new.answers))
    shared = old_wordings.keys() & new_wordings.keys()
    reworded = [name for name in shared if len({old_wordings[name], new_wordings[name]} - {""}) > 1]
    if not shared or reworded:
        cause = (
            f"other wording for {format_names(sorted(reworded), 3)}"
            if shared
            else "other questions"
        )
        raise SmallclassError(f"{new.table.name} has {cause} than this project. {_ADVICE}")
    known = {_identify_answer(answer) for answer in old_answers if answer.student}
    answered = {identity[:2] for identity in known}
    overlap = [i for i in map(_identify_answer, new.answers) if i[:2] in answered]
    if sum(identity not in known for identity in overlap) > len(known) / 2:
        raise SmallclassError(
            f"{new.table.name} has other answers from most of this project's students, so it "
            f"seems to be another quiz. {_ADVICE}"
        )


def _collect_wordings(answers: Sequence[AnswerRow]) -> dict[str, str]:
    pairs = dict.fromkeys((answer.question, answer.wording) for answer in answers)
    wordings: dict[str, str] = {}
    for question, wording in pairs:
        name = normalize_text(question)
        wordings[name] = wordings.get(name) or normalize_text(wording)
    return wordings
