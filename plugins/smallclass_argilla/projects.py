"""Mark a `smallclass grade` project in Argilla: push its next round, and pull the marks."""

from dataclasses import dataclass

from smallclass.classification.review.items import ReviewItem
from smallclass.errors import SmallclassError
from smallclass.grading.data.cards import Card
from smallclass.grading.loop.heads import CRITERION
from smallclass.grading.loop.planner import Predictor, plan_round
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import Decision, ProjectState
from smallclass.progress import Progress, ignore_progress
from smallclass_argilla.connection import connect
from smallclass_argilla.responses import read_reviews
from smallclass_argilla.sending import Destination, PushResult


@dataclass
class ProjectPullResult:
    stored_count: int = 0
    waiting_count: int = 0
    unresolved_count: int = 0
    foreign_count: int = 0

    def __str__(self) -> str:
        counts = {
            "wait for a reviewer": self.waiting_count,
            "are discarded or tied: mark them with `smallclass grade`": self.unresolved_count,
            "were left out, since this project did not ask for them": self.foreign_count,
        }
        lines = [f"{count:,} {outcome}." for outcome, count in counts.items() if count]
        return "\n".join([f"Stored {self.stored_count:,} new marks.", *lines])


def push_project(
    project: Project,
    predictor: Predictor,
    dataset: str,
    reviewers: int | None = None,
    progress: Progress = ignore_progress,
) -> PushResult:
    """Send the cards that the project asks for now. None has a suggestion or a student's name."""
    state = project.load_state()
    if undeclared := [name for name, question in state.questions.items() if not question.scale]:
        raise SmallclassError(
            f"Argilla needs the possible marks of question {undeclared[0][:80]!r}. "
            "Run `smallclass grade` again with --scale."
        )
    # Connects first, so that a wrong key is found before the refit.
    with connect() as connection:
        destination = Destination(connection, dataset, reviewers)
        requests = plan_round(project, predictor).requests.values()
        items = [_build_item(state, card) for cards in requests for card in cards]
        return destination.send(items, progress)


def pull_project(
    project: Project, dataset: str, progress: Progress = ignore_progress
) -> ProjectPullResult:
    """Store the marks that are new since the last pull, so a later mark on the page stands."""
    with connect() as connection:
        reviews = read_reviews(connection, dataset, progress)
    state, result = project.load_state(), ProjectPullResult()
    sampled = {proposal.card for audit in state.audits for proposal in audit.sample}
    labels = {}
    for review in reviews:
        card = review and state.index.find_card(review.item.question, review.item.text)
        if (
            not review
            or not card
            or review.item.picked == "synthetic"
            or len(review.item.labels) > 1
        ):
            result.foreign_count += 1
            continue
        label = review.resolve_label(next(iter(review.item.labels)))
        scale = state.index.all_questions[card.question].scale
        # The audit's sample must be marked without a suggestion in sight.
        if (review.item.suggestions and card in sampled) or (
            label and scale and scale.get_index(label) < 0
        ):
            result.foreign_count += 1
        elif review.is_complete and label:
            labels[card] = scale.names[scale.get_index(label)] if scale else label
        elif card not in state.marks:
            result.waiting_count += not review.is_complete
            result.unresolved_count += review.is_complete
    pulled = {decision.card: decision.label for decision in project.list_decisions("argilla")}
    decisions = [
        Decision(card, label) for card, label in labels.items() if pulled.get(card) != label
    ]
    project.record_decisions(decisions, "argilla")
    result.stored_count = len(decisions)
    return result


def _build_item(state: ProjectState, card: Card) -> ReviewItem:
    settings = state.questions[card.question].settings
    return ReviewItem(
        picked="chosen",
        text=card.text,
        labels={CRITERION: state.get_labels(card.question).names},
        question=card.question,
        question_text=settings.wording,
        reference=settings.reference,
    )
