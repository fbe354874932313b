"""Searching a recipe's space with Optuna, alone or among workers that share a database."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import optuna
import sqlalchemy
from optuna.trial import FrozenTrial, TrialState

from lesionlab.console import remark
from lesionlab.errors import CollapsedError, DivergedError, LesionlabError, UsageError
from lesionlab.host import quiet
from lesionlab.recipes.schema import Range, Recipe

# Trains with some settings, calling `report(epoch, log loss)` as it goes, and returns its validation scores.
Attempt = Callable[[dict[str, Any], Callable[[int, float], None]], dict[str, float]]

DEFAULT_TRIALS = 20
_HEARTBEAT_SECONDS = 5
_SILENT_SECONDS = 30
_RETRIES = 3
_ENDED = (TrialState.COMPLETE, TrialState.PRUNED)


@contextmanager
def open_study(url: str, name: str, recipe: Recipe) -> Iterator[optuna.Study]:
    """The study of this name, begun if need be. No error from here shows the database's password."""
    try:
        address = sqlalchemy.make_url(url)
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise UsageError("--storage takes a database URL, such as postgresql://user:password@host/database.") from None
    if address.drivername in ("postgresql", "postgres"):
        address = address.set(drivername="postgresql+psycopg")
    try:
        with quiet("optuna"), warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            storage = _storage(address.render_as_string(hide_password=False))
            try:
                yield optuna.create_study(
                    storage=storage, study_name=name, direction="minimize", load_if_exists=True, pruner=_pruner(recipe)
                )
            finally:
                storage.engine.dispose()
    except ImportError:
        raise UsageError('--storage needs a database driver. For PostgreSQL: pip install ".[postgresql]"') from None
    except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
        for secret in filter(None, (address.password, address.query.get("password"))):
            cause = cause.replace(str(secret), "***")
        raise LesionlabError(f"Cannot use the database {address.database}: {cause}") from None


def search(study: optuna.Study, recipe: Recipe, attempt: Attempt, trials: int | None, alone: bool) -> None:
    """Go on until the study has `trials` ended trials, whoever ran them. A trial whose worker died is run again."""
    grid = _grid(recipe)
    wanted = min(trials or len(grid), len(grid)) if grid else trials or DEFAULT_TRIALS
    if alone:  # no heartbeat need be waited for
        for orphan in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(orphan.number, state=TrialState.FAIL)
            _retry(study, orphan)
    while len(ended := ended_trials(study, recipe)) < wanted:
        optuna.storages.fail_stale_trials(study)
        running = study.get_trials(False, [TrialState.RUNNING])
        if len(ended) + len(running) >= wanted:
            time.sleep(1)
            continue
        if grid and not study.get_trials(False, [TrialState.WAITING]):
            # Optuna's own grid counts a failed point as visited.
            taken = [trial.system_attrs.get("fixed_params", trial.params) for trial in (*ended, *running)]
            study.enqueue_trial(next(point for point in grid if point not in taken))
        # A new seed each time, or a resumed search and its fellow workers would all draw the same points.
        seed = (recipe.seed + len(study.get_trials(False))) % 2**32 if alone else None
        study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=5)
        study.optimize(lambda trial: _objective(trial, recipe, attempt, f"{len(ended) + 1} of {wanted}"), n_trials=1)


def ended_trials(study: optuna.Study, recipe: Recipe) -> list[FrozenTrial]:
    """The trials that have a result. Two workers may race to one point of a grid, which counts once."""
    ended = study.get_trials(False, _ENDED)
    return list({str(sorted(trial.params.items())): trial for trial in ended}.values()) if _grid(recipe) else ended


def settings_of(trial: FrozenTrial | optuna.Trial, recipe: Recipe) -> dict[str, Any]:
    """A trial's settings. Optuna holds a choice by its position, since a choice may be a list."""
    spaces = recipe.search.items()
    return {key: trial.params[key] if isinstance(space, Range) else space[trial.params[key]] for key, space in spaces}


def _objective(trial: optuna.Trial, recipe: Recipe, attempt: Attempt, count: str) -> float:
    for key, space in recipe.search.items():
        if not isinstance(space, Range):
            trial.suggest_categorical(key, range(len(space)))
        elif Recipe.model_fields[key].annotation is int:
            trial.suggest_int(key, int(space.low), int(space.high), log=space.log)
        else:
            trial.suggest_float(key, space.low, space.high, log=space.log)
    settings = settings_of(trial, recipe)
    shown = (f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}" for key, value in settings.items())
    remark(f"Trial {count}: {', '.join(shown)}.")

    def report(epoch: int, loss: float) -> None:
        trial.report(loss, epoch)
        if epoch < settings.get("epochs", recipe.epochs) and trial.should_prune():
            raise optuna.TrialPruned

    try:
        scores = attempt(settings, report)
    except (DivergedError, CollapsedError) as error:
        trial.set_user_attr("state", "diverged" if isinstance(error, DivergedError) else "collapsed")
        trial.set_user_attr("scores", getattr(error, "scores", {}))
        remark(str(error))
        raise optuna.TrialPruned from error
    trial.set_user_attr("scores", scores)
    return scores["log_loss"]


def _grid(recipe: Recipe) -> list[dict[str, int]]:
    """Every combination of the settings' choices, by position; none if a setting has a range."""
    choices = [[] if isinstance(space, Range) else range(len(space)) for space in recipe.search.values()]
    return [dict(zip(recipe.search, point, strict=True)) for point in product(*choices)]


def _pruner(recipe: Recipe) -> optuna.pruners.BasePruner:
    if _grid(recipe):
        return optuna.pruners.NopPruner()
    return optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=math.ceil(recipe.epochs / 3))


def _retry(study: optuna.Study, trial: FrozenTrial) -> None:
    optuna.storages.RetryHeartbeatStaleTrialCallback(_RETRIES)(study, trial)


def _storage(url: str) -> optuna.storages.RDBStorage:
    return optuna.storages.RDBStorage(
        url, heartbeat_interval=_HEARTBEAT_SECONDS, grace_period=_SILENT_SECONDS, heartbeat_stale_trial_callback=_retry
    )
