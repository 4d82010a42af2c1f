"""Refusing an assignment that would be ignored."""

from typing import Any, ClassVar


class Unassignable:
    """Takes no new public attribute, since nothing would ever read it.

    A program's own subclass may have any, because it may read them itself.
    """

    #: Follows "cannot be set" in the error.
    _instead: ClassVar[str]

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(self)
        is_known = name.startswith("_") or hasattr(kind, name)
        if not is_known and kind.__module__.partition(".")[0] == "fastrec":
            raise AttributeError(f"{kind.__name__}.{name} cannot be set; {self._instead}")
        super().__setattr__(name, value)
