"""Cui, Yao, Wang and Lin's combined model: a component cascade leads a global one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamface import Array, Raster
from streamface_cascade.grouping import Groups, best_in_zones, grouped
from streamface_cascade.scanner import Scanner, zones_near


class Rule(NamedTuple):
    """The cascaded-additive rule: the stages that a window passes in both cascades add up."""

    branches: int
    """n: how many of the component cascade's last stages do not reject for good."""
    total: int
    """N: a window rejected at component stage Nc must pass N - Nc global stages."""


class Geometry(NamedTuple):
    """Where the global window slides, round the box that a component stands for."""

    reach: float
    """In heights of that box, each way."""
    scales: int


@dataclass(frozen=True, eq=False)
class Combined:
    component: Scanner
    outline: Scanner
    geometry: Geometry
    rule: Rule

    @property
    def head_start(self) -> int:
        """m, the paper's equation 11: the global stages saved by passing the whole component."""
        (rco, rcb), (rgo, rgb) = (
            each.cascade.pass_rates.mean(axis=0).clip(0.01, 0.999).tolist()
            for each in (self.component, self.outline)
        )
        if rgb >= rgo:
            return 0
        return max(0, round(math.log(rcb / rco * (1 - rco) / (1 - rcb)) / math.log(rgb / rgo)))

    @property
    def strictest_total(self) -> int:
        """The N from which every window must pass the whole global cascade."""
        return len(self.component.cascade) + self.head_start + len(self.outline.cascade)

    def stages_owed(self, depths: Array) -> Array:
        """Ng, for windows that passed this many component stages."""
        last = len(self.component.cascade)
        credit = np.where(depths >= last, last + self.head_start, depths + 1)
        return (self.rule.total - credit).clip(0, len(self.outline.cascade))

    def find(self, picture: Raster, zones: Array, smallest: float) -> Groups:
        """The evidence is the component's, then the best global score; depths are of both."""
        needed = max(1, len(self.component.cascade) - self.rule.branches)
        leads = grouped(self.component, self.component.find(picture, zones, smallest, needed))
        if not len(leads.boxes):
            return Groups(leads.boxes, np.empty((0, 3)), np.empty((0, 2)))
        owed = self.stages_owed(leads.depths)
        step, (reach, scales) = self.outline.scale_step, self.geometry
        nearby = zones_near(leads.boxes, reach, step ** (scales / 2))
        hits = self.outline.find(picture, nearby, smallest / step ** (scales // 2), int(owed.min()))
        best = best_in_zones(nearby, self.outline.boxes(hits)[:, 0], hits.scores, hits.depths)
        passed = best[:, 1] >= owed
        return Groups(
            ((leads.boxes + best[:, 2:]) / 2)[passed],
            np.column_stack([leads.evidence, best[:, 0]])[passed],
            np.column_stack([leads.depths, best[:, 1]])[passed],
        )
