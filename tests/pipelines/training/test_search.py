import pickle
from datetime import date

import optuna
import pandas as pd
import pytest

from raincheck.pipelines.job import Job
from raincheck.pipelines.settings import Settings
from raincheck.pipelines.training.candidate import search_recipes
from raincheck.pipelines.training.studies import StudyStore
from raincheck.pipelines.training.windows import cut_windows
from tests.forecasters import TARGETS
from tests.weather import synthetic_record

SETTINGS = Settings(model={"horizon": 2}, search={"trials": 14})
WEIGHTS = [f"weight_{target.name}" for target in TARGETS]


@pytest.fixture(scope="module")
def windows():
    return cut_windows(synthetic_record(days=400), TARGETS, None, window=10, horizon=2)


@pytest.fixture(scope="module")
def uninterrupted(windows):
    return search_recipes(windows, SETTINGS).search


def searched(windows, model={}, **search):  # noqa: B006
    return search_recipes(windows, Settings(model={"horizon": 2} | model, search=search)).search


def assert_same(search, other):
    tables = (each.trials.drop(columns=["started", "seconds"]) for each in (search, other))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert (search.recipes, search.importance) == (other.recipes, other.importance)


def elsewhere_and_backwards(function, attempts):
    return map(pickle.loads(pickle.dumps(function)), pickle.loads(pickle.dumps(attempts))[::-1])


def test_depth_loss_weights_and_the_step_are_searched_and_poor_trials_are_pruned(uninterrupted):
    trials, parameters = uninterrupted.trials, ["depth", "learning_rate", *WEIGHTS]
    assert list(trials) == ["number", "state", "score", "started", "seconds", "chosen", *parameters]
    assert not trials.duplicated(parameters).any()
    assert set(trials.state) == {"complete", "pruned"}
    assert trials.score[0] == 1


def test_the_ensemble_takes_the_best_trials_and_none_that_lost_to_the_default(uninterrupted):
    trials = uninterrupted.trials
    best = trials[(trials.state == "complete") & (trials.score <= 1)].nsmallest(5, "score")
    assert set(best.number) == set(trials[trials.chosen].number)
    assert [recipe.learning_rate for recipe in uninterrupted.recipes] == best.learning_rate.tolist()
    assert uninterrupted.parameters["weight_wind"] == best.weight_wind.iloc[0]


def test_importance_is_not_ranked_when_the_trials_differ_by_noise(windows):
    assert searched(windows, {"depth": 2}, trials=7, learning_rate=(1e-6, 2e-6)).importance == {}
    importance = searched(windows, {"depth": 2, "epochs": 1}, trials=12, learning_rate=(1e-4, 0.05)).importance
    assert max(importance, key=importance.get) == "learning_rate"


@pytest.mark.slow
def test_trunks_are_compared_in_one_search(windows):
    search = searched(windows, {"epochs": 1}, trials=8, trunks=["gru", "lstm"])
    assert set(search.trials.trunk) == {"gru", "lstm"}
    assert (search.trials.query("trunk == 'gru'").width == 48).all()
    assert len({recipe.pretrained for recipe in search.recipes}) == 1


@pytest.mark.slow
def test_a_search_finds_the_longer_window_that_the_weather_needs():
    record = synthetic_record(days=1500)
    record["wind"] = (5 + 0.6 * record.temp_max.diff().shift(4)).clip(lower=0)
    model = {"horizon": 1, "widths": [16], "dropout": 0, "learning_rate": 0.02, "batch_size": 48}
    search = searched(cut_windows(record, TARGETS, None, 5, 1), model, trials=4, window=(5, 5))
    assert not search.kept_default
    assert (search.recipe.window, search.recipe.widths, search.recipe.learning_rate) == (5, (16,), 0.02)


FIXED = {"depth": 2, "learning_rate": 0.001, "loss_weights": {target.name: 1 for target in TARGETS}}


@pytest.mark.parametrize(("model", "trials"), [({}, 0), ({"preset": "classic"}, 20), (FIXED, 20)])
def test_no_trials_the_classic_preset_or_nothing_left_open_mean_no_search(windows, model, trials):
    assert searched(windows, model, trials=trials).trials.empty


def test_the_result_does_not_depend_on_the_workers(windows, uninterrupted):
    assert_same(search_recipes(windows, SETTINGS, cluster=elsewhere_and_backwards).search, uninterrupted)


@pytest.mark.slow
def test_an_interrupted_search_goes_on_from_a_study_that_optuna_opens(windows, uninterrupted, tmp_path):
    job, ran = Job.open(tmp_path / "what? My%20Farm"), []

    def failing_once(function, attempts):
        ran.append(min(attempt.number for attempt in attempts))
        if ran == [0, 6]:
            raise KeyboardInterrupt
        return map(function, attempts)

    store = StudyStore.of(job, date(2021, 2, 3), "a")
    with pytest.raises(KeyboardInterrupt):
        search_recipes(windows, SETTINGS, store, failing_once)
    assert_same(search_recipes(windows, SETTINGS, store, failing_once).search, uninterrupted)
    assert ran == [0, 6, 6, 12]

    assert (job.workspace.root / ".raincheck" / "optuna.db").exists()
    study = optuna.load_study(study_name="raincheck to 2021-02-03 (a)", storage=store.url)
    assert [trial.state.name.lower() for trial in study.trials] == uninterrupted.trials.state.tolist()
    assert list(study.trials[1].intermediate_values) == [1, 2, 3]
    with StudyStore.of(job, date(2021, 2, 3), "other data, settings or release").opened() as other:
        assert other.trials == []
