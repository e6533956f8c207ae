"""The review queue that a service's spool is flushed to."""

from collections.abc import Sequence

from smallclass.classification.review.items import ReviewItem
from smallclass_argilla.connection import ConnectionSettings, connect
from smallclass_argilla.sending import Destination


class ArgillaOutbox:
    """Checks its settings at once, but does not connect: a service starts while Argilla is down."""

    def __init__(self, dataset: str) -> None:
        self._dataset, self._settings = dataset, ConnectionSettings.read()

    def send(self, items: Sequence[ReviewItem]) -> None:
        with connect(self._settings) as connection:
            Destination(connection, self._dataset).send(items)
