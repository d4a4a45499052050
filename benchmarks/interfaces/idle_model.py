"""The floor of serving: a model that answers with a table of the forecast's size, and computes nothing."""

import numpy as np
import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

ROWS_A_STATION, NUMBERS = 28, 12


class Idle(PythonModel):
    def predict(self, context, model_input, params=None):
        stations, day = model_input["station"].unique().repeat(ROWS_A_STATION), pd.Timestamp("2024-01-01")
        table = pd.DataFrame(np.full((len(stations), NUMBERS), 12.34567)).add_prefix("q")
        return table.assign(station=stations, issued=day, date=day, lead=1, target="wind", unit="m/s", model_version=1)


set_model(Idle())
