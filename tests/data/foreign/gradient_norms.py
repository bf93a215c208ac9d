"""Trains a transformer, and reads the norm of every gradient back in every step."""

import torch

with torch.device("cuda"):
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 12)
    batch = torch.randn(16, 256, 768)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
for _ in range(30):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(batch).square().mean()
    loss.backward()
    norm = sum(parameter.grad.norm().item() ** 2 for parameter in model.parameters())
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
