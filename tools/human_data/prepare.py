"""Lay out two of the public data sets of docs/fits.md for the specs beside this script. It needs `pip install rdata`.

Run it in a folder that has these specs, and clones of cran/languageR and alma-lindborg/semantic_surprise_model.
"""

from pathlib import Path

import pandas as pd
import rdata

english = rdata.read_rda("languageR/data/english.rda")["english"]
english.to_csv("english.csv", index=False)

# The waveforms have no labels of their own. They are the trials of another file, in its order.
source = Path("semantic_surprise_model/data")
trials = pd.read_csv(source / "roi_300-500ms.csv")
Path("eeg").mkdir(exist_ok=True)
streams = []
for subject, own in trials.groupby("Subject"):
    waves = pd.read_csv(source / f"roi_time_resolved/{subject}.csv", dtype=str)
    assert len(waves) == len(own)
    labels = pd.DataFrame({"place": range(1, len(own) + 1), "bad": own.badseg.to_numpy()})
    labels.join(waves).to_csv(f"eeg/{subject}.csv", index=False)
    streams.append({"name": subject, "words": " ".join(f"w{number}" for number in own.word_no)})
pd.DataFrame(streams).to_csv("streams.csv", index=False)
