"""What has happened to one network so far. Stored, it is the network's results or its checkpoint."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from netspec.analysis.series import COLUMN_TYPES, Series
from netspec.arrays import Array
from netspec.data.weight_files import read_tensors, tensor_bytes
from netspec.errors import InputError, shown


@dataclass
class Record:
    losses: dict[str, list[Array]] = field(default_factory=dict)  # by stage, in pieces
    series: dict[tuple[str, str], list[Series]] = field(default_factory=dict)  # by test and measure, in pieces
    weights: dict[str, dict[str, Array]] = field(default_factory=dict)  # after each stage that is finished
    masks: dict[str, Array] = field(default_factory=dict)  # what patterns and lesions have left
    warnings: list[str] = field(default_factory=list)
    divergence: str | None = None
    trainer: tuple[dict[str, Any], dict[str, Array]] | None = None  # part-way through a stage

    def add(self, found: list[Series]) -> None:
        for series in found:
            self.series.setdefault((series.test, series.measure), []).append(series)

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *warnings]))

    def whole_series(self) -> dict[tuple[str, str], Series]:
        for pieces in self.series.values():
            pieces[:] = [Series.joined(pieces)] if len(pieces) > 1 else pieces
        return {key: pieces[0] for key, pieces in self.series.items()}

    def whole_losses(self) -> dict[str, Array]:
        for pieces in self.losses.values():
            pieces[:] = [np.concatenate(pieces)]
        return {stage: pieces[0] for stage, pieces in self.losses.items()}

    def to_bytes(self) -> bytes:
        """Return a safetensors file. What is not an array goes in as JSON, under the key "facts"."""
        series = self.whole_series()
        labels = list({id(one.labels): one.labels for one in series.values()}.values())  # measures share them
        facts = {
            "losses": list(self.losses),
            "series": [[*key, labels.index(one.labels)] for key, one in series.items()],
            "labels": labels,
            "value_labels": {"/".join(key): one.value_labels for key, one in series.items() if one.value_labels},
            "weights": {stage: list(weights) for stage, weights in self.weights.items()},
            "present": list(self.masks),
            "warnings": self.warnings,
            "divergence": self.divergence,
            "trainer": self.trainer and [self.trainer[0], list(self.trainer[1])],
        }
        tensors = {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
        tensors |= {f"losses/{stage}": losses for stage, losses in self.whole_losses().items()}
        tensors |= {
            f"series/{'/'.join(key)}/{name}": one.columns[name] for key, one in series.items() for name in one.columns
        }
        tensors |= {
            f"weights/{stage}/{name}": w for stage, weights in self.weights.items() for name, w in weights.items()
        }
        tensors |= {f"present/{name}": present for name, present in self.masks.items()}
        tensors |= {f"trainer/{name}": state for name, state in (self.trainer[1] if self.trainer else {}).items()}
        return tensor_bytes(tensors)

    @staticmethod
    def read(path: Path) -> Record:
        try:
            tensors = read_tensors(path)
            facts = json.loads(tensors["facts"].tobytes())

            def series(test: str, measure: str, labels: int) -> Series:
                value_labels = facts.get("value_labels", {}).get(f"{test}/{measure}", {})
                columns = {name: tensors[f"series/{test}/{measure}/{name}"] for name in (*COLUMN_TYPES, *value_labels)}
                return Series(test, measure, facts["labels"][labels], columns, value_labels)

            return Record(
                {stage: [tensors[f"losses/{stage}"]] for stage in facts["losses"]},
                {(test, name): [series(test, name, labels)] for test, name, labels in facts["series"]},
                {
                    stage: {n: tensors[f"weights/{stage}/{n}"] for n in names}
                    for stage, names in facts["weights"].items()
                },
                {name: tensors[f"present/{name}"] for name in facts["present"]},
                facts["warnings"],
                facts["divergence"],
                facts["trainer"] and (facts["trainer"][0], {n: tensors[f"trainer/{n}"] for n in facts["trainer"][1]}),
            )
        except (InputError, KeyError, ValueError):
            raise InputError(f'"{shown(path)}" is damaged. Delete it, and the same command makes it again.') from None
