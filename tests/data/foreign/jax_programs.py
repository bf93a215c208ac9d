"""Usage: jax_programs.py lengths|loader [FOLDER]. With a folder, the steps run under jax.profiler."""

import contextlib
import sys
import time

import jax
import numpy


@jax.jit
def layers(x, w):
    for _ in range(4):
        x = jax.nn.gelu(x @ w)
    return x.sum()


def lengths(step):
    """A new shape in every step, and so a compilation."""
    return numpy.zeros((300 + step, 2048), "float16")


def loader(step):
    """Slow host code before every step."""
    time.sleep(0.02)
    return numpy.zeros((512, 2048), "float16")


def run(batch_of, folder):
    weights = jax.numpy.ones((2048, 2048), "float16")
    layers(batch_of(-1), weights).block_until_ready()
    with jax.profiler.trace(folder) if folder else contextlib.nullcontext():
        for step in range(6 if batch_of is lengths else 40):
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                float(layers(batch_of(step), weights))


run({"lengths": lengths, "loader": loader}[sys.argv[1]], sys.argv[2] if sys.argv[2:] else None)
