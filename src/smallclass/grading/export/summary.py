"""Progress and the audit's result, in sentences for the terminal and the page."""

from collections import Counter

from smallclass.grading.store.audit import compute_max_error_rate
from smallclass.grading.store.state import ProjectState


def count_sources(state: ProjectState) -> Counter[str]:
    """The number of answers for each source of a mark, and for `unmarked`."""
    counts: Counter[str] = Counter()
    for question in state.questions.values():
        for card in question.cards:
            counts[state.marks[card].source if card in state.marks else "unmarked"] += card.count
    return counts


def describe_progress(state: ProjectState) -> str:
    counts = count_sources(state)
    parts = {
        "by a person": counts["person"] + counts["file"],
        "automatically": counts["model"],
        "blank": counts["blank"],
    }
    details = ", ".join(f"{count:,} {name}" for name, count in parts.items() if count)
    done_count, total_count = state.count_answers()
    return f"{done_count:,} of {total_count:,} answers are marked{f' ({details})' * bool(details)}."


def describe_promise(state: ProjectState) -> str:
    """Blank where no mark is automatic and no audit has failed."""
    settings = state.settings
    if not count_sources(state)["model"]:
        if any(audit.status == "failed" for audit in state.audits):
            return "You disagreed with the model too often in a spot check, so it gave no marks."
        return ""
    agreements = [a for audit in state.audits if audit.status == "passed" for a in audit.agreements]
    min_agreement = 1 - compute_max_error_rate(settings.agreement)
    tolerance = f", within {settings.tolerance:g}" if settings.tolerance else ""
    return (
        f"In a random spot check, you gave the model's mark for {sum(agreements):,} of "
        f"{len(agreements):,} answers without seeing it{tolerance}. With 90% confidence, you would "
        f"agree with at least {min_agreement:.0%} of the automatic marks."
    )
