"""The progress bar behind ``verbose=True``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[..., None]


@contextmanager
def progress(enabled: bool, title: str, total: int, unit: str = "rows") -> Iterator[Report | None]:
    """Yield a function that takes the units done so far, or None when there is no bar.

    With a ``total`` of 0 it also takes the share done, if known, and the bar is erased at the end.
    """
    if not enabled:
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=title, unit=f" {unit}", leave=total > 0) as bar:

        def report(done: int, share: float | None = None) -> None:
            bar.total = round(done / share) if share else total
            bar.update(done - bar.n)

        yield report
        report(total or int(bar.n))
