"""The commands and their options."""

import argparse
from collections.abc import Callable

from netspec.cli import commands
from netspec.training.engine import BACKENDS, DTYPES
from netspec.version import __version__


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="netspec", description="Train and test the networks that a YAML spec describes.")
    top.add_argument("--version", action="version", version=f"netspec {__version__}")
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, function: Callable[[argparse.Namespace], int | None], takes_spec: bool = False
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
            sub.add_argument("--seed", metavar="N", type=int, default=0, help="the first seed (default 0)")
        return sub

    run = command("run", commands.run, takes_spec=True)
    run.add_argument("--seeds", metavar="COUNT", type=int, default=1, help="networks per variant (default 1)")
    run.add_argument("--vary", metavar="PATH=A,B", action="append", default=[], help="run each of these values")
    run.add_argument("--out", metavar="DIR", help="the folder for results (default runs/NAME-HASH)")
    run.add_argument("--backend", default="numpy", help=f"{', '.join(BACKENDS)} (default numpy)")
    run.add_argument("--dtype", choices=DTYPES, default=DTYPES[0])
    run.add_argument("--jobs", metavar="N", type=int, help="networks to train at once (default: all cores)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster instead")
    run.add_argument("--no-report", action="store_true", help="write no report.html or figures")
    run.add_argument("--overwrite", action="store_true", help="first remove what netspec wrote in DIR")
    command("check", commands.check, takes_spec=True)
    command("gradcheck", commands.gradcheck, takes_spec=True)
    command("list", commands.list_bundled)
    return top
