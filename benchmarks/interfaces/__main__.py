"""Time and peak memory of each feature through each interface, beside the floor that the libraries set."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.interfaces import commands, notebook, servers
from benchmarks.interfaces.case import Case
from benchmarks.networks import write_network
from raincheck.flows.servers import claim_port

SIZES = {"small": (1, 4), "large": (200, 10)}  # stations and years
ALERT = 'events.frost = { target = "temp_min", below = "0 °C", alert = { chance = 0.3, days = 3 } }'
# The command line comes first: the others need its champion, and the libraries that it was seen to import.
INTERFACES = {
    "CLI": commands.command_line,
    "Python": commands.python,
    "Notebook": notebook.notebook,
    "Deployment": servers.deployment,
    "Served": servers.served,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("suite", type=Path, help="the folder with germany.csv.gz")
    parser.add_argument("scratch", type=Path, help="a folder for the workspaces")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)

    cells = defaultdict(list)
    for size in options.sizes:
        folder = Path(mkdtemp(prefix=f"{size}-", dir=options.scratch.resolve()))
        case = Case(write_network(options.suite, *SIZES[size], folder / "weather.csv"))
        ports = f"ports = {{ prefect = {claim_port()}, mlflow = {claim_port()} }}"
        (folder / "raincheck.toml").write_text(f'data = "weather.csv"\n{ports}\n{ALERT}\n')
        for interface, timings_of in INTERFACES.items():
            for feature, (ours, floor) in timings_of(case).items():
                beside = str(floor).removesuffix(", 0.00 GB")
                print(f"{size}, {interface}, {feature}: {ours} ({beside})", file=sys.stderr, flush=True)
                cells[interface, feature].append(f"{ours} ({beside})")

    print(f"| Interface | Feature | {' | '.join(size.capitalize() for size in options.sizes)} |")
    print("|---" * (2 + len(options.sizes)) + "|")
    for (interface, feature), row in cells.items():
        print(f"| {interface} | `{feature}` | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
