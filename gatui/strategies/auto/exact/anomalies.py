"""Results that are better than a refuted exact model said: they lie in another region."""

import zlib

import numpy as np

from gatui.space import Mask
from gatui.strategies.auto.exact import fit
from gatui.strategies.auto.exact.model import ExactModel, NoModel
from gatui.strategies.base import Observations
from gatui.strategies.coordinates import Coordinates
from gatui.strategies.replay import Replay

#: A prediction far from the results has fewer digits than the fit.
_MISFIT = 1e-5

_replay: Replay[ExactModel | NoModel] = Replay()


def anomalous(observations: Observations, coordinates: Coordinates, explained: int) -> Mask:
    """The rows whose loss is below what the model of the first `explained` rows predicts."""
    known = observations.loss[:explained]
    inputs = (zlib.crc32(known.tobytes()), coordinates.low.tobytes(), coordinates.high.tobytes())
    model = _replay.value(lambda: fit.fit(observations, coordinates, known), inputs)
    below = np.zeros(len(observations), bool)
    if isinstance(model, ExactModel):
        rows = explained + np.flatnonzero(observations.valid[explained:])
        predicted = observations.criteria.loss(model.predict(observations.genomes[rows]))
        contradict = fit.misfits(model, observations, rows) > _MISFIT
        below[rows] = contradict & (observations.loss[rows] < predicted)
    return below
