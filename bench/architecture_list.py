"""Small architectures, built from their configurations with random weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import nn

# By name: an example, and the names of its free dimensions.
Inputs = dict[str, tuple[torch.Tensor, dict[int, str]]]


@dataclass
class Architecture:
    build: Callable[[str], Any]
    """Takes the implementation of attention."""
    inputs: Inputs
    has_attention: bool = False


def tokens(*names: str) -> Inputs:
    sizes = {0: "batch", 1: "seq"}
    ids = torch.arange(10).reshape(2, 5) + 3
    inputs = {"input_ids": (ids, sizes), "attention_mask": (torch.ones_like(ids), sizes)}
    return inputs | {name: (ids[:, :3].clone(), {0: "batch", 1: "target"}) for name in names}


def floats(name: str, *shape: int, **free: int) -> Inputs:
    return {name: (torch.randn(2, *shape), {0: "batch"} | {axis: size for size, axis in free.items()})}


class FirstResult(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.names, tensors, strict=True)))[0]


def configured(kind: str, inputs: Inputs, has_attention: bool = True, /, **settings: Any) -> Architecture:
    def build(attention: str) -> Any:
        config = transformers.AutoConfig.for_model(kind, **settings)
        chosen = {"attn_implementation": attention} if attention else {}
        return FirstResult(transformers.AutoModel.from_config(config, **chosen), list(inputs))

    return Architecture(build, inputs, has_attention)


LAYER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
WORDS = {"vocab_size": 50, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}


def text(kind: str, **settings: Any) -> Architecture:
    return configured(kind, tokens(), **LAYER | WORDS | {"max_position_embeddings": 64} | settings)


def decoder(kind: str, **settings: Any) -> Architecture:
    return text(kind, **{"num_key_value_heads": 2, "head_dim": 8} | settings)


def translator(kind: str, **settings: Any) -> Architecture:
    return configured(kind, tokens("decoder_input_ids"), **WORDS | {"d_model": 32} | settings)


def patches(kind: str, **settings: Any) -> Architecture:
    pixels = floats("pixel_values", 3, 16, 16)
    return configured(kind, pixels, **LAYER | {"image_size": 16, "patch_size": 4} | settings)


def convolutions(kind: str, **settings: Any) -> Architecture:
    return configured(kind, floats("pixel_values", 3, 32, 32), False, **settings)


def speech(kind: str, **settings: Any) -> Architecture:
    front = {"conv_dim": (16, 16), "conv_stride": (4, 2), "conv_kernel": (8, 3)}
    positions = {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    return configured(kind, floats("input_values", 200, samples=1), **LAYER | front | positions | settings)


def layers(inputs: Inputs, forward: Callable[..., Any], parts: Callable[[], list[Any]]) -> Architecture:
    """`forward` takes the list of parts, and then the inputs."""

    class Model(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.parts = nn.ModuleList(parts())

        def forward(self, *tensors: torch.Tensor) -> Any:
            return forward(self.parts, *tensors)

    return Architecture(lambda _: Model(), inputs)


def unit(
    source: int, target: int, size: int = 3, stride: int = 1, groups: int = 1, act: Any = nn.ReLU
) -> Any:
    convolution = nn.Conv2d(source, target, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(target), act())


def unet(parts: Any, x: Any) -> Any:
    fine = parts[0](x)
    coarse = parts[1](nn.functional.max_pool2d(fine, 2))
    return parts[3](torch.cat([fine, parts[2](coarse)], 1))


def inception(parts: Any, x: Any) -> Any:
    x = parts[0](x)
    pooled = nn.functional.avg_pool2d(x, 3, 1, 1)
    return torch.cat([parts[1](x), parts[2](x), parts[3](pooled)], 1).mean((2, 3))


def pyramid(parts: Any, x: Any) -> Any:
    fine = parts[0](x)
    coarse = nn.functional.interpolate(parts[1](fine), scale_factor=2.0)
    return parts[2](fine + coarse).flatten(2).transpose(1, 2)


def in_a_row(inputs: Inputs, parts: Callable[[], list[Any]]) -> Architecture:
    return layers(inputs, lambda built, x: nn.Sequential(*built)(x), parts)


IMAGE = floats("image", 3, 16, 16)
ENCODER_AND_DECODER = {
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "max_position_embeddings": 64,
}
T5 = {"d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "attn_implementation": "eager"}

# The prover was developed on these.
SEEN = {
    "bert": text("bert"),
    "roberta": text("roberta"),
    "distilbert": text("distilbert", hidden_dim=48),
    "albert": text("albert", embedding_size=16),
    "deberta-v2": text("deberta-v2"),
    "gpt2": text("gpt2"),
    "gpt-neox": text("gpt_neox"),
    "opt": text("opt", ffn_dim=48, word_embed_proj_dim=32),
    "llama": decoder("llama"),
    "qwen3": decoder("qwen3"),
    "gemma2": decoder("gemma2"),
    "t5": translator("t5", **T5),
    "bart": translator("bart", **ENCODER_AND_DECODER),
    "vit": patches("vit"),
    "dinov2": patches("dinov2"),
    "swin": convolutions(
        "swin",
        image_size=32,
        patch_size=8,
        embed_dim=16,
        depths=[2],
        num_heads=[2],
        window_size=2,
        attn_implementation="eager",
    ),
    "resnet": convolutions(
        "resnet", embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], layer_type="basic"
    ),
    "mobilenet-v2": convolutions("mobilenet_v2", depth_multiplier=0.25, image_size=32),
    "regnet": convolutions("regnet", embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], groups_width=8),
    "convnext-v2": convolutions("convnextv2", num_stages=2, hidden_sizes=[16, 32], depths=[1, 1]),
    "hubert": speech("hubert"),
    "unet": layers(
        IMAGE, unet, lambda: [unit(3, 16), unit(16, 32), nn.ConvTranspose2d(32, 16, 2, 2), unit(32, 4)]
    ),
    "inception": layers(
        IMAGE, inception, lambda: [unit(3, 16), unit(16, 16, 1), unit(16, 32), unit(16, 16, 1)]
    ),
    "pyramid": layers(
        IMAGE,
        pyramid,
        lambda: [unit(3, 16, act=nn.SiLU), unit(16, 16, 3, 2, act=nn.SiLU), nn.Conv2d(16, 6, 1)],
    ),
    "gru": layers(
        floats("series", 6, 8),
        lambda parts, x: parts[1](parts[0](x)[0]),
        lambda: [nn.GRU(8, 16, batch_first=True), nn.Linear(16, 4)],
    ),
}

# These were written after the prover.
UNSEEN = {
    "electra": text("electra", embedding_size=16),
    "mpnet": text("mpnet"),
    "modernbert": text("modernbert", cls_token_id=1, sep_token_id=2),
    "bloom": text("bloom"),
    "gptj": text("gptj", rotary_dim=4),
    "falcon": text("falcon"),
    "mistral": decoder("mistral"),
    "olmo2": decoder("olmo2"),
    "starcoder2": decoder("starcoder2"),
    "marian": translator("marian", **ENCODER_AND_DECODER, decoder_start_token_id=1, decoder_vocab_size=50),
    "beit": patches("beit"),
    "deit": patches("deit"),
    "poolformer": convolutions("poolformer", num_encoder_blocks=2, depths=[1, 1], hidden_sizes=[16, 32]),
    "mobilenet-v1": convolutions("mobilenet_v1", depth_multiplier=0.125, image_size=32),
    "data2vec-audio": speech("data2vec-audio", conv_pos_kernel_size=3),
    "decoder-of-images": in_a_row(
        IMAGE,
        lambda: [
            unit(3, 16, act=nn.LeakyReLU),
            nn.Conv2d(16, 32, 3, 1, 1),
            nn.PixelShuffle(2),
            nn.GroupNorm(2, 8),
            unit(8, 3, act=nn.Tanh),
        ],
    ),
    "temporal": in_a_row(
        floats("signal", 4, 40, samples=2),
        lambda: [
            nn.Conv1d(4, 16, 5, 2),
            nn.BatchNorm1d(16),
            nn.ELU(),
            nn.Conv1d(16, 16, 3, dilation=2),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
            nn.Linear(16, 4),
        ],
    ),
}
