"""The rows of the speed table. Commands are timed whole, start-up included, one at a time."""

import json
import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks.floor import libraries_in
from benchmarks.networks import write_network
from benchmarks.peers.bench import Bench, Command, Tables, raincheck, raincheck_backtest
from benchmarks.peers.scoring import verify
from benchmarks.peers.suite import LONE_STATION

AUTOGRU_TRIALS = 10
NETWORK_STATIONS, NETWORK_YEARS = 1000, 3
CHRONOS2_STATIONS = 24  # It takes them four at a time, so its rate doesn't depend on how many there are.
TURNS = 3  # of two short commands, whose medians are compared


def train_seattle(bench: Bench) -> Tables:
    command = bench.runner("neuralforecast", "train", bench.suite, "seattle", str(AUTOGRU_TRIALS))
    ours = bench.training("seattle").seconds
    theirs = bench.run("AutoGRU seattle", command, limit=bench.autogru_limit)
    stopped, over = ("", "") if theirs.finished else ("stopped unfinished at ", "over ")
    return _table(
        "`train` on Seattle",
        f"{ours:.1f} s",
        f"AutoGRU, {AUTOGRU_TRIALS} trials: {stopped}{theirs.seconds:.0f} s",
        f"{over}{theirs.seconds / ours:.1f} times as fast",
    )


def backtest_seattle(bench: Bench) -> Tables:
    chosen, out = bench.open("seattle"), "forecasts.csv"
    commands = {
        "raincheck": raincheck_backtest(chosen, out),
        "Chronos-2": bench.runner("chronos2", "backtest", bench.suite, chosen.name, LONE_STATION, out),
        "AutoGluon": bench.runner("autogluon", "backtest", bench.suite, chosen.name, LONE_STATION, out),
    }
    bench.run("Chronos-2 download", bench.runner("chronos2", "load"))
    seconds = {}
    for tool, command in commands.items():
        timed = bench.run(f"{tool} backtest seattle", command)
        verify(chosen, [timed.folder / out])  # A tool that skipped cases would look fast.
        seconds[tool] = timed.seconds
    ours = seconds.pop("raincheck")
    return _table(
        "`backtest` on Seattle",
        f"{ours:.1f} s",
        "; ".join(f"{tool}: {theirs:.0f} s" for tool, theirs in seconds.items()),
        " and ".join(f"{theirs / ours:.1f}" for theirs in seconds.values()) + " times as fast",
    )


def train_network(bench: Bench) -> Tables:
    network = write_network(bench.suite, 20, 10, bench.fresh_folder() / "network.csv")
    files = {"seattle": bench.open("seattle").file, "network": network}
    turns = [
        [bench.run(f"raincheck train {name}", raincheck("train", file)).seconds for name, file in files.items()]
        for _ in range(TURNS)
    ]
    seattle, ours = map(median, zip(*turns, strict=True))
    return _table(
        "`train` on 20 stations × 10 years",
        f"{ours:.1f} s",
        f"`train` on Seattle: {seattle:.1f} s",
        f"{ours / seattle:.2f} times as long",
    )


def rate(bench: Bench) -> Tables:
    network = write_network(bench.suite, NETWORK_STATIONS, NETWORK_YEARS, bench.fresh_folder() / "network.csv")
    out = "rate.json"

    def stations_a_second(tool: str, *arguments: str) -> float:
        folder = bench.run(f"{tool} rate", bench.runner(tool, "rate", network, *arguments, out)).folder
        return float(json.loads((folder / out).read_text()))

    ours = stations_a_second("raincheck")
    chronos2, gru = stations_a_second("chronos2", str(CHRONOS2_STATIONS)), stations_a_second("neuralforecast")
    return _table(
        f"Forecasts for {NETWORK_STATIONS:,} stations never seen",
        f"{ours:,.0f} stations/s",
        f"Chronos-2, on {CHRONOS2_STATIONS} of them: {chronos2:.1f}/s; NeuralForecast's GRU: {gru:,.0f}/s",
        f"{ours / chronos2:,.0f} and {ours / gru:.1f} times the rate",
    )


def forecast_seattle(bench: Bench) -> Tables:
    """Each run has its own copy of the trained workspace, so each starts a server on an existing database."""
    trained = bench.training("seattle").folder

    def workspace() -> Path:
        return Path(shutil.copytree(trained, bench.fresh_folder(), dirs_exist_ok=True))

    def trivial_flow(command: Command) -> float:
        folder = workspace()
        home = {"PREFECT_HOME": str(folder / ".raincheck" / "prefect")}
        patience = {"PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300"}
        return bench.run("trivial flow", command, folder, home | patience).seconds

    forecast = raincheck("forecast", bench.open("seattle").file)
    traced = bench.run("raincheck forecast imports", forecast, workspace(), {"PYTHONPROFILEIMPORTTIME": "1"})
    imports = json.dumps({"libraries": libraries_in(traced.log.read_text())})
    trivial = [sys.executable, "-m", "benchmarks.trivial_flow", imports]
    turns = [
        (bench.run("raincheck forecast seattle", forecast, workspace()).seconds, trivial_flow(trivial))
        for _ in range(TURNS)
    ]
    ours, floor = map(median, zip(*turns, strict=True))
    return _table(
        "`forecast` on Seattle",
        f"{ours:.1f} s",
        f"A trivial Prefect flow with the same imports: {floor:.1f} s",
        f"{ours / floor:.2f} times as long",
    )


def _table(work: str, ours: str, beside: str, ratio: str) -> Tables:
    return {"Speed": [{"Work": work, "raincheck": ours, "Beside": beside, "Ratio": ratio}]}
