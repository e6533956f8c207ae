import secrets
from dataclasses import dataclass

import pytest
from grading.classes import build_gas_answers, get_true_label
from support import read_example_rows

import smallclass
from benchmarks import argilla_server


@dataclass
class Reviewers:
    """People who work on a dataset through Argilla's own API."""

    name: str
    clients: dict

    def list_datasets(self):
        listed = self.clients["owner"].get("/me/datasets").json()["items"]
        return {
            dataset["name"]: dataset["id"]
            for dataset in listed
            if dataset["name"].startswith(self.name)
        }

    def get(self, path, **params):
        return self.clients["owner"].get(path, params=params).raise_for_status().json()

    def list_records(self):
        parameters = {"limit": 1000, "include": "responses,suggestions"}
        pages = (
            self.get(f"/datasets/{id_}/records", **parameters)
            for id_ in self.list_datasets().values()
        )
        return [record for page in pages for record in page["items"]]

    def respond(self, record, username="ann", status="submitted", **values):
        body = {"status": status, "values": {name: {"value": v} for name, v in values.items()}}
        self.clients[username].post(
            f"/records/{record['id']}/responses", json=body
        ).raise_for_status()


@pytest.fixture(scope="session")
def clients(argilla):
    """The owner, and three annotators whose password is the owner's."""
    clients = {"owner": (owner := argilla.create_client())}
    workspace = owner.get("/me/workspaces").json()["items"][0]["id"]
    for name in ("ann", "bob", "cyd"):
        person = {"first_name": name, "username": name, "password": argilla_server.PASSWORD}
        user = owner.post("/users", json=person).raise_for_status().json()
        owner.post(
            f"/workspaces/{workspace}/users", json={"user_id": user["id"]}
        ).raise_for_status()
        clients[name] = argilla.create_client(user["api_key"])
    return clients


@pytest.fixture
def reviewers(argilla, clients, monkeypatch):
    """The reviewers of a dataset that does not exist yet."""
    for name, value in argilla.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("ARGILLA_WORKSPACE", raising=False)
    return Reviewers(f"class-{secrets.token_hex(3)}", clients)


@pytest.fixture(scope="session")
def puddle(tmp_path_factory):
    """A model of one question, with too few rows to release a mark."""
    return smallclass.train(
        read_example_rows("puddle", 20), tmp_path_factory.mktemp("review") / "puddle"
    )


@pytest.fixture(scope="session")
def gas(tmp_path_factory):
    """A model that releases most marks, its 120 training rows, and 30 rows that it has not seen."""
    texts = [*dict.fromkeys(row["text"] for row in build_gas_answers(400))][:148]
    texts += ["it is not carbon dioxide", "never carbon dioxide"]
    rows = [{"text": text, "label": get_true_label(text)} for text in texts]
    model = smallclass.train(
        rows[:120], tmp_path_factory.mktemp("review") / "gas", preset="instant"
    )
    return model, rows[:120], rows[120:]
