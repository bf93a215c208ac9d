"""Deterministic training, in PyTorch or JAX. It prints "ready" and trains. At a line of input it prints its step. The
next line is the step to end at, where it prints a hash of the weights."""

import hashlib
import os
import select
import sys

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
os.environ["XLA_FLAGS"] = "--xla_gpu_deterministic_ops=true"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def with_torch():
    import torch

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    layers = [torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.Dropout(), torch.nn.Linear(256, 256)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        batch = torch.randn(64, 256, device="cuda")
        (model(batch) - batch.sin()).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step, lambda: [parameter.detach().cpu().numpy() for parameter in model.parameters()]


def with_jax():
    import jax

    def loss(weights, batch):
        return ((jax.nn.gelu(batch @ weights[0]) @ weights[1] - jax.numpy.sin(batch)) ** 2).mean()

    @jax.jit
    def update(weights, key):
        key, used = jax.random.split(key)
        return weights - 0.1 * jax.grad(loss)(weights, jax.random.normal(used, (64, 256))), key

    state = [jax.random.normal(jax.random.key(0), (2, 256, 256)) / 16, jax.random.key(1)]

    def step():
        state[:] = update(*state)

    return step, lambda: [jax.device_get(state[0])]


def main():
    step, weights = {"torch": with_torch, "jax": with_jax}[sys.argv[1]]()
    step()
    print("ready", flush=True)
    steps = 1
    while not select.select([sys.stdin], [], [], 0.003)[0]:
        step()
        steps += 1
    input()
    print(steps, flush=True)
    last = int(input())
    for _ in range(steps, last):
        step()
    print(last, hashlib.sha256(b"".join(array.tobytes() for array in weights())).hexdigest())


main()
