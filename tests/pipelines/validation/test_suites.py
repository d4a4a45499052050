"""Great Expectations as its own users know it: suites, results, a suite of their own, and Data Docs."""

import html
import json
import re
from pathlib import Path

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
import pytest
from great_expectations.core.expectation_validation_result import ExpectationSuiteValidationResultSchema
from great_expectations.expectations.row_conditions import Column

import raincheck
from raincheck.expectations.checkpoint import memory_context
from raincheck.pipelines.errors import DataRefusedError, SettingsError
from raincheck.pipelines.validation.data_docs import write_data_docs
from tests.readings import validate
from tests.weather import SEATTLE, synthetic_record

MANUAL = Path(__file__).parents[3] / "docs" / "quality.md"


@pytest.fixture
def record():
    return synthetic_record(stations=2, days=60)


@pytest.fixture
def saved(tmp_path):
    def save(*expectations, name="mine", encoding="utf-8"):
        file = tmp_path / "suite.json"
        file.write_text(json.dumps(gx.ExpectationSuite(name, expectations).to_json_dict()), encoding=encoding)
        return file

    return save


def failures(files, name):
    result = ExpectationSuiteValidationResultSchema().loads(files[f"expectations/results/{name}.json"])
    return {one.expectation_config.type: one.result for one in result.results if not one.success}


def test_suites_and_results_load_in_great_expectations_and_name_stations_and_dates(record):
    record.loc[70, "wind"] = -1
    files = validate(pd.concat([record, record[3:4]]), ["wind", "temp_max"]).expectation_files()
    suite = gx.ExpectationSuite(**json.loads(files["expectations/suites/record.json"]))
    assert {type(one) for one in suite.expectations} == {
        gxe.ExpectTableColumnsToMatchSet,
        gxe.ExpectCompoundColumnsToBeUnique,
        gxe.ExpectColumnValuesToBeBetween,
    }
    day = {"station": "s01", "date": "2020-01-11"}
    found = failures(files, "record")
    assert found["expect_column_values_to_be_between"]["unexpected_index_list"] == [day | {"wind": -1}]
    repeated = found["expect_compound_columns_to_be_unique"]["unexpected_index_list"]
    assert repeated == [{"station": "s00", "date": "2020-01-04"}] * 2
    (flags,) = failures(files, "flags").values()
    assert flags["unexpected_index_list"] == [day | {"wind_flag": "outside the possible range"}]


def test_a_large_record_goes_in_batches_of_whole_stations_and_is_cleaned_alike(monkeypatch):
    record = synthetic_record(stations=5, days=60)
    record.loc[250, "wind"] = -1
    record = pd.concat([record, record[99:100].assign(temp_max=40.0)])
    whole = validate(record)
    monkeypatch.setattr("raincheck.expectations.checkpoint.BATCH_ROWS", 101)
    batched = validate(record)
    pd.testing.assert_frame_equal(batched.record, whole.record)
    files = batched.expectation_files()
    assert [list(failures(files, f"record-{number}")) for number in (1, 2, 3)] == [
        [],
        ["expect_compound_columns_to_be_unique"],
        ["expect_column_values_to_be_between"],
    ]


def test_a_notebooks_own_context_stays_the_current_one(record, tmp_path):
    with memory_context() as theirs:
        write_data_docs(validate(record), tmp_path / "site")
        assert gx.data_context.project_manager.get_current_project() is theirs


def test_a_missing_target_fails_the_schema(record):
    files = validate(record.drop(columns="wind"), ["wind", "temp_max"]).expectation_files()
    assert list(failures(files, "record")) == ["expect_table_columns_to_match_set"]


def test_more_values_are_masked_than_a_result_names(saved):
    record = synthetic_record(days=500)
    record.loc[100:249, "temp_min"] -= 150
    validated = validate(record, suite=saved(gxe.ExpectColumnValuesToBeBetween(column="wind", max_value=3)))
    assert validated.record["temp_min"].isna().sum() >= 150
    assert validated.record["wind"].isna().equals(record["wind"] > 3)
    (result,) = failures(validated.expectation_files(), "user").values()
    assert result["unexpected_count"] > 200
    assert len(result["unexpected_index_list"]) == 100


def test_the_manuals_suite_masks_a_value(tmp_path, monkeypatch):
    section = MANUAL.read_text(encoding="utf-8").split("### Your own suite")[1]
    blocks = dict(reversed(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)))
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    Path("raincheck.toml").write_text(blocks["toml"])
    checked = raincheck.validate(SEATTLE, docs=True, quiet=True)
    assert checked.flags[["column", "value"]].to_numpy().tolist() == [["wind", 9.5]]
    assert checked.flags["reason"].item() in section
    assert checked.record["wind"].max() < 9
    assert (tmp_path / "reports" / "data-docs" / "index.html").exists()


def test_each_kind_of_row_expectation_masks_its_own_values(record, saved):
    suite = saved(
        gxe.ExpectColumnValuesToBeBetween(column="wind", max_value=4, row_condition=Column("station") == "s01"),
        gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="temp_max", column_B="temp_min", mostly=0.5),
        gxe.ExpectColumnValuesToBeBetween(column="date", min_value="2020-01-02T00:00:00"),
        encoding="utf-16",
    )
    record.loc[20, "temp_max"] = record.loc[20, "temp_min"]
    messy = pd.concat([record.assign(wind=float("nan")), record]).sample(frac=1, random_state=0)
    expected = record.copy()
    expected.loc[(record["station"] == "s01") & (record["wind"] > 4), "wind"] = None
    expected.loc[20, ["temp_max", "temp_min"]] = None
    expected.iloc[[0, 60], 2:] = None
    validated = validate(messy, suite=suite)
    pd.testing.assert_frame_equal(validated.record, expected)
    assert len(validated.report.flags) == expected.isna().to_numpy().sum()
    assert validated.report.checks.set_index("check")["outcome"]["your suite"] == "flagged"


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        (gxe.ExpectTableRowCountToBeBetween(min_value=365), r"expect_table_row_count_to_be_between \(found 120\)"),
        (gxe.ExpectColumnMeanToBeBetween(column="wind", max_value=1), "mean_to_be_between on wind"),
        (gxe.ExpectColumnValuesToBeBetween(column="tmax", max_value=1), "expects a column tmax.*temp_max"),
    ],
)
def test_a_failure_of_the_whole_table_refuses_the_record(record, saved, expectation, cause):
    with pytest.raises(DataRefusedError, match=cause):
        validate(record, suite=saved(expectation))


def test_a_failure_that_costs_nothing_is_noted(record, saved):
    record.loc[3, "wind"] = None
    suite = saved(
        gxe.ExpectTableRowCountToBeBetween(min_value=365, severity="warning"),
        gxe.ExpectColumnValuesToNotBeNull(column="wind"),
    )
    short, missing = validate(record, suite=suite).report.notes
    assert "(found 120)" in short
    assert missing.endswith("on wind found missing values: 1.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "can't be read"),
        ("{", "not valid JSON"),
        ('{"name": "s", "expectations": []}', "has no expectations"),
        ('{"expectation_suite_name": "s", "expectations": [{}]}', "Great Expectations 0.x"),
        ('{"expectations": [{"type": "expect_sunshine", "kwargs": {}}]}', "expectation 1 is not valid"),
        ('{"expectations": [{"type": "expect_column_to_exist", "kwargs": {}}]}', "expectation 1 is not valid.*column"),
        ('{"expectations": [3]}', "expectation 1 is not valid"),
        (
            '{"expectations": [{"type": "expect_column_mean_to_be_between", "kwargs": {"column": "station"}}]}',
            "can't be run",
        ),
    ],
)
def test_a_broken_suite_is_neither_a_pass_nor_bad_data(record, tmp_path, text, cause):
    if text:
        (tmp_path / "suite.json").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        validate(record, suite=tmp_path / "suite.json")


@pytest.mark.slow
def test_data_docs_name_the_days_and_keep_the_users_text_as_text(record, saved, tmp_path):
    text = """<img src=x onerror="go('$a')"> [link](javascript:go())"""
    record = record.assign(station=record["station"].replace("s01", text), **{text: 1.0})
    record.loc[70, ["wind", text]] = -9999
    expectation = gxe.ExpectColumnValuesToBeBetween(
        column=text, min_value=0, description=text, notes=text, row_condition=Column("wind") < 0
    )
    validated = validate(record, suite=saved(expectation, name=f"../../{text}"))
    for _ in range(2):
        index = write_data_docs(validated, tmp_path / "site")
    results = re.findall(r'<a href="(validations/[^"]*)"', index.read_text(encoding="utf-8"))
    assert len(results) == 3
    for link in results:
        page = (index.parent / link).read_text(encoding="utf-8")
        assert "2020-01-11" in page
        assert text in html.unescape(page)
    for page in index.parent.rglob("*.html"):
        assert not re.search(r'<img src=x|href="javascript:go|amazonaws', page.read_text(encoding="utf-8"))
    assert {path.name for path in tmp_path.iterdir()} == {"site", "suite.json"}
