"""The interfaces that need a server running: deployments, and the served model."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests
from requests.adapters import HTTPAdapter, Retry

from benchmarks.interfaces.case import FLOWS, Case, Timings
from benchmarks.usage import RAINCHECK, Usage, family, measured, start
from raincheck.flows.servers import HOST, claim_port
from raincheck.pipelines.job import Job

REQUESTS = 5


def deployment(case: Case) -> Timings:
    """A run of each deployment of `raincheck up`, from when it is picked up until it has ended."""
    api = f"http://{HOST}:{Job.open(case.folder).settings.ports.prefect}/api"
    floor = [sys.executable, "-m", "benchmarks.trivial_flow", "serve"]
    client = {"PREFECT_API_URL": api, "PREFECT_HOME": str(case.folder / ".raincheck" / "prefect")}
    with (
        _running([*RAINCHECK, "up", "--name", "deployed"], case, f"{api}/deployments/name/forecast/deployed") as up,
        _running(floor, case, f"{api}/deployments/name/trivial/floor", **client) as trivial,
    ):
        scheduler = next(child for child in up.children() if "raincheck.flows.scheduler" in child.cmdline())
        return {
            flow: (
                _run(api, f"{flow}/deployed", {"scheduled": False}, scheduler),
                _run(api, "trivial/floor", case.floor(flow), trivial),
            )
            for flow in FLOWS
        }


def _run(api: str, name: str, parameters: dict[str, object], runner: psutil.Process) -> Usage:
    # Prefect answers 503 while its SQLite is busy, and expects its clients to ask again.
    prefect = requests.Session()
    prefect.mount(
        api, HTTPAdapter(max_retries=Retry(10, status_forcelist=[503], allowed_methods=None, backoff_factor=0.1))
    )
    deployed = prefect.get(f"{api}/deployments/name/{name}").json()["id"]
    run = prefect.post(f"{api}/deployments/{deployed}/create_flow_run", json={"parameters": parameters}).json()["id"]

    def state() -> str:
        return prefect.get(f"{api}/flow_runs/{run}").json()["state_type"]

    _wait(lambda: state() != "SCHEDULED")
    with measured(lambda: runner.children(recursive=True)) as usage:
        _wait(lambda: state() not in ("PENDING", "RUNNING"))
    if state() != "COMPLETED":
        sys.exit(f"The run of {name} ended as {state()}.")
    time.sleep(2)  # for its process to end
    return usage


def served(case: Case) -> Timings:
    """The median of a few requests to `mlflow models serve`, each with every station's last 365 days."""
    import mlflow.pyfunc

    idle = case.folder / "idle"
    with warnings.catch_warnings(record=True):  # MLflow asks for type hints, with which it would check each row.
        mlflow.pyfunc.save_model(idle, python_model=Path(__file__).with_name("idle_model.py"), pip_requirements=[])
    request = f'{{"dataframe_split": {case.last_year.to_json(orient="split", index=False)}}}'
    return {"forecast": (_answer(case, "models:/raincheck@champion", request), _answer(case, str(idle), request))}


def _answer(case: Case, model: str, request: str) -> Usage:
    address = f"http://{HOST}:{(port := claim_port())}"
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", model, "--env-manager", "local", "-p", str(port)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # MLflow looks for uvicorn there.
    usages = []
    with _running(serve, case, f"{address}/ping", MLFLOW_TRACKING_URI=case.registry, PATH=path) as server:
        for _ in range(REQUESTS):
            with measured(lambda: family(server)) as usage:
                answer = requests.post(f"{address}/invocations", request, headers={"Content-Type": "application/json"})
            answer.raise_for_status()
            usages.append(usage)
    return sorted(usages, key=lambda usage: usage.seconds)[REQUESTS // 2]


@contextmanager
def _running(command: Sequence[str], case: Case, probe: str, **variables: str) -> Iterator[psutil.Popen]:
    process = start(command, case.folder, log := f"{command[2]}.log", **variables)

    def answers() -> bool:
        if process.poll() is not None:
            sys.exit(f"{command} ended. See {case.folder / log}.")
        with suppress(requests.ConnectionError):
            return requests.get(probe).ok
        return False

    try:
        _wait(answers)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in family(process):
                member.kill()
        process.wait()


def _wait(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(0.2)
