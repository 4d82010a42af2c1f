"""Options as the fields of a frozen dataclass, from which their checks and their flags follow."""

from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

from ._arguments import choices_in, one_of
from ._text import quoted

#: The headings of `fastrec write --help`.
PIXELS, LABELS, FILES, RUNNING = "pixels", "labels, masks and boxes", "files", "running"


class About(NamedTuple):
    """What there is to say of an option besides its name, type and default."""

    #: The heading and the text of its flag's help. Without a heading it has no flag.
    heading: str | None = None
    help: str = ""
    metavar: str | None = None
    #: Takes the name and a value, and returns the value in the field's type. A `bool` or a
    #: `Literal` needs none.
    check: Callable[[str, Any], Any] | None = None
    #: Which Rust struct has a field of the same name: that for the records or that for the files.
    rust: Literal["records", "files"] | None = None


def option(default: Any, about: About) -> Any:
    return field(default=default, metadata={"about": about})


def about(option: Field[Any]) -> About:
    found: About = option.metadata.get("about", About())
    return found


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks each field when it is made, so that the code that uses one need not."""

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """From the arguments of a function that has a keyword for each field."""
        return cls(**{it.name: keywords[it.name] for it in fields(cls)})

    def __post_init__(self) -> None:
        for it in fields(self):
            object.__setattr__(self, it.name, _checked(it, getattr(self, it.name)))

    def with_rust_twins(self, struct: Literal["records", "files"]) -> dict[str, Any]:
        """The fields that this struct has too."""
        twins = (it.name for it in fields(self) if about(it).rust == struct)
        return {name: getattr(self, name) for name in twins}

    def for_rust(self, struct: Literal["records", "files"]) -> dict[str, Any]:
        """The fields of that struct, for JSON. A mapping becomes pairs, which allow any keys."""
        values = self.with_rust_twins(struct)
        return values | {name: list(it.items()) for name, it in values.items() if type(it) is dict}


def _checked(option: Field[Any], value: Any) -> Any:
    if value is None and option.default is None:
        return None
    if check := about(option).check:
        return check(option.name, value)
    if option.type in (bool, bool | None):
        # None is refused too: other options take it for their default, which here may be True.
        if getattr(value, "ndim", 0) or value not in (False, True):
            raise TypeError(f"{option.name} must be True or False, not {quoted(value)}")
        return bool(value)
    return one_of(option.name, value, option.type) if choices_in(option.type) else value
