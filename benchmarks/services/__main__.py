"""raincheck on a team's servers, all started on this machine's loopback and stopped again.

python -m benchmarks.services drill WEED POSTGRES_BIN     what `make services` runs
python -m benchmarks.services speedup                     one Dask worker against two
"""

import argparse
import shutil
import signal
import tempfile
from pathlib import Path

from benchmarks.services.stack import Stack


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    drill = parts.add_parser("drill")
    drill.add_argument("weed", type=Path, help="SeaweedFS's program")
    drill.add_argument("postgres", type=Path, help="the folder of PostgreSQL's programs")
    parts.add_parser("speedup").add_argument("--trials", type=int, default=40)
    arguments = parser.parse_args()

    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="raincheck-services-"))
    print(f"Logs and workspaces are in {folder}, which is kept if anything fails.", flush=True)
    with Stack(folder) as stack:
        if arguments.part == "drill":
            from benchmarks.services.drill import check_services

            check_services(stack, arguments.weed.resolve(), arguments.postgres)
        else:
            from benchmarks.services.speedup import time_workers

            time_workers(stack, arguments.trials)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
