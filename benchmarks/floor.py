"""The least that the libraries let a job cost: python -m benchmarks.floor ARGUMENTS_AS_JSON"""

import json
import re
import sys
from importlib import import_module
from importlib.metadata import packages_distributions, requires


def least_work(libraries: list[str], record: str | None = None, registry: str | None = None) -> None:
    """Import the libraries, read the record with pandas, and ask the registry one question."""
    for library in libraries:
        import_module(library)
    if record:
        import_module("pandas").read_csv(record, parse_dates=["date"])
    if registry:
        import_module("mlflow").MlflowClient(registry, registry).search_registered_models()


def libraries_in(import_trace: str) -> list[str]:
    """Those of raincheck's declared dependencies that a command imported, by their top-level modules."""
    declared = {re.split(r"[^\w-]", line)[0] for line in requires("raincheck") or () if "extra ==" not in line}
    providers = packages_distributions()
    imported = set(re.findall(r"^import time:.*\| +(\w+)$", import_trace, re.MULTILINE))
    return sorted(
        module
        for module in imported
        if declared & {name.lower().replace("_", "-") for name in providers.get(module, ())}
    )


if __name__ == "__main__":
    least_work(**json.loads(sys.argv[1]))
