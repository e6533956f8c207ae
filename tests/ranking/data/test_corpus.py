import pytest

from smallclass.ranking.data import corpus
from smallclass.ranking.data.corpus import Corpus
from smallclass.ranking.linguistics.pair import Pair

PAIR = Pair("little", "small")


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.txt", "Dr. Lee’s cat is small. It eats little food.\nNo match.", "utf-8"),
        ("a.txt", "Dr. Lee’s cat is small.\r\n\r\nIt eats little food.\r\n", "utf-16"),
        ("a.md", "Pets\n- Dr. Lee’s cat is small.\n2. It eats little food.", "utf-8-sig"),
        ("a.csv", "id;Sentence\n1;Dr. Lee’s cat is small.\n2;It eats little food.", "utf-8"),
        ("a.jsonl", '{"text": "Dr. Lee’s cat is small. It eats little food."}', "utf-8"),
    ],
)
def test_text_and_tables_give_the_same_sentences(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    sentences = Corpus(tmp_path / name).find_sentences(PAIR)
    assert sentences == ["It eats little food.", "Dr. Lee’s cat is small."]


def test_a_large_corpus_is_indexed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(corpus, "_MIN_CACHED_BYTES", 10)
    file = tmp_path / "corpus.txt"
    file.write_text("The cat is small.")
    Corpus(file)
    (index,) = (tmp_path / "cache" / "corpora").iterdir()
    modified_time = index.stat().st_mtime_ns
    assert Corpus(file).find_sentences(PAIR) == ["The cat is small."]
    assert index.stat().st_mtime_ns == modified_time
    file.write_text("The dog is small.")
    assert Corpus(file).find_sentences(PAIR) == ["The dog is small."]
    assert not index.exists()


def test_a_named_encoding_is_used_and_keys_the_index(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(corpus, "_MIN_CACHED_BYTES", 10)
    file = tmp_path / "corpus.txt"
    file.write_bytes("Işıl has a small dog.".encode("cp1254"))
    assert Corpus(file, encoding="cp1252").find_sentences(PAIR) == ["Iþýl has a small dog."]
    assert Corpus(file, encoding="cp1254").find_sentences(PAIR) == ["Işıl has a small dog."]
