"""Regression ERPs at full size: 40 people by 114 times, over 120,000 trials, beside a script in pandas and NumPy."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import cost
from benchmarks.tables import header, row

_SPEC = """\
netspec: 1
name: waves
layers: {x: {size: 1}, y: {size: 1, activation: linear, bias: false}}
projections: {x -> y: {init: {constant: 1}}}
data: {items: {file: items.csv}, eeg: {file: LAYOUT.csv}}
tests:
  given: {data: items, inputs: {x: a}, measures: {a: {kind: mean, layer: y}}}
fits:
  waves: {data: eeg, observed: voltage, match: {name: word}, predictors: given.a, per: time, subject: subject, WIDE}
"""
# It checks nothing, allows no missing value, and gives only the test over people.
_BY_HAND = """\
import sys
import numpy as np, pandas as pd
from scipy import stats
eeg, items = pd.read_csv(sys.argv[1] + ".csv"), pd.read_csv("items.csv", index_col="name")
if "time" in eeg:
    eeg = eeg.pivot(index=["subject", "word", "trial"], columns="time", values="voltage").reset_index()
z = pd.Series(stats.zscore(items.a, ddof=1), items.index)
slopes = [np.polyfit(own.word.map(z), own.iloc[:, 3:], 1)[0] for _, own in eeg.groupby("subject")]
np.save("t.npy", stats.ttest_1samp(slopes, 0).statistic)
"""


def _write(folder):
    random, trial = np.random.default_rng(0), np.arange(120_000)
    pd.DataFrame({"name": [f"w{n}" for n in range(1000)], "a": random.normal(size=1000)}).to_csv(folder / "items.csv")
    labels = pd.DataFrame({"subject": trial // 3000, "word": [f"w{n % 1000}" for n in trial], "trial": trial % 3000})
    wide = labels.join(pd.DataFrame(random.normal(size=(len(trial), 114)).round(5), columns=np.arange(114) * 8))
    wide.to_csv(folder / "wide.csv", index=False)
    wide.melt(list(labels), var_name="time", value_name="voltage").to_csv(folder / "long.csv", index=False)


def compare(_):
    header("Layout", "netspec (s)", "Peak MB", "By hand (s)", "Peak MB")
    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts from its parent's
            writer.submit(_write, folder := Path(name)).result()
        for layout, wide in (("wide", "wide: {time: 0..904}"), ("long", "")):
            (folder / "waves.yaml").write_text(_SPEC.replace("LAYOUT", layout).replace("WIDE", wide))
            ours = cost([sys.executable, "-m", "netspec", "run", "waves.yaml", "--no-report", "--out", layout], name)
            theirs = cost([sys.executable, "-c", _BY_HAND, layout], name)
            found = pd.read_csv(folder / layout / "fits.csv").query(
                "seed == 'all' and over == 'subjects' and term == 'given.a'"
            )
            np.testing.assert_allclose(found.t, np.load(folder / "t.npy"), atol=1e-4)
            row(layout, *(text for seconds, memory in (ours, theirs) for text in (f"{seconds:.1f}", f"{memory:.0f}")))
