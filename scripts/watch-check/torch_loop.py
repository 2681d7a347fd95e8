"""A small network in PyTorch, of about half a millisecond a frame on an H100.

--resnet runs a ResNet-18 on a batch in its place, for about 5 ms. --graph replays the frame as a CUDA graph.
"""

import torch

import frames

options = frames.flags(__doc__, "--graph", "--resnet")
torch.manual_seed(1)
torch.set_grad_enabled(False)
torch.backends.cudnn.deterministic = True

if options.resnet:
    import torchvision  # it takes seconds, which the small network is spared

    BATCH = 76
    network = torchvision.models.resnet18(weights=None).cuda().eval()
    source = torch.rand(BATCH, 3, 224, 224).pin_memory()
    result = torch.zeros(BATCH, 1000).pin_memory()
else:
    layers = [layer for channels in (3, *[16] * 9) for layer in (torch.nn.Conv2d(channels, 16, 3), torch.nn.ReLU())]
    network = torch.nn.Sequential(*layers, torch.nn.AdaptiveAvgPool2d(1)).cuda().eval()
    source = torch.rand(1, 3, 64, 64).pin_memory()
    result = torch.zeros(1, 16, 1, 1).pin_memory()
image = source.cuda()
stream = torch.cuda.Stream()
torch.cuda.set_stream(stream)


def submit() -> None:
    image.copy_(source, non_blocking=True)
    result.copy_(network(image), non_blocking=True)


if options.graph:
    submit()  # cuDNN cannot start up during a capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        submit()
    submit = graph.replay


def frame() -> None:
    submit()
    stream.synchronize()


frames.run(options, frame, source.numpy(), result.numpy(), torch.cuda.nvtx.range_push, torch.cuda.nvtx.range_pop)
