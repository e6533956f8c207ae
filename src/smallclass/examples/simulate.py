"""Simulated quiz logs, for the bundled example, tests and benchmarks. No student made them.

Each student has an ability, a pace and a diligence. Ability shows in behaviour only faintly and
through noise: weaker students ask for more help, change more answers and guess in a hurry.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

Row = dict[str, str]

_FIRST_DAY = datetime(2025, 3, 3, 9)
_HELP_ACTIONS = ("open_hint", "open_resource", "ask_chatbot")


@dataclass(frozen=True)
class _Student:
    ability: float
    pace: float
    diligence: float
    help_probabilities: list[float]


def simulate(
    students: int, problems: int = 40, attempts: int = 1, signal: float = 1, seed: int = 0
) -> tuple[list[Row], list[Row]]:
    """An events table and a table of percentages.

    A problem takes about five events. `signal` scales how much ability shows in them.
    """
    rng = np.random.default_rng(seed)
    # The quiz is the same for every seed, so that one seed's model can predict another's students.
    difficulties = np.random.default_rng(0).normal(size=problems).tolist()
    events, scores = [], []
    for student_number in range(1, students + 1):
        ability, pace, diligence = rng.normal(size=3).tolist()
        student = _Student(ability, pace, diligence, rng.dirichlet([2, 2, 2]).tolist())
        for attempt_number in range(1, attempts + 1):
            name = f"s{seed}-{student_number:03}"
            clock = _FIRST_DAY + timedelta(days=7 * attempt_number, seconds=int(rng.integers(3600)))
            steps, correct_count = [("start", "", 0.0)], 0
            for index, difficulty in enumerate(difficulties, 1):
                is_correct, problem_steps = _simulate_problem(student, difficulty, signal, rng)
                correct_count += is_correct
                steps += [(action, f"p{index}", seconds) for action, seconds in problem_steps]
            for action, problem, seconds in [*steps, ("submit", "", rng.exponential(20))]:
                clock += timedelta(seconds=round(seconds))
                events.append(
                    {
                        "attempt": f"{name}-{attempt_number}",
                        "action": action,
                        "problem": problem,
                        "time": clock.isoformat(),
                    }
                )
            score = f"{100 * correct_count / problems:.4g}"
            scores.append({"attempt": f"{name}-{attempt_number}", "student": name, "score": score})
    return events, scores


def _simulate_problem(
    student: _Student, difficulty: float, signal: float, rng: np.random.Generator
) -> tuple[bool, list[tuple[str, float]]]:
    """Whether a problem was solved, and each action on it with the seconds before it."""

    def draw_bernoulli(logit: float) -> bool:
        return bool(rng.logistic() < logit)

    def draw_gap(seconds: float) -> float:
        return seconds * float(rng.lognormal(0.3 * student.pace, 0.6))

    def generate_steps() -> Iterator[tuple[str, float]]:
        yield "view_problem", 2400 if draw_bernoulli(-6) else draw_gap(3)
        if is_guessing:
            yield "answer", draw_gap(2)
            return
        for _ in range(help_count):
            yield _HELP_ACTIONS[rng.choice(3, p=student.help_probabilities)], draw_gap(15)
            yield "return_to_problem", draw_gap(25 if reads_help else 3)
        yield "answer", draw_gap(25 * 1.15**visible_difficulty)
        while draw_bernoulli(-1.2 + 0.2 * min(visible_difficulty, 6) + 0.4 * student.pace):
            yield "change_answer", draw_gap(8)

    relative_difficulty = difficulty - student.ability
    visible_difficulty = signal * relative_difficulty
    is_guessing = draw_bernoulli(-2.8 + 0.3 * visible_difficulty - 0.8 * student.diligence)
    help_count = int(rng.poisson(np.exp(-0.1 + 0.2 * visible_difficulty + 0.4 * student.diligence)))
    reads_help = draw_bernoulli(0.5 + student.diligence)
    is_correct = draw_bernoulli(
        -1.1
        if is_guessing
        else 0.4 - 1.2 * relative_difficulty + 0.7 * (reads_help and help_count > 0)
    )
    return is_correct, list(generate_steps())
