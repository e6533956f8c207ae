"""Simulated coursework logs: long attempts, compound action names and several assignments.

An attempt has about 400 events, out of 97 actions such as `editor_2_4`. Each student attempts all
five assignments, which have different maximum scores. The scenario selects how the score depends
on the events. Only in `abandoned` does an action end an attempt.
"""

import numpy as np

SCENARIOS = ("progress", "rare", "interaction", "dropout", "student", "additive", "pace", "noise")
SCENARIOS += ("abandoned",)
MAX_SCORES = (6, 4, 10, 5, 8)
_EXERCISE_COUNT = 5
_EXERCISE_TOOLS = ("study", "editor", "simulator")
_SHARED_ACTIONS = tuple(f"{tool}_{verb}" for tool in "abcdefghijk" for verb in ("open", "close"))
_RARE_ACTION_COUNT = 6


def simulate_coursework(scenario, student_count, seed):
    """Return each attempt's event rows by id, and the score rows, ordered by assignment."""
    rng = np.random.default_rng([seed, SCENARIOS.index(scenario)])
    common_count = len(_SHARED_ACTIONS) - _RARE_ACTION_COUNT
    abilities = rng.normal(size=student_count)
    preferences = rng.normal(size=(student_count, common_count))
    difficulties = rng.normal(0, 0.6, len(MAX_SCORES))
    loadings = rng.normal(0, 0.25, common_count)
    events_by_attempt, score_rows = {}, []
    for assignment, max_score in enumerate(MAX_SCORES):
        for student in range(student_count):
            skill = 0.7 * abilities[student] + 0.7 * rng.normal()
            progress = 3.8 + (skill if scenario == "progress" else rng.normal())
            exercise_count = int(np.clip(round(progress), 1, _EXERCISE_COUNT))
            log_rates = 0.6 * preferences[student] + rng.normal(0, 0.5, common_count)
            if scenario == "student":
                log_rates = preferences[student]
            elif scenario == "additive":
                log_rates = 0.5 * log_rates + loadings * skill
            rare_flags = rng.random(_RARE_ACTION_COUNT) < 0.05
            actions = _draw_actions(assignment, exercise_count, np.exp(log_rates), rare_flags, rng)
            first, second = (actions.count(f"a_{verb}") > 8 for verb in ("open", "close"))
            logit = {
                "progress": 1.1 * (exercise_count - 3.5) + 0.5 * rng.normal(),
                "rare": 1 - 4 * rare_flags.any() + 0.5 * rng.normal(),
                "interaction": (-1) ** assignment * (3 * first - 1.5) + second + 0.5 * rng.normal(),
                "student": 1.5 * abilities[student],
                "dropout": 2 + 0.5 * skill,
                "abandoned": 1 + 0.5 * skill,
            }.get(scenario, 1.2 * skill)
            score = round(2 * max_score / (1 + np.exp(difficulties[assignment] - logit))) / 2
            if scenario == "dropout" and rng.random() < 0.05:
                actions, score = actions[: rng.integers(5, 60)], 0
            elif scenario == "abandoned":
                # One attempt in ten stops at a random event, and keeps the points up to there.
                if rng.random() < 0.1:
                    proportion = rng.random()
                    actions = actions[: 1 + int(proportion * len(actions))]
                    score = round(2 * score * proportion) / 2
                else:
                    actions.append("submit")
            log_pace = rng.normal(0, 0.3) - (0.4 * skill if scenario == "pace" else 0)
            times = rng.lognormal(1.8 + log_pace, 1.2, len(actions)).cumsum().round().tolist()
            attempt = f"{assignment}-{student}"
            events_by_attempt[attempt] = [
                {"attempt": attempt, "action": action, "time": time}
                for action, time in zip(actions, times, strict=True)
            ]
            score_rows.append({"attempt": attempt, "student": student, "score": score})
    return events_by_attempt, score_rows


def _draw_actions(assignment, exercise_count, rates, rare_flags, rng):
    """`rates` weights the common shared actions; each flagged rare action occurs once."""
    actions = []
    for exercise in range(exercise_count):
        names = [f"{tool}_{assignment}_{exercise}" for tool in _EXERCISE_TOOLS]
        names += _SHARED_ACTIONS[: len(rates)]
        weights = np.append(rng.lognormal(1.5, 0.8, len(_EXERCISE_TOOLS)), rates)
        length = 1 + int(rng.lognormal(4.5, 0.6))
        actions += rng.choice(names, length, p=weights / weights.sum()).tolist()
    for action in np.array(_SHARED_ACTIONS[len(rates) :])[rare_flags].tolist():
        actions.insert(rng.integers(len(actions)), action)
    return actions
