"""Schemathesis cannot guess names, so these hooks put valid ones into its requests."""

import schemathesis

ANSWER = {"text": "The sun heats the water and it evaporates.", "labels": {"label": "2"}}


@schemathesis.hook
def map_body(context, body):
    if not isinstance(body, dict):
        return body
    body = {key: value for key, value in body.items() if key not in ("model", "generator")}
    if context.operation.path == "/rank":
        return body | {"words": ["little", "small"], "sentences": [], "questions": [], "quiz": 8}
    if context.operation.path == "/augment" and isinstance(body.get("answers"), list):
        return body | {"methods": ["typos", "dropout"], "answers": [ANSWER, *body["answers"]]}
    return body
