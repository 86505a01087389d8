"""The search that ei.md reports. Run it in an empty folder; it takes about ten minutes on two cores.

The model and its control get the same settings. Each one's best is chosen on 4 seeds and reported on 30 others.
"""

import itertools

import pandas as pd

import netspec

BANKS = ["orth_inh", "echo_inh", "hidden_inh", "semantics_inh"]
INHIBITION = {
    "logistic": "logistic",
    "gentle elbow": {"formula": "0.1 * max(x, 0) + 0.3 * max(x - 3, 0)"},
    "sharp elbow": {"formula": "0.3 * max(x, 0) + max(x - 2, 0)"},
}
FEEDBACK = {"none": None, "weak": 0.02, "strong": 0.2}
VARY = {
    "stages.autoencode.optimizer.weight_decay": [0.003, 0.001],
    "stages.read.optimizer.rate": [0.5, 0.1],
    "stages.read.optimizer.weight_decay": [0.00005, 0.0005],
}
STRUCTURE = ["integrate", "inhibition", "feedback"]


def results(variant, structure, vary, seed, seeds):
    """Return, per setting, the share of networks that pass each claim, and the accuracy by type of item."""
    integrate, inhibition, feedback = structure
    changes = {"defaults.layer.integrate": integrate} | {
        f"layers.{bank}.activation": INHIBITION[inhibition] for bank in BANKS
    }
    if integrate == "input":  # no net input gives the model's initial activation of 0
        changes["defaults.layer.initial_net"] = 0
    if FEEDBACK[feedback]:
        kind = "excitatory" if variant == "base" else "full"
        changes["projections.semantics -> hidden"] = {"kind": kind, "init": {"uniform": [0, FEEDBACK[feedback]]}}
    study = netspec.run(
        "ei", variant=variant, set=changes, vary=vary, seed=seed, seeds=seeds, report=False, progress=False
    )
    shares = study.claims.query("seed == 'all'").pivot_table("share", list(vary), "claim")
    correct = study.measures.query("measure == 'correct'")
    table = shares.join(correct.pivot_table("value", list(vary), "type")).assign(
        correct=correct.groupby(list(vary)).value.mean()
    )
    return table.assign(
        findings=(shares >= 0.75).sum(axis=1), **dict(zip(STRUCTURE, structure, strict=True))
    ).reset_index()


def main():
    for variant in ("base", "unconstrained"):
        structures = itertools.product(["output", "input"], INHIBITION, FEEDBACK)
        tried = pd.concat([results(variant, structure, VARY, seed=0, seeds=4) for structure in structures])
        tried.to_csv(f"search-{variant}.csv", index=False)
        # Answering "all off" scores 82.5% and shows some effects, so a candidate must have learned most words.
        learned = tried.query("word > 0.5")
        print(f"{variant}: {len(learned)} of {len(tried)} settings learn words. The most accurate, by structure:")
        print(learned.pivot_table("correct", STRUCTURE[:2], "feedback", "max").round(3))
        best = learned.sort_values(["findings", "correct"] if variant == "base" else "correct").iloc[-1]
        confirmed = results(variant, tuple(best[STRUCTURE]), {path: [best[path]] for path in VARY}, seed=100, seeds=30)
        print(pd.DataFrame({"chosen": best, "on new seeds": confirmed.iloc[0]}))


if __name__ == "__main__":
    main()
