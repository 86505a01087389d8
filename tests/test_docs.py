"""The examples in the docs run, the reference is current, and links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from tests.authoring.test_commands import schema_faults
from tests.support.running import command, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)(?: file=(\S+))?\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("tutorial.md", "results/figures/naming-error.pdf"),
        ("python.md", "xor-study/tests"),
        ("lens-and-mesh.md", "and.yaml"),
    ],
)
def test_a_pages_examples_run_in_order(capsys, page, made):
    names = {}
    for language, file, text in blocks(ROOT / "docs" / page):
        if file:
            write(text, file)
        elif language == "python":
            exec(text, names)
        for line in text.splitlines() if language == "sh" else ():
            status, _, error = command(capsys, *shlex.split(line)[1:])
            assert status == 0, error
    assert Path(made).exists()


def test_fragments_of_specs_fit_the_schema():
    fragments = [text for page in PAGES for language, _, text in blocks(page) if language == "yaml"]
    assert len(fragments) > 4
    for text in fragments:
        assert YAML(typ="safe").load(text)
        assert schema_faults(text) == []


def test_the_reference_is_current():
    expected = runpy.run_path(str(ROOT / "tools/make_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == expected, "run: python tools/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readmes_spec_runs(capsys):
    random = np.random.default_rng(0)
    columns = [*(f"s{n}" for n in range(1, 31)), *(f"p{n}" for n in range(1, 13))]
    words = pd.DataFrame(random.integers(0, 2, (12, len(columns))), columns=columns)
    words.assign(type=["regular", "exception"] * 6).to_excel("words.xlsx", index=False)
    (spec,) = (text for language, _, text in blocks(ROOT / "README.md") if language == "yaml")
    status, out, _ = command(capsys, "run", write(spec), "--no-report")
    assert status == 0
    assert "exceptions_are_harder: " in out
