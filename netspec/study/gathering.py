"""One pass over a study's finished networks, which judges the claims and holds one seed in memory at a time."""

from collections.abc import Callable, Collection

from netspec.analysis.observations import Source
from netspec.report.summary import ClaimRow, ClaimSummary, ConditionSummary, Summary
from netspec.spec.procedure import START
from netspec.study.folder import Condition, RunFolder
from netspec.study.tables import Block, claim_blocks, network_blocks

ALL_VARIANTS = "all"


def gather(
    folder: RunFolder, seeds: Collection[int] | None, emit: Callable[[str, Block], None] | None = None
) -> Summary:
    """Summarise the networks with these seeds, or all of them, and pass each table's rows to `emit`."""
    manifest = folder.manifest
    summary = Summary(manifest.name, {"backend": manifest.backend, "dtype": manifest.dtype, **manifest.versions})
    settings: dict[tuple[str, ...], list[Condition]] = {}
    for condition in manifest.conditions:
        settings.setdefault(tuple(condition.varied.values()), []).append(condition)
    for conditions in settings.values():
        _Setting(folder, conditions, emit).gather(seeds, summary)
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
        self.by_variant: dict[str, ClaimSummary] = {}
        for summary in self.summaries:
            for name in [name for name, claim in summary.claims.items() if claim.claim.by == "variant"]:
                self.by_variant.setdefault(name, summary.claims.pop(name)).variant = ALL_VARIANTS

    def gather(self, seeds: Collection[int] | None, into: Summary) -> None:
        finished = [set(self.folder.finished_seeds(condition)) for condition in self.conditions]
        for seed in sorted(seed for seed in set().union(*finished) if seeds is None or seed in seeds):
            run = {
                self.conditions[n].variant: self._network(n, seed) for n, done in enumerate(finished) if seed in done
            }
            model = next(filter(None, run.values()), None)
            sources = None if model is None else [source or model.without_values(name) for name, source in run.items()]
            for claim in self.by_variant.values():
                self._emit_claim(claim.add(seed, sources))
        for claim in (
            *(claim for summary in self.summaries for claim in summary.claims.values()),
            *self.by_variant.values(),
        ):
            if claim.networks > 1:
                self._emit_claim(claim.across())
        into.conditions += [summary for summary in self.summaries if summary.seeds]
        into.comparisons += [(self.conditions[0].varied, claim) for claim in self.by_variant.values() if claim.networks]

    def _network(self, number: int, seed: int) -> Source | None:
        condition, summary = self.conditions[number], self.summaries[number]
        record, stages = self.folder.results(condition, seed), [START, *summary.spec.stages]
        if self.emit:
            for table, block in network_blocks(condition, seed, stages, record):
                self.emit(table, block)
        summary.add(seed, record)
        source = None if record.divergence else Source(condition.variant, stages, record.whole_series())
        for claim in summary.claims.values():
            self._emit_claim(claim.add(seed, None if source is None else [source]))
        return source

    def _emit_claim(self, row: ClaimRow) -> None:
        if self.emit:
            for block in claim_blocks(row, self.conditions[0].varied):
                self.emit("claims", block)
