"""Optuna's samplers on several goals. They are given the logarithms of the metrics."""

import math
import warnings

import optuna

from tests.benchmarks.yahpo import XGBOOST_SPACE, applies

SAMPLERS = {
    "Optuna GP": optuna.samplers.GPSampler,
    "Optuna TPE": optuna.samplers.TPESampler,
    "Optuna NSGA-II": optuna.samplers.NSGAIISampler,
    "random": optuna.samplers.RandomSampler,
}


def results(sampler, task, goals, seed):
    """The metrics of one trial after another, without end."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    directions = ["minimize"] * len(goals)
    study = optuna.create_study(directions=directions, sampler=SAMPLERS[sampler](seed=seed))
    # The GP sampler draws conditional parameters at random, so it does better not to know.
    blind = sampler == "Optuna GP"
    while True:
        trial = study.ask()
        booster = _suggest(trial, "booster", XGBOOST_SPACE["booster"])
        values = [
            _suggest(trial, name, param) if blind or applies(param, booster) else None
            for name, param in XGBOOST_SPACE.items()
        ]
        metrics = task.metrics(values)
        study.tell(trial, [math.log(max(metrics[name], 1e-12)) for name in goals])
        yield metrics


def _suggest(trial, name, param):
    if "choices" in param:
        return trial.suggest_categorical(name, param["choices"])
    suggest = trial.suggest_int if param.get("int") else trial.suggest_float
    return suggest(name, param["low"], param["high"], log=param.get("log", False))
