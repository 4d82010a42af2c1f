"""A CSV file as people save it: finding its delimiter, its header and its column of images."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice
from operator import itemgetter

from ..matching import Matcher
from ..problems import InputError, some_of
from ..text import clean
from .label_file import Column

#: Rows are tuples, because the garbage collector would scan a million lists again and again.
Row = tuple[str, ...]

_DELIMITERS = ",;\t| "
_SAMPLE = 200
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_TOTAL = re.compile(r"(grand)?(total|sum|summe|count)s?|")
_DIGITS = re.compile(r"[0-9]+")
_EXTENSION = r"\.(?:jpe?g|jfif|png|webp|bmp|gif|tiff?|heic)"
_FILE_NAME = re.compile(f"{_EXTENSION}$", re.IGNORECASE)
#: A line without quotation marks, up to the end of a file's name that is not its first word.
_UP_TO_FILE_NAME = re.compile(
    rf'(?<![^\r\n])[^"\r\n ]* [^"\r\n]*?{_EXTENSION}(?![^\r\n ])', re.IGNORECASE
)
_MOST_WORDS = 8
_ROW_NUMBER_HEADER = re.compile(r"unnamed\d+|index|idx|id|no|nr|row|")
IMAGE_HEADER = re.compile(r"(image|img|photo|picture|pic)?(file)?s?(name|path|id)?s?(?<=.)")
LABEL_HEADER = re.compile(r"(label|class(es|label)?|category|target)s?(name|id|index|idx)?|y")


def header_key(name: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


class Sheet:
    """The rows below the header, with the line on which each starts."""

    def __init__(
        self, path: str, text: str, matcher: Matcher, image: Column | None, named: Sequence[str]
    ) -> None:
        """`named` holds the other headers that the user has said are there."""
        self.path = path
        self._matcher = matcher
        self._named = {header_key(name) for name in (*named, image) if isinstance(name, str)}
        self.lines: list[int] = []
        self.rows: list[Row] = []
        self._read(text)
        self._sample = self.rows[:: len(self.rows) // _SAMPLE + 1] + self.rows[:_SAMPLE]
        self.header: Row = ()
        self._header_line = 0
        fits = self._columns_naming_images()
        self._cut_header(fits)
        self.image = self._choose_image(fits) if image is None else self.find("image", image)
        self._drop_non_data_rows()
        self.width = len(self.header) or _usual_width(self._sample)

    def find(self, argument: str, column: Column) -> int:
        """The position of a column that the user has named."""
        if isinstance(column, int):
            if not 0 <= column < max(map(len, [self.header, *self._sample])):
                raise InputError(f"{self.path}: {argument}={column}, but there is no such column")
            return column
        found = [at for at, name in enumerate(self.header) if name == clean(column)] or [
            at for at, name in enumerate(self.header) if header_key(name) == header_key(column)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            cause = f"line {self._header_line} has several such columns; give a position from 0"
        elif self.header:
            cause = f"the header on line {self._header_line} has only {some_of(self.header, 20)}"
        else:
            cause = "no line is a header with that name; give the column's position, from 0"
        raise InputError(f"{self.path}: {argument}={column!r}, but {cause}")

    def column(self, position: int) -> list[str]:
        try:
            return list(map(itemgetter(position), self.rows))
        except IndexError:
            return [row[position] if position < len(row) else "" for row in self.rows]

    def overlong(self) -> list[int]:
        """The rows that have more values than there are columns."""
        if max(map(len, self.rows)) <= self.width:
            return []
        return [at for at, row in enumerate(self.rows) if len(row) > self.width]

    def numbers_rows(self, position: int) -> bool:
        """Whether this is the index that a data frame saves in front of its columns."""
        if position > self.image or position >= len(self.header):
            return False
        if not _ROW_NUMBER_HEADER.fullmatch(header_key(self.header[position])):
            return False
        column = self.column(position)
        return len(set(column)) == len(column) and all(map(str.isdigit, column))

    def name_of(self, position: int) -> Column:
        return self.header[position] or position if position < len(self.header) else position

    def ambiguous(self, argument: str, positions: Sequence[int]) -> InputError:
        names = [self.name_of(position) for position in positions]
        return InputError(
            f"{self.path}: line {self._header_line or self.lines[0]}: the {argument} could be in "
            f"any of the columns {some_of(names, 10)}; choose one, as in "
            f"fastrec.LabelFile(path, {argument}={names[-1]!r})"
        )

    def _read(self, text: str) -> None:
        if declared := _DECLARED_DELIMITER.match(text):
            self.delimiter, text = declared[1], text[declared.end() :]
        else:
            self.delimiter = max(
                _DELIMITERS, key=lambda one: self._score_delimiter(text[: 1 << 16], one)
            )
        self._may_have_comments = "#" in text or "```" in text
        text = self._with_quoted_names(text, self.delimiter)
        if rows := _parse_tidy(text, self.delimiter):
            self.lines, self.rows = list(range(1, len(rows) + 1)), rows
        for line, row in () if rows else _parse(self.path, text, self.delimiter):
            self.lines.append(line)
            self.rows.append(row)
        if not self.rows:
            raise InputError(f"{self.path}: the file has no rows")
        # CelebA's files start with their number of rows, which could pass for an image's number.
        first, *others = self.rows[:2]
        is_count = len(first) == 1 and first[0].isdigit() and bool(others)
        if is_count and len(others[0]) > 1 and not any(map(self._names_image, others[0])):
            del self.rows[0], self.lines[0]

    def _with_quoted_names(self, text: str, delimiter: str) -> str:
        return _UP_TO_FILE_NAME.sub(self._quote_name, text) if delimiter == " " else text

    def _quote_name(self, match: re.Match[str]) -> str:
        """Quote the name of an image that has spaces in it, so that it stays one cell."""
        line = match[0]
        is_known_alone = self._names_image(line.rpartition(" ")[2])
        for word in islice(re.finditer(r"\S+(?= )", line), _MOST_WORDS):
            name = line[word.start() :]
            # "3 cat/1.jpg" is a number and a path, though it could be a path in the folder "3 cat".
            if not (is_known_alone and "/" in name) and self._names_image(name):
                return f'{line[: word.start()]}"{name}"'
        return line

    def _score_delimiter(self, text: str, delimiter: str) -> tuple[int, bool, int]:
        """The right delimiter sets the images' names apart, and gives the rows one width."""
        text = self._with_quoted_names(text, delimiter)
        rows = [row for _, row in islice(_parse(self.path, text, delimiter), _SAMPLE)]
        rows = [row for row in rows if len(row) > 1]
        naming = sum(any(map(self._names_image, row)) for row in rows)
        even = max(Counter(map(len, rows)).values(), default=0)
        return naming, even > 1 and delimiter != " ", even

    def _names_image(self, cell: str) -> bool:
        return self._matcher.knows(cell)

    def _columns_naming_images(self) -> list[int]:
        """The columns that name the most images, those with whole file names first."""
        for rows in (self._sample, self.rows):
            cells = {(at, cell) for row in rows for at, cell in enumerate(row)}
            known = [(at, cell) for at, cell in cells if self._names_image(cell)]
            counts = Counter(at for at, cell in known if _FILE_NAME.search(cell))
            if counts := counts or Counter(at for at, _ in known):
                most = max(counts.values())
                return sorted(at for at, count in counts.items() if 2 * count > most)
        self._matcher.refuse_guessed_names()
        shown = some_of(self.rows[min(1, len(self.rows) - 1)])
        raise InputError(f"{self.path}: no row names any of the images; one row holds {shown}")

    def _cut_header(self, fits: list[int]) -> None:
        """Take the header out of the rows, and drop any titles above it."""
        start = next((at for at, row in enumerate(self.rows) if self._is_data(row, fits)), 0)
        start = self._skip_title(start, fits)
        above = [at for at in range(start) if len(self.rows[at]) > max(1, fits[0])]
        if above:
            at = max(above, key=lambda at: (self._header_words(self.rows[at]), at))
            self.header, self._header_line = self.rows[at], self.lines[at]
            start = at + 1
        del self.rows[:start], self.lines[:start]
        self._sample = self.rows[:: len(self.rows) // _SAMPLE + 1]
        if self.header and self._lacks_first_header(fits):
            self.header = ("", *self.header)

    def _skip_title(self, start: int, fits: list[int]) -> int:
        """A title such as "Batch,2" looks like a row without an image, but a header follows it."""
        for at, row in enumerate(self.rows[start : start + _SAMPLE], start):
            if any(self._names_image(row[fit]) for fit in fits if fit < len(row)):
                before = self.rows[at - 1]
                is_header = at > start and not self._is_data(before, fits)
                return at if is_header and self._header_words(before) else start
        return start

    def _lacks_first_header(self, fits: list[int]) -> bool:
        """R's write.table gives its row numbers no header, and CelebA its file names."""
        if any(len(row) != len(self.header) + 1 for row in self.rows):
            return False
        if fits[-1] > 0:
            return self._counts_rows(0)
        return self.delimiter in " \t" and not IMAGE_HEADER.fullmatch(header_key(self.header[0]))

    def _counts_rows(self, position: int) -> bool:
        numbers = self.column(position)
        first = int(numbers[:1] != ["0"])
        return all(text == str(number) for number, text in enumerate(numbers, first))

    def _is_data(self, row: Row, fits: list[int]) -> bool:
        """A row whose image is missing is still data, and must not pass for a header."""
        cells = [row[at] for at in fits if at < len(row)]
        if any(_FILE_NAME.search(cell) for cell in cells if len(row) > 1):
            return True
        if self._header_words(row) > 1:
            return False
        if any(map(self._names_image, cells)):
            return True
        # A header's words do not come again in their columns, as a class does.
        others = [(at, cell) for at, cell in enumerate(row) if cell and at not in fits]
        is_numbered = row == tuple(map(str, range(len(row))))  # pandas' default header.
        if not cells or not others or is_numbered or self._header_words(row):
            return False
        forms = [_DIGITS.sub("0", other[fits[0]]) for other in self._sample if len(other) > fits[0]]
        if _DIGITS.search(cells[0]) and forms.count(_DIGITS.sub("0", cells[0])) > 2:
            return True
        return all(self._recurs(row, at) for at, _ in others)

    def _recurs(self, row: Row, at: int) -> bool:
        """Whether another row has this value, or like this one a number, in the same column."""
        cells = (other[at] for other in self._sample if other != row and at < len(other))
        return any(cell == row[at] or (cell.isdigit() and row[at].isdigit()) for cell in cells)

    def _header_words(self, row: Row) -> int:
        return sum(
            2 * (key in self._named)
            or bool(IMAGE_HEADER.fullmatch(key) or LABEL_HEADER.fullmatch(key))
            for key in map(header_key, row)
        )

    def _choose_image(self, fits: list[int]) -> int:
        keys = dict(enumerate(map(header_key, self.header)))
        headed = [at for at in fits if IMAGE_HEADER.fullmatch(keys.get(at, ""))]
        # Hugging Face and `export` name the images here, whatever other paths they note.
        headed = [at for at in headed if self.header[at] == "file_name"] or headed
        # An "id" that only counts the rows is no better than another column of the images' numbers.
        if len(keys) > 2 and all(keys[at] == "id" and self._counts_rows(at) for at in headed):
            headed = []
        fits = headed or [at for at in fits if not LABEL_HEADER.fullmatch(keys.get(at, ""))] or fits
        if len(fits) == 1:
            return fits[0]
        matches = {at: self._matcher.match(self.column(at)) for at in fits}
        sound = {
            at: len({rows for rows in matches[at] if isinstance(rows, tuple) and rows})
            for at in fits
        }
        best = [at for at in fits if sound[at] == max(sound.values())]
        if any(matches[at] != matches[best[0]] for at in best):
            raise self.ambiguous("image", best)
        return best[0]

    def _drop_non_data_rows(self) -> None:
        """Drop comments, repeated headers, a first row of units and a last row of totals."""
        header = _folded(self.header)
        width, last = len(header), header[-1] if header else None
        repeats_header = last in {it.casefold() for it in set(map(itemgetter(-1), self.rows))}
        dropped = {
            at
            for at, row in enumerate(self.rows if self._may_have_comments or repeats_header else ())
            if (row[0].startswith(("#", "```")) and not self._names_image(self._name_in(row)))
            or (len(row) == width and row[-1].casefold() == last and _folded(row) == header)
        }
        positions = range(len(self.rows))
        ends = (filterfalse(dropped.__contains__, it) for it in (positions, positions[::-1]))
        for at in [at for end in ends for at in islice(end, 1)] if self.header else ():
            name = self._name_in(self.rows[at])
            if _TOTAL.fullmatch(header_key(name)) and not self._names_image(name):
                dropped.add(at)
        if len(dropped) == len(self.rows):
            raise InputError(f"{self.path}: no row names an image in that column")
        if dropped:
            kept = list(filterfalse(dropped.__contains__, positions))
            self.rows, self.lines = [self.rows[at] for at in kept], [self.lines[at] for at in kept]

    def _name_in(self, row: Row) -> str:
        return row[self.image] if self.image < len(row) else ""


def _folded(row: Row) -> Row:
    return tuple(map(str.casefold, row))


def _usual_width(rows: list[Row]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda item: (item[1], -item[0]))[0]


def _parse_tidy(text: str, delimiter: str) -> list[Row]:
    """The rows of a file that has no quotation marks and nothing to trim; otherwise none."""
    text = text.rstrip("\r\n")
    if '"' in text or delimiter == " ":
        return []
    text = text.replace("\r\n", "\n")
    # Each row's end becomes a cell of its own, which shows whether all rows are equally wide.
    cells = text.replace("\n", f"{delimiter}\0{delimiter}").split(delimiter)
    count, step = text.count("\n") + 1, text.partition("\n")[0].count(delimiter) + 2
    if "\r" in text or len(cells) + 1 != count * step or set(cells[step - 1 :: step]) != {"\0"}:
        return []
    columns = [cells[at::step] for at in range(step - 1)]
    tidy = str.strip if text.isascii() else clean
    is_tidy = all(columns[-1]) and all(list(map(tidy, column)) == column for column in columns)
    return list(zip(*columns, strict=True)) if is_tidy else []


def _parse(path: str, text: str, delimiter: str) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, without their empty cells at the end."""
    tidy = str.strip if text.isascii() else clean
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            row = list(map(tidy, cells))
            while row and not row[-1]:
                row.pop()
            if row:
                yield line, tuple(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}: line {line}: {error}; is a quotation mark unclosed?") from None
