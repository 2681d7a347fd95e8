"""A few array operations in CuPy."""

import cupy
import cupyx

import frames

options = frames.flags(__doc__)
source = cupyx.zeros_pinned((64, 256), cupy.int32)
result = cupyx.zeros_pinned(64, cupy.int32)
words = cupy.empty_like(cupy.asarray(source))
stream = cupy.cuda.Stream(non_blocking=True)
stream.use()


def frame() -> None:
    words.set(source, stream)
    (words * words + words).max(axis=1).get(stream, out=result, blocking=False)
    stream.synchronize()


frames.run(options, frame, source, result, cupy.cuda.nvtx.RangePush, cupy.cuda.nvtx.RangePop)
