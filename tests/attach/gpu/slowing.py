"""Trains for so many seconds, with an evaluation and a checkpoint now and then. A second argument is the time from
which it logs its gradients, as it then says."""

import io
import math
import sys
import time

import torch

layer = torch.nn.TransformerEncoderLayer(256, 4, 512, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(8, 64, 256, device="cuda")


def step(logs):
    model(batch).square().mean().backward()
    if logs:
        for parameter in model.parameters():
            _ = parameter.grad.norm().item(), parameter.grad.max().item(), parameter.norm().item()  # the fault
    optimizer.step()
    optimizer.zero_grad()


def evaluate_and_save():
    model.eval()
    end = time.monotonic() + 4
    with torch.no_grad():
        while time.monotonic() < end:
            model(batch).square().mean().item()
            time.sleep(0.01)
    model.train()
    torch.save(model.state_dict(), io.BytesIO())
    time.sleep(2)


def main(seconds, fault_s=math.inf):
    start = time.monotonic()
    epochs = 1
    logs = False
    while (elapsed := time.monotonic() - start) < seconds:
        if elapsed > fault_s and not logs:
            logs = True
            print("logging", file=sys.stderr, flush=True)
        if elapsed > 40 * epochs:
            epochs += 1
            evaluate_and_save()
        step(logs)


main(*map(float, sys.argv[1:]))
