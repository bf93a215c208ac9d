"""Programs that keep a GPU busy with work that has a known fix. A comment marks each line that a finding may name.

The runner, busy_runner.py, gives this file the decorator `program`.
"""
# ruff: noqa: F821

import itertools
import os

import torch
from torch import nn
from torch.nn import functional

DEVICE = os.environ.get("DEVICE", "cuda")
SMALL = DEVICE == "cpu"


def size(n):
    return 2 if SMALL else n


def trainer(model, loss_of, amp=True, tf32=False, **adam):
    torch.backends.cuda.matmul.allow_tf32 = tf32
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, **(adam or {"fused": True}))

    def step():
        with torch.autocast(DEVICE, torch.bfloat16, enabled=amp):
            loss = loss_of()
        loss.backward()
        optimizer.step()  # fault: fused_optimizer
        optimizer.zero_grad()
        return loss

    return step


def server(call, tf32=False):
    torch.backends.cuda.matmul.allow_tf32 = tf32
    return torch.no_grad()(call)


def layout_of(fixes):
    return torch.channels_last if "channels_last" in fixes else torch.contiguous_format


def classifier(name, batch, fixes, serve=None):
    import torchvision

    with torch.device(DEVICE):
        model = getattr(torchvision.models, name)().to(memory_format=layout_of(fixes))
        x = torch.randn(size(batch), 3, 224, 224).contiguous(memory_format=layout_of(fixes))
        y = torch.randint(1000, (size(batch),))
    if serve:
        model, x = model.to(serve).eval(), x.to(serve)
        return server(lambda: model(x))  # fault: channels_last
    return trainer(model, lambda: functional.cross_entropy(model(x), y), "amp" in fixes)  # fault: amp channels_last


VISION = {"amp": "slow_precision", "channels_last": "layout_conversion"}


@program(**VISION)
def vgg16(fixes):
    return classifier("vgg16", 64, fixes)


@program(**VISION)
def resnet18(fixes):
    return classifier("resnet18", 256, fixes)


@program(**VISION)
def resnet50(fixes):
    return classifier("resnet50", 96, fixes)


@program(**VISION)
def mobilenet_v2(fixes):
    return classifier("mobilenet_v2", 128, fixes)


@program(channels_last="layout_conversion")
def resnet101_serving(fixes):
    return classifier("resnet101", 256, fixes, torch.float16)


@program(channels_last="layout_conversion")
def resnext_serving(fixes):
    return classifier("resnext50_32x4d", 256, fixes, torch.bfloat16)


@program(**VISION)
def group_norm_net(fixes):
    def block(a, b):
        return nn.Sequential(nn.Conv2d(a, b, 3, padding=1), nn.GroupNorm(32, b), nn.SiLU())

    with torch.device(DEVICE):
        model = nn.Sequential(
            block(4, 128),
            block(128, 128),
            nn.AvgPool2d(2),
            block(128, 256),
            block(256, 256),
            nn.AvgPool2d(2),
            block(256, 512),
            block(512, 512),
            nn.Upsample(scale_factor=4),
            nn.Conv2d(512, 4, 1),
        ).to(memory_format=layout_of(fixes))
        x = torch.randn(size(32), 4, 128, 128).contiguous(memory_format=layout_of(fixes))
    return trainer(model, lambda: functional.mse_loss(model(x), x), "amp" in fixes)  # fault: amp channels_last


def llama(attention, layers=6, width=1024):
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=width,
        intermediate_size=width * 11 // 4,
        num_hidden_layers=size(layers),
        num_attention_heads=16,
        attn_implementation=attention,
        use_cache=False,
    )
    with torch.device(DEVICE):
        return transformers.LlamaForCausalLM(config)


@program(tf32="slow_precision", amp="slow_precision")
def llama_fp32(fixes):
    model, ids = llama("sdpa"), torch.randint(30000, (size(8), 512), device=DEVICE)
    return trainer(model, lambda: model(ids, labels=ids).loss, "amp" in fixes, "tf32" in fixes)  # fault: tf32 amp


@program(sdpa="unfused_attention")
def llama_prefill(fixes):
    model = llama("sdpa" if "sdpa" in fixes else "eager", 8, 2048).bfloat16().eval()
    ids = torch.randint(30000, (size(4), 64 if SMALL else 2048), device=DEVICE)
    return server(lambda: model(ids))  # fault: sdpa


def bert(fixes, attention, batch, length):
    import transformers

    config = transformers.BertConfig(
        vocab_size=30528 if "pad" in fixes else 30522, attn_implementation=attention, num_hidden_layers=size(6)
    )
    with torch.device(DEVICE):
        return transformers.BertForMaskedLM(config), torch.randint(30000, (size(batch), length))


@program(sdpa="unfused_attention", pad="misaligned_matmul")
def bert_masked(fixes):
    model, ids = bert(fixes, "sdpa" if "sdpa" in fixes else "eager", 32, 512)
    return trainer(model, lambda: model(ids, labels=ids).loss)  # fault: sdpa pad


@program(sdpa="unfused_attention", tf32="slow_precision")
def bert_serving(fixes):
    model, ids = bert(fixes, "sdpa" if "sdpa" in fixes else "eager", 64, 384)
    model.eval()
    return server(lambda: model.bert(ids), "tf32" in fixes)  # fault: sdpa tf32


class Block(nn.Module):
    def __init__(self, width, heads, fused):
        super().__init__()
        self.heads, self.fused = heads, fused
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.fused:
            y = functional.scaled_dot_product_attention(q, k, v)
        else:
            y = (q @ k.transpose(-2, -1) * q.shape[-1] ** -0.5).softmax(-1) @ v  # fault: sdpa
        x = x + self.out(y.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


def encoder(fixes, batch, length, width, heads):
    with torch.device(DEVICE):
        model = nn.Sequential(*(Block(width, heads, "sdpa" in fixes) for _ in range(size(6))))
        x = torch.randn(size(batch), length, width)
    return trainer(model, lambda: model(x).square().mean())


@program(sdpa="unfused_attention")
def attention_197(fixes):
    return encoder(fixes, 128, 197, 768, 12)


@program(sdpa="unfused_attention")
def attention_2048(fixes):
    return encoder(fixes, 4, 2048, 1024, 8)


def perceptron(batch, widths, amp=True, tf32=False):
    with torch.device(DEVICE):
        model = nn.Sequential(*(part for a, b in itertools.pairwise(widths) for part in (nn.Linear(a, b), nn.ReLU())))
        x = torch.randn(size(batch), widths[0])
    return trainer(model, lambda: model(x).float().square().mean(), amp, tf32)  # fault: pad tf32 amp


@program(pad="misaligned_matmul")
def mlp_odd(fixes):
    return perceptron(16384, [2048, 4096 if "pad" in fixes else 4095] * 3)


@program(pad="misaligned_matmul")
def mlp_by_four(fixes):
    return perceptron(16384, [2048, 3008 if "pad" in fixes else 3004] * 3)


@program(pad="misaligned_matmul")
def mlp_odd_tf32(fixes):
    return perceptron(16384, [2048, 3008 if "pad" in fixes else 3001] * 3, False, True)


@program(tf32="slow_precision", amp="slow_precision")
def mlp_wide(fixes):
    return perceptron(8192, [4096] * 5, "amp" in fixes, "tf32" in fixes)


@program(tf32="slow_precision", amp="slow_precision")
def mlp_narrow(fixes):
    return perceptron(1 << 19, [64, 256, 256, 128, 64], "amp" in fixes, "tf32" in fixes)


@program(fused_gelu="unfused_elementwise", fused_optimizer="unfused_elementwise")
def gpt2_gelu(fixes):
    import transformers

    config = transformers.GPT2Config(
        vocab_size=8192,
        n_layer=size(8),
        n_embd=1280,
        n_head=20,
        attn_pdrop=0,
        use_cache=False,
        activation_function="gelu_pytorch_tanh" if "fused_gelu" in fixes else "gelu_new",
    )
    with torch.device(DEVICE):
        model, ids = transformers.GPT2LMHeadModel(config).train(), torch.randint(8000, (size(8), 1024))
    adam = {"fused": True} if "fused_optimizer" in fixes else {"foreach": True}
    return trainer(model, lambda: model(ids, labels=ids).loss, **adam)  # fault: fused_gelu


def compiled(function, fixes):
    return torch.compile(function) if "compile" in fixes and not SMALL else function


@program(compile="unfused_elementwise")
def black_scholes(fixes):
    def price(s, k, t):
        d1 = ((s / k).log() + 0.065 * t) / (0.3 * t.sqrt())  # fault: compile
        d2 = d1 - 0.3 * t.sqrt()  # fault: compile
        return s * torch.special.ndtr(d1) - k * (-0.02 * t).exp() * torch.special.ndtr(d2)  # fault: compile

    s, k, t = torch.rand(3, size(1 << 26), device=DEVICE) + 1
    price = compiled(price, fixes)
    return server(lambda: price(s, k, t))


@program(compile="unfused_elementwise")
def gated_layers(fixes):
    def gate(a, b):
        return a * torch.tanh(torch.log(1 + torch.exp(a))) * torch.sigmoid(b)  # fault: compile

    gate = compiled(gate, fixes)
    with torch.device(DEVICE):
        layers = nn.ModuleList(nn.Linear(1024, 1024) for _ in range(8)).bfloat16()
        x = torch.randn(size(65536), 1024, dtype=torch.bfloat16)

    def loss():
        y = x
        for first, second in zip(layers[::2], layers[1::2], strict=True):
            y = gate(first(y), second(y))
        return y.mean()

    return trainer(layers, loss, False)


# The rules were written without the programs below.


@program(**VISION)
def densenet(fixes):
    return classifier("densenet121", 192, fixes)


@program(channels_last="layout_conversion")
def efficientnet(fixes):
    return classifier("efficientnet_b2", 256, {"amp", *fixes})


@program(sdpa="unfused_attention", pad="misaligned_matmul")
def pythia(fixes):
    import transformers

    config = transformers.GPTNeoXConfig(
        vocab_size=50304 if "pad" in fixes else 50277,
        hidden_size=2048,
        num_hidden_layers=size(6),
        num_attention_heads=16,
        intermediate_size=8192,
        attn_implementation="sdpa" if "sdpa" in fixes else "eager",
        use_cache=False,
    )
    with torch.device(DEVICE):
        model, ids = transformers.GPTNeoXForCausalLM(config), torch.randint(50000, (size(8), size(2048)))
    return trainer(model, lambda: model(ids, labels=ids).loss)  # fault: sdpa pad


@program(tf32="slow_precision")
def t5(fixes):
    import transformers

    config = transformers.T5Config(d_model=768, d_ff=3072, num_heads=12, num_layers=size(4), decoder_start_token_id=0)
    with torch.device(DEVICE):
        model, ids = transformers.T5ForConditionalGeneration(config), torch.randint(30000, (size(96), 128))
    return trainer(model, lambda: model(ids, labels=ids).loss, False, "tf32" in fixes)  # fault: tf32


@program(sdpa="unfused_attention")
def vit_384(fixes):
    import timm

    timm.layers.set_fused_attn("sdpa" in fixes)
    with torch.device(DEVICE):
        model = timm.create_model("vit_base_patch16_384").half().eval()
        x = torch.randn(size(256), 3, 384, 384, dtype=torch.half)
    return server(lambda: model(x))  # fault: sdpa


@program(compile="unfused_elementwise")
def swiglu_by_hand(fixes):
    def norm(x, weight):
        wide = x.float()  # fault: compile
        return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)  # fault: compile

    def swiglu(gate, value):
        return gate / (1 + torch.exp(-gate)) * value  # fault: compile

    norm, swiglu = compiled(norm, fixes), compiled(swiglu, fixes)
    with torch.device(DEVICE):
        gate, value, out = (nn.Linear(*sizes, False).bfloat16() for sizes in ((1024, 2816), (1024, 2816), (2816, 1024)))
        x, weight = torch.randn(size(1 << 17), 1024, dtype=torch.bfloat16), torch.ones(1024, dtype=torch.bfloat16)

    def layers():
        y = x
        for _ in range(8):
            normed = norm(y, weight)
            y = y + out(swiglu(gate(normed), value(normed)))
        return y

    return server(layers)


@program(tf32="slow_precision")
def jax_highest(fixes):
    import jax

    weights, x = jax.numpy.full((4, 4096, 4096), 1e-4), jax.numpy.ones((size(16384), 4096))

    @jax.jit
    @jax.grad
    def gradient(weights, x):
        for layer in weights:
            x = jax.nn.relu(jax.numpy.dot(x, layer, precision="high" if "tf32" in fixes else "highest"))
        return x.mean()

    return lambda: gradient(weights, x)  # fault: tf32


@program(sdpa="unfused_attention")
def jax_attention(fixes):
    import jax

    x = jax.random.normal(jax.random.key(0), (size(16), size(2048), 16, 64), "bfloat16")

    @jax.jit
    def layers(x):
        for _ in range(8):
            x = x + jax.nn.dot_product_attention(x, x, x, implementation="cudnn" if "sdpa" in fixes else "xla")
        return x

    return lambda: layers(x)  # fault: sdpa


@program(fuse="unfused_elementwise")
def cupy_haversine(fixes):
    import cupy

    def distance(a, b, c, d):
        h = cupy.sin((c - a) / 2) ** 2 + cupy.cos(a) * cupy.cos(c) * cupy.sin((d - b) / 2) ** 2  # fault: fuse
        return 12742 * cupy.arcsin(cupy.sqrt(h))  # fault: fuse

    angles = cupy.random.rand(4, 1 << 27, dtype="float32")
    distance = cupy.fuse(distance) if "fuse" in fixes else distance
    return lambda: distance(*angles)
