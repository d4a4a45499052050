"""A GPU against the CPU, on trunks that are trained from scratch. It shows from which size a GPU pays.

python -m benchmarks.gpu
"""

import sys
import time

import torch

from raincheck.pipelines.training import learning
from tests.forecasters import fitted
from tests.weather import synthetic_record

RECORD = synthetic_record(days=1461)
FITS = {
    **{
        f"{depth} × {width}, window {window}": {"widths": [width] * depth, "window": window, "epochs": 6}
        for depth, width, window in [
            (1, 12, 3),
            (1, 64, 7),
            (2, 64, 15),
            (1, 128, 7),
            (1, 256, 3),
            (2, 128, 15),
            (3, 256, 30),
        ]
    },
    "`classic`, 15 epochs": {"preset": "classic", "epochs": 15},
}


def seconds(settings: dict[str, object], on_gpu: bool) -> float:
    learning.GPU_WIDTH = 0 if on_gpu else sys.maxsize
    started = time.perf_counter()
    fitted(RECORD, **settings)
    return time.perf_counter() - started


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("Torch sees no GPU.")
    for on_gpu in (False, True):  # The first fit loads the libraries' kernels.
        seconds({"pretrained": False}, on_gpu)
    print(f"| Trunk | CPU | {torch.cuda.get_device_name()} | Times as fast |\n|---|---|---|---|")
    for name, settings in FITS.items():
        cpu, gpu = (seconds(settings, on_gpu) for on_gpu in (False, True))
        print(f"| {name} | {cpu:.1f} s | {gpu:.1f} s | {cpu / gpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
