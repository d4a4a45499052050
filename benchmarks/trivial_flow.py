"""The floor as a Prefect flow: python -m benchmarks.trivial_flow ARGUMENTS_AS_JSON runs it, and `serve` serves it."""

import json
import sys

from prefect import flow

from benchmarks.floor import least_work


@flow(persist_result=False)
def trivial(libraries: list[str], record: str | None = None, registry: str | None = None) -> None:
    least_work(libraries, record, registry)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        trivial.serve("floor")
    else:
        trivial(**json.loads(sys.argv[1]))
