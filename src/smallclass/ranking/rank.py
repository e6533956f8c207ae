"""`smallclass.rank`."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from smallclass.augmentation.config import GeneratorOptions
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import Spec
from smallclass.errors import SmallclassError, require_extra
from smallclass.evaluation.page import check_report_path
from smallclass.progress import Progress, ignore_progress
from smallclass.ranking.agents.finetuned import TASK, load_trained_agent
from smallclass.ranking.data.candidate_source import get_bundled_source
from smallclass.ranking.data.corpus import BUNDLED_PAIRS, Corpus
from smallclass.ranking.data.generated import generate_sentences
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import DEFAULT_ENCODER, RankOptions, SheetOptions
from smallclass.ranking.ranker import Ranker, Texts
from smallclass.ranking.schema import Ranking
from smallclass.ranking.worksheet import Worksheet
from smallclass.store import open_model

Sentences = str | os.PathLike[str] | Sequence[str]


def rank(
    first: str,
    second: str,
    sentences: Sentences | None = None,
    *,
    questions: Sentences | None = None,
    column: str | None = None,
    encoding: str | None = None,
    generator: Spec | None = None,
    encoder: str | None = None,
    model: str | os.PathLike[str] | None = None,
    worksheet: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **options: Any,
) -> Ranking:
    """Find the sentences that best teach the difference between two words.

    `sentences` and `questions` are each a file or a list of texts. `generator` adds generated
    sentences. Without `sentences` or `generator`, the bundled corpus is used, or the local
    generator for a pair that it lacks. The other options are those of `smallclass rank`.
    """
    sheet_options = SheetOptions.validate_options(options)
    if encoder and model:
        raise SmallclassError("A trained agent has its own encoder. Give --model or --encoder.")
    worksheet_path = check_report_path(Path(worksheet), overwrite) if worksheet else None
    generator_options = GeneratorOptions.validate_options({"generator": generator or "local"})
    client = GeneratorClient.from_options(generator_options, progress)
    ranker = Ranker(
        get_bundled_source(),
        encoder or DEFAULT_ENCODER,
        trained_agent=load_trained_agent(open_model(model, TASK)) if model else None,
        generate_sentences=partial(generate_sentences if generator else _generate_locally, client),
        always_generates=bool(generator),
    )
    texts = [_open_texts(source, column, encoding) for source in (sentences, questions)]
    ranking = ranker.rank((first, second), sheet_options, *texts)
    if worksheet_path:
        Worksheet(ranking=ranking).write(worksheet_path, overwrite)
    return ranking


def _generate_locally(client: GeneratorClient, pair: Pair, options: RankOptions) -> list[str]:
    purpose = (
        f"The bundled corpus has too few sentences for {pair}. "
        f"It covers {', '.join(BUNDLED_PAIRS)}. "
        "Give --sentences FILE, with at least five sentences for each word, or --generator "
        "openai:MODEL, with OPENAI_API_KEY set (and OPENAI_BASE_URL for another provider). "
        "Generating them on this machine"
    )
    with require_extra("torch", purpose):
        import smallclass.finetune.trainer  # noqa: F401
    return generate_sentences(client, pair, options)


def _open_texts(sentences: Sentences | None, column: str | None, encoding: str | None) -> Texts:
    if isinstance(sentences, str | os.PathLike):
        return Corpus(Path(sentences), column, encoding)
    return sentences
