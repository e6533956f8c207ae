import pytest

import smallclass
from smallclass.augmentation.negation import is_negation


@pytest.mark.parametrize(
    ("language", "negations", "others"),
    [
        ("en", "not doesn’t cant WITHOUT", "note nothingness want"),
        ("he", "לא ולא שאין כשלא וכשאינו לֹא מבלי אי", "מלא אינטרנט אלא"),
        (
            "tr",
            "büyüyemeyecek almamış OLMUYOR görmediği ışıksız değildir gelmeyen olmasa yapmaz",
            "ısınması zaman madde azalmaya yapmalı yapmak solmuştur",
        ),
    ],
)
def test_negations_are_recognised_with_their_affixes(language, negations, others):
    assert [word for word in negations.split() if not is_negation(word, [language])] == []
    assert [word for word in others.split() if is_negation(word, [language])] == []


@pytest.mark.parametrize("spec", ["dropout:rate=0.9,copies=5", "typos:rate=1,copies=5"])
@pytest.mark.parametrize(
    ("text", "invariants"),
    [
        ("הקרח נמס כשאין קירור בתוך החדר", ["כשאין"]),
        ("Buz sıcakta katı kalamayacak ve eriyecek", ["kalamayacak"]),
        (
            "mixing CaCl with NaOH or naoh changes the pH of Fe",
            ["CaCl", "NaOH", "naoh", "pH", "Fe"],
        ),
        ("the balance is minus four because debts count", ["minus four"]),
    ],
)
def test_edits_preserve_negations_signs_and_formulas(spec, text, invariants):
    variants = smallclass.augment([{"text": text, "label": "1"}], with_=spec).get_column("text")[1:]
    assert variants
    assert all(invariant in variant for variant in variants for invariant in invariants)
