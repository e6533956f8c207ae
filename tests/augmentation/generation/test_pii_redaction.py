import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallclass.augmentation.generation.pii_redaction import PiiRedactor

DETAILS = {
    "write to j.o'neil+x@mail.example.org please": "neil",
    "call +44 20 7946 0958 now": "7946",
    "call (555) 010-4477": "4477",
    "ring 555-010-4477": "4477",
    "or 0171/2345678": "2345678",
    "my id is S1234567": "1234567",
    "number 20231187": "20231187",
    "ssn 078-05-1120": "1120",
    "Maria said so": "Maria",
    "I asked Oluwaseun Adeyemi about it": "Adeyemi",
    "we told mrs okafor": "okafor",
    "my name is xiu ying": "ying",
    "ask brzezinski": "brzezinski",
}


@pytest.mark.parametrize(("text", "secret"), DETAILS.items())
def test_a_personal_detail_is_redacted_and_restored(text, secret):
    redactor = PiiRedactor(["Tomek Brzezinski"], "en", "")
    redacted = redactor.redact(text)
    assert secret not in redacted
    assert redactor.restore(redacted) == text


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Bulb A gets 1.5 V, so 3.1415926 and 100 200 are as Newton said.", "en"),
        ("It took 0.025 s in 2019, at 10:30", "en"),
        ("Die Pflanze braucht Licht und Wasser.", "de"),
    ],
)
def test_ordinary_content_is_sent_as_it_is(text, language):
    assert PiiRedactor([], language, "What did Newton say?").redact(text) == text


@given(st.lists(st.sampled_from([*DETAILS, "[NAME_1]", "ID_2", "[", "]", " ", "\n"]) | st.text()))
def test_any_text_is_restored_exactly(parts):
    redactor, text = PiiRedactor([], "en", ""), " ".join(parts)
    assert redactor.restore(redactor.redact(text)) == text


def test_a_placeholder_that_is_unknown_invalidates_the_reply():
    assert PiiRedactor([], "en", "").restore("Ask [NAME_7]") is None
