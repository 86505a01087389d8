"""Whether an output is nearer to its own target than to any other."""

import numpy as np

from netspec.data.arrays import distinct_rows
from netspec.formulas.evaluate import Array

_SCORES_AT_ONCE = 1 << 22
_TIE = 1e-12  # two scores this close, relative to their size, differ by rounding alone


class Candidates:
    """Scores are dot products, higher for nearer. Float32 finds the few rivals that matter; float64 decides."""

    def __init__(self, vectors: Array, metric: str) -> None:
        self.vectors, self.metric = vectors, metric
        self._all_units = self._directions(np.nan_to_num(vectors.astype(np.float64)))

    def _directions(self, targets: Array) -> Array:
        """Return vectors whose dot product with an output, extended by a 1, ranks the targets."""
        squares = (targets**2).sum(axis=1, keepdims=True)
        if self.metric == "euclidean":
            return np.hstack([targets, -squares / 2])
        return np.hstack([targets / np.sqrt(np.where(squares > 0, squares, 1)), np.zeros_like(squares)])

    def own_is_nearest(self, outputs: Array, own: Array) -> Array:
        """Return 1 or 0 for each output. Units that its own target leaves unscored count for no target."""
        correct = np.zeros(len(outputs))
        gaps, which = distinct_rows(np.packbits(np.isnan(own), axis=1))
        for gap in range(len(gaps)):
            rows = np.flatnonzero(which == gap)
            scored = ~np.isnan(own[rows[0]])
            at_once = max(1, _SCORES_AT_ONCE // len(self.vectors))
            for some in np.split(rows, range(at_once, len(rows), at_once)):
                correct[some] = self._judge(outputs[some], own[some], scored)
        return np.where(np.isnan(outputs).any(axis=1), np.nan, correct)

    def _judge(self, outputs: Array, own: Array, scored: Array) -> Array:
        candidates = self.vectors[:, scored] if not scored.all() else self.vectors
        directions = self._all_units if scored.all() else self._directions(np.nan_to_num(candidates.astype(np.float64)))
        outputs, own = np.hstack([outputs[:, scored], np.ones((len(outputs), 1))]), own[:, scored]
        own_scores = np.einsum("ij,ij->i", outputs, self._directions(own))
        size = np.linalg.norm(outputs, axis=1) * np.sqrt(np.einsum("ij,ij->i", directions, directions).max())
        rough = outputs.astype(np.float32) @ directions.astype(np.float32).T
        doubt = size * outputs.shape[1] * np.finfo(np.float32).eps
        is_beaten = rough.max(axis=1) > own_scores + doubt
        rough[is_beaten] = -np.inf
        row, rival = np.nonzero(rough >= (own_scores - doubt)[:, None].astype(np.float32))
        for start in range(0, len(row), step := max(1, _SCORES_AT_ONCE // outputs.shape[1])):
            some, rivals = row[start : start + step], rival[start : start + step]
            scores = np.einsum("ij,ij->i", outputs[some], directions[rivals])
            is_other = (candidates[rivals] != own[some]).any(axis=1)
            is_beaten[some[is_other & (scores >= own_scores[some] - _TIE * size[some])]] = True
        return ~is_beaten
