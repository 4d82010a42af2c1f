"""Captions: reading them from text and from COCO's files, and storing them."""

import json
import os
import re
from collections.abc import Callable, Collection, Sequence

from .._native import layouts
from .._storage import Location
from .matching import Entries, Matcher, pair
from .problems import InputError
from .sources.images import Images
from .text import TextDecoder

#: The first caption of an image, and all of them.
CAPTION_NAMES = ("caption", "captions")
_NUMBER = re.compile(rb"[-+]?[0-9.]+(e[-+]?[0-9]+)?", re.IGNORECASE)


def are_words(texts: Sequence[bytes | str]) -> bool:
    """Whether most of these files hold words, and not mainly numbers as annotations do."""
    filled = [it.replace(b"\0", b"") for it in texts if isinstance(it, bytes) and it.strip()]
    words = (re.split(rb"[\s,;]+", text[:4096].strip()) for text in filled)
    wordy = sum(2 * sum(map(bool, map(_NUMBER.fullmatch, it))) <= len(it) for it in words)
    return 2 * wordy > len(filled)


def decode_captions(
    images: Images, texts: Sequence[bytes | str], decoder: TextDecoder, name: Callable[[int], str]
) -> list[str]:
    """`texts` has each row's file, or why that cannot be read. `name` gives a row's file."""
    captions, is_utf8 = [], decoder.given is None
    for row, content in enumerate(texts):
        try:
            if isinstance(content, str):
                raise InputError(f"{name(row)}: {content}")
            is_plain = is_utf8 and content.isascii() and b"\0" not in content
            text = content.decode() if is_plain else decoder.decode(content, name(row))
        except InputError as error:
            images.reject(row, f"its caption: {error}")
            text = ""
        captions.append(text.strip().replace("\r\n", "\n"))
    return captions


def read_coco_captions(images: Images, file: Location, decoder: TextDecoder) -> None:
    try:
        coco = json.loads(decoder.read(file))
        names = [str(image["file_name"]) for image in coco["images"]]
        captions: dict[str, list[str]] = {str(image["id"]): [] for image in coco["images"]}
        for annotation in coco.get("annotations", ()):
            if (own := captions.get(str(annotation["image_id"]))) is None:
                reason = f"a caption is for the image {annotation['image_id']!r}, which it lacks"
                images.report(file.path, reason)
            else:
                own.append(annotation["caption"].strip())
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"something lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file.path}: this is no COCO file of captions: {cause}") from None
    if len(captions) < len(names):
        raise InputError(f"{file.path}: several of its images have one id")
    entries = Entries(
        path=lambda at: os.path.join(images.root or "", names[at]),
        describe=lambda at: f"the file_name {names[at]!r} in {os.path.basename(file.path)}",
        missing=f'{file.path} does not list it among its "images"',
    )
    lists = list(captions.values())
    picks = pair(images, Matcher(images).match(names), entries)
    images.own_captions = [lists[pick] if pick >= 0 else () for pick in picks]


def store_captions(
    images: Images, layout: str, extra: Collection[str], earlier: Collection[str]
) -> bool:
    """Whether any are stored. `extra` and `earlier` are the keys of the user's own features, and
    of those of the dataset that is appended to."""
    keys = [layouts.key_of(layout, name) or name for name in CAPTION_NAMES]
    if not {*keys, *CAPTION_NAMES}.isdisjoint(extra):
        return False
    for old, new in zip(images.caption_keys, keys, strict=False):
        images.table.rename_extra(old, new)
    if images.own_captions is None:
        return bool(images.caption_keys) and keys[0] in images.table.extra_names
    captions = images.current(images.own_captions)
    if set(map(type, captions)) == {str} and keys[1] not in earlier:
        images.table.add_extra(keys[0], captions)
        return True
    lists = [tuple(filter(None, [it] if isinstance(it, str) else it or ())) for it in captions]
    images.table.add_extra(keys[0], [own[0] if own else "" for own in lists])
    if keys[1] in earlier or any(len(own) > 1 for own in lists):
        images.table.add_extra(keys[1], lists)
    return True
