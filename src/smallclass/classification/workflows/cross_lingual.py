"""Mark answers in one language from marked answers in another. See docs/languages.md."""

from collections import defaultdict

import numpy as np

from smallclass.arrays import Integers
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.translation import Translation
from smallclass.augmentation.translators import Passage
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.provenance import CHECK, TRANSFERRED
from smallclass.classification.data.reviewed_rows import PICKED
from smallclass.classification.training.train import (
    read_job_dataset,
)
from smallclass.classification.training.trial import average_scores, compute_held_out_scores
from smallclass.classification.workflows.config import TransferJob, TranslateJob
from smallclass.errors import NotFoundError, SmallclassError
from smallclass.evaluation.splits import Split, create_rng
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import Table, check_writable, read_table, write_table
from smallclass.tables.people import list_personal_names
from smallclass.tables.table import normalize_header
from smallclass.text.language import detect_languages
from smallclass.text.words import is_blank, normalize_text

_MAX_UNTRANSLATED_PROPORTION = 0.5


def build_training_table(job: TransferJob, progress: Progress) -> Table:
    if job.target_only:
        raise SmallclassError("target_only is for comparisons. Use `smallclass train` instead.")
    return _join_languages(job, "" if job.mix else CHECK, progress)


def run_transfer_trial(job: TransferJob) -> dict[str, float]:
    """Kappa on the target language's answers. Every set-up is tested on the same ones."""

    def split_question(question: Question) -> tuple[list[Split], Integers]:
        groups = question.groups[question.is_scorable]
        order = create_rng(job.seed, "shots", question.name).permutation(len(groups))
        target_indices = np.flatnonzero(question.is_scorable)
        test = target_indices[~np.isin(groups, groups[order[: max(job.shots, job.held_back)]])]
        train = np.flatnonzero(~question.is_scorable & (not job.target_only))
        if job.mix or job.target_only:
            train = np.union1d(train, target_indices[order[: job.shots]])
        if not len(test) or not len(train):
            raise SmallclassError(
                f"Question {question.name!r} has {len(target_indices)} marked answers in the "
                f"target language and {(~question.is_scorable).sum()} in the source language. A "
                "comparison needs some of both, and more than "
                f"{max(job.shots, job.held_back)} of the first."
            )
        return [Split(train, test)], train

    results = compute_held_out_scores(
        job,
        read_job_dataset(job, _join_languages(job, "", ignore_progress)).questions,
        split_question,
    )
    means = average_scores(results.values())
    scores: dict[str, float] = {
        name: means[name] for name in ("kappa", "qwk", "baseline.kappa") if name in means
    }
    for key, metrics in results.items() if len(results) > 1 else ():
        if "kappa" in metrics:
            scores[f"kappa of {', '.join(filter(None, key))}"] = metrics["kappa"]
    return scores


def translate_file(job: TranslateJob, progress: Progress) -> str:
    check_writable(job.out, [job.file], job.overwrite)
    table = read_table(job.file, [job.text], job.encoding)
    language = job.language or next(
        iter(detect_languages(table.get_column(job.text, "--text"))), None
    )
    if language is None:
        raise SmallclassError(f"The language of {job.file} cannot be told. Give --language.")
    translation = Translation(job, language, job.to)
    client = GeneratorClient.from_options(job, progress)
    client.private = list_personal_names(table, [job.text])
    texts = _translate_column(table, job.text, translation, client)
    output = table.with_columns({"translation": [text or "" for text in texts]})
    write_table(output, job.out, [job.file], job.overwrite)
    failed = [
        str(number) for number, text in zip(table.numbers, texts, strict=True) if text is None
    ]
    missing = (
        f" {len(failed):,} could not be translated, and are blank: row {', '.join(failed[:20])}."
    )
    summary = f"Wrote {len(table):,} rows to {job.out}." + missing * bool(failed)
    return "\n".join(filter(None, [table.recognised, summary]))


def _translate_column(
    table: Table, column: str, translation: Translation, client: GeneratorClient
) -> list[str | None]:
    texts, records = table.get_column(column, "--text"), table.to_records()
    nonblank_indices = [index for index, text in enumerate(texts) if not is_blank(text)]
    client.expect(translation.translator.calls(len(nonblank_indices)))
    results = translation.translate(
        [Passage(texts[index], records[index]) for index in nonblank_indices], client
    )
    if results.count(None) > _MAX_UNTRANSLATED_PROPORTION * len(results):
        raise SmallclassError(
            f"{results.count(None):,} of the {len(results):,} answers in {table.source} could "
            "not be translated. Check that the translator knows these languages."
        )
    translations = dict(zip(nonblank_indices, results, strict=True))
    return [translations.get(index, "") for index in range(len(texts))]


def _join_languages(job: TransferJob, picked: str, progress: Progress) -> Table:
    """Both languages' rows in one table. An untranslated row keeps its original text."""
    source, target = _read_language_tables(job)
    names = [
        name
        for table in (source, target)
        for name in (
            *list_personal_names(table, [job.text, *job.label]),
            *(table.get_column(job.group, "`group`") if job.group else ()),
        )
    ]
    records, numbers = [], []
    for role, table, kind in (("training", source, TRANSFERRED), ("test", target, picked)):
        texts: list[str | None] = [None] * len(table)
        if job.translate == role:
            languages = [job.source_language, job.target_language][:: -1 if role == "test" else 1]
            translation = Translation(job, *languages)
            client = GeneratorClient.from_options(job, progress)
            client.private = names
            texts = _translate_column(table, job.text, translation, client)
        row_offset = max(source.numbers) * (role == "test" and job.target is not None)
        numbers += [row_offset + number for number in table.numbers]
        for record, text in zip(table.to_records(), texts, strict=True):
            cells = {normalize_header(name): cell for name, cell in record.items()}
            cells[normalize_header(job.text)] = text or cells[normalize_header(job.text)]
            records.append(cells | ({PICKED: kind} if kind else {}))
    joined = Table.from_records(records)
    return Table(source.source, joined.columns, joined.rows, numbers, personal_names=tuple(names))


def _read_language_tables(job: TransferJob) -> tuple[Table, Table]:
    if job.file is None:
        raise SmallclassError("Name the file of marked answers, as `file` in a job file.")
    source = read_table(job.file, [job.text, *job.label], job.encoding)
    if job.target:
        target = read_table(job.target, [job.text, *job.label], job.encoding)
    else:
        rows = defaultdict(list)
        for index, code in enumerate(
            source.get_column("language", "`target`, as a file of its own")
        ):
            rows[normalize_text(code)].append(index)
        if job.source_language not in rows:
            raise NotFoundError(f"language in {job.file} named", job.source_language, rows)
        source, target = (source.take(rows[c]) for c in (job.source_language, job.target_language))
    for table in (source, target):
        table.get_column(job.text, "`text`")
    if not len(source):
        raise SmallclassError(f"{job.file} has no answers.")
    return source, target
