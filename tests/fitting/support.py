from pathlib import Path

import numpy as np
import pandas as pd

import netspec

HUMAN = Path(__file__).parent / "aurnhammer2021"


def passing_through(items, columns, fits, data, **more):
    """A spec without training, whose measure `given.NAME` is the items' column of that name."""
    return {
        "netspec": 1,
        "name": "given",
        "layers": {"x": {"size": len(columns)}, "y": {"size": len(columns), "activation": "linear", "bias": False}},
        "projections": {"x -> y": {"init": {"values": np.eye(len(columns)).tolist()}}},
        "data": {"items": {"file": str(items)}, **data},
        "tests": {
            "given": {
                "data": "items",
                "inputs": {"x": {"columns": columns}},
                "measures": {name: {"formula": f"y[{unit}]"} for unit, name in enumerate(columns)},
            }
        },
        "fits": fits,
        **more,
    }


def run(spec, **options):
    return netspec.run(spec, **{"dtype": "float64", "report": False, "progress": False, "jobs": 1} | options)


def experiment(subjects=8, items=24, times=10, seed=0):
    """Write items.csv, and return trials in which `a` lowers the voltage from 300 to 500. Each item is met twice."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"name": [f"w{n}" for n in range(items)], "onset": random.choice(list("ptk"), items)})
    table[["a", "b", "length"]] = random.normal(size=(items, 3)).round(4)
    table.to_csv("items.csv", index=False)
    index = pd.MultiIndex.from_product(
        [range(subjects), [1, 2], table.name, ["Cz", "Pz"], range(0, 100 * times, 100)],
        names=["subject", "block", "word", "electrode", "time"],
    )
    trials = index.to_frame(index=False)
    effect = trials.word.map(table.set_index("name").a) * trials.time.between(300, 500)
    return trials.assign(voltage=(random.normal(size=len(trials)) - effect).round(5))


WAVES = {
    "data": "eeg",
    "observed": "voltage",
    "match": {"name": "word"},
    "predictors": ["given.a", "given.b"],
    "covariates": ["length", "onset"],
    "per": ["electrode", "time"],
    "subject": "subject",
    "windows": {"n400": {"time": [300, 500]}, "both": {"time": [300, 500], "electrode": ["Cz", "Pz"]}},
}


def waves(file="eeg.csv", claims=None, **changes):
    fit = {key: value for key, value in (WAVES | changes).items() if value is not None}
    return passing_through("items.csv", ["a", "b"], {"waves": fit}, {"eeg": {"file": file}}, claims=claims)
