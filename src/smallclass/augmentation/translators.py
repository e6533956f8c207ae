"""Translators are registered under `smallclass.translators`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from babel import Locale

from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.generator import DATA_ONLY, Prompt, estimate_max_tokens
from smallclass.augmentation.invariants import apply_edits, has_leaked_tokens
from smallclass.errors import NotFoundError, require_extra
from smallclass.job import Options
from smallclass.store.manifest import compute_digest
from smallclass.tables.table import normalize_header
from smallclass.text.sentences import find_sentence_spans

_SENTENCE_BATCH_SIZE = 64


@dataclass(frozen=True)
class Passage:
    text: str
    cells: Mapping[str, str] = field(default_factory=dict)
    """The other cells of its row, if it comes from a file. Built-in translators never send them."""


class Translator(Options):
    """Subclass this. Fields are the options, and the first can be given as `NAME:VALUE`."""

    def translate(
        self, passages: Sequence[Passage], source: str, target: str, client: GeneratorClient
    ) -> list[str | None]:
        """`source` and `target` are codes such as "de". None marks a failed translation."""
        raise NotImplementedError

    def calls(self, passages: int) -> int:
        """An upper bound on the generator calls for `passages` texts."""
        return 0


def get_language_name(code: str) -> str:
    return str(Locale("en").languages.get(code, code))


class ColumnTranslator(Translator):
    """Translations that are already in the file."""

    column: str

    def translate(
        self, passages: Sequence[Passage], source: str, target: str, client: GeneratorClient
    ) -> list[str | None]:
        translations = []
        for passage in passages:
            cells = {normalize_header(name): cell for name, cell in passage.cells.items()}
            if normalize_header(self.column) not in cells:
                raise NotFoundError("column of translations named", self.column, passage.cells)
            translations.append(cells[normalize_header(self.column)].strip() or None)
        return translations


class LlmTranslator(Translator):
    """The job's generator."""

    def translate(
        self, passages: Sequence[Passage], source: str, target: str, client: GeneratorClient
    ) -> list[str | None]:
        instructions = (
            f"Translate a student's answer from {get_language_name(source)} into "
            f"{get_language_name(target)}. Keep its meaning, its mistakes and anything in square "
            f'brackets. {DATA_ONLY} Reply in JSON, with the result as "translation".'
        )
        prompts = [
            Prompt(
                instructions, {"answer": p.text}, {"translation": ()}, estimate_max_tokens(p.text)
            )
            for p in passages
        ]
        return [
            _validate_translation(
                None if isinstance(answer, str) else answer["translation"], passage.text
            )
            for passage, answer in zip(passages, client.generate(prompts, source), strict=True)
        ]

    def calls(self, passages: int) -> int:
        return passages


class Seq2SeqTranslator(Translator):
    """A transformers model on this machine, sentence by sentence."""

    model: str = "Helsinki-NLP/opus-mt-{source}-{target}"

    def translate(
        self, passages: Sequence[Passage], source: str, target: str, client: GeneratorClient
    ) -> list[str | None]:
        name = self.model.replace("{source}", source).replace("{target}", target)
        all_spans = [find_sentence_spans(passage.text, source) for passage in passages]
        keys = {
            passage.text[start:end]: compute_digest([name, source, target, passage.text[start:end]])
            for passage, spans in zip(passages, all_spans, strict=True)
            for start, end in spans
        }
        outputs = {sentence: client.cache.get(key) for sentence, key in keys.items()}
        missing = sorted((sentence for sentence in keys if outputs[sentence] is None), key=len)
        for index in range(0, len(missing), _SENTENCE_BATCH_SIZE):
            with require_extra("torch", "Translating with a local model"):
                from smallclass.finetune.translator import translate
            client.progress(f"Translating into {get_language_name(target)}", index, len(missing))
            batch = missing[index : index + _SENTENCE_BATCH_SIZE]
            texts = translate(name, batch, get_language_name(source), get_language_name(target))
            for sentence, text in zip(batch, texts, strict=True):
                outputs[sentence] = text
                client.cache.put(keys[sentence], text or "")
        translations = []
        for passage, spans in zip(passages, all_spans, strict=True):
            edits = [(start, end, outputs[passage.text[start:end]] or "") for start, end in spans]
            is_complete = all(replacement for _, _, replacement in edits)
            translation = apply_edits(passage.text, edits) if is_complete else None
            translations.append(_validate_translation(translation, passage.text))
        return translations


def _validate_translation(text: str | None, source: str) -> str | None:
    return text if text and text.strip() and not has_leaked_tokens(text, [source]) else None
