"""Roboflow's export for classification: `_classes.csv`, with a column of 0 and 1 for each class."""

from functools import partial

from .._inputs.labels.csv_labels import read_csv
from .._inputs.labels.label_file import LabelFile
from .._inputs.problems import InputError, some_of
from .._inputs.sources.images import OwnLabels
from .format import Claim, Contents, Format


def _claim(contents: Contents) -> Claim | None:
    files = contents.named("_classes.csv") if contents.request.reads_annotations else []
    return Claim(files[0], partial(_read, contents, files)) if files else None


def _read(contents: Contents, files: list[str]) -> None:
    images, file = contents.images, contents.root.inside(files[0])
    if len(files) > 1:
        raise InputError(f"there are several files of labels, {some_of(files)}; name one in labels")
    text = contents.request.decoder.read(file)
    found = read_csv(images, LabelFile(file.path, multi_label=True), file.path, text, None)
    images.own_labels = OwnLabels(found.labels, list(found.classes), are_sets=True)
    images.report_unpaired()
    contents.note_read(files)


ROBOFLOW_CLASSES = Format("Roboflow's table of classes", claim=_claim, is_annotated=True)
