"""The manual's examples run, and its reference is whole. The tutorial runs with the ecosystem."""

import re

import pytest

import fastrec
from support.manual import ROOT, program_of, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
    run_page(page, tmp_path)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: fastrec\.(\w+)$", (ROOT / "docs" / "api.md").read_text(), re.M)
    assert sorted(listed) == sorted(fastrec.__all__)
