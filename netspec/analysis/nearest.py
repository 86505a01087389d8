"""Whether an output is nearer to its own target than to any other."""

import numpy as np

from netspec.arrays import Array, distinct_rows
from netspec.backends.machine import Device

_SCORES_AT_ONCE = 1 << 22
_TIE = 1e-12  # two scores this close, relative to their size, differ by rounding alone


class Candidates:
    """Scores are dot products, higher for nearer. Float32 finds the few rivals that matter; float64 decides."""

    def __init__(self, vectors: Array, metric: str, device: type[Device] = Device) -> None:
        self.vectors, self.metric, self._to_device = device.to_device(vectors), metric, device.to_device
        self._all_units = self._directions(np.nan_to_num(self.vectors.astype(np.float64)))
        # A GPU may have been told to cut float32 products short, which the doubt below does not allow for.
        self._rough = np.float32 if isinstance(self.vectors, np.ndarray) else np.float64

    def _directions(self, targets: Array) -> Array:
        """Return vectors whose dot product with an output, extended by a 1, ranks the targets."""
        squares = (targets**2).sum(axis=1, keepdims=True)
        if self.metric == "euclidean":
            return np.hstack([targets, -squares / 2])
        return np.hstack([targets / np.sqrt(np.where(squares > 0, squares, 1)), np.zeros_like(squares)])

    def own_is_nearest(self, outputs: Array, own: Array) -> Array:
        """Return 1 or 0 for each output, given its target on the host. Units unscored in that count for none."""
        correct = np.zeros_like(outputs[:, 0])
        gaps, which = distinct_rows(np.packbits(np.isnan(own), axis=1))
        for gap in range(len(gaps)):
            rows = np.flatnonzero(which == gap)
            scored = self._to_device(np.flatnonzero(~np.isnan(own[rows[0]])))
            at_once = max(1, _SCORES_AT_ONCE // len(self.vectors))
            for some in np.split(rows, range(at_once, len(rows), at_once)):
                there, targets = self._to_device(some), self._to_device(own[some]).astype(np.float64)
                correct[there] = self._judge(outputs[there], targets, scored).astype(correct.dtype)
        return np.where(np.isnan(outputs).any(axis=1), np.nan, correct)

    def _judge(self, outputs: Array, own: Array, scored: Array) -> Array:
        is_whole = len(scored) == own.shape[1]
        candidates = self.vectors if is_whole else self.vectors[:, scored]
        directions = self._all_units if is_whole else self._directions(np.nan_to_num(candidates.astype(np.float64)))
        outputs, own = np.hstack([outputs[:, scored], np.ones_like(outputs[:, :1])]), own[:, scored]
        own_scores = np.einsum("ij,ij->i", outputs, self._directions(own))
        size = np.linalg.norm(outputs, axis=1) * np.sqrt(np.einsum("ij,ij->i", directions, directions).max())
        rough = outputs.astype(self._rough) @ directions.astype(self._rough).T
        doubt = size * outputs.shape[1] * np.finfo(np.float32).eps
        is_beaten = rough.max(axis=1) > own_scores + doubt
        rough[is_beaten] = -np.inf
        close = np.flatnonzero(rough >= (own_scores - doubt)[:, None].astype(self._rough))  # far quicker than nonzero
        row, rival = close // len(directions), close % len(directions)
        for start in range(0, len(row), step := max(1, _SCORES_AT_ONCE // outputs.shape[1])):
            some, rivals = row[start : start + step], rival[start : start + step]
            scores = np.einsum("ij,ij->i", outputs[some], directions[rivals])
            is_other = (candidates[rivals] != own[some]).any(axis=1)
            is_beaten[some[is_other & (scores >= own_scores[some] - _TIE * size[some])]] = True
        return ~is_beaten
