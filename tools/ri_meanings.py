"""Write specs/ri-meanings.csv: 100 bits for each of RI's Dutch words. It needs `pip install torch transformers`."""

import csv
from pathlib import Path

import numpy as np
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # under the Apache License 2.0
SPECS = Path(__file__).parents[1] / "specs"

with (SPECS / "ri-materials.csv").open(encoding="utf-8") as file:
    columns = ("agent", "patient", "patient_determiner", "action", "mismatch")
    words = sorted({row[key] for row in csv.DictReader(file) for key in columns} | {"de", "heeft", "werd", "door"})
tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
states = (model(**tokenizer(word, return_tensors="pt")).last_hidden_state[0].detach().numpy() for word in words)
vectors = np.array([one.mean(axis=0) for one in states])

# Two words agree in the sign of a random projection the more often, the smaller the angle between them.
bits = (vectors - vectors.mean(axis=0)) @ np.random.default_rng(0).normal(size=(vectors.shape[1], 100)) > 0
with (SPECS / "ri-meanings.csv").open("w", encoding="utf-8", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows([word, *row] for word, row in zip(words, bits * 1, strict=True))
