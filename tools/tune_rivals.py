"""How the rates in specs/n400.yaml were chosen: python tools/tune_rivals.py

Each model gets four rates, a factor of 3 apart, on two seeds that the reported table does not use. It keeps the one
with its own lowest loss at the end of training. No N400 is looked at.
"""

import tempfile

import netspec

MIDDLE_RATES = {"gestalt": 0.00004, "ri": 0.2, "srn": 0.003, "lstm": 0.003}
FACTORS = (1 / 3, 1, 3, 9)


def final_loss(variant: str, rate: float) -> float:
    changes = {"stages.*.optimizer.rate": rate, "claims": {}}
    with tempfile.TemporaryDirectory() as folder:
        study = netspec.run("n400", variant=variant, set=changes, seed=100, seeds=2, out=folder, report=False)
        last_stage = study.training[study.training.stage == study.training.stage.iloc[-1]]
    return float(last_stage[last_stage["update"] > 0.9 * last_stage["update"].max()].loss.mean())


if __name__ == "__main__":
    for variant, middle in MIDDLE_RATES.items():
        print(variant, {f"{middle * factor:.2g}": round(final_loss(variant, middle * factor), 2) for factor in FACTORS})
