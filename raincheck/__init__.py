"""Daily forecasts for your own weather stations."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from raincheck.pipelines.errors import DataRefusedError, RaincheckError, SettingsError

if TYPE_CHECKING:
    from raincheck.api import (
        backtest,
        demo,
        forecast,
        init,
        notify,
        pretrain,
        promote,
        prune,
        report,
        rollback,
        run,
        status,
        train,
        up,
        validate,
    )
    from raincheck.notebook import Model, fit, plot, pretrained, score

__version__ = "0.2.2"

_NOTEBOOK = ("Model", "fit", "plot", "pretrained", "score")
__all__ = [
    "DataRefusedError",
    "Model",
    "RaincheckError",
    "SettingsError",
    "backtest",
    "demo",
    "fit",
    "forecast",
    "init",
    "notify",
    "plot",
    "pretrain",
    "pretrained",
    "promote",
    "prune",
    "report",
    "rollback",
    "run",
    "score",
    "status",
    "train",
    "up",
    "validate",
]

# The libraries read these as they are imported. Without them, each reports home.
os.environ.update(
    DO_NOT_TRACK="1",
    GX_ANALYTICS_ENABLED="false",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'raincheck' has no attribute {name!r}")
    return getattr(import_module("raincheck.notebook" if name in _NOTEBOOK else "raincheck.api"), name)
