"""What torch_shapes.py and jax_loop.py share: a camera, and the account that shapes.cu also prints."""

import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

SLOTS = 120
PERIOD = 0.030
BUDGET = 0.015
STALL = 0.022


@dataclass(frozen=True)
class Image:
    due: float
    taken: float
    stalls: bool  # every fifth does


def camera(period: float = PERIOD, slots: int = SLOTS, delay: float = 0) -> Iterator[Image]:
    origin = time.monotonic() + 0.05 + delay
    for slot in range(slots):
        due = origin + slot * period
        if (left := due - time.monotonic()) > 0:
            time.sleep(left)
        yield Image(due, time.monotonic(), slot % 5 == 4)


def before_every_fifth() -> Iterator[Image]:
    """Ticks 3 ms before each stalling image of a camera that starts at the same time."""
    return camera(5 * PERIOD, SLOTS // 5, 4 * PERIOD - 0.003)


@dataclass
class Account:
    latencies: list[float] = field(default_factory=list)
    missing: int = 0

    def end_frame(self, began: float) -> None:
        self.latencies.append(time.monotonic() - began)

    def report(self) -> None:
        figures = {
            "frames": len(self.latencies),
            "p50_us": round(statistics.median_low(self.latencies) * 1e6, 2),
            "misses": sum(latency > BUDGET for latency in self.latencies),
            "missing": self.missing,
        }
        print(json.dumps(figures), flush=True)
