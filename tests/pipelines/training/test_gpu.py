import pandas as pd
import pytest
import torch

from raincheck.pipelines.training import learning
from tests.forecasters import assert_valid, fitted, scored
from tests.weather import synthetic_record

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="Torch sees no GPU")

RECORD = synthetic_record()
WIDE = {"widths": [128, 128], "window": 5, "learning_rate": 0.001, "epochs": 2}


def forecast(**settings):
    """And whether its training used the GPU."""
    before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    forecaster = fitted(RECORD, **settings)
    trained = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    table = forecaster.forecast(RECORD, RECORD.date[-60:])
    assert torch.cuda.memory_stats().get("allocation.all.allocated", 0) == trained
    return table, trained > before


@pytest.mark.parametrize(
    "settings",
    [
        WIDE,
        WIDE | {"trunk": "lstm", "bidirectional": True},
        WIDE | {"trunk": "rnn", "horizon": 20},
        WIDE | {"trunk": "feedforward", "loss": "mse"},
        {"preset": "classic"},
    ],
)
def test_a_wide_trunk_learns_on_the_gpu_what_it_would_on_the_cpu(settings, monkeypatch):
    on_gpu, used_gpu = forecast(**settings)
    assert used_gpu
    assert_valid(on_gpu)
    pd.testing.assert_frame_equal(on_gpu, forecast(**settings)[0], check_exact=True)

    monkeypatch.setattr(learning, "GPU_WIDTH", 10_000)
    on_cpu, used_gpu = forecast(**settings)
    assert not used_gpu
    errors = (scored(table, RECORD).groupby("target").crps.mean() for table in (on_gpu, on_cpu))
    pd.testing.assert_series_equal(*errors, rtol=0.01)


@pytest.mark.parametrize("settings", [{}, {"pretrained": False}])
def test_the_default_networks_leave_the_gpu_alone(settings):
    assert not forecast(**settings)[1]
