"""A finished study, as Python sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from netspec.arrays import Array
from netspec.errors import InputError, listing, shown, unknown
from netspec.report.summary import Summary
from netspec.report.text import as_text
from netspec.study.fits import fit_blocks, fit_header
from netspec.study.folder import RunFolder
from netspec.study.gathering import gather
from netspec.study.tables import Block, data_frame, headers
from netspec.study.trained import TrainedNetwork

if TYPE_CHECKING:
    import pandas as pd


class Study:
    """The results in a run folder. The tables have the columns of its CSV files, with labels as they were typed."""

    def __init__(self, folder: RunFolder, seeds: Sequence[int] | None = None, summary: Summary | None = None) -> None:
        self._folder, self._summary = folder, summary
        self.seeds: list[int] = folder.seeds() if seeds is None else list(seeds)

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(condition.variant for condition in self._folder.manifest.conditions))

    @property
    def summary(self) -> Summary:
        self._summary = self._summary or self._gather()
        return self._summary

    @cached_property
    def measures(self) -> pd.DataFrame:
        return self._frame("measures")

    @cached_property
    def training(self) -> pd.DataFrame:
        return self._frame("training")

    @cached_property
    def claims(self) -> pd.DataFrame:
        return self._frame("claims")

    @cached_property
    def networks(self) -> pd.DataFrame:
        """One row per network: whether it finished or diverged, and any warnings."""
        return self._frame("networks")

    @cached_property
    def fits(self) -> pd.DataFrame:
        return self._fit_frame("fits")

    @cached_property
    def fit_comparisons(self) -> pd.DataFrame:
        """What each variant's predictors add to each other variant's."""
        return self._fit_frame("fit_comparisons")

    def weights(
        self, variant: str | None = None, seed: int | None = None, after: str | None = None
    ) -> dict[str, Array]:
        """Return one network's weights by projection, as [from, to]. The arguments are those of `network`."""
        return dict(self.network(variant, seed, after).weights)

    def network(self, variant: str | None = None, seed: int | None = None, after: str | None = None) -> TrainedNetwork:
        """Return a network: by default the first, as it was after its last stage. `after` names another, or "start".

        With a varied setting, `variant` is the name of its folder under networks/, such as base+setting_2.
        """
        self._folder.check_unreplaced()
        conditions = {condition.name: condition for condition in self._folder.manifest.conditions}
        variant, seed = variant or next(iter(conditions)), self.seeds[0] if seed is None and self.seeds else seed
        if variant not in conditions:
            raise InputError(unknown("variant in this study", variant, conditions))
        if seed is None or not self._folder.is_finished(conditions[variant], seed):
            raise InputError(f"seed {seed} has not been run. This study has {listing(map(str, self.seeds)) or 'none'}.")
        return TrainedNetwork(self._folder, conditions[variant], seed, after)

    def _gather(self, emit: Callable[[str, Block], None] | None = None) -> Summary:
        """Tables are read when they are first asked for, by which time the folder may have been overwritten."""
        self._folder.check_unreplaced()
        summary = gather(self._folder, set(self.seeds), emit)
        self._folder.check_unreplaced()
        if gone := set(self.seeds).difference(*(condition.seeds for condition in summary.conditions)):
            raise InputError(f'"{shown(self.path)}" no longer holds seed {min(gone)}. Open it again.')
        return summary

    def _frame(self, table: str) -> pd.DataFrame:
        blocks: list[Block] = []
        self._summary = self._gather(lambda name, block: blocks.append(block) if name == table else None)
        return data_frame(blocks, headers(self._folder.manifest)[table])

    def _fit_frame(self, table: str) -> pd.DataFrame:
        return data_frame(list(fit_blocks(self.summary, table)), fit_header(self.summary, table))

    def __str__(self) -> str:
        return as_text(self.summary)

    def __repr__(self) -> str:
        size = f"{len(self.variants)} variant(s), {len(self.seeds)} seed(s)"
        return f"<Study {self._folder.manifest.name}: {size}, in {self.path}>"

    def _repr_html_(self) -> str:
        from netspec.report.page import claims_html

        return claims_html(self.summary)
