"""Progress bars, on terminals and in notebooks."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

OnProgress = Callable[[int, int], None]


def is_watched() -> bool:
    """Whether a person is likely to see a bar. Logs and pipes are better off without one."""
    return _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    shown: bool, what: str, unit: str, done: int = 0, total: int | None = None
) -> Iterator[OnProgress | None]:
    """Give a function of `(done, total)` that moves a bar on standard error, or None for no bar.

    Without a total it is a counter, which appears only if the wait is long and then goes away.
    """
    if not shown:
        yield None
        return
    counter = {"delay": 1, "leave": False} if total is None else {}
    with _tqdm()(desc=what, unit=f" {unit}", initial=done, total=total, **counter) as bar:

        def move(done: int, _total: int) -> None:
            bar.update(max(done - bar.n, 0))

        yield move


def _in_notebook() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel")


def _tqdm() -> Any:
    # Without ipywidgets tqdm warns, then draws a bar in text, which serves as well.
    with warnings.catch_warnings(action="ignore"):
        from tqdm.auto import tqdm
    return tqdm
