"""Generate example sentences with a language model."""

from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.generation.local import LocalGenerator
from smallclass.augmentation.generator import Prompt
from smallclass.errors import SmallclassError, format_names
from smallclass.ranking.data.corpus import split_sentences
from smallclass.ranking.linguistics.levels import MAX_WORDS_BY_LEVEL
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import RankOptions

_TOPICS = ("school", "family", "work", "travel", "food", "sport", "shopping", "friends")
"""One call per word and topic, which varies the sentences more than sampling does."""
_SENTENCES_PER_CALL = 3
_SIMPLE_TOPICS = (
    *("my sister", "our town", "yesterday", "her job", "the weekend", "a holiday", "his friends"),
    *("the children", "a restaurant", "the weather", "last year", "my father", "a shop", "music"),
    *("the morning", "our teacher", "a football match", "the city", "tomorrow", "an old man"),
    *("the train", "money", "a party", "the garden"),
)
_MAX_TOKENS = 160
_TEMPERATURE = 0.7
_DEFAULT_LEVEL = "B1"


def generate_sentences(client: GeneratorClient, pair: Pair, options: RankOptions) -> list[str]:
    """The prompts contain the two words and the options, and no other text from the caller."""
    is_local = isinstance(client.generator, LocalGenerator)
    build, topics = (_build_simple_prompt, _SIMPLE_TOPICS) if is_local else (_build_prompt, _TOPICS)
    prompts = [build(pair, index, topic, options) for index in (0, 1) for topic in topics]
    client.expect(client.calls + len(prompts))
    results = client.generate(prompts, "en")
    replies = [result for result in results if isinstance(result, dict)]
    if not replies:
        raise SmallclassError(
            f"The generator wrote no sentence for {pair}: every reply was "
            f"{format_names(sorted(set(map(str, results))))}. Try again, or name another generator."
        )
    texts = [text.strip() for reply in replies for text in reply.values()]
    # A small model often omits the capital letter or the full stop.
    texts = [text[:1].upper() + text[1:] + "." * text[-1:].isalnum() for text in texts]
    return list(split_sentences(texts))


def _build_prompt(pair: Pair, word_index: int, topic: str, options: RankOptions) -> Prompt:
    # Word.from_text admits only letters, so a word cannot break out of its quotes.
    word, other = pair.words[word_index].base, pair.words[1 - word_index].base
    level = options.level or _DEFAULT_LEVEL
    max_words = min(options.max_words, MAX_WORDS_BY_LEVEL.get(level, options.max_words))
    role = _format_role(options)
    instructions = (
        f'Write separate example sentences for {level} learners who confuse "{word}" with '
        f'"{other}". Each has 6 to {max_words - 2} words, and uses "{word}"{role} once, in its '
        f'usual meaning, where "{other}" would be wrong. No idioms or definitions.'
    )
    # A small model omits the word unless each field's name repeats it.
    fields = {f"sentence {index + 1} with {word}": () for index in range(_SENTENCES_PER_CALL)}
    return Prompt(instructions, {"word": word, "topic": topic}, fields, _MAX_TOKENS, _TEMPERATURE)


def _build_simple_prompt(pair: Pair, word_index: int, topic: str, options: RankOptions) -> Prompt:
    """For a small model, which mixes the words if it sees both, and links successive sentences."""
    word = pair.words[word_index].base
    instructions = (
        "Write one short, simple sentence about the topic, for learners of English. "
        f'It must contain the word "{word}"{_format_role(options)}.'
    )
    data, fields = {"word": word, "topic": topic}, {f"sentence with {word}": ()}
    return Prompt(instructions, data, fields, _MAX_TOKENS // 5, _TEMPERATURE)


def _format_role(options: RankOptions) -> str:
    return "" if options.part_of_speech in (None, "any") else f" ({options.part_of_speech})"
