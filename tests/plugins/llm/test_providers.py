"""Mocks of the documented quirks of OpenAI-compatible endpoints."""

import pytest

import smallclass
from smallclass.errors import SmallclassError

ROWS = [{"text": f"the water turns to {'very ' * n}thin vapour", "label": "a"} for n in range(40)]
CONTENT = '{"answer": "it evaporates"}'


def run_paraphrase(endpoint, **options):
    return smallclass.augment(ROWS, with_="llm:paraphrase", generator=endpoint.spec | options)


def reject(message, status=400):
    return {"status": status, "body": {"error": {"message": message}}}


def mock_gemini(request):
    if unknown := request.keys() & {"seed", "frequency_penalty"}:
        return {"status": 400, "body": [{"error": {"message": f'Unknown name "{unknown.pop()}"'}}]}
    # Thinking counts against max_tokens, and is not returned.
    return {"content": '{"ans', "finish": "length"} if request["max_tokens"] < 1000 else {}


def mock_mistral(request):
    for name in request.keys() & {"seed", "max_completion_tokens"}:
        detail = [{"loc": ["body", name], "msg": "Extra inputs are not permitted"}]
        return {"status": 422, "body": {"object": "error", "message": {"detail": detail}}}
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": '{"answer": "no"}'}]}
    return {"content": [thinking, {"type": "text", "text": CONTENT}]}


def mock_anthropic(request):
    if 'Its keys: "answer"' not in request["messages"][0]["content"]:
        return {"content": '{"paraphrase": "it evaporates"}'}
    return {"content": f"Here it is:\n```json\n{CONTENT}\n```\nI kept the meaning {{as asked}}."}


def mock_openai_reasoning(request):
    if "max_tokens" in request:
        return reject("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "temperature" in request:
        return reject("Unsupported value: 'temperature' does not support 0.8 with this model.")
    return {"content": "", "finish": "length"} if request["max_completion_tokens"] < 2000 else {}


def mock_think_tags(request):
    thought = '<think>Perhaps {"answer": "no"} ' + "or not " * 200
    if request["max_tokens"] < 1000:
        return {"content": thought, "finish": "length"}
    return {"content": f"{thought}</think>\n{CONTENT}"}


def mock_schemaless(request):
    return (
        reject("This response_format type is unavailable") if "response_format" in request else {}
    )


@pytest.mark.parametrize(
    "provider",
    [
        mock_gemini,
        mock_mistral,
        mock_anthropic,
        mock_openai_reasoning,
        mock_think_tags,
        mock_schemaless,
    ],
)
def test_each_provider_works_with_the_default_options(provider, mock_endpoint):
    mock_endpoint.provider = provider
    table = run_paraphrase(mock_endpoint)
    assert {note.kind for note in table.notes} <= {"duplicate_variant"}
    assert table.to_records()[-1]["text"].startswith(("it evaporates", "Well, "))
    # Only the first four concurrent requests are repeated, at most twice each.
    assert len(mock_endpoint.requests) <= len(ROWS) + 8


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
def test_an_azure_url_keeps_its_api_version(path, mock_endpoint, monkeypatch):
    url = f"{mock_endpoint.spec['url']}/openai/deployments/m{path}?api-version=2024-10-21"
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    smallclass.augment(ROWS[:1], with_="llm", generator=f"openai:m,url={url}")
    (request,) = mock_endpoint.requests
    assert request["path"] == "/openai/deployments/m/chat/completions?api-version=2024-10-21"
    assert request["headers"]["api-key"] == "secret"


@pytest.mark.parametrize("status", [400, 401, 402, 404, 422, 429])
def test_a_rejection_stops_at_once_with_the_providers_message(status, mock_endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    mock_endpoint.script = lambda data: reject(f"No balance on secret: {data}\x1b", status)
    with pytest.raises(SmallclassError, match=f"HTTP {status}: No balance on") as raised:
        run_paraphrase(mock_endpoint, retries=0)
    assert len(mock_endpoint.requests) <= 4
    assert not any(part in str(raised.value) for part in ("secret", "water", "vapour", "\x1b"))


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"content": "", "finish": "length"}, "cut off at the token limit"),
        ({"content": '{"answer": "' + "and " * 200, "finish": "length"}, "cut off"),
        ({"content": "I would say that it evaporates."}, "not the JSON object"),
    ],
)
def test_unusable_replies_do_not_consume_every_call(response, message, mock_endpoint):
    mock_endpoint.script = lambda data: response
    with pytest.raises(SmallclassError, match=message):
        run_paraphrase(mock_endpoint)
    assert len(mock_endpoint.requests) <= 16


def test_a_prompt_that_exceeds_the_context_fails_alone(mock_endpoint):
    overflow = reject("'max_completion_tokens' is invalid: the maximum context length is 4096")
    mock_endpoint.script = lambda data: {} if "very" in data["student"] else overflow
    table = run_paraphrase(mock_endpoint, concurrency=1)
    assert [(note.kind, note.row) for note in table.notes] == [("failed", 1)]
    assert all("max_tokens" in request for request in mock_endpoint.requests)


def test_an_invalid_base_url_is_reported(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "not a url")
    with pytest.raises(SmallclassError, match="OPENAI_BASE_URL: "):
        smallclass.augment(ROWS, with_="llm", generator="openai:m")
