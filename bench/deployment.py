"""`verify` on pretrained models at full size, as torch exports them, optimized or converted to fewer bits."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers

from .measure import best_seconds, passproof
from .verification import slim

OPTIMIZERS = ["onnxslim", "onnxscript", "onnxruntime-all"]
CONVERTERS = ["onnxruntime-float16", "onnxruntime-qdq"]
TOKENS = {0: "batch", 1: "seq"}
Inputs = dict[str, tuple[torch.Tensor, dict[int, str]]]
Forward = Callable[..., Any]


def ids(length: int) -> torch.Tensor:
    return torch.ones(2, length, dtype=torch.int64)


def minilm() -> tuple[Any, Forward, Inputs]:
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    inputs = {"input_ids": (ids(5), TOKENS), "attention_mask": (ids(5), TOKENS)}
    return model, lambda tokens, mask: model(tokens, mask).last_hidden_state, inputs


def resnet18() -> tuple[Any, Forward, Inputs]:
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-18")
    return model, lambda pixels: model(pixels).logits, {"pixels": (torch.ones(2, 3, 224, 224), {0: "batch"})}


def whisper_encoder() -> tuple[Any, Forward, Inputs]:
    model = transformers.AutoModel.from_pretrained("openai/whisper-tiny").encoder
    inputs = {"features": (torch.ones(2, 80, 3000), {0: "batch"})}
    return model, lambda features: model(features).last_hidden_state, inputs


def t5_small() -> tuple[Any, Forward, Inputs]:
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        "google-t5/t5-small", attn_implementation="eager"
    )
    inputs = {"input_ids": (ids(5), TOKENS), "attention_mask": (ids(5), TOKENS)}
    inputs["decoder_input_ids"] = (ids(3), {0: "batch", 1: "target"})
    return model, lambda tokens, mask, target: model(tokens, mask, target, use_cache=False).logits, inputs


def distilgpt2() -> tuple[Any, Forward, Inputs]:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

    def forward(tokens: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> list[torch.Tensor]:
        cache = transformers.DynamicCache()
        for layer in range(model.config.n_layer):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(tokens, attention_mask=mask, past_key_values=cache).logits
        return [logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))]

    inputs = {"input_ids": (ids(3), TOKENS), "attention_mask": (ids(7), {0: "batch", 1: "total"})}
    for number in range(2 * model.config.n_layer):
        inputs[f"past_{number}"] = (torch.ones(2, 12, 4, 64), {0: "batch", 2: "past"})
    return model, forward, inputs


def wrapped(model: Any, forward: Forward) -> Any:
    wrapper = torch.nn.Module()
    wrapper.model = model
    wrapper.forward = lambda *tensors: forward(*tensors)
    return wrapper.eval()


def export(module: Any, inputs: Inputs, **options: Any) -> Any:
    examples, shapes = zip(*inputs.values(), strict=True)
    return torch.onnx.export(
        module, examples, input_names=list(inputs), dynamic_shapes=(shapes,), verbose=False, **options
    )


def judge(name: str, tool: str, before: Path, after: Path, floats: str) -> None:
    run = passproof("verify", before, after, "--floats", floats, "--time", 60)
    cost = f"{run.seconds:6.1f} s{run.peak_bytes / 1e9:5.1f} GB"
    error = max((one["relative"] for one in (run.fields["errors"] or {}).values()), default="")
    print(f"{name:16}{tool:20}{run.fields['verdict']:13}{cost}  {run.fields['message'] or error}", flush=True)


def main() -> None:
    for load in (minilm, resnet18, whisper_encoder, t5_small, distilgpt2):
        before = Path(f"{load.__name__}.onnx")
        model, forward, inputs = load()
        export(wrapped(model, forward), inputs, f=before, optimize=False, external_data=False)
        theirs = best_seconds(functools.partial(slim, before), repeats=1)
        print(f"{load.__name__}: onnxslim takes {theirs:.1f} s")
        for tool in OPTIMIZERS + (CONVERTERS if load is resnet18 else []):
            after = Path(f"{load.__name__}-{tool}.onnx")
            passproof("opt", before, "--pass", tool, "--out", after)
            judge(load.__name__, tool, before, after, "lossy" if tool in CONVERTERS else "real")
    before, after = (
        Path(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"))
        for name in ("model", "model_quantized")
    )
    judge("minilm", "published int8", before, after, "lossy")
