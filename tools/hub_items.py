"""How specs/hub-items.csv was made: python tools/hub_items.py > specs/hub-items.csv

Each item is a noisy copy of its category's prototype. Living things share more than made things do, and fruits lie
between the two.
"""

import numpy as np

ITEMS_IN_A_CATEGORY, WITH_A_GENERAL_NAME = 8, 3
# Each category's domain, and the general name of the items that have none of their own.
CATEGORIES = {
    "bird": ("living", "bird"),
    "mammal": ("living", "animal"),
    "fruit": ("fruit", None),
    "vehicle": ("made", "vehicle"),
    "household": ("made", None),
    "tool": ("made", "tool"),
}
LIKELY, POSSIBLE = 0.8, 0.2


def prototypes(size: int) -> dict[str, np.ndarray]:
    """Return each category's probability of having each feature."""
    blocks = np.array_split(np.arange(size), 16)
    of_domain = {"living": [0, 1, 2], "made": [3], "fruit": [0]}
    varied = {"living": [10, 11], "made": [12, 13, 14], "fruit": [14, 15]}
    found = {}
    for number, (category, (domain, _)) in enumerate(CATEGORIES.items()):
        found[category] = np.zeros(size)
        for block in varied[domain]:
            found[category][blocks[block]] = POSSIBLE
        for block in (*of_domain[domain], 4 + number):
            found[category][blocks[block]] = LIKELY
    return found


def main() -> None:
    random, spokes = np.random.default_rng(0), [prototypes(112), prototypes(64)]
    print("name,category,domain,level,label,verbal,visual")
    for category, (domain, general) in CATEGORIES.items():
        for number in range(ITEMS_IN_A_CATEGORY):
            name, is_general = f"{category}{number + 1}", general is not None and number < WITH_A_GENERAL_NAME
            features = (" ".join(map(str, (random.random(len(p[category])) < p[category]).astype(int))) for p in spokes)
            print(
                name, category, domain, *(("general", general) if is_general else ("basic", name)), *features, sep=","
            )


if __name__ == "__main__":
    main()
