"""The one network of a study whose insides the report shows."""

from dataclasses import dataclass

from netspec.analysis.series import Series
from netspec.arrays import Array
from netspec.report.summary import ConditionSummary
from netspec.training.plan import Plan


@dataclass(frozen=True)
class ExampleNetwork:
    condition: ConditionSummary
    plan: Plan
    weights: dict[str, Array]
    table: str  # whose first items gave the activations
    activations: dict[str, Array]  # by layer, as [tick, unit]
    patterns: list[Series]  # its measures of kind `activation`

    @property
    def title(self) -> str:
        return f"{self.condition.title}, seed {self.plan.seed}"
