from smallclass.augmentation.base import build_augmenter
from smallclass.augmentation.config import TranslationOptions
from smallclass.augmentation.translation import Translation


def test_spelling_and_acronyms_are_corrected_before_translation(tmp_path):
    (tmp_path / "a.csv").write_text("short,long\nPS,photosynthesis\n")
    options = TranslationOptions(spelling=True, acronyms=tmp_path / "a.csv", protect=["rubisco"])
    prepared = Translation(options, "en", "de").prepare("Becuase PS  needs rubisco, ps 5 ml")
    assert prepared == "Because photosynthesis  needs rubisco, ps 5 ml"


def test_back_translation_goes_through_each_pivot(examples, context, mock_endpoint):
    def script(data):
        pivot = "French" in mock_endpoint.requests[-1]["messages"][0]["content"]
        return {"fields": {"translation": data["answer"] + (" indeed" if pivot else " really")}}

    mock_endpoint.script = script
    augmenter = build_augmenter("back_translation:de+fr,translator=llm")
    _, *rows = augmenter.augment(examples[:1], context(mock_endpoint.spec))
    assert [(row.method, row.text.removeprefix(examples[0].text)) for row in rows] == [
        ("back_translation:de", " really really"),
        ("back_translation:fr", " indeed indeed"),
    ]
