import pytest

from smallclass.encoding import Encoder
from smallclass.hub import get_encoder


@pytest.fixture(scope="package")
def encoder():
    return get_encoder("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="package")
def exact_encoder(encoder):
    return Encoder(encoder.directory, "exact")
