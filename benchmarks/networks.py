"""Synthetic networks of any size: copies of the German records, each with an offset and noise of its own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


def write_network(suite: Path, stations: int, years: int, file: Path) -> Path:
    real = pd.read_csv(suite / "germany.csv.gz", parse_dates=["date"])
    real = real[real["date"] > real["date"].max() - pd.DateOffset(years=years)]
    originals = [rows for _, rows in real.groupby("station") if len(rows.dropna()) > 365 * years / 2]
    random = np.random.default_rng(0)

    def copy(number: int) -> pd.DataFrame:
        rows = originals[number % len(originals)]
        warmer = random.normal(0, 1) + random.normal(0, 0.4, len(rows))
        wetter, windier = np.exp(random.normal(0, 0.1, (2, len(rows))))
        return rows.assign(
            station=f"s{number:05}",
            temp_max=rows["temp_max"] + warmer,
            temp_min=rows["temp_min"] + warmer,
            precipitation=rows["precipitation"] * wetter,
            wind=rows["wind"] * windier,
        )

    network = pd.concat(map(copy, range(stations))).round(dict.fromkeys(real.columns[2:], 1))
    file.parent.mkdir(parents=True, exist_ok=True)
    table = pa.Table.from_pandas(network.astype({"date": "date32[pyarrow]"}), preserve_index=False)
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_style="none"))
    return file
