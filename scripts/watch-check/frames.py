"""What the Python loops share: their flags, pacing and timing, and the line of JSON that loop.cu also prints."""

import argparse
import json
import statistics
import sys
import time
import zlib
from collections.abc import Callable

import numpy as np


def flags(description: str | None, *switches: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--period-us", type=int, default=0)
    parser.add_argument("--gated", action="store_true", help="run again for each line of input")
    for switch in ("--nvtx", *switches):
        parser.add_argument(switch, action="store_true")
    return parser.parse_args()


def run(
    options: argparse.Namespace,
    frame: Callable[[], None],
    source: np.ndarray,
    result: np.ndarray,
    push: Callable[[str], object],
    pop: Callable[[], object],
) -> None:
    """Runs frame(), which turns source into result. Every frame counts, also the first."""

    def measure() -> None:
        checksum = 0
        spans = []
        due = time.perf_counter()
        for i in range(options.frames):
            if options.period_us:
                due += options.period_us / 1e6
                time.sleep(max(0, due - time.perf_counter()))
            source.flat[i % source.size] = i % 7
            start = time.perf_counter()
            if options.nvtx:
                push("frame")
            frame()
            if options.nvtx:
                pop()
            spans.append(time.perf_counter() - start)
            checksum = zlib.crc32(result, checksum)
        p50 = round(statistics.median(spans) * 1e6, 2)
        print(json.dumps({"checksum": f"{checksum:08x}", "frames": len(spans), "p50_us": p50}), flush=True)

    measure()
    if options.gated:
        for _ in sys.stdin:
            measure()
