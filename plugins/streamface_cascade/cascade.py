"""A boosted cascade as arrays, the same for Haar features and for edge fragments."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from streamface import Array
from streamface_vision.models import Model

TAPS = 12
"""Room for the corners of three rectangles, or for the points of a fragment."""
DEEPEST_TREE = 6


class FeatureTable(NamedTuple):
    """One row for each feature."""

    taps: Array
    """N x TAPS x 3: the plane, row and column of each value that it reads, within the window."""
    weights: Array
    """N x 4. Haar: three rectangles' weights, and which norm divides. Fragment: lambda and R."""

    def rows(self, chosen: Array) -> "FeatureTable":
        return FeatureTable(self.taps[chosen], self.weights[chosen])


class Tree(NamedTuple):
    """A complete binary tree: node n leads to 2n + 1 below its split, and else to 2n + 2."""

    features: FeatureTable
    splits: Array
    leaves: Array


@dataclass(frozen=True, eq=False)
class Cascade:
    """Stages of trees. A window passes a stage if its score reaches the stage's threshold."""

    taps: Array = field(default_factory=lambda: np.zeros((0, TAPS, 3), np.int16))
    weights: Array = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    splits: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    leaves: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    tree_starts: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    """Each tree's first node, then the number of nodes."""
    stage_starts: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    """Each stage's first tree, then the number of trees."""
    thresholds: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    pass_rates: Array = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    """The shares of objects and of background that passed each stage in training."""

    def __len__(self) -> int:
        return len(self.thresholds)

    def extended(
        self, trees: Sequence[Tree], threshold: float, pass_rates: tuple[float, float] = (1, 1)
    ) -> "Cascade":
        """This cascade with one more stage."""
        added = {
            "taps": [tree.features.taps for tree in trees],
            "weights": [tree.features.weights for tree in trees],
            "splits": [tree.splits for tree in trees],
            "leaves": [tree.leaves for tree in trees],
            "tree_starts": [len(self.splits) + np.cumsum([len(tree.splits) for tree in trees])],
            "stage_starts": [[self.stage_starts[-1] + len(trees)]],
            "thresholds": [[threshold]],
            "pass_rates": [[pass_rates]],
        }
        return Cascade(
            **{
                name: np.concatenate([old, *added[name]]).astype(old.dtype)
                for name, old in self.arrays().items()
            }
        )

    def arrays(self, prefix: str = "") -> dict[str, Array]:
        return {prefix + each.name: getattr(self, each.name) for each in fields(self)}

    @staticmethod
    def read(model: Model, prefix: str = "") -> "Cascade":
        """Checked closely, because the scanner trusts every index."""
        cascade = Cascade(
            **{
                name: model.shaped(prefix + name, None, *empty.shape[1:]).astype(empty.dtype)
                for name, empty in Cascade().arrays().items()
            }
        )
        if not cascade._is_whole():
            raise model.damaged("its trees and stages do not fit together")
        return cascade

    def _is_whole(self) -> bool:
        nodes, sizes = len(self.splits), np.diff(self.tree_starts)
        return bool(
            len(self.taps) == len(self.weights) == nodes
            and len(self.leaves) == nodes + len(sizes)
            and len(self.stage_starts) - 1 == len(self.pass_rates) == len(self)
            and self.tree_starts[:1].tolist() == self.stage_starts[:1].tolist() == [0]
            and self.tree_starts[-1] == nodes
            and self.stage_starts[-1] == len(sizes)
            and np.isin(sizes + 1, 2 << np.arange(DEEPEST_TREE)).all()
            and (np.diff(self.stage_starts) > 0).all()
        )
