"""The report, as a file and in a real browser."""

import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.support.running import contents, run, small

HOSTILE = ["<script>document.title='run'</script>", "<b>$x^{2$", "_hidden & =1+1"]
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.xdist_group("report")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    rows = [{"x": [i % 2, i / 9], "y": i % 2, "kind": HOSTILE[i % 3]} for i in range(9)]
    measures = {
        "response": {"kind": "mean", "layer": "output", "at": "last"},
        "course": {"kind": "mean", "layer": "output"},
        "states": {"kind": "activation", "layer": "hidden"},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("report"))
        spec = small(
            description=HOSTILE[0],
            data__items={"rows": rows},
            stages__learn__ticks=3,
            layers__hidden__dt=0.5,
            tests__recall__measures=measures,
            claims={"c": {"of": "recall.response", "by": "kind", "expect": "differ", "published": HOSTILE[1]}},
        )
        return run(spec, seeds=3, report=True)


def test_the_page_holds_everything_itself_with_the_claims_first(study):
    page = Page((study.path / "report.html").read_text("utf-8"))
    assert [a["id"] for tag, a in page.tags if tag == "section"] == [
        "claims",
        "measures",
        "learning",
        "network",
        "methods",
    ]
    assert all(a["src"].startswith("data:") for _, a in page.tags if "src" in a)
    assert not [a for _, a in page.tags if "href" in a]
    assert "The units of hidden integrated their output with dt = 0.5." in " ".join(page.texts)


def test_the_spec_chooses_the_figures_and_each_is_an_svg_and_a_pdf(study):
    names = {"recall-response", "recall-course", "recall-states", "learning", "architecture", "weights", "activations"}
    assert set(contents(study.path / "figures")) == {f"{name}.{kind}" for name in names for kind in ("svg", "pdf")} | {
        "index.txt"
    }
    assert b"/Type3" not in (study.path / "figures/learning.pdf").read_bytes()


def test_labels_stay_text(study):
    page = Page((study.path / "report.html").read_text("utf-8"))
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert set(HOSTILE) <= set(page.texts)
    assert "_hidden &amp; =1+1" in (study.path / "figures/recall-response.svg").read_text("utf-8")  # in the legend


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome")
def test_a_browser_draws_every_figure_within_the_page(study, tmp_path):
    probe = """<script>onload = () => document.body.dataset.seen = [document.title,
        [...document.images].filter(image => image.naturalWidth > 50 && image.height > 50).length,
        document.documentElement.scrollWidth <= innerWidth].join("|")</script>"""
    Path("page.html").write_text((study.path / "report.html").read_text("utf-8") + probe, "utf-8")
    offline = [
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    options = [
        "--headless",
        "--disable-gpu",
        *offline,
        *as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--window-size=700,900",
    ]
    shown = subprocess.run(
        [BROWSER, *options, "--dump-dom", (tmp_path / "page.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert re.findall('data-seen="(.*?)"', shown.stdout) == ["small: netspec report|7|true"]
