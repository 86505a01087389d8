"""new, schema, show, list and gradcheck."""

import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import netspec
from netspec.authoring.new import TEMPLATES
from netspec.authoring.schema import json_schema
from netspec.program import backward
from netspec.spec.loading import bundled_specs, gallery_specs
from tests.support.running import SMALL, command, run, write


def schema_faults(text):
    return [
        error.message for error in jsonschema.Draft7Validator(json_schema()).iter_errors(YAML(typ="safe").load(text))
    ]


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_template_runs_and_its_claims_hold(capsys, template):
    assert command(capsys, "new", "mine/first try", "--template", template)[0] == 0
    text = Path("mine/first try.yaml").read_text()
    assert json.loads(Path("mine", text.partition("\n")[0].partition("$schema=")[2]).read_text()) == json_schema()
    assert command(capsys, "check", "mine/first try.yaml")[::2] == (0, "")
    study = run("mine/first try.yaml", seeds=3)
    assert set(study.claims.verdict) <= {"pass", "undecided"}
    assert study.claims.query("seed == 'all'").share.min() == 1
    assert schema_faults((study.path / "spec.yaml").read_text()) == []


def test_new_never_replaces_a_file(capsys):
    write("mine", "model.yaml")
    assert command(capsys, "new")[0] == 2
    assert Path("model.yaml").read_text() == "mine"


@pytest.mark.parametrize("path", [*bundled_specs().values(), *TEMPLATES.values()], ids=lambda path: path.name)
def test_the_schema_accepts_specs_as_people_write_them(path):
    jsonschema.Draft7Validator.check_schema(json_schema())
    assert schema_faults(path.read_text()) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("size: 3", "sise: 3"),
        ("size: 3", "size: 3, dt: 2"),
        ("hidden: full", "hidden: ful"),
        ("kind: mean", "kind: mean, at: first"),
        ("updates: 20", "batch: some"),
    ],
)
def test_the_schema_refuses_what_check_refuses(old, new):
    assert schema_faults(SMALL.replace(old, new))


@pytest.mark.parametrize(("kind", "opening"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_show_describes_and_draws(capsys, kind, opening):
    status, out, _ = command(capsys, "show", "ei", "--out", f"ei.{kind}")
    assert status == 0
    assert "orth_inh -> orth inhibitory 1 20 [-inf, 0] uniform on [-0.2, 0]" in " ".join(out.split())
    assert "read: 1,500 updates on lexicon; 1,780 weights learn" in out
    assert "items: 441 rows" in out
    assert Path(f"ei.{kind}").read_bytes().startswith(opening)


def test_list_names_every_bundled_spec(capsys):
    listed, _, miniatures = command(capsys, "list")[1].partition("Miniatures to start from:")
    assert [line for line in listed.splitlines() if line[0] != " "] == list(bundled_specs())
    assert miniatures.replace(",", " ").split() == list(gallery_specs())


@pytest.mark.parametrize("name", bundled_specs())
def test_every_bundled_spec_passes_check_and_gradcheck(capsys, name):
    assert command(capsys, "check", name)[::2] == (0, "")
    status, out, _ = command(capsys, "gradcheck", name)
    assert status == (0 if netspec.load(name).stages else 2), out  # without a stage there is nothing to check


def test_gradcheck_fails_on_a_wrong_gradient(capsys, monkeypatch):
    original = backward.derivative
    monkeypatch.setattr(backward, "derivative", lambda *given: 1.0001 * original(*given))
    status, out, _ = command(capsys, "gradcheck", "xor")
    assert status == 1
    assert "DIFFERS" in out
