"""`verify` on small architectures, against each exporter, optimizer and converter, and a planted slip."""

import copy
import importlib
import json
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import numpy_helper

from .architecture_list import SEEN, UNSEEN, Architecture
from .measure import ROOT, passproof

# Exporting takes far longer than judging, so the files are kept.
FOLDER = ROOT / "build/architectures"
sys.path.append(str(ROOT / "python"))
TOOLS = {
    "onnxruntime": ["onnxruntime", "ORT_ENABLE_BASIC"],
    "onnxruntime-extended": ["onnxruntime", "ORT_ENABLE_EXTENDED"],
    "onnxruntime-all": ["onnxruntime", "ORT_ENABLE_ALL"],
    "onnxruntime-transformers": ["transformers"],
    "onnxscript-fusions": ["fusions"],
    "onnxscript": ["onnxscript"],
    "onnxslim": ["onnxslim"],
    "onnxoptimizer": ["onnxoptimizer"],
    "onnxsim": ["onnxsim"],
    **{kind: ["conversion", kind] for kind in ("float16", "dynamic", "qdq", "qoperator", "int4")},
}
# These treat a wholly masked row in a way of their own.
MASKING = ("export-", "onnxruntime-transformers", "onnxscript-fusions")


def built(architecture: Architecture, attention: str = "") -> Any:
    torch.manual_seed(0)
    model = architecture.build(attention).eval()
    # A fresh model has ones and zeros where a trained one has not, and optimizers would drop them.
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point() and tensor.dim() == 1:
            tensor.add_(torch.rand_like(tensor) * 0.2 + 0.05)
        elif tensor.is_floating_point() and name.endswith("weight") and tensor.dim() > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5)
    return model


def export(architecture: Architecture, attention: str = "", **options: Any) -> Any:
    examples, shapes = zip(*architecture.inputs.values(), strict=True)
    names = {"input_names": list(architecture.inputs), "output_names": ["result"]}
    if not options.get("dynamo", True):
        axes = dict(zip(architecture.inputs, shapes, strict=True))
        return torch.onnx.export(built(architecture), examples, dynamic_axes=axes, **names, **options)
    model = built(architecture, attention)
    return torch.onnx.export(model, examples, dynamic_shapes=(shapes,), verbose=False, **names, **options)


def result_of(model: onnx.ModelProto, architecture: Architecture) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    feeds = {name: example.numpy() for name, (example, _) in architecture.inputs.items()}
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)[0]


def with_a_slip(model: onnx.ModelProto) -> onnx.ModelProto:
    """One weight, in the middle of the model, is off by a twentieth of its tensor's largest."""
    weights = [one for one in model.graph.initializer if len(one.dims) > 1 and one.data_type == one.FLOAT]
    chosen = weights[len(weights) // 2]
    numbers = numpy_helper.to_array(chosen).copy()
    numbers.flat[numbers.size // 3] += np.abs(numbers).max() / 20
    chosen.CopyFrom(numpy_helper.from_array(numbers, chosen.name))
    return model


def rewrites(architecture: Architecture, folder: Path) -> dict[str, Callable[[], onnx.ModelProto]]:
    """Writes before.onnx, which is the default export, and the program that it came from."""
    program = export(architecture, optimize=False)
    torch.export.save(program.exported_program, folder / "model.pt2")
    raw = program.model_proto
    program.optimize()
    before = program.model_proto
    onnx.save(before, folder / "before.onnx")

    def by_torchscript() -> onnx.ModelProto:
        export(architecture, f="traced.onnx", dynamo=False)
        return onnx.load("traced.onnx")

    def by_tool(module: str, *target: str) -> Callable[[], Any]:
        tool = importlib.import_module(f"passproof._worker.onnx_tools.{module}")
        return lambda: tool.optimize(copy.deepcopy(before), *target)

    found = {"unoptimized": lambda: raw, "export-torchscript": by_torchscript}
    if architecture.has_attention:
        found["export-eager"] = lambda: export(architecture, "eager").model_proto
        found["export-opset23"] = lambda: export(architecture, opset_version=23).model_proto
    found |= {name: by_tool(*tool) for name, tool in TOOLS.items()}
    return found | {"slip": lambda: with_a_slip(by_tool("onnxslim")())}


def make(architecture: Architecture, folder: Path) -> None:
    """onnxruntime labels the pairs. A tool that fails, or writes nothing new, makes none."""
    folder.mkdir(parents=True, exist_ok=True)
    makers = rewrites(architecture, folder)
    before = onnx.load(folder / "before.onnx")
    expected = result_of(before, architecture)
    seen = [(list(before.graph.node), list(before.graph.initializer))]
    labels = {}
    for name, maker in makers.items():
        try:
            after = maker()
            error = np.linalg.norm(result_of(after, architecture) - expected) / np.linalg.norm(expected)
        except Exception as failure:
            print(f"{folder.name}: {name} makes no model that runs: {str(failure)[:80]!r}")
            continue
        if (contents := (list(after.graph.node), list(after.graph.initializer))) in seen:
            continue
        seen.append(contents)
        is_lossy = TOOLS.get(name, [""])[0] == "conversion"
        # So large an error may come of the rounding or of a fault, and one run cannot tell.
        if is_lossy and not error < 0.3:
            continue
        is_right = is_lossy or (name != "slip" and error < 1e-4)
        assumed = ["masks", "attention_mask=0:1"] * ("attention_mask" in architecture.inputs)
        # A fused embedding refuses the negative indices that Gather takes.
        assumed += [f"{ids}=0:49" for ids in architecture.inputs if ids.endswith("input_ids")]
        onnx.save(after, folder / f"{name}.onnx")
        labels[f"{name}.onnx"] = {
            "expect": "refuted" if not is_right else "approximates" if is_lossy else "proved",
            "floats": "lossy" if is_lossy else "real",
            "flags": [word for one in assumed if name.startswith(MASKING) for word in ("--assume", one)]
            + ["--max-error", "100"] * is_lossy,
        }
    (folder / "pairs.json").write_text(json.dumps(labels, indent=1))


def judge(folder: Path, tally: Counter[str]) -> float:
    """Returns the longest time."""
    longest = 0.0
    for name, label in json.loads((folder / "pairs.json").read_text()).items():
        pair = [folder / "before.onnx", folder / name]
        # The exporter's own optimizer made before.onnx from that one.
        if name == "unoptimized.onnx":
            pair.reverse()
        run = passproof("verify", *pair, "--floats", label["floats"], *label["flags"], "--runtime", "none")
        is_met = run.fields["verdict"] == label["expect"]
        tally.update([label["expect"], *([f"{label['expect']} met"] if is_met else [])])
        longest = max(longest, run.seconds)
        if not is_met or run.seconds > 3:
            print(
                f"{folder.name:16}{name:32}{run.fields['verdict']:12}{run.seconds:5.1f} s",
                run.fields["message"],
            )
    return longest


def main() -> None:
    for group, architectures in (("seen", SEEN), ("unseen", UNSEEN)):
        tally: Counter[str] = Counter()
        longest = 0.0
        for name, architecture in architectures.items():
            if not (FOLDER / name / "pairs.json").exists():
                make(architecture, FOLDER / name)
            longest = max(longest, judge(FOLDER / name, tally))
        counts = (
            f"{label} {tally[f'{label} met']} of {tally[label]}"
            for label in ("proved", "approximates", "refuted")
        )
        print(
            f"{len(architectures)} {group}: {', '.join(counts)}; the slowest took {longest:.1f} s", flush=True
        )
