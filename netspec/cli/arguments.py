"""The commands and their options."""

import argparse
from collections.abc import Callable

from netspec.authoring.new import TEMPLATES
from netspec.cli import authoring, studies
from netspec.training.engine import BACKENDS, DTYPES
from netspec.version import __version__


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="netspec", description="Train and test the networks that a YAML spec describes.")
    top.add_argument("--version", action="version", version=f"netspec {__version__}")
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, function: Callable[[argparse.Namespace], int | None], takes_spec: bool = False, first_seed: int = 0
    ) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(name, help=function.__doc__, description=function.__doc__, allow_abbrev=False)
        sub.set_defaults(command=function)
        if takes_spec:
            sub.add_argument("spec", metavar="SPEC", help="a YAML file, or the name of a bundled spec")
            sub.add_argument(
                "--variant", metavar="NAME", action="append", help="a name, a+b, several with commas, or all"
            )
            sub.add_argument(
                "--set", metavar="PATH=VALUE", action="append", default=[], help="change one value in the spec"
            )
            sub.add_argument("--seed", metavar="N", type=int, default=0, help=f"the first seed (default {first_seed})")
        return sub

    run = command("run", studies.run, takes_spec=True)
    run.set_defaults(seed=None)  # as with the options below, a run folder's spec has defaults of its own
    run.add_argument("--seeds", metavar="COUNT", type=int, help="networks per variant (default 1)")
    run.add_argument("--vary", metavar="PATH=A,B", action="append", default=[], help="run each of these values")
    run.add_argument("--out", metavar="DIR", help="the folder for results (default runs/NAME-HASH)")

    search = command("search", studies.search, takes_spec=True, first_seed=1000)
    search.set_defaults(seed=None)
    search.add_argument(
        "--range",
        metavar="PATH=RANGE",
        action="append",
        default=[],
        help="A,B,C or 0..1, 'log 0.01..1' or 'whole 2..20'",
    )
    search.add_argument("--claims", metavar="A,B", help="aim at these claims (default: all, if there is no other aim)")
    search.add_argument("--maximise", metavar="NAME", help="aim at a high test.measure, or a good fit")
    search.add_argument("--minimise", metavar="NAME", help="aim at a low test.measure")
    search.add_argument("--settings", metavar="COUNT", type=int, help="how many to try (default 40)")
    search.add_argument("--seeds", metavar="COUNT", type=int, help="networks per setting (default 5)")
    search.add_argument("--confirm", metavar="COUNT", type=int, help="networks that confirm the best (default 20)")
    search.add_argument("--out", metavar="DIR", help="the folder for results (default searches/NAME-HASH)")
    for trainer in (run, search):
        trainer.add_argument("--dtype", choices=DTYPES, help=f"the precision (default {DTYPES[0]})")
        trainer.add_argument("--jobs", metavar="N", type=int, help="processes to train in (default: one per core)")
        trainer.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster instead")

    test = command("test", studies.test)
    test.add_argument("folder", metavar="DIR", help="a run folder")
    test.add_argument(
        "spec", metavar="SPEC", nargs="?", help="a spec, or just tests, fits, data and claims (default: the folder's)"
    )
    test.add_argument("--out", metavar="DIR", help="the folder for results (default: one under DIR/tests)")
    test.add_argument("--backend", help=f"{', '.join(BACKENDS)} (default: the one that trained the networks)")
    for writer in (run, test, search):
        writer.add_argument("--no-report", action="store_true", help="write no report.html or figures")
    for writer in (run, test):
        writer.add_argument("--overwrite", action="store_true", help="first remove what netspec wrote in that folder")
    command("report", studies.report).add_argument("folder", metavar="DIR", help="a run folder")

    command("check", authoring.check, takes_spec=True)
    for trainer in (run, search, command("gradcheck", authoring.gradcheck, takes_spec=True)):
        trainer.add_argument("--backend", help=f"{', '.join(BACKENDS)} (default numpy)")
    show = command("show", authoring.show, takes_spec=True)
    show.add_argument("--out", metavar="FILE", help="also draw the architecture, as .svg, .png or .pdf")
    show.add_argument("--equations", action="store_true", help="print the model's equations instead of the tables")
    command("list", authoring.list_bundled)
    new = command("new", authoring.new)
    new.add_argument(
        "path", metavar="SPEC", nargs="?", default="model.yaml", help="the file to write (default model.yaml)"
    )
    new.add_argument("--template", default="feedforward", help=f"{', '.join(TEMPLATES)} (default feedforward)")
    command("schema", authoring.schema)
    convert = command("convert", authoring.convert)
    convert.add_argument("script", metavar="MODEL.mesh")
    convert.add_argument("--out", metavar="SPEC", help="the file to write (default MODEL.yaml)")
    coals = command("coals", authoring.coals)
    coals.add_argument("corpus", metavar="CORPUS", nargs="+", help="plain-text files, or folders of them")
    coals.add_argument("--out", metavar="FILE.csv", required=True, help="for `codes: {NAME: {file: FILE.csv}}`")
    for option, default, meaning in (
        ("words", 15_000, "words that get a vector"),
        ("columns", 14_000, "context words"),
        ("size", 100, "units"),
    ):
        coals.add_argument(
            f"--{option}", metavar="N", type=_count, default=default, help=f"{meaning} (default {default:,})"
        )
    coals.add_argument("--real", action="store_true", help="keep real numbers, and not just which are positive")
    return top


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'expected a whole number from 1, not "{text}"')
    return int(text)
