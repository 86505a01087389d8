"""netspec's CuPy backend beside JAX, on one card, within ten minutes."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace

import netspec
from benchmarks import agreement, contestants, runs, workloads
from benchmarks.peers.lessons import lessons
from benchmarks.processes import ALL_CORES, apart, pin
from benchmarks.stacks import Stack
from benchmarks.tables import header, microseconds, row
from benchmarks.timing import best_of
from netspec.data.cache import Cache

_SECONDS = 570  # for everything, which leaves time to clear up
_KEPT_FOR_THE_STUDY = 190  # enough to tell whether it takes under three minutes
_CHECKED_NETWORKS = 2
_PEER_UPDATES = 1000  # at most, in one timing of a stage
_NOISE = 0.2  # training that is less of a run than this is lost in the changes from run to run


@dataclass(frozen=True)
class Contest:
    workload: str | Stack
    networks: int
    updates: dict[str, int]  # by stage; enough that training outweighs the host's work on each network
    also_on_cpu: bool = False

    def __str__(self):
        return f"{self.networks:,} x {self.workload}, {sum(self.updates.values()):,} updates"

    def spec(self):
        if isinstance(self.workload, Stack):
            return self.workload.spec(self.updates["learn"])
        return workloads.load(self.workload, {f"stages.{name}.updates": count for name, count in self.updates.items()})

    def rehearsed(self):
        workload = Stack((128,) * 4, 64) if isinstance(self.workload, Stack) else self.workload
        updates = dict.fromkeys(self.updates, 400)
        return replace(self, workload=workload, networks=min(self.networks, 3), updates=updates)


CONTESTS = {
    "one": Contest("ri", 1, {"integrate": 7000, "retrieve": 7000}, also_on_cpu=True),
    "wide": Contest(Stack((4096,) * 4, 1024), 1, {"learn": 1000}),
    "ri": Contest("ri", 256, {"integrate": 3500, "retrieve": 3500}),
    "ei": Contest("ei", 1024, {"autoencode": 900, "read": 9000}),
}
ROWS = (*CONTESTS, "study")


def _device():
    import jax

    try:
        return jax.devices()[0].device_kind
    except (RuntimeError, AssertionError):  # it raises either, by what is missing
        return None


def _netspec(contest, backend):
    spec = contest.spec()
    agreement.leave_weights(spec, min(contest.networks, _CHECKED_NETWORKS), backend=backend)
    return runs.whole_less_one_update(spec, repeats=1, backend=backend, seeds=contest.networks)


def _jax(contest):
    from benchmarks.peers.in_jax import together

    if isinstance(contest.workload, Stack):
        return contestants.peer_on_stack("jax", contest.workload)[0]
    spec, cache = contest.spec(), Cache()
    networks = [lessons(spec, seed, cache, _PEER_UPDATES) for seed in range(contest.networks)]

    def check(found):
        for seed, (first, _) in enumerate(networks[:_CHECKED_NETWORKS]):
            agreement.check(first, {name: w[seed] for name, w in found.items()} if len(networks) > 1 else found, seed)

    first, course = together(networks) if len(networks) > 1 else networks[0]
    return contestants.best_tuned("jax", contest.workload, first, course, check, enough=0.5)


def _study(networks, updates, backend):
    """The bundled spec as it stands, with its tests and claims."""
    return best_of(1, runs.run, netspec.load("ri"), updates, backend=backend, seeds=networks)


def _contest_rows(contest, backend, call):
    whole, ours = call(_netspec, contest, backend)
    is_noise = ours * sum(contest.updates.values()) < _NOISE * whole
    doubt = " (too little of the run to trust)" * is_noise
    row(str(contest), f"netspec, {backend}", microseconds(ours) + doubt, "", f"{whole:.1f}")
    theirs = call(_jax, contest)
    row("", "JAX", microseconds(theirs), f"{theirs / ours:.2f}x", "")
    if contest.also_on_cpu:
        whole, theirs = call(_netspec, contest, "numpy")
        row("", "netspec, numpy", microseconds(theirs), f"{theirs / ours:.2f}x", f"{whole:.1f}")


def _study_row(title, networks, updates, backend, call):
    row(title, f"netspec, {backend}", "", "", f"{call(_study, networks, updates, backend):.1f}")


def compare(options):
    end, is_rehearsal = time.monotonic() + _SECONDS, options.rehearse
    backend = "numpy" if is_rehearsal else "cupy"
    settings = {
        "JAX_PLATFORMS": "cpu" if is_rehearsal else "cuda",
        "JAX_DEFAULT_MATMUL_PRECISION": "highest",  # true float32, where the default is TF32
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }

    def attempt(title, until, print_rows, *arguments):
        """A row that fails or runs late must not cost the others their turn. Return whether it failed."""
        began = time.monotonic()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                print_rows(*arguments, lambda *call: apart(folder, *call, limit=until - time.monotonic(), **settings))
            except subprocess.TimeoutExpired:
                row(title, f"not finished in the {max(0, until - began):.0f} s that were left", "", "", "")
            except subprocess.CalledProcessError:
                row(title, "failed, with the error above", "", "", "")
                return True
        return False

    pin(len(ALL_CORES))
    with tempfile.TemporaryDirectory() as folder:
        device = apart(folder, _device, **settings)
    if device is None:
        sys.exit(
            "JAX finds no NVIDIA GPU. This part needs one, with CuPy and a CUDA build of JAX, such as jax[cuda13]."
            " To try its code on the CPU, add --rehearse."
        )
    print("\nREHEARSAL on the CPU, at tiny sizes: none of this is a GPU figure" if is_rehearsal else f"\n{device}")
    header("Networks", "Contestant", "us per update of all", "netspec's speed-up", "Whole run (s)")
    failures, has_study = 0, "study" in options.rows
    for name in (name for name in CONTESTS if name in options.rows):
        contest = CONTESTS[name].rehearsed() if is_rehearsal else CONTESTS[name]
        failures += attempt(str(contest), end - _KEPT_FOR_THE_STUDY * has_study, _contest_rows, contest, backend)
    if has_study:
        networks, updates = (2, 100) if is_rehearsal else (1000, None)
        title = f"{networks:,} x ri, {'briefly' if updates else 'fully'} trained, and tested"
        failures += attempt(title, end, _study_row, title, networks, updates, backend)
    if failures:
        sys.exit(1)
