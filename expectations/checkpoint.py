"""Running a suite on a record through a Great Expectations Checkpoint, in memory."""

import gc
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from great_expectations import Checkpoint, ExpectationSuite, RunIdentifier, ValidationDefinition, get_context
from great_expectations.data_context import AbstractDataContext, project_manager
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.exceptions import DataContextRequiredError

from .series import Array
from .suites import KEYS

NAMED_ROWS = 100  # of each expectation's unexpected rows, in its result
# Great Expectations copies the whole batch for most of its metrics, so a large record goes in several.
BATCH_ROWS = 1_000_000
ROWS_WORTH_COLLECTING = BATCH_ROWS // 4  # A full collection takes a notebook half a second.


@dataclass(frozen=True)
class Outcome:
    """What came of one expectation."""

    type: str
    description: str
    columns: tuple[str, ...]
    critical: bool
    success: bool
    observed: Any  # for an expectation on a whole table or column
    rows: Array | None  # the unexpected ones, for an expectation on each row
    error: str  # Great Expectations reports an exception as an ordinary failure, which would pass for bad data


@dataclass(frozen=True)
class SuiteRun:
    suite_json: str
    result_json: str
    outcomes: tuple[Outcome, ...]


def run_files(runs: Mapping[str, SuiteRun]) -> dict[str, str]:
    """Each suite and its result, in Great Expectations' own JSON, by the paths under which a run keeps them."""
    suites = {suite_path(name): run.suite_json for name, run in runs.items()}
    return suites | {result_path(name): run.result_json for name, run in runs.items()}


def suite_path(name: str) -> str:
    return f"expectations/suites/{name}.json"


def result_path(name: str) -> str:
    return f"expectations/results/{name}.json"


@contextmanager
def memory_context() -> Iterator[AbstractDataContext]:
    """It writes no files, shows no progress and sends no analytics.

    Great Expectations has one current context for the whole process, so a notebook's own is put back afterwards.
    """
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    before = None
    with suppress(DataContextRequiredError):
        before = project_manager.get_current_project()
    try:
        yield get_context(project_config=config, mode="ephemeral")
    finally:
        project_manager.set_project(before)


def run_in_batches(suite: ExpectationSuite, record: pd.DataFrame) -> dict[str, SuiteRun]:
    """For a suite that compares no station with another. The runs take its name, and a number if there are several."""
    station, count = record["station"].cat.codes.to_numpy(), math.ceil(len(record) / BATCH_ROWS)
    starts = np.unique(np.searchsorted(station, station[np.arange(count) * len(record) // count]))
    runs = [run_suite(suite, record.iloc[start:stop]) for start, stop in pairwise([*starts, len(record)])]
    return {suite.name + f"-{number}" * (len(runs) > 1): run for number, run in enumerate(runs, start=1)}


def run_suite(suite: ExpectationSuite, record: pd.DataFrame, every_row: bool = False) -> SuiteRun:
    """Outcomes give the first unexpected rows only, unless `every_row`, which takes about 130 bytes for each."""
    # A run leaves reference cycles, through its suite too. They hold its metrics, and the tables of all its callers.
    plain = _checkpoint_result(deepcopy(suite), record.reset_index(drop=True), every_row)
    if len(record) > ROWS_WORTH_COLLECTING:
        gc.collect()
    outcomes = tuple(_outcome(result) for result in plain["results"])
    for result, outcome in zip(plain["results"], outcomes, strict=True):
        _name_rows(result["result"], record, outcome.columns)
    return SuiteRun(json.dumps(suite.to_json_dict(), indent=1), json.dumps(plain, indent=1), outcomes)


def _checkpoint_result(suite: ExpectationSuite, batch: pd.DataFrame, every_row: bool) -> dict[str, Any]:
    with memory_context() as context:
        asset = context.data_sources.add_pandas("raincheck").add_dataframe_asset("record")
        definition = ValidationDefinition(
            name="record", data=asset.add_batch_definition_whole_dataframe("whole"), suite=context.suites.add(suite)
        )
        checkpoint = Checkpoint(
            name="raincheck",
            validation_definitions=[context.validation_definitions.add(definition)],
            result_format={
                "result_format": "COMPLETE" if every_row else "SUMMARY",
                "partial_unexpected_count": NAMED_ROWS,
                "return_unexpected_index_query": False,
            },
        )
        run = context.checkpoints.add(checkpoint).run(
            {"dataframe": batch}, suite.suite_parameters, RunIdentifier(run_name="raincheck")
        )
        (validation,) = run.run_results.values()
        return dict(validation.to_json_dict())


def _outcome(result: dict[str, Any]) -> Outcome:
    config, found, raised = result["expectation_config"], result["result"], result["exception_info"]
    arguments = config["kwargs"]
    columns = arguments.get("column_list") or [arguments.get(key) for key in ("column", "column_A", "column_B")]
    rows = found.get("unexpected_index_list", found.get("partial_unexpected_index_list"))
    # An exception is given as it is, or under the name of each metric that raised one.
    errors = [raised] if "raised_exception" in raised else raised.values()
    return Outcome(
        type=config["type"],
        description=config.get("description") or "",
        columns=tuple(filter(None, columns)),
        critical=config["severity"] == "critical",
        success=bool(result["success"]),
        observed=found.get("observed_value"),
        rows=None if rows is None else np.array(rows, np.int32),
        error=next((one["exception_message"] or "it failed" for one in errors if one["raised_exception"]), ""),
    )


def _name_rows(found: dict[str, Any], record: pd.DataFrame, columns: Sequence[str]) -> None:
    """Give the first unexpected rows by station and date, as the option `unexpected_index_column_names` does.

    That option looks up every unexpected row, one cell at a time, which takes minutes when a large record fails.
    """
    found.pop("unexpected_list", None)
    found.pop("unexpected_index_list", None)
    if rows := found.get("partial_unexpected_index_list"):
        cells = record[list(dict.fromkeys([*KEYS, *columns]))].take(rows)
        named = json.loads(cells.assign(date=cells["date"].dt.strftime("%Y-%m-%d")).to_json(orient="records"))
        found.update(
            unexpected_index_column_names=KEYS, partial_unexpected_index_list=named, unexpected_index_list=named
        )
