"""A paced loop in JAX, with no marks: copy an image in, run a convolutional network, and read its result."""

import jax
import numpy as np

import node


@jax.jit
def network(weights: list[jax.Array], image: jax.Array) -> jax.Array:
    for kernel in weights:
        image = jax.nn.relu(jax.lax.conv(image, kernel, (1, 1), "SAME"))
    return image.mean(axis=(2, 3))


def main() -> None:
    gpu = jax.devices("gpu")[0]
    random = np.random.default_rng(1)
    kernels = [random.standard_normal((64, channels, 3, 3), np.float32) / 24 for channels in (3, *[64] * 11)]
    weights = jax.device_put(kernels, gpu)
    pixels = random.random((4, 3, 224, 224), np.float32)

    def infer() -> np.ndarray:
        return np.asarray(network(weights, jax.device_put(pixels, gpu)))

    infer()  # this compiles the network
    account = node.Account()
    for image in node.camera():
        infer()
        account.end_frame(image.taken)
    account.report()


main()
