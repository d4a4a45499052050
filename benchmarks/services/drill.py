"""The main job through a team's servers, with a worker killed and the database restarted in the middle of it."""

import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import requests
from mlflow import MlflowClient

from benchmarks.services.stack import BUCKET, DATABASES, HOST, Stack, wait_until
from tests.weather import synthetic_record

TRIALS = 24
# From scratch, since a search that fine-tunes would be over before anything could be killed.
SETTINGS = f"search.trials = {TRIALS}\nmodel.pretrained = false\nmodel.epochs = 3\n"
TRAINED_DAYS = 600
RECORD = synthetic_record(stations=4, days=TRAINED_DAYS + 20)
OUTAGE_SECONDS = 5


class Team:
    """Runs each command in a new workspace that holds only raincheck.toml, as on a machine that has never seen it."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self.count = stack, 0

    def upload(self, days: int) -> None:
        self.stack.s3.put_object(Bucket=BUCKET, Key="record/weather.csv", Body=_first(days).encode())

    def start(self, *arguments: str, changed: Mapping[str, str] = {}) -> tuple[subprocess.Popen[bytes], Path]:
        self.count += 1
        workspace = self.stack.new_folder(f"machine-{self.count}-{arguments[0]}")
        places = f'data = "s3://{BUCKET}/record"\nforecasts = "s3://{BUCKET}/forecasts"\n'
        (workspace / "raincheck.toml").write_text(f'{places}dask = "{self.stack.scheduler}"\n{SETTINGS}')
        return _start(self.stack, workspace, arguments, {**self.stack.variables, **changed}), workspace

    def run(self, *arguments: str, changed: Mapping[str, str] = {}, status: int = 0) -> str:
        return _finish(*self.start(*arguments, changed=changed), status)


def check_services(stack: Stack, weed: Path, postgres: Path) -> None:
    print("Starting SeaweedFS, PostgreSQL, MLflow, Prefect and Dask.", flush=True)
    stack.start_s3(weed)
    stack.create_databases(postgres)
    stack.start_mlflow()
    stack.start_prefect()
    stack.start_scheduler()
    workers = {name: stack.start_worker(name) for name in ("worker-1", "worker-2")}
    check("Every port is on loopback", stack.listening(), {HOST})
    team = Team(stack)
    _disturbed_run(stack, team, workers)
    _one_history(stack, team)
    _no_secrets(stack, team)


def check(claim: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED  {claim}: expected {expected!r:.500}, found {found!r:.500}")
    print(f"ok      {claim}", flush=True)


def _disturbed_run(stack: Stack, team: Team, workers: Mapping[str, subprocess.Popen[bytes]]) -> None:
    laptop = stack.new_folder("laptop")
    (laptop / "raincheck.toml").write_text(SETTINGS)
    (laptop / "weather.csv").write_text(_first(TRAINED_DAYS))
    _finish(_start(stack, laptop, ["run", "weather.csv"], {}), laptop)

    def stored() -> list[int]:
        return sorted(int(str(number)) for (number,) in stack.query("optuna", "SELECT number FROM trials"))

    def busy() -> list[str]:
        names = stack.dask.run(lambda dask_worker: dask_worker.state.executing_count and dask_worker.name)
        return [name for name in names.values() if name]

    team.upload(TRAINED_DAYS)
    run, workspace = team.start("run")
    wait_until("the first trial", lambda: run.poll() is not None or stored())
    victims: list[str] = []
    wait_until("a busy worker", lambda: run.poll() is not None or victims.extend(busy()) or victims)
    if run.poll() is not None:
        _finish(run, workspace)
    workers[victims[0]].kill()
    done = len(stored())
    stack.stop_postgres()
    check(f"A worker and the database were killed after {done} of {TRIALS} trials", done < TRIALS - 1, True)
    wait_until("trials that can't be stored", lambda: not any(stack.dask.processing().values()))
    time.sleep(OUTAGE_SECONDS)
    stack.start_postgres()
    stack.start_worker("worker-3")
    _finish(run, workspace)

    check("Every trial is stored once", stored(), list(range(TRIALS)))
    undisturbed = _trial_scores(f"sqlite:///{laptop}/.raincheck/mlflow.db")
    check("The trials score as on a laptop", _trial_scores(stack.variables["MLFLOW_TRACKING_URI"]), undisturbed)
    for name in ("latest.csv", "events.csv", "totals.csv"):
        published = stack.objects(f"forecasts/{name}")[f"forecasts/{name}"]
        check(f"{name} is the laptop's, byte for byte", published, (laptop / "forecasts" / name).read_bytes())
    check("The model is in S3", any(key.endswith("model/MLmodel") for key in stack.objects("mlflow/")), True)
    runs = requests.post(f"{stack.variables['PREFECT_API_URL']}/flow_runs/filter", timeout=60).json()
    check("Prefect has the three flow runs", [run["state_type"] for run in runs], ["COMPLETED"] * 3)
    tasks = stack.query(
        "prefect", "SELECT DISTINCT split_part(name, '-', 1) FROM task_run WHERE name ~ '^(trial|score)-'"
    )
    check("Prefect has the workers' tasks", sorted(tasks), [("score",), ("trial",)])


def _one_history(stack: Stack, team: Team) -> None:
    team.upload(TRAINED_DAYS + 10)
    team.run("forecast")
    team.run("train", "--trials", "0")
    team.run("promote", "2")
    team.upload(TRAINED_DAYS + 20)
    team.run("forecast")
    team.run("rollback")
    status = json.loads(team.run("status", "--json"))
    moves = [(move["version"], move["by"]) for move in status["history"]]
    check("Seven machines leave one history", moves, [(1, "gate"), (2, "promote"), (1, "rollback")])
    archived = [key[-10:] for key in stack.objects("forecasts/archive/")]
    check("They leave one archive", archived, ["v1.parquet", "v1.parquet", "v2.parquet"])
    cases = [row["cases"] for row in status["live_skill"]]
    check("Live skill counts two forecasts of 4 stations and 7 leads", cases, [2 * 4 * 7] * 4)
    report, workspace = team.start("report")
    _finish(report, workspace)
    page = (workspace / "reports" / "raincheck.html").read_text()
    issued = pd.Timestamp(status["forecast_issued"])
    check("The report has the latest forecast", f"From readings to {issued.day} {issued:%b %Y}" in page, True)
    kept = {path.name for path in stack.folder.glob("machine-*/**/*") if path.suffix in (".db", ".parquet", ".journal")}
    check("No machine keeps a store of its own", kept, set())


def _no_secrets(stack: Stack, team: Team) -> None:
    """Errors are where secrets tend to leak, so some are provoked first."""
    refusal = team.run("train", changed={"OPTUNA_STORAGE": stack.database("missing")}, status=1)
    check("A wrong database is named", 'database "missing" does not exist' in refusal, True)
    refusal = team.run("status", changed={"AWS_SECRET_ACCESS_KEY": stack.secrets["secret key"] + "x"}, status=1)
    check(f"A wrong key is refused in a line: {refusal[:70]}", len(refusal.splitlines()), 1)

    places = {f"the {name} database": stack.dump(name) for name in DATABASES} | stack.objects()
    places |= {
        str(file.relative_to(stack.folder)): file.read_bytes() for file in stack.folder.rglob("*") if file.is_file()
    }
    for key in [key for key in places if key.endswith(".parquet")]:
        places[key] = pd.read_parquet(io.BytesIO(places[key])).to_csv().encode()
    leaks = {
        place for place, content in places.items() for secret in stack.secrets.values() if secret.encode() in content
    }
    check("The search for secrets finds the object store's own key file", "seaweedfs/keys.json" in leaks, True)
    leaks = {place for place in leaks if not place.startswith("seaweedfs/")}
    check(f"No secret is in {len(places)} logs, databases, objects and files", leaks, set())


def _first(days: int) -> str:
    return str(RECORD.groupby("station").head(days).to_csv(index=False))


def _trial_scores(tracking_uri: str) -> list[tuple[str, float]]:
    client = MlflowClient(tracking_uri)
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    trials = client.search_runs(experiments, "tags.kind = 'trial'")
    assert trials
    return sorted((trial.info.run_name, trial.data.metrics.get("trial_score", -1)) for trial in trials)


def _start(
    stack: Stack, workspace: Path, arguments: Sequence[str], variables: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    with (workspace / "output.log").open("wb") as log:
        command = [sys.executable, "-m", "raincheck", *arguments]
        process = subprocess.Popen(command, cwd=workspace, env={**os.environ, **variables}, stdout=log, stderr=log)
    stack.callback(process.kill)
    return process


def _finish(process: subprocess.Popen[bytes], workspace: Path, status: int = 0) -> str:
    process.wait(900)
    output = (workspace / "output.log").read_text()
    if process.returncode != status:
        sys.exit(f"FAILED  {workspace.name} ended with status {process.returncode}:\n{output}")
    return output
