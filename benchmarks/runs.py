"""netspec, run through its public interface."""

import contextlib
import tempfile

import netspec
from benchmarks.timing import best_of
from netspec.spec.writing import written
from netspec.training.plan import Plan


@contextlib.contextmanager
def study(spec, updates=None, **options):
    """Run a spec, or only the first `updates` of each of its stages, in a folder that is removed afterwards."""
    changes = {}
    for name, stage in spec.stages.items() if updates else ():
        changes |= {f"stages.{name}.updates": updates, f"stages.{name}.passes": None}
        if schedule := stage.optimizer.schedule:  # a percentage would shrink with the stage
            fixed = {"every": schedule.period(stage.updates), "factor": schedule.factor}
            changes[f"stages.{name}.optimizer"] = written(stage.optimizer) | {"schedule": fixed}
    with tempfile.TemporaryDirectory(dir=".") as folder:
        yield netspec.run(spec, set=changes, out=folder, report=False, progress=False, **options)


def run(spec, updates=None, **options):
    """Diverged networks stop early, so a run with any is no timing."""
    with study(spec, updates, **options) as done:
        if any(condition.divergences for condition in done.summary.conditions):
            raise RuntimeError(f"a network of {spec.name} diverged")


def whole_less_one_update(spec, repeats, **options):
    """Return the seconds of a whole run, and per update. Batches, checkpoints and training.csv all count."""
    # The whole run goes first, so that anything still to be compiled counts against netspec.
    whole = best_of(repeats, run, spec, **options)
    around = best_of(repeats, run, spec, 1, **options)
    return whole, (whole - around) / sum(plan.order.updates - 1 for plan in Plan(spec, seed=0).stages.values())
