"""The loops of shapes.cu in PyTorch, on a ResNet-18 with random weights. Usage: torch_shapes.py SHAPE."""

import queue
import random
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
import torchvision

from node import PERIOD, SLOTS, STALL, Account, before_every_fifth, camera

account = Account()
stream = torch.cuda.Stream()
network = torchvision.models.resnet18(weights=None).cuda().eval().requires_grad_(False)
source = torch.rand(1, 3, 224, 224).pin_memory()
result = torch.zeros(1, 1000).pin_memory()


def make_slow_layer() -> Callable[[], object]:
    """Returns a function that fills the GPU for a little longer than STALL, with one product of matrices."""
    width = 4096
    weights = torch.rand(width, width, device="cuda")

    def seconds() -> float:
        torch.cuda.synchronize()
        start = time.monotonic()
        torch.mm(weights, weights)
        torch.cuda.synchronize()
        return time.monotonic() - start

    rows = int(width * (STALL + 0.003) / min(seconds() for _ in range(3)))
    inputs = torch.rand(rows, width, device="cuda")
    outputs = torch.mm(inputs, weights)
    torch.cuda.synchronize()
    return lambda: torch.mm(inputs, weights, out=outputs)


def enqueue(slow_layer: Callable[[], object] | None = None) -> None:
    with torch.cuda.stream(stream):
        scores = network(source.cuda(non_blocking=True))
        if slow_layer:
            slow_layer()
        result.copy_(scores, non_blocking=True)


def infer() -> None:
    enqueue()
    stream.synchronize()


def collect(event: torch.cuda.Event, taken: float) -> None:
    event.synchronize()
    account.end_frame(taken)


def start(function: Callable[[], None]) -> None:
    threading.Thread(target=function, daemon=True).start()


def healthy() -> None:
    for image in camera():
        infer()
        account.end_frame(image.taken)


def serve(inputs: queue.Queue[object], rest: float) -> None:
    for _ in range(SLOTS):
        inputs.get()
        taken = time.monotonic()
        infer()
        account.end_frame(taken)
        if rest:
            time.sleep(rest)


def limiter() -> None:
    images: queue.Queue[object] = queue.Queue()

    def capture() -> None:
        for image in camera():
            images.put(image)

    start(capture)
    serve(images, PERIOD / 2)


def on_demand() -> None:
    requests: queue.Queue[object] = queue.Queue()

    def ask() -> None:
        chance = random.Random(1)
        for i in range(SLOTS):
            time.sleep(15 * PERIOD if i % 50 == 49 else 0.005 + chance.expovariate(1.6) * PERIOD)
            requests.put(i)

    start(ask)
    serve(requests, 0)


def lock() -> None:
    map_lock = threading.Lock()

    def update_map() -> None:
        for _ in before_every_fifth():
            with map_lock:
                time.sleep(STALL + 0.003)

    start(update_map)
    for image in camera():
        with map_lock:
            pass
        infer()
        account.end_frame(image.taken)


def publish() -> None:
    client, server = socket.socketpair()

    def answer() -> None:
        while message := server.recv(1):
            time.sleep(0.001 + STALL * message[0])
            server.send(b".")

    start(answer)
    for image in camera():
        infer()
        client.send(bytes([image.stalls]))
        client.recv(1)
        account.end_frame(image.taken)


def catch_up() -> None:
    for image in camera():
        while image.stalls and time.monotonic() < image.taken + 2 * STALL:
            pass
        infer()
        account.end_frame(image.taken)


def double_buffer() -> None:
    pending: list[tuple[torch.cuda.Event, float]] = []
    for image in camera():
        enqueue()
        pending.append((stream.record_event(), image.taken))
        if len(pending) == 2:
            collect(*pending.pop(0))
    collect(*pending.pop())


def two_threads() -> None:
    slow_layer = make_slow_layer()
    with ThreadPoolExecutor(1) as output:
        for image in camera():
            enqueue(slow_layer if image.stalls else None)
            output.submit(collect, stream.record_event(), image.taken)


def hand_over(slow: bool) -> None:
    def decode(taken: float, stalls: bool) -> None:
        until = time.monotonic() + STALL * stalls
        result.topk(5)
        while time.monotonic() < until:
            pass
        account.end_frame(taken)

    with ThreadPoolExecutor(1) as decoding:
        for image in camera():
            infer()
            decoding.submit(decode, image.taken, slow and image.stalls)


def decoder() -> None:
    hand_over(slow=True)


def quick_decoder() -> None:
    hand_over(slow=False)


def handle_check() -> None:
    slow_layer = make_slow_layer()
    waiters = []
    for image in camera():
        stream.query()
        enqueue(slow_layer if image.stalls else None)
        stream.query()
        waiters.append(threading.Thread(target=collect, args=(stream.record_event(), image.taken)))
        waiters[-1].start()
    for waiter in waiters:
        waiter.join()


def pool() -> None:
    workers = [ThreadPoolExecutor(1) for _ in range(4)]
    for worker in workers:
        worker.submit(infer).result()  # cuDNN starts up anew on each thread

    def run_frame(due: float) -> None:
        infer()
        account.end_frame(due)

    chance = random.Random(1)
    for image in camera():
        if chance.random() < 0.25:
            account.missing += 1
        else:
            chance.choice(workers).submit(run_frame, image.due)
    for worker in workers:
        worker.shutdown()


def two_models() -> None:
    slow_layer = make_slow_layer()
    other = torch.cuda.Stream()

    def segment() -> None:
        with torch.cuda.stream(other):
            slow_layer()
        other.synchronize()

    def run_slower_model() -> None:
        for _ in before_every_fifth():
            segment()

    with ThreadPoolExecutor(1) as slower:
        slower.submit(segment).result()  # cuBLAS starts up anew on each thread
        running = slower.submit(run_slower_model)
        healthy()
        running.result()


SHAPES = {
    shape.__name__.replace("_", "-"): shape
    for shape in (
        healthy, limiter, on_demand, lock, publish, catch_up, double_buffer, two_threads, handle_check, pool,
        two_models, decoder, quick_decoder,
    )
}

if len(sys.argv) != 2 or sys.argv[1] not in SHAPES:
    sys.exit(f"usage: torch_shapes.py {'|'.join(SHAPES)}")
torch.cuda.synchronize()
infer()  # this loads the kernels
SHAPES[sys.argv[1]]()
account.report()
