import torch

batch = torch.ones(256, 256, device="cuda")
loader = [batch] * 5


def train(batch):
    return batch @ batch
