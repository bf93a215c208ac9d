"""Trains GPT-2 as it was published, on random tokens, and prints the time of a step."""

import argparse
import time

import torch
import transformers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--attention", default="eager", choices=["eager", "sdpa"])
parser.add_argument("--vocabulary", default=50257, type=int)
options = parser.parse_args()

config = transformers.GPT2Config(
    vocab_size=options.vocabulary, attn_implementation=options.attention, activation_function="gelu_pytorch_tanh"
)
with torch.device("cuda"):
    model = transformers.GPT2LMHeadModel(config).train()
    tokens = torch.randint(50000, (24, 1024))
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)


def step() -> None:
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(tokens, labels=tokens, use_cache=False).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def seconds_for(steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


seconds_for(2)
print(f"{seconds_for(10) * 100:.1f} ms a step")
