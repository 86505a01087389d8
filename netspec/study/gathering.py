"""One pass over a study's finished networks, which judges the claims and holds one seed in memory at a time."""

from collections.abc import Callable, Collection

from netspec.analysis.judging import ClaimSummary
from netspec.analysis.observing import NetworkMeasures
from netspec.analysis.series import Series
from netspec.data.materials import Materials
from netspec.fitting.verdicts import FitClaim
from netspec.inference.verdicts import Verdict
from netspec.report.summary import ConditionSummary, Summary
from netspec.spec.procedure import START
from netspec.study.fits import Fits, result_or_reason
from netspec.study.folder import Condition, RunFolder
from netspec.study.tables import EVERY, Block, claim_blocks, network_blocks
from netspec.training.plan import Plan
from netspec.training.record import Record


def gather(
    folder: RunFolder,
    seeds: Collection[int] | None,
    emit: Callable[[str, Block], None] | None = None,
    may_write: bool = False,
) -> Summary:
    """Summarise the networks with these seeds, or all of them, and pass each table's rows to `emit`.

    A caller that holds the folder's lock lets the fits be kept there.
    """
    manifest = folder.manifest
    summary = Summary(manifest.name, {"backend": manifest.backend, "dtype": manifest.dtype, **manifest.versions})
    if manifest.tested_with.get("netspec", manifest.versions["netspec"]) != manifest.versions["netspec"]:
        summary.software["tested in netspec"] = manifest.tested_with["netspec"]
    settings: dict[tuple[str, ...], list[Condition]] = {}
    for condition in manifest.conditions:
        settings.setdefault(tuple(condition.varied.values()), []).append(condition)
    for conditions in settings.values():
        _Setting(folder, conditions, emit).gather(seeds, summary, may_write)
    return summary


class _Setting:
    """The variants at one setting of whatever is varied. A claim by variant compares these."""

    def __init__(
        self, folder: RunFolder, conditions: list[Condition], emit: Callable[[str, Block], None] | None
    ) -> None:
        self.folder, self.conditions, self.emit = folder, conditions, emit
        self.summaries = [
            ConditionSummary.of(c.title, c.variant, c.varied, folder.spec(c), c.published) for c in conditions
        ]
        self.fits = Fits(folder, conditions, self.summaries)
        self.by_variant: dict[str, ClaimSummary] = {}
        for summary in self.summaries:
            for name in [name for name, claim in summary.claims.items() if claim.claim.compares_variants]:
                self.by_variant.setdefault(name, summary.claims.pop(name)).variant = EVERY

    def gather(self, seeds: Collection[int] | None, into: Summary, may_write: bool) -> None:
        finished = [set(self.folder.finished_seeds(condition)) for condition in self.conditions]
        for seed in sorted(seed for seed in set().union(*finished) if seeds is None or seed in seeds):
            networks = {
                self.conditions[n].variant: self._network(n, seed) for n, done in enumerate(finished) if seed in done
            }
            for claim in self.by_variant.values():
                self._emit_claim(claim, seed, claim.add(networks))
        self.fits.finish(may_write)
        for summary in (summary for summary in self.summaries if summary.seeds):
            self._judge_fits(summary)
        within_variants = (claim for summary in self.summaries for claim in summary.claims.values())
        for claim in (*within_variants, *self.by_variant.values()):
            if claim.networks > 1:
                self._emit_claim(claim, EVERY, claim.verdict)
        into.conditions += [summary for summary in self.summaries if summary.seeds]
        into.comparisons += [(self.conditions[0].varied, claim) for claim in self.by_variant.values() if claim.networks]

    def _network(self, number: int, seed: int) -> NetworkMeasures | None:
        condition, summary = self.conditions[number], self.summaries[number]
        record, materials = self.folder.results(condition, seed), Materials(summary.spec, seed, self.folder.cache)
        measures = record.whole_series() if record.divergence else _carried_forward(record, materials)
        if self.emit:
            # Format 1 listed only what had been measured, and its tables stay as they were.
            along_the_way = {name for name, test in summary.spec.tests.items() if test.runs_during_training}
            carried = along_the_way if self.folder.manifest.format > 1 else set()
            listed = [measures[key] if key[0] in carried else one for key, one in record.whole_series().items()]
            for table, block in network_blocks(condition, seed, [START, *summary.spec.stages], record, listed):
                self.emit(table, block)
        summary.add(seed, record, measures)
        source = None if record.divergence else NetworkMeasures(condition.variant, materials, measures)
        for claim in (claim for claim in summary.claims.values() if not claim.claim.fit):
            self._emit_claim(claim, seed, claim.add({condition.variant: source}))
        if source:
            self.fits.add(number, seed, source)
        return source

    def _judge_fits(self, summary: ConditionSummary) -> None:
        for claim in summary.claims.values():
            if isinstance(claim, FitClaim) and (name := claim.claim.fit):
                claim.judge(
                    summary.spec.fits[name], result_or_reason(summary, name), summary.seeds, list(summary.divergences)
                )
                for seed, verdict in claim.by_seed.items():
                    self._emit_claim(claim, seed, verdict)

    def _emit_claim(self, claim: ClaimSummary, seed: int | str, verdict: Verdict) -> None:
        if self.emit:
            for block in claim_blocks(claim, seed, verdict, self.conditions[0].varied):
                self.emit("claims", block)


def _carried_forward(record: Record, materials: Materials) -> dict[tuple[str, str], Series]:
    """A network that met a stage's criterion keeps its last values, or later means would be over the worst alone."""
    spec, measures = materials.spec, record.whole_series()
    for number, (name, stage) in enumerate(spec.stages.items(), 1):
        if stage.stop_below is None and not any(test.stop_when for test in spec.tests.values()):
            continue
        planned = stage.updates or Plan(spec, materials.seed, materials.cache).updates_in(name)
        if len(record.whole_losses()[name]) < planned:
            for (test, measure), series in measures.items():
                measures[test, measure] = series.carried_forward(number, spec.tests[test].schedule(planned))
    return measures
