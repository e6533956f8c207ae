"""Split a sequence into batches of bounded total size."""

import math
from collections.abc import Callable, Iterable, Iterator


def batch_by_size[Item](
    items: Iterable[Item],
    get_size: Callable[[Item], int],
    max_size: int,
    max_count: float = math.inf,
) -> Iterator[list[Item]]:
    """Keep the order of `items`. An item that alone exceeds `max_size` gets its own batch."""
    batch: list[Item] = []
    total_size = 0
    for item in items:
        size = get_size(item)
        if batch and (len(batch) >= max_count or total_size + size > max_size):
            yield batch
            batch, total_size = [], 0
        batch.append(item)
        total_size += size
    if batch:
        yield batch
