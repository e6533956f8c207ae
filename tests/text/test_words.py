"""Text normalisation."""

import pytest

from smallclass.text.words import normalize_for_encoder, normalize_text, normalize_text_v1

VARIANTS = [
    ("KIŞIN GÜNLER KISA VE SERİN", "kışın günler kısa ve serin"),
    ("שָׁלוֹם", "שלום"),
    ("של\ufb4bם", "שלום"),
    ("الْمَاءُ بَـارِدٌ", "الماء بارد"),
    ("\u200fle\u00adver\u200e", "lever"),
    ("cafe\u0301", "café"),
    ("THE WATER EVAPORATES", "the water evaporates"),
]


@pytest.mark.parametrize(("variant", "plain"), VARIANTS)
def test_variant_normalises_like_the_plain_text(variant, plain):
    assert normalize_text(variant) == normalize_text(plain)
    assert normalize_for_encoder(variant) == plain


@pytest.mark.parametrize("text", ["CO", "Co", "AA BB CC", "10 MW", "x²", "أ", "می\u200cرود"])
def test_encoder_text_keeps_meaningful_differences(text):
    assert normalize_for_encoder(text) == text


def test_format_1_normalisation_is_unchanged():
    assert normalize_text_v1(" İı \u200f שָׁ") == "i\u0307ı \u200f ש\u05b8\u05c1"
