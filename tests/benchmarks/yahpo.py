"""Surrogates of real tuning problems, from YAHPO Gym (Pfisterer et al., 2022).

The networks were fitted to the LCBench training runs of Zimmer, Lindauer and Hutter (2021). The
models are not part of gatui: give the folder of a `yahpo_data` checkout.
"""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from gatui.settings import Settings
from gatui.settings.rules import DERIVED, edited
from gatui.space import Space

EPOCHS = 52
#: In the order of the model's inputs.
NETWORK_SPACE = {
    "batch_size": {"low": 16, "high": 512, "int": True, "log": True},
    "learning_rate": {"low": 1e-4, "high": 0.1, "log": True},
    "momentum": {"low": 0.1, "high": 0.99},
    "weight_decay": {"low": 1e-5, "high": 0.1},
    "num_layers": {"low": 1, "high": 5, "int": True},
    "max_units": {"low": 64, "high": 1024, "int": True, "log": True},
    "max_dropout": {"low": 0.0, "high": 1.0},
}
_RANDOM_NETWORKS = 5_000


class Surrogate:
    """One of the checkout's models."""

    def __init__(self, folder):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        self._model = onnxruntime.InferenceSession(str(Path(folder, "model.onnx")), options)
        self.codes = json.loads(Path(folder, "encoding.json").read_bytes())

    def predict(self, categories, numbers):
        """A row of outputs for each row of `numbers`. The categories are the same for all."""
        numbers = np.asarray(numbers, np.float32)
        codes = np.tile(np.array(categories, np.int32), (len(numbers), 1))
        return self._model.run(None, {"x_cat": codes, "x_cont": numbers})[0].astype(float)


class NetworkTask:
    """Training a network on one data set."""

    def __init__(self, surrogate, name):
        self.name = name
        self._surrogate = surrogate
        self._code = surrogate.codes["OpenML_task_id"][name]

    def curve(self, values):
        """For each epoch: the validation accuracy, and the seconds until its end."""
        inputs = np.c_[np.arange(1, EPOCHS + 1), np.tile(values, (EPOCHS, 1))]
        outputs = self._surrogate.predict([self._code], inputs)
        return outputs[:, 1], np.maximum.accumulate(np.maximum(outputs[:, 0], 1e-3))

    @cached_property
    def _random(self):
        changes = {"objective.demo": True, "space.params": NETWORK_SPACE}
        space = Space(edited(Settings(), changes, DERIVED)[0].space)
        values = space.sample(np.random.default_rng(0), _RANDOM_NETWORKS)
        return self._surrogate.predict([self._code], np.c_[np.full(len(values), EPOCHS), values])

    @property
    def mean_seconds(self):
        return float(self._random[:, 0].mean())

    def level(self, accuracy):
        """0 at the median of the random networks, and 1 at their best. From 0 to 1.5."""
        median = np.median(self._random[:, 1])
        return float(np.clip((accuracy - median) / (self._random[:, 1].max() - median), 0, 1.5))


def network_tasks(checkout, *, tuning):
    """A third of the tasks is for tuning gatui, and another third for reporting."""
    surrogate = Surrogate(Path(checkout, "lcbench"))
    names = sorted(filter(str.isdigit, surrogate.codes["OpenML_task_id"]), key=int)
    return [NetworkTask(surrogate, name) for name in names[0 if tuning else 1 :: 3]]
