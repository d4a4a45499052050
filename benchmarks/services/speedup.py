"""One Dask worker against two, on the same search of a synthetic network."""

import os
import time

from benchmarks.services.drill import check
from benchmarks.services.stack import Stack
from tests.weather import synthetic_record

TARGET = 1.7
# Larger networks than the default, trained from scratch, so that a trial takes seconds.
SEARCH = "model.pretrained = false\nmodel.epochs = 8\nsearch.width = [32, 64]\nsearch.window = [15, 30]\n"


def time_workers(stack: Stack, trials: int) -> None:
    stack.start_prefect(on_postgres=False)
    stack.start_scheduler()
    os.environ.update(stack.variables, PREFECT_HOME=str(stack.new_folder("client")), PREFECT_LOGGING_LEVEL="WARNING")

    # Prefect reads its variables as it is imported.
    from prefect import flow

    from raincheck.flows import cluster, tasks, training
    from raincheck.pipelines.job import Job, Options
    from raincheck.pipelines.training.data import TrainingData

    workspace = stack.new_folder("workspace")
    (workspace / "raincheck.toml").write_text(f'data = "weather.csv"\ndask = "{stack.scheduler}"\n{SEARCH}')
    synthetic_record(stations=10, days=1500).to_csv(workspace / "weather.csv", index=False)

    # Prefect sends the flow along with each task, so it must not close over the examples, or over other tasks.
    @flow(persist_result=False)
    def search(count: int) -> tuple[float, list[float]]:
        job = Job.open(workspace, options=Options(trials=count))
        data = TrainingData.of(tasks.validate(job, tasks.read(job)).validated, None, job.settings)
        windows = training.TASKS.window(data, job.settings)
        started = time.perf_counter()
        with cluster.trial_runner(job) as workers:
            tuned = training.TASKS.tune(windows, job.settings, None, workers)
        return time.perf_counter() - started, list(tuned.search.trials["score"].fillna(-1))

    searches = []
    for count in (1, 2):
        stack.start_worker(f"worker-{count}")
        search(count)  # A cluster that is in use has long since imported the libraries.
        searches.append(search(trials))
        print(f"{trials} trials on {count} worker{'s' * (count > 1)}: {searches[-1][0]:.0f} s", flush=True)
    seconds, scores = zip(*searches, strict=True)
    check("Every trial scores the same on both", scores[1], scores[0])
    speedup = seconds[0] / seconds[1]
    check(f"Two workers are {speedup:.2f} times as fast, where {TARGET} is wanted", speedup >= TARGET, True)
