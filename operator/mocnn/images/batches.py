"""Works through images in batches, on every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice
from typing import TypeVar

from mocnn.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 32
_PIXELS_AT_ONCE = 256 * 256


def images_at_once(side: int) -> int:
    """Small images run faster together, as long as a network's activations stay in the processor's cache."""
    return max(1, _PIXELS_AT_ONCE // side**2)


def in_batches(
    work: Callable[[list[Item]], list[Result]], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Yields the results in order, and takes items only a few batches ahead of them.

    Threads are enough, as Pillow and ONNX Runtime release the GIL.
    """
    threads, rest = threads or usable_cores(), iter(items)
    pool = ThreadPoolExecutor(threads)
    ahead: deque[Future[list[Result]]] = deque()
    # The first batches are small, so that a few images are shared out too.
    sizes = (min(_LARGEST_BATCH, 1 + number // threads) for number in count())
    try:
        while batch := list(islice(rest, next(sizes))):
            ahead.append(pool.submit(work, batch))
            if len(ahead) > 2 * threads:
                yield from ahead.popleft().result()
        for future in ahead:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)
