"""Select a question's encoders from the preset and the language of its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.errors import NotFoundError
from smallclass.hub import NLI_MODEL
from smallclass.text.language import detect_languages
from smallclass.text.words import normalize_text

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MULTILINGUAL_NLI_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
_SHALLOW_MINILM = f"{_MINILM}@3"
_MAX_SHORT_ANSWER_LENGTH = 150
"""Up to this median character count, three MiniLM layers are as accurate as six."""

ENGLISH: dict[str, list[str]] = {
    "instant": [],
    "fast": [_MINILM],
    "best": ["intfloat/e5-base-v2", "FacebookAI/roberta-base@9"],
}
MULTILINGUAL: dict[str, list[str]] = {
    "instant": [],
    "fast": [_MULTILINGUAL_MINILM],
    "best": [_MULTILINGUAL_MINILM, "FacebookAI/xlm-roberta-base@9"],
}


@dataclass(frozen=True)
class EntailmentSettings:
    model_name: str
    hypotheses: dict[str | None, tuple[str, ...]]
    """The references under None, and the statement of each criterion that has one."""


def detect_question_languages(questions: Sequence[Question]) -> dict[str, list[str]]:
    """A question whose answers are too short for detection gets the languages of the whole file."""
    texts = {
        q.name: [*(example.text for example in q.examples), *q.unlabelled_texts] for q in questions
    }
    detected = {name: detect_languages(answers) for name, answers in texts.items()}
    if all(detected.values()):
        return detected
    overall = detect_languages([text for q in questions for text in (q.text, *texts[q.name])])
    return {name: languages or overall for name, languages in detected.items()}


def is_english(languages: Sequence[str]) -> bool:
    return set(languages) <= {"en"}


def choose_encoders(job: TrainJob, languages: Sequence[str]) -> list[str]:
    encoders = job.encoder or (ENGLISH if is_english(languages) else MULTILINGUAL)[job.preset]
    return encoders[: job.learner.max_encoders]


def choose_frozen_encoders(
    job: TrainJob, question: Question, languages: Sequence[str]
) -> list[str]:
    """`choose_encoders` for closed-form heads. The choice depends on lengths, never on labels.

    On short English answers, larger encoders add nothing once there are entailment features.
    """
    names = choose_encoders(job, languages)
    lengths = [len(example.text) for example in question.examples] or [
        *map(len, question.unlabelled_texts)
    ]
    is_short = median(lengths or [0]) <= _MAX_SHORT_ANSWER_LENGTH
    if job.encoder or not (names and is_short and is_english(languages)):
        return names
    is_shallow = job.preset == "fast" or choose_entailment(job, question, languages)
    return [_SHALLOW_MINILM] if is_shallow else names


def choose_entailment(
    job: TrainJob, question: Question, languages: Sequence[str], *, any_preset: bool = False
) -> EntailmentSettings | None:
    """None if `question` has no hypothesis or `job` has no NLI model. Only `best` implies one."""
    hypotheses: dict[str | None, tuple[str, ...]] = {}
    if question.references:
        hypotheses[None] = tuple(question.references)
    criteria = {normalize_text(criterion): criterion for criterion in job.label}
    for criterion, statement in job.get_question_options(question.name).statements.items():
        if normalize_text(criterion) not in criteria:
            raise NotFoundError("criterion for `statements` named", criterion, job.label)
        hypotheses[criteria[normalize_text(criterion)]] = (statement,)
    default = NLI_MODEL if is_english(languages) else _MULTILINGUAL_NLI_MODEL
    model_name = job.entailment or (default if any_preset or job.preset == "best" else "none")
    return (
        EntailmentSettings(model_name, hypotheses) if hypotheses and model_name != "none" else None
    )
