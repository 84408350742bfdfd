"""A model to practise on: a small neural network that learns to tell three spirals apart."""

import time
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Labels = NDArray[np.int64]

PARAMS = {
    "lr": {"low": 1e-3, "high": 1, "log": True},
    "layers": {"low": 1, "high": 3, "int": True},
    "width": {"low": 4, "high": 48, "int": True, "log": True},
    "activation": {"choices": ["relu", "tanh"]},
    "decay": {"low": 1e-6, "high": 1e-2, "log": True},
}
EPOCHS = 40
_CLASSES = 3
_BATCH = 50
_MOMENTUM = 0.9
#: A longer gradient is shortened to this, so that no training overflows.
_LONGEST_GRADIENT = 1.0
#: Makes an epoch last long enough to be watched, at no cost of CPU.
_PAUSE_SECONDS = 0.15


def _spirals(count: int, seed: int) -> tuple[Matrix, Labels]:
    random = np.random.default_rng(seed)
    labels = np.arange(count) % _CLASSES
    radius = random.uniform(0.1, 2, count)
    angle = 3 * radius + 2 * np.pi * labels / _CLASSES + random.normal(0, 0.4, count)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), labels


class Network:
    """Fully connected layers, trained by gradient descent with momentum."""

    def __init__(self, sizes: list[int], activation: str, random: np.random.Generator) -> None:
        self._is_relu = activation == "relu"
        self._weights = [random.normal(0, np.sqrt(2 / n), (n, m)) for n, m in pairwise(sizes)]
        self._biases = [np.zeros(size) for size in sizes[1:]]
        self._velocities = [np.zeros_like(each) for each in self._weights + self._biases]

    def measure(self, points: Matrix, labels: Labels) -> dict[str, float]:
        """The cross-entropy, and the share that is classified correctly."""
        logs = self._forward(points)[-1]
        return {
            "loss": float(-logs[np.arange(len(labels)), labels].mean()),
            "accuracy": float((logs.argmax(axis=1) == labels).mean()),
        }

    def step(self, points: Matrix, labels: Labels, lr: float, decay: float) -> None:
        gradients = self._gradients(points, labels, decay)
        length = np.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients))
        rate = lr * _LONGEST_GRADIENT / max(length, _LONGEST_GRADIENT)
        arrays = self._weights + self._biases
        for array, velocity, gradient in zip(arrays, self._velocities, gradients, strict=True):
            velocity *= _MOMENTUM
            velocity -= rate * gradient
            array += velocity

    def _forward(self, points: Matrix) -> list[Matrix]:
        """Each layer's input, and last the logarithm of each class's probability."""
        outputs = [points]
        for weights, biases in zip(self._weights[:-1], self._biases[:-1], strict=True):
            sums = outputs[-1] @ weights + biases
            outputs.append(np.maximum(sums, 0) if self._is_relu else np.tanh(sums))
        logits = outputs[-1] @ self._weights[-1] + self._biases[-1]
        logits -= logits.max(axis=1, keepdims=True)
        return [*outputs, logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))]

    def _gradients(self, points: Matrix, labels: Labels, decay: float) -> list[Matrix]:
        """Of the weights, then of the biases."""
        *inputs, logs = self._forward(points)
        error = (np.exp(logs) - np.eye(_CLASSES)[labels]) / len(labels)
        of_weights: list[Matrix] = []
        of_biases: list[Matrix] = []
        for weights, given in zip(self._weights[::-1], inputs[::-1], strict=True):
            of_weights.insert(0, given.T @ error + decay * weights)
            of_biases.insert(0, error.sum(axis=0))
            slope = given > 0 if self._is_relu else 1 - given**2
            error = (error @ weights.T) * slope
        return of_weights + of_biases


def train(p: Any, trial: Any, pause: float = 0) -> dict[str, float]:
    """The objective. It reports the loss and the accuracy on held-out points after each epoch."""
    points, labels = _spirals(300, seed=0)
    held_out = _spirals(600, seed=1)
    random = np.random.default_rng(trial.repeat)
    network = Network([2, *[p.width] * p.layers, _CLASSES], p.activation, random)
    for epoch in range(1, EPOCHS + 1):
        lr = p.lr * (1 - (epoch - 1) / EPOCHS)
        for batch in random.permutation(len(labels)).reshape(-1, _BATCH):
            network.step(points[batch], labels[batch], lr, p.decay)
        metrics = network.measure(*held_out)
        time.sleep(pause)
        print(f"epoch {epoch}/{EPOCHS}: loss {metrics['loss']:.4f}")
        trial.report(epoch, **metrics)
    return metrics


def train_slowly(p: Any, trial: Any) -> dict[str, float]:
    """The same training, at a pace that the eye can follow."""
    return train(p, trial, _PAUSE_SECONDS)
