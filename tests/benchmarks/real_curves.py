"""Learning curves of scikit-learn's networks and boosting, trained here when first asked for.

The spaces are grids, so that runs share their trainings. Time is CPU time.
"""

import time
import warnings
from functools import cache, cached_property

import numpy as np
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

STEPS = 30
_RANDOM_MODELS = 60
NETWORK = {
    "rate": [1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1],
    "units": [8, 16, 32, 64, 128],
    "alpha": [1e-4, 1e-2, 0.1, 1.0],
    "batch": [64, 128, 256],
}
BOOSTING = {
    "rate": [0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8],
    "leaves": [2, 4, 8, 16, 32],
    "leaf_size": [2, 8, 32, 96],
    "l2": [0.0, 1.0, 10.0],
}


def network(data, rate, units, alpha, batch):
    """The validation loss after each epoch, and the seconds until then."""
    train_x, test_x, train_y, test_y = data
    model = MLPClassifier([units], learning_rate_init=rate, alpha=alpha, batch_size=batch)
    model.set_params(random_state=0)
    began = time.process_time()
    for _ in range(STEPS):
        model.partial_fit(train_x, train_y, classes=np.unique(train_y))
        yield _loss(model.predict_proba(test_x), test_y), time.process_time() - began


def boosting(data, rate, leaves, leaf_size, l2):
    """The same after every second tree. All trees are taken to cost the same."""
    train_x, test_x, train_y, test_y = data
    model = HistGradientBoostingClassifier(
        learning_rate=rate,
        max_iter=2 * STEPS,
        max_leaf_nodes=leaves,
        min_samples_leaf=leaf_size,
        l2_regularization=l2,
        max_bins=32,
    )
    began = time.process_time()
    model.fit(train_x, train_y)
    seconds = time.process_time() - began
    for step, chances in enumerate(list(model.staged_predict_proba(test_x))[1::2], 1):
        yield log_loss(test_y, chances), seconds * step / STEPS


def _loss(chances, labels):
    return -np.log(np.maximum(chances[np.arange(len(labels)), labels], 1e-15)).mean()


class RealTask:
    """One model on one data set. Its accuracy is the negative logarithm of the validation loss."""

    epochs = STEPS

    def __init__(self, number, name, train, space, features, labels):
        self.number = 1000 * number
        self.name = name
        self.space = {key: {"choices": choices} for key, choices in space.items()}
        data = train_test_split(scale(features), labels, test_size=0.4, random_state=0)

        @cache
        def trained(values):
            with warnings.catch_warnings(), threadpool_limits(1):
                warnings.simplefilter("ignore")
                losses, seconds = np.array(list(train(data, *values))).T
            return -np.log(losses), seconds

        self._trained = trained

    def curve(self, values):
        return self._trained(tuple(values))

    @cached_property
    def _random(self):
        rng = np.random.default_rng(0)
        grids = [param["choices"] for param in self.space.values()]
        draws = ([grid[rng.integers(len(grid))] for grid in grids] for _ in range(_RANDOM_MODELS))
        return np.array([[each[-1] for each in self.curve(values)] for values in draws])

    @property
    def mean_seconds(self):
        return float(self._random[:, 1].mean())

    def level(self, accuracy):
        """0 at the median of the random models, and 1 at their best. From 0 to 1.5."""
        median = np.median(self._random[:, 0])
        return float(np.clip((accuracy - median) / (self._random[:, 0].max() - median), 0, 1.5))


def real_tasks():
    digits, labels = datasets.load_digits(return_X_y=True)
    return [
        RealTask(1, "network", network, NETWORK, digits, labels),
        RealTask(2, "boosting", boosting, BOOSTING, digits, labels % 2),
    ]
