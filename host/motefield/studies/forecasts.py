"""The paper's test of its predictor: train on 800 samples, then predict the next 200."""

import math
from collections.abc import Sequence

import numpy as np

from motecore.cluster.track import Track

from ..sink.predictors import Bpnn, Elm, LsoElm, Predictor

TRAINING, TESTING = 800, 200
THRESHOLD = 0.25
MODELS: dict[str, type[Predictor]] = {"LSO-ELM": LsoElm, "ELM": Elm, "BPNN": Bpnn}
PREDICTORS = (*MODELS, "last value", "damped trend")

# A made-up greenhouse, sampled every 5 minutes: the mean, the daily swing, the weather's kicks and the noise.
CLIMATES = {"temperature": (22, 5, 0.08, 0.08), "humidity": (70, -10, 0.25, 0.25)}
_DAY = 288


def made_up(quantity: str, seed: int) -> list[float]:
    """A daily cycle, under weather that has momentum and forgets within hours."""
    mean, swing, kick, noise = CLIMATES[quantity]
    random = np.random.default_rng(seed)
    weather = rate = 0.0
    series = []
    for sample in range(TRAINING + TESTING):
        rate = 0.6 * rate + random.normal(0, kick)
        weather = 0.97 * weather + rate
        series.append(
            round(mean + swing * math.sin(math.tau * sample / _DAY) + weather + random.normal(0, noise), 2)
        )
    return series


def score(series: Sequence[float], seed: int) -> dict[str, dict[str, list[float]]]:
    """For each predictor: its `errors` one step ahead of the true series, and which samples it `missed`
    by more than the threshold when it knew only of its own predictions and misses, as a sink does."""
    history, future = list(series[:TRAINING]), series[TRAINING:]
    scores = {}
    for name, kind in MODELS.items():
        model = kind(seed)
        model.train(history)
        errors = [model.predict(series[: TRAINING + at]) - value for at, value in enumerate(future)]
        known, missed = history.copy(), []
        for value in future:
            guess = model.predict(known)
            missed.append(float(abs(guess - value) > THRESHOLD))
            known.append(value if missed[-1] else guess)
            if missed[-1]:
                model.update(known)
        scores[name] = {"errors": errors, "missed": missed}
    for name, follows in (("last value", False), ("damped trend", True)):
        errors = _track_errors(series, follows, -1)
        missed = [float(abs(error) > THRESHOLD) for error in _track_errors(series, follows, THRESHOLD)]
        scores[name] = {"errors": errors, "missed": missed}
    return scores


def _track_errors(series: Sequence[float], follows_trend: bool, threshold: float) -> list[float]:
    """The errors of the motes' own predictor, when it is corrected only beyond the threshold."""
    track, errors = Track(), []
    track.value = round(100 * series[0])
    for value in series[1:]:
        error = round(100 * value) - track.predict()
        errors.append(-error / 100)
        if abs(errors[-1]) > threshold:
            track.correct(error)
            track.slope *= follows_trend
    return errors[TRAINING - 1 :]


def score_made_up(job: tuple[str, int]) -> dict[str, dict[str, list[float]]]:
    return score(made_up(*job), job[1])


def rmse(errors: Sequence[float]) -> float:
    return math.sqrt(sum(error**2 for error in errors) / len(errors))
