import pytest

import smallclass
from smallclass.augmentation.generation.pii_redaction import PiiRedactor
from smallclass.classification.tasks import TransferTask
from smallclass.classification.workflows.config import TranslateJob
from smallclass.classification.workflows.cross_lingual import build_training_table, translate_file
from smallclass.progress import ignore_progress
from smallclass.tables import read_table, write_table


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("Okonkwo, Chinedu", "chinedu okonkwo"),
        ("Chinedu Okonkwo", "OKONKWO, CHINEDU"),
        ("Zoë Anaïs Núñez", "zoe nunez"),
        ("Zoe Nunez", "zoe\u0308 núñez"),
        ("Jürgen Weiß", "juergen weiss"),
        ("Łucja Bjørk", "lucja bjork"),
        ("Wu Yi", "yi wu"),
        ("Ng Bo", "bo"),
        ("Do An", "an do"),
        ("Can Öztürk", "can ozturk"),
        ("Işıl Çağlar", "ISIL CAGLAR"),
        ("İpek Yıldız", "ıpek yildiz"),
        ("Ayşe Şahin", "ayşenin"),
        ("נועה בן דוד", "ולנועה"),
        ("טל כהן", "טַל כֹּהֵן"),
        ("王伟", "王伟"),
        ("Sean O'Hara-Quist", "oharaquist"),
        ("Tariq Haddad", "thaddad"),
        ("Tariq Haddad", "tariq_haddad"),
        ("k.voss@example.org", "voss"),
        ("40417", "40417"),
    ],
)
def test_a_known_name_is_redacted_in_any_spelling(name, spelling):
    redactor, text = PiiRedactor([name], "en", ""), f"it melts, {spelling} thinks so"
    redacted = redactor.redact(text)
    assert redacted.startswith("it melts, [NAME_1]")
    assert not any(c.islower() or not c.isascii() for c in redacted[10:].removesuffix("thinks so"))
    assert redactor.restore(redacted) == text


def test_a_name_that_is_a_function_word_is_redacted_only_where_it_is_a_name():
    redactor = PiiRedactor(["Can Do", "Ali A. To", "x@example.org"], "en", "")
    text = "for example, a bulb can be alien to do so"
    assert redactor.redact(text) == text
    assert redactor.redact("it melts - can") == "it melts - [NAME_1]"
    assert redactor.redact("Can thinks it melts") == "[NAME_2] thinks it melts"


@pytest.fixture
def signed_file(tmp_path):
    names = ["Núñez, Zoë", "Wu Yi", "Işıl Çağlar", "Wu Yi"]
    texts = ["it melts - zoe nunez", "yi wu says it boils", "ISIL: it dries", "ask caglar"]
    rows = [
        {"Student name": name, "text": text, "label": label, "language": language}
        for name, text, label, language in zip(names, texts, "abab", ["en", "de"] * 2, strict=True)
    ]
    write_table(read_table(rows), tmp_path / "signed.csv")
    return tmp_path / "signed.csv"


@pytest.mark.parametrize("path", ["paraphrase", "varied", "judge", "translate", "transfer"])
def test_no_path_sends_a_students_name(path, signed_file, mock_endpoint, tmp_path):
    options = {"file": signed_file, "generator": mock_endpoint.spec}
    mock_endpoint.script = lambda data: {"fields": {"label": "a", "answer_1": "it thaws"}}
    if path == "translate":
        job = TranslateJob(
            **options, out=tmp_path / "o.csv", language="en", to="de", translator="llm"
        )
        translate_file(job, ignore_progress)
    elif path == "transfer":
        languages = {"source_language": "en", "target_language": "de", "translate": "test"}
        build_training_table(
            TransferTask(**options, **languages, translator="llm"), ignore_progress
        )
    else:
        judge = "pipeline:generate=none,select=none,expand=join,judge=llm,rounds=0"
        spec = judge if path == "judge" else f"llm:{path}"
        smallclass.augment(**options, with_=spec, no_credit="b")
    request_text = " ".join(mock_endpoint.list_messages("user")).lower()
    assert "[name_1]" in request_text
    assert not any(part in request_text for part in ("zoe", "nunez", "yi", "wu", "isil", "caglar"))
