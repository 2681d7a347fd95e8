"""Runs some of the robot's nodes on rclpy. It follows nodes.cpp, whose comments explain both."""

import ctypes
import itertools
import json
import os
import signal
import sys
import threading
import time

import rclpy
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import UInt64

IMAGE_TOPIC = "/camera/image_raw"
POLL = 0.01
DISCOVERY_POLLS = 6000
IDLE_POLLS = 15

settings = dict(argument.split("=", 1) for argument in sys.argv[1:])
events = []


def setting(name):
    return int(settings.get(name, 0))


def items(name):
    return [item for item in settings[name].split(",") if item]


def file_of(node, suffix):
    return os.path.join(settings["dir"], node + suffix)


def mark(node, suffix):
    open(file_of(node, suffix), "w").close()


def all_marked(suffix, before=None):
    nodes = itertools.takewhile(lambda node: node != before, items("all"))
    return all(os.path.exists(file_of(node, suffix)) for node in nodes)


def type_of(topic):
    return Image if topic == IMAGE_TOPIC else UInt64


def spin_for(span):
    end = time.monotonic_ns() + span
    while time.monotonic_ns() < end:
        pass


def write_account():
    with open(file_of(items("nodes")[0], ".account"), "w") as file:
        file.write("".join(json.dumps(event) + "\n" for event in events.copy()))


class Gpu:
    NON_BLOCKING = 1

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.context, self.stream, self.kernel = (ctypes.c_void_p() for _ in range(3))
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), 0)
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuStreamCreate", ctypes.byref(self.stream), self.NON_BLOCKING)
        self.call("cuModuleGetFunction", ctypes.byref(self.kernel), None, b"detect")

    def call(self, name, *arguments):
        if getattr(self.driver, name)(*arguments):
            raise RuntimeError(name)

    def run(self, duration):
        end = ctypes.c_int64()
        values = (ctypes.c_int64(duration), ctypes.pointer(end))
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuLaunchKernel", self.kernel, 64, 1, 1, 256, 1, 1, 0, self.stream, parameters, None)
        self.call("cuStreamSynchronize", self.stream)
        return end.value


class Stage(Node):
    def __init__(self, name):
        super().__init__(name)
        self.name = name
        self.inputs = items(name + ".in")
        for topic in self.inputs:
            self.create_subscription(type_of(topic), topic, self.on_message, setting("depth"))
        self.output = None
        for topic in items(name + ".out"):
            self.output = self.create_publisher(type_of(topic), topic, setting("depth"))
        self.gpu = Gpu() if self.setting("gpu") else None
        self.timer = None
        self.latest = self.last_delayed = self.processed = self.idle_polls = 0
        self.new_input = self.unfinished = self.exhausted = False

    def setting(self, name):
        return setting(f"{self.name}.{name}")

    def account(self, kind, number, when=None):
        events.append({"node": self.name, "kind": kind, "number": number, "time": when or time.monotonic_ns()})

    def is_discovered(self):
        if any(self.count_publishers(topic) < setting(topic + ".publishers") for topic in self.inputs):
            return False
        return not self.output or self.output.get_subscription_count() >= setting(self.output.topic + ".subscribers")

    def start(self):
        if self.setting("period"):
            self.timer = self.create_timer(self.setting("period") / 1e9, self.on_tick)

    def mark_if_done(self):
        idle = not self.new_input and not self.unfinished and all_marked(".done", self.name)
        self.new_input = False
        self.idle_polls = self.idle_polls + 1 if idle else 0
        if self.idle_polls >= IDLE_POLLS if self.inputs else self.exhausted:
            mark(self.name, ".done")

    def on_message(self, message):
        number = int(message.header.frame_id) if isinstance(message, Image) else message.data
        self.account("start", number)
        self.new_input = True
        self.unfinished = True
        self.latest = number
        if not self.timer:
            self.process(number)
        self.account("end", number)

    def on_tick(self):
        # A multi-threaded executor may have queued one more call before the timer was cancelled.
        if self.exhausted:
            return
        if not self.inputs:
            self.latest = self.setting("first") + self.processed
        self.account("tick-start", self.latest)
        if self.latest:
            self.process(self.latest)
        self.account("tick-end", self.latest)
        if not self.inputs and self.processed == self.setting("messages"):
            self.timer.cancel()
            self.exhausted = True

    def process(self, number):
        if self.processed and self.processed == self.setting("dies_after"):
            write_account()
            signal.raise_signal(signal.SIGKILL)
        stamp = self.get_clock().now()
        spin_for(self.setting("work") + self.fault("fault", number))
        if self.gpu:
            duration = self.setting("gpu") + self.fault("gpu-fault", number)
            self.account("launch", number)
            self.account("gpu-end", number, self.gpu.run(duration))
        if self.output:
            message = self.output.msg_type()
            if isinstance(message, Image):
                message.header.stamp = stamp.to_msg()
                message.header.frame_id = str(number)
            else:
                message.data = number
            self.account("publish", number)
            self.output.publish(message)
        self.processed += 1
        self.unfinished = False

    def fault(self, kind, number):
        delay = self.setting(f"{kind}.{number}")
        if not delay or number == self.last_delayed:
            return 0
        self.last_delayed = number
        self.account(kind, number)
        return delay


def await_discovery(stages):
    for _ in range(DISCOVERY_POLLS):
        for stage in stages:
            if stage.is_discovered():
                mark(stage.name, ".ready")
        if all_marked(".ready"):
            time.sleep(5 * POLL)
            return
        time.sleep(POLL)
    raise RuntimeError("the nodes did not find each other")


def supervise(stages, executor, ended):
    while not all_marked(".done"):
        for stage in stages:
            stage.mark_if_done()
        time.sleep(POLL)
    ended.set()
    executor.create_task(lambda: None)  # spin_once returns only when it has run something


def main():
    rclpy.init(args=[])
    threads = setting("threads")
    executor = MultiThreadedExecutor(threads) if threads else SingleThreadedExecutor()
    stages = [Stage(name) for name in items("nodes")]
    await_discovery(stages)
    for stage in stages:
        stage.start()
        executor.add_node(stage)
    ended = threading.Event()
    threading.Thread(target=supervise, args=(stages, executor, ended), daemon=True).start()
    while not ended.is_set():
        executor.spin_once()
    executor.shutdown()
    write_account()


main()
