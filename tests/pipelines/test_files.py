import resource

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raincheck.pipelines.errors import RaincheckError
from raincheck.pipelines.failures import explained
from raincheck.pipelines.files import write_table, write_whole
from raincheck.pipelines.reporting.markdown import plain


def test_a_spreadsheet_sees_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"station": ["=1+1", "007", None], "@x": [-1.5, 2.5, 3.5]}))
    assert (tmp_path / "t.csv").read_text() == "station,'@x\n'=1+1,-1.5\n007,2.5\n,3.5\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(st.from_regex(r'[aé][ ,"\n7]{0,3}', fullmatch=True), st.floats(), st.integers(-90, 90)), min_size=1
    )
)
def test_a_csv_reads_back_with_the_same_values_and_types(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["station", "any", "whole"]).astype({"whole": float})
    table["date"] = pd.date_range("1969-12-30", periods=len(table), unit="us")
    write_table(file := tmp_path_factory.mktemp("csv") / "t.csv", table)
    read = pd.read_csv(file, parse_dates=["date"])
    pd.testing.assert_frame_equal(read, table, check_exact=True)


def test_a_write_that_runs_out_of_room_leaves_the_old_file_and_nothing_else(tmp_path):
    write_whole(file := tmp_path / "latest.csv", b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, limits[1]))
    try:
        with pytest.raises(RaincheckError, match="could not be read or written"), explained():
            write_whole(file, bytes(11_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(file, b"old")]


def test_a_failure_is_explained_without_its_secrets():
    with pytest.raises(RaincheckError) as raised, explained():
        raise OSError("no answer from https://me:hunter2@127.0.0.1/api?token=hunter2")
    assert "https://127.0.0.1/api" in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_name_can_not_become_markdown():
    assert plain("temp_max ![x](a://b)\n<i>|_") == "temp_max !&#91;x&#93;(a&#58;//b) &#60;i&#62;&#124;&#95;"
