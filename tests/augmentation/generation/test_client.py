from concurrent.futures import ThreadPoolExecutor

import pytest

from smallclass.augmentation.generation.replies import parse_reply
from smallclass.augmentation.generator import Prompt
from smallclass.errors import TooLargeError


def test_threads_share_the_cap_and_the_counters(context, mock_endpoint):
    client = context(mock_endpoint.spec).client
    client.max_calls = 12

    def generate(index):
        try:
            return client.generate([Prompt("", {"student": f"{index}"}, {"answer": ()}, 50)], "en")
        except TooLargeError:
            return None

    with ThreadPoolExecutor(8) as pool:
        results = dict(enumerate(pool.map(generate, range(20))))
    assert all(r in (None, [{"answer": f"Well, {index}"}]) for index, r in results.items())
    assert (client.calls, client.input_tokens, client.output_tokens) == (12, 1200, 120)
    assert len(mock_endpoint.requests) == 12


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"label": 1.0}', {"label": "1"}),
        ('```json\n{"label": "0,5", "note": 3}\n``` Done.', {"label": "0.5", "note": "3"}),
        ('{"label": "1", "note": "a </think> b"}', {"label": "1", "note": "a </think> b"}),
        ('<think>{"label": "1"}', None),
        ('The student wrote {"label": "1"}. I say {"label": "0.5"}', None),
        ('{"label": "2"}', None),
        ('{"label": ["1"]}', None),
        ('{"a": ' * 5000, None),
    ],
    ids=range(8),
)
def test_a_reply_is_parsed_without_relying_on_the_schema(text, expected):
    prompt = Prompt("", {}, {"label": ("0.5", "1"), "note": ()}, 9, optional_fields=("note",))
    assert parse_reply(text, prompt, str) == expected
