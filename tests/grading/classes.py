"""Generated classes, and a simulated teacher. All texts and marks are model-written."""

import random
from itertools import product

from smallclass.grading.config import GradeOptions
from smallclass.grading.loop.planner import plan_round
from smallclass.grading.session import build_predictor, open_project
from smallclass.grading.store.state import Decision
from smallclass.tables import Table, write_table

_OPENINGS = [
    "",
    "plants take in ",
    "they take in ",
    "it is ",
    "the gas is ",
    "they use ",
    "i think ",
]
_GASES = {"carbon dioxide": "1", "oxygen": "0", "nitrogen": "0"}
_ENDINGS = ["", " gas", " from the air", " in the leaves", " to make food", " for the plant"]
_SUFFIXES = ["", " i think", " in the day", " all the time"]


def build_gas_answers(count=300, seed=0):
    """Rows with `student`, `question` and `text`. `get_true_label` gives their marks."""
    texts = ["".join(parts) for parts in product(_OPENINGS, _GASES, _ENDINGS, _SUFFIXES)]
    rng = random.Random(seed)
    chosen = [rng.choice(texts) if index % 5 else "carbon dioxide" for index in range(count)]
    return [{"student": f"s{i}", "question": "gas", "text": text} for i, text in enumerate(chosen)]


def get_true_label(text):
    return "1" if "carbon dioxide" in text.lower() else "0"


def build_rows(*texts, **cells):
    return [{"text": text, **cells} for text in texts]


def start_project(directory, rows, name="answers.csv", **options):
    """Write `rows` (dicts or a path) as the input, and open the project in `directory`."""
    path = rows
    if isinstance(rows, list):
        write_table(Table.from_records(rows), path := directory / name, overwrite=True)
    values = {"file": path, "project": directory / "project", "preset": "instant", **options}
    return open_project(GradeOptions.validate_options(values))[0]


def record_marks(project, labels, origin="page", comment=None):
    """`labels` are by text, and apply to every question that has the text."""
    index = project.load_index()
    cards = [
        (index.find_card(q, text), label) for text, label in labels.items() for q in index.questions
    ]
    project.record_decisions([Decision(c, label, comment) for c, label in cards if c], origin)


def mark_rounds(project, get_label=get_true_label, until="finished", predictor=None, **options):
    """Mark what is requested until the plan reaches the stage `until`. Returns every plan."""
    predictor = predictor or build_predictor(
        project, GradeOptions(file="-", project="-", **options)
    )
    plans = [plan_round(project, predictor)]
    while plans[-1].stage not in (until, "finished"):
        cards = [card for cards in plans[-1].requests.values() for card in cards]
        assert cards
        project.record_decisions([Decision(card, get_label(card.text)) for card in cards], "page")
        plans.append(plan_round(project, predictor))
    return plans
