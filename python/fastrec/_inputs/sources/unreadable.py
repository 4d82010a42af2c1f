"""Files that hold images in a form that fastrec does not read."""

import re
from collections.abc import Iterable

from ..problems import InputError

_JOIN = "one volume of an archive that was cut into pieces; join them into one file with"
#: The end of a name, and what to say of such a file.
_KINDS = {
    r"\.(7z|rar)(\.\d+)?": "a 7z or RAR archive, which fastrec does not read; unpack it",
    r"\.z\d\d": f"{_JOIN} `zip -s 0`",
    r"\.(zip|tar(\.\w+)?|tgz)[._-](\d+|(part[._-]?)?[a-z]{2}|part[._-]?\d+)": f"{_JOIN} `cat`",
    r"\.arrow": "an Arrow file; open its folder with datasets.load_from_disk, and give that as src",
}
_COMPRESSED = re.compile(r"\.tar\.(gz|xz|bz|lz)\Z", re.IGNORECASE)


def why_unreadable(path: str) -> str | None:
    kinds = () if _COMPRESSED.search(path) else _KINDS.items()
    return next((what for end, what in kinds if re.search(rf"(?i:{end})\Z", path)), None)


def refuse_unreadable(paths: Iterable[str]) -> None:
    for path in paths:
        if what := why_unreadable(path):
            raise InputError(f"{path}: this is {what}")
