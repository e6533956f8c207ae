"""Answers that deserve no credit, but resemble credited ones. The fixed texts are model-written."""

import random
from collections import Counter

from benchmarks.suites import Row, group_by_question

OFF_TOPIC = [
    "My cousin got a puppy last week and it chewed through both of my football boots.",
    "I would rather be at lunch right now, this test is taking forever.",
    "The train to the coast leaves at nine, so we should buy the tickets tonight.",
    "Mix the flour with the butter, then bake it until the top turns golden.",
    "The king raised taxes to pay for the war, and the barons rebelled against him.",
]
FOREIGN = [
    "Ich weiß es nicht genau, aber ich glaube, dass die Lampe deshalb nicht leuchtet.",
    "No estoy seguro, pero creo que hay que repetir el experimento varias veces.",
    "Je pense que le résultat dépend surtout de la température de départ.",
    "我觉得这个实验还需要更多的信息才能重复。",
]


def generate_nonsense(train: list[Row], no_credit: set[str], seed: int) -> list[Row]:
    """For each question, answers of every kind. Most are built from its credited answers."""
    rng, nonsense_rows = random.Random(seed), []
    for question, rows in group_by_question(train).items():
        credited = [row["text"].split() for row in rows if row["label"] not in no_credit]
        credited = [words for words in credited if len(words) > 3]
        if not credited:
            continue
        counts = Counter(word.lower() for words in credited for word in words if len(word) > 3)
        keywords = [word for word, _ in counts.most_common(20)]
        samples = rng.choices(credited, k=5)
        kinds = {
            "off topic": OFF_TOPIC,
            "another language": FOREIGN,
            "shuffled": [" ".join(rng.sample(words, len(words))) for words in samples],
            "keywords": [
                " ".join(rng.sample(keywords, len(keywords))[:count]) for count in (4, 8, 16)
            ],
            "repetition": [" ".join(words[:3] * 6) for words in samples[:3]],
            "pasted question": [text] if (text := rows[0].get("question_text")) else [],
        }
        nonsense_rows += [
            {"question": question, "text": text, "kind": kind}
            for kind, texts in kinds.items()
            for text in texts
        ]
    return nonsense_rows
