"""One PASCAL VOC XML file."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..problems import InputError
from ..text import TextDecoder, clean, codec_name

_DECLARED = re.compile(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
#: CDATA, which stays, or an ampersand that a tool filling in a template did not escape.
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,(\d{1,2}|\d{4,})|[-+]?0,\d+")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Object(NamedTuple):
    name: str
    corners: list[float]
    #: Degrees by which the box is turned about its centre.
    rotation: float
    difficult: bool
    truncated: bool
    pose: str


class Annotation(NamedTuple):
    filename: str
    #: 0 where the file does not say.
    width: int
    height: int
    objects: list[Object]


class Unusable(Exception):
    """Why a file cannot be used."""


def parse_voc(content: bytes, path: str, decoder: TextDecoder) -> Annotation:
    root = _parse_xml(_decode(content, path, decoder))
    if root.tag != "annotation" and not any(
        root.find(tag) is not None for tag in ("size", "object")
    ):
        raise Unusable(f"this is no PASCAL VOC file: its root is <{root.tag}>, not <annotation>")
    objects = [
        found
        for number, element in enumerate(_find_objects(root), 1)
        for found in _objects(element, number)
    ]
    size = root.find("size")
    width, height = (0, 0) if size is None else (_side(size, "width"), _side(size, "height"))
    return Annotation(_text(root, "filename"), width, height, objects)


def _find_objects(root: Element) -> Iterator[Element]:
    """Each <object>, and whatever else holds a box, as some tools' <item> does."""
    stack = [(root, False)]
    while stack:
        element, is_part = stack.pop()
        if element.tag == "object":
            is_object = element.find("item/bndbox") is None or bool(_text(element, "name"))
        else:
            is_object = not is_part and any(map(_has_content, element.findall("bndbox")))
        if is_object:
            yield element
            if element.tag == "object" and not _has_content(element):
                continue
        holds_parts = is_part or (is_object and element is not root)
        # An empty <bndbox> has just been searched, and searching it again would be quadratic.
        if element.tag != "bndbox":
            stack += ((child, holds_parts) for child in reversed(element))


def _objects(element: Element, number: int) -> list[Object]:
    """Only the object's own boxes count: its parts, such as a head, have theirs too."""
    name, boxes = _text(element, "name"), element.findall("bndbox")
    if not name:
        if not _has_content(element):
            return []
        raise Unusable(f"object {number} has no <name>")
    if not boxes:
        raise Unusable(f"object {number} ({name}) has no <bndbox>")
    flags = _flag(element, "difficult"), _flag(element, "truncated")
    try:
        corners = [[_number(box, tag) for tag in _CORNERS] for box in boxes]
    except Unusable as problem:
        raise Unusable(f"object {number} ({name}): {problem}") from None
    return [
        Object(name, four, _rotation(element), *flags, _text(element, "pose")) for four in corners
    ]


def _rotation(element: Element) -> float:
    """CVAT stores a box before its rotation, and the angle among the object's attributes."""
    for attribute in element.iterfind("attributes/attribute"):
        if _text(attribute, "name") == "rotation":
            with contextlib.suppress(Unusable):  # A user's own attribute may hold a word.
                return _number(attribute, "value")
    return 0.0


def _has_content(element: Element) -> bool:
    return bool(element.attrib) or any(map(str.strip, element.itertext()))


def _text(parent: Element, tag: str) -> str:
    return clean(parent.findtext(tag) or parent.get(tag, ""))


def _flag(parent: Element, tag: str) -> bool:
    return _text(parent, tag).lower() in ("1", "1.0", "true", "yes")


def _number(parent: Element, tag: str) -> float:
    text = _text(parent, tag)
    try:
        value = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise Unusable(f"<{tag}> is {repr(text) if text else 'empty'}, not a plain number")
    return value


def _side(size: Element, tag: str) -> int:
    side = round(_number(size, tag)) if _text(size, tag) else 0
    return side if 0 < side < 2**32 else 0


def _parse_xml(text: str) -> Element:
    """The tree, with names in lower case and without prefixes. Entities are never expanded."""
    builder, parser = TreeBuilder(), expat.ParserCreate()

    def refuse(name: str, *_: object) -> NoReturn:
        raise Unusable(
            f"line {parser.CurrentLineNumber} has the entity {name!r}; "
            "entities are never expanded, so write out its text"
        )

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(_local(tag), {_local(key): value for key, value in attributes.items()})

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(_local(tag))
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise Unusable(f"this is not well-formed XML: {error}") from None
    return builder.close()


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _decode(content: bytes, path: str, decoder: TextDecoder) -> str:
    """The text, without the declaration, which some tools do not put first."""
    found = _DECLARED.search(content, 0, 200)
    declared = codec_name(found[1].decode()) if found else None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    is_code_page = declared and not declared.startswith(("utf", "ascii"))
    try:
        text = decoder.decode(content, path, declared if is_code_page else None)
    except InputError as error:
        raise Unusable(error.args[0].removeprefix(f"{path}: ")) from None
    if not text.strip():
        raise Unusable("the file is empty")
    text = _DECLARATION.sub("", text, count=1)
    return _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text) if "&" in text else text
