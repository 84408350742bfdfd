"""Optuna's samplers and pruners on learning curves, with several workers on a simulated clock."""

import heapq
import warnings

import optuna

SAMPLERS = {"TPE": optuna.samplers.TPESampler, "GP": optuna.samplers.GPSampler}
PRUNERS = {
    "no pruner": lambda epochs: optuna.pruners.NopPruner(),
    "median": lambda epochs: optuna.pruners.MedianPruner(n_warmup_steps=4),
    "Hyperband": lambda epochs: optuna.pruners.HyperbandPruner(3, epochs),
    "halving": lambda epochs: optuna.pruners.SuccessiveHalvingPruner(3),
}


def finished_trials(task, sampler, pruner, seed, workers, seconds, trials):
    """(time, accuracy) of each trial that ran to its end, within `seconds` and `trials`."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    study = optuna.create_study(
        study_name=f"{task.name}-{seed}",  # Hyperband draws its brackets from the name
        direction="maximize",
        sampler=SAMPLERS[sampler](seed=seed),
        pruner=PRUNERS[pruner](task.epochs),
    )
    next_epochs = []
    finished = []
    ended = 0

    def start(now):
        trial = study.ask()
        accuracies, times = task.curve([_suggest(trial, name, p) for name, p in task.space.items()])
        heapq.heappush(
            next_epochs, (now + times[0], trial.number, 1, trial, accuracies, now + times)
        )

    for _ in range(workers):
        start(0.0)
    while next_epochs[0][0] <= seconds and ended < trials:
        now, number, epoch, trial, accuracies, times = heapq.heappop(next_epochs)
        trial.report(accuracies[epoch - 1], epoch)
        if epoch == len(accuracies):
            study.tell(trial, accuracies[-1])
            finished.append((now, accuracies[-1]))
            ended += 1
            start(now)
        elif trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            ended += 1
            start(now)
        else:
            heapq.heappush(next_epochs, (times[epoch], number, epoch + 1, trial, accuracies, times))
    return finished


def _suggest(trial, name, param):
    if "choices" in param:
        return trial.suggest_categorical(name, param["choices"])
    suggest = trial.suggest_int if param.get("int") else trial.suggest_float
    return suggest(name, param["low"], param["high"], log=param.get("log", False))
