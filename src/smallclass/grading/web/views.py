"""The JSON that the page shows. Only `describe_results` and `describe_setup` contain names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from smallclass.classification.data.labels import Labels, parse_number
from smallclass.errors import SmallclassError
from smallclass.grading.data.cards import Card, QuestionCards
from smallclass.grading.export.summary import count_sources, describe_promise
from smallclass.grading.export.totals import collect_attempts
from smallclass.grading.loop.planner import Plan
from smallclass.grading.loop.similarity import group_cards
from smallclass.grading.store.state import ProjectState
from smallclass.text.words import normalize_text

Json = dict[str, Any]

_SCREEN_SIZE = 40
_PAGE_SIZE = 200
_EXAMPLE_COUNT = 3
_WRONG_ANSWER_COUNT = 5
_MAX_PREVIEW_LENGTH = 200
_MAX_COMMENT_COUNT = 200


def list_requested_cards(state: ProjectState, plan: Plan, question: str) -> list[Card]:
    """The plan may be older than `state`, so its cards are looked up again."""
    if plan.stage == "manual":
        return state.list_open_cards(question)
    cards = (state.index.cards.get(card.id) for card in plan.requests.get(question, ()))
    return [card for card in cards if card and card not in state.marks]


def describe_status(state: ProjectState, plan: Plan) -> Json:
    done_count, total_count = state.count_answers()
    open_count = sum(len(state.list_open_cards(name)) for name in state.questions)
    questions = []
    for name, question in state.questions.items():
        question_done, question_total = state.count_answers(name)
        questions.append(
            {
                "name": name,
                "wording": question.settings.wording,
                "reference": question.settings.reference,
                "labels": state.get_labels(name).names,
                "done": question_done,
                "total": question_total,
                "requested": len(list_requested_cards(state, plan, name)),
            }
        )
    return {
        "title": state.index.sources[0].table.name,
        "confirmed": state.settings.confirmed,
        "stage": plan.stage if open_count else "finished",
        "done": done_count,
        "total": total_count,
        "remaining": min(plan.remaining_decisions or open_count, open_count),
        "is_upper_bound": not 0 < plan.remaining_decisions < open_count,
        "questions": questions,
    }


def describe_setup(state: ProjectState) -> Json:
    source = state.index.sources[0]
    return {
        "shape": source.shape,
        "columns": [header for header in dict.fromkeys(source.table.columns) if header],
        "answer_columns": source.answer_columns,
        "student_columns": source.student_columns,
        "layout": source.layout.model_dump(),
        "student_count": len({a.student for s in state.index.sources for a in s.answers} - {""}),
        "settings": state.settings.model_dump(include={"scale", "tolerance", "agreement", "exact"}),
        "suggested_scale": _suggest_scale(state.get_labels(next(iter(state.questions)))),
        "questions": [
            {
                "name": name,
                **question.settings.model_dump(),
                "total": sum(card.count for card in question.cards),
                "distinct": len(question.cards),
                "examples": [c.text[:_MAX_PREVIEW_LENGTH] for c in question.cards[:_EXAMPLE_COUNT]],
            }
            for name, question in state.index.all_questions.items()
        ],
    }


def describe_card(state: ProjectState, card: Card) -> Json:
    """An open card never carries a suggestion: any of them may be part of the audit."""
    label, source = state.marks.get(card, ("", ""))
    labels = state.get_labels(card.question)
    return {
        "id": card.id,
        "question": card.question,
        "text": "" if card.is_blank else card.text,
        "count": card.count,
        "label": labels.names[index] if (index := labels.get_index(label)) >= 0 else label,
        "source": source,
        "comment": state.comments.get(card, ""),
    }


def describe_queue(state: ProjectState, plan: Plan, question: str) -> Json:
    groups, card_count = [], 0
    for group in group_cards(
        _sort_by_count(list_requested_cards(state, plan, question))[: 2 * _PAGE_SIZE]
    ):
        if card_count < _SCREEN_SIZE:
            groups.append(group)
            card_count += len(group)
    return _describe_groups(state, question, groups)


def describe_cards(
    state: ProjectState, question: str, source: str, label: str | None, search: str, page: int
) -> Json:
    """`source` is `model`, `person`, `unmarked`, or blank for all."""
    labels, query = state.get_labels(question), normalize_text(search)
    sources = {"person": ("person", "file"), "model": ("model", "blank"), "unmarked": ("",)}
    matches = [
        (card, labels.get_index(mark[0]))
        for card in _sort_by_count(state.questions[question].cards)
        for mark in [state.marks.get(card, ("", ""))]
        if mark[1] in sources.get(source, mark[1:2])
        if not query or query in normalize_text(card.text)
    ]
    counts = [0] * len(labels.names)
    for card, index in matches:
        if index >= 0:
            counts[index] += card.count
    cards = [card for card, index in matches if label is None or index == labels.get_index(label)]
    groups = group_cards(cards[page * _PAGE_SIZE :][:_PAGE_SIZE])
    page_count = -(-len(cards) // _PAGE_SIZE)
    return _describe_groups(state, question, groups) | {"counts": counts, "page_count": page_count}


def describe_results(state: ProjectState) -> Json:
    try:
        attempts, error = collect_attempts(state), ""
    except SmallclassError as cause:
        attempts, error = [], str(cause)
    return {
        "sources": count_sources(state),
        "decisions": sum(mark.source == "person" for mark in state.human_marks.values()),
        "promise": describe_promise(state),
        "questions": [_describe_question(state, question) for question in state.questions.values()],
        "students_error": error,
        "students": [
            {
                "name": attempt.name,
                "total": attempt.total,
                "out_of": attempt.max_points,
                "unmarked": attempt.unmarked_count,
            }
            for attempt in attempts
        ],
    }


def _suggest_scale(labels: Labels) -> str:
    """The marks that the file already has, from worst to best as far as that is known."""
    if len(labels.names) < 2 and all(parse_number(name) in (0, 1) for name in labels.names):
        return "0,1"
    ranks = {labels.find_no_credit(): -1, labels.find_full_credit(): 1}
    names = labels.names if labels.values else sorted(labels.names, key=lambda n: ranks.get(n, 0))
    return ",".join(name.replace(",", ".") for name in names)


def _sort_by_count(cards: Sequence[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: -card.count)


def _describe_groups(state: ProjectState, question: str, groups: Sequence[Sequence[Card]]) -> Json:
    comments = sorted(state.comments.items(), key=lambda item: item[0].question != question)
    return {
        "groups": [[describe_card(state, card) for card in group] for group in groups],
        "comments": list(dict.fromkeys(text for _, text in comments if text))[:_MAX_COMMENT_COUNT],
    }


def _describe_question(state: ProjectState, question: QuestionCards) -> Json:
    labels = state.get_labels(question.name)
    full_credit = labels.names[-1] if labels.values else labels.find_full_credit()
    counts: Counter[str] = Counter()
    wrong_answers: list[Json] = []
    for card in _sort_by_count([card for card in question.cards if card in state.marks]):
        label = labels.names[labels.get_index(state.marks[card].label)]
        counts[label] += card.count
        if label != full_credit and len(wrong_answers) < _WRONG_ANSWER_COUNT:
            text = "" if card.is_blank else card.text[:_MAX_PREVIEW_LENGTH]
            wrong_answers.append({"text": text, "count": card.count, "label": label})
    return {
        "name": question.name,
        "wording": question.settings.wording,
        "distribution": [[label, counts[label]] for label in labels.names],
        "wrong_answers": wrong_answers,
    }
