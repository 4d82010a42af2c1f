"""The manual's examples run, and its reference is whole. The tutorial runs with the ecosystem."""

import re

import pytest

import fastrec
from support.manual import ROOT, program_of, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SKIPPING_PAGES = ("records.md", "writing.md")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.tensorflow] * ("import tensorflow" in program))
        for page in PAGES
        if (program := program_of(page)) and page.name != "tutorial.md"
    ],
    ids=lambda page: page.name,
)
def test_examples_of_a_page_run_in_order(page, tmp_path):
    warned = re.findall(r"UserWarning: (.*)", run_page(page, tmp_path).stderr)
    # Two pages damage a file on purpose, to show how it is skipped.
    assert [text[:9] for text in warned] == ["skipped 1"] * (page.name in SKIPPING_PAGES)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: fastrec\.(\w+)$", (ROOT / "docs" / "api.md").read_text(), re.M)
    assert sorted(listed) == sorted(fastrec.__all__)
