"""An RBF support vector machine with a fixed budget of vectors.

An exact SVM on tens of thousands of examples keeps thousands of them, and each costs time for
every box. Here a few vectors are moved, with their weights, to lower the SVM's own hinge loss.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamface import Array
from streamface_vision.models import Model

_BATCH = 256
_FEWEST_STEPS = 400
_STEP = 0.04
_PENALTY = 1e-5


@dataclass(frozen=True)
class Machine:
    vectors: Array
    weights: Array
    bias: Array
    width: Array

    @classmethod
    def of(cls, model: Model) -> Self:
        vectors = model.shaped("vectors", None, None)
        if model.shaped("width") <= 0:
            raise model.damaged("its kernel has no width")
        weights = model.shaped("weights", len(vectors))
        return cls(vectors, weights, model.shaped("bias"), model["width"])

    def kernel(self, examples: Array) -> Array:
        """K(u, v) = exp(-|u - v|^2 / width), for each example and vector."""
        exponents = examples @ self.vectors.T
        exponents -= 0.5 * np.einsum("ij,ij->i", examples, examples)[:, None]
        exponents -= 0.5 * np.einsum("ij,ij->i", self.vectors, self.vectors)
        exponents *= 2 / self.width
        return np.asarray(np.exp(exponents, out=exponents))

    def margins(self, examples: Array) -> Array:
        return np.asarray(self.kernel(examples) @ self.weights + self.bias)


def initial(objects: Array, others: Array, count: int, rng: "np.random.Generator") -> Machine:
    """Half of the vectors start at objects and half at background."""
    chosen = np.concatenate([rng.choice(side, count // 2) for side in (objects, others)])
    spread = rng.choice(others, 2000).var(axis=0).sum() / 2 + 1e-6
    weights = np.repeat(np.array([1, -1], np.float32), count // 2)
    return Machine((chosen + chosen.mean(axis=0)) / 2, weights, np.zeros((), np.float32), spread)


def fitted(
    start: Machine, objects: Array, others: Array, passes: int, rng: "np.random.Generator"
) -> Machine:
    """Adam on the squared hinge loss, with a quarter of each batch drawn from the objects."""
    machine = Machine(start.vectors.copy(), start.weights.copy(), start.bias.copy(), start.width)
    values = machine.vectors, machine.weights, machine.bias
    rates = np.sqrt(float(start.width) / objects.shape[1]) * 3, 3.0, 1.0
    moments = [(np.zeros_like(value), np.zeros_like(value)) for value in values]
    steps = max(_FEWEST_STEPS, passes * len(others) // _BATCH)
    signs = np.where(np.arange(_BATCH) < _BATCH // 4, 1, -1).astype(np.float32)
    for step in range(steps):
        batch = [rng.choice(objects, _BATCH // 4), rng.choice(others, _BATCH - _BATCH // 4)]
        gradients = _gradients(machine, np.concatenate(batch), signs)
        pace = _STEP * min((step + 1) / 100, 1 - step / steps)
        for value, gradient, (mean, square), rate in zip(
            values, gradients, moments, rates, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            value -= float(pace * rate) * mean / (np.sqrt(square) + 1e-8)
    return machine


def _gradients(machine: Machine, batch: Array, signs: Array) -> tuple[Array, Array, Array]:
    kernel = machine.kernel(batch)
    shortfalls = np.maximum(1 - signs * (kernel @ machine.weights + machine.bias), 0)
    slopes = -signs * shortfalls / len(batch)
    pulls = kernel * slopes[:, None] * (machine.weights * 2 / machine.width)
    by_vector = pulls.T @ batch - pulls.sum(axis=0)[:, None] * machine.vectors
    return by_vector, slopes @ kernel + _PENALTY * machine.weights, slopes.sum()
