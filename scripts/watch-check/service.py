"""Runs a ResNet at 20 Hz on a stream of its own, until it is stopped. It prints a line once it is steady."""

import signal
import sys
import time

import torch
import torchvision

PERIOD = 1 / 20


def main() -> None:
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda *_: sys.exit())
    network = torchvision.models.resnet50().cuda().eval()
    # With a smaller batch the host would bound a frame, and its length would wander from one recording to the next.
    images = torch.rand(96, 3, 224, 224, device="cuda")
    stream = torch.cuda.Stream()

    def infer() -> None:
        with torch.inference_mode(), torch.cuda.stream(stream):
            network(images)
        stream.synchronize()

    for _ in range(10):
        infer()
    print("steady", flush=True)
    due = time.monotonic()
    while True:
        due += PERIOD
        time.sleep(max(due - time.monotonic(), 0))
        infer()


main()
