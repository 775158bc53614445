"""The progress bar behind ``verbose=True``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int], None]


@contextmanager
def progress(enabled: bool, title: str, total: int, unit: str = "rows") -> Iterator[Report | None]:
    """Yield a function that takes the units done so far, or None when there is no bar."""
    if not enabled:
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=title, unit=f" {unit}") as bar:

        def report(done: int) -> None:
            bar.update(done - bar.n)

        yield report
        report(total)
