"""A replica of the overfit problem that a university course (MDL, 2020) set.

Both errors of the course's server were exact quadratics in the vector. `replica.json` holds our
own least-squares fit of them to 16,177 replies in teams' public logs, in the form
error(w) = sum((features @ w - targets) ** 2). The course's hidden test set cannot be recovered.
"""

import json
import math
from collections.abc import Sequence
from importlib.resources import files

START = (
    0.0,
    0.1240317450077846,
    -6.211941063144333,
    0.04933903144709126,
    0.03810848157715883,
    8.132366097133624e-05,
    -6.018769160916912e-05,
    -1.251585565299179e-07,
    3.484096383229681e-08,
    4.1614924993407104e-11,
    -6.732420176902565e-12,
)
#: One team's published result, and what it cost them.
PUBLISHED = (
    0.0,
    0.10185624018224995,
    0.004818839766729392,
    0.04465639285456346,
    -2.987380627931603e-10,
    3.817368728403525e-06,
    1.2630601687494884e-12,
    -7.311457739334194e-09,
    -2.168308617195888e-12,
    3.5200888153516045e-12,
    1.4159573224642667e-15,
)
PUBLISHED_REQUESTS = 5550

_FIT = json.loads((files(__package__) / "replica.json").read_bytes())


def errors(vector: Sequence[float]) -> tuple[float, float]:
    """The train and validation errors."""
    return _error("train", vector), _error("validation", vector)


def _error(part: str, vector: Sequence[float]) -> float:
    rows = zip(_FIT[part]["features"], _FIT[part]["targets"], strict=True)
    return math.fsum(
        (math.fsum(f * w for f, w in zip(features, vector, strict=True)) - target) ** 2
        for features, target in rows
    )
