"""`verify` on PyTorch models against their default exports: small architectures, then pretrained ones."""

import time
from pathlib import Path

import torch

from . import architectures, deployment
from .architecture_list import SEEN, UNSEEN
from .measure import ROOT, Run, passproof

FOLDER = ROOT / "build/exports"
MASKS = ["--assume", "masks"]


def judged(folder: Path) -> tuple[Run, bool]:
    """Also whether masks had to be assumed."""
    pair = ["verify", folder / "model.pt2", folder / "model.onnx"]
    run = passproof(*pair)
    needs_masks = "--assume masks" in (run.fields["next"] or "")
    return passproof(*pair, *MASKS) if needs_masks else run, needs_masks


def save(program: torch.onnx.ONNXProgram, traced: torch.export.ExportedProgram, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(traced, folder / "model.pt2")
    program.save(folder / "model.onnx")


def traced(model: torch.nn.Module, inputs: deployment.Inputs) -> torch.export.ExportedProgram:
    examples, shapes = zip(*inputs.values(), strict=True)
    free = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in shapes)
    return torch.export.export(model, examples, dynamic_shapes=(free,))


def show(name: str, run: Run, needs_masks: bool, remark: str = "") -> None:
    verdict = run.fields["verdict"] + " with masks" * needs_masks
    print(f"{name:20}{verdict:24}{run.seconds:5.1f} s  {remark}{run.fields['message'] or ''}", flush=True)


def main() -> None:
    times = []
    for name, architecture in (SEEN | UNSEEN).items():
        if not (FOLDER / name / "model.onnx").exists():
            program = traced(architectures.built(architecture), architecture.inputs)
            save(architectures.export(architecture), program, FOLDER / name)
        run, needs_masks = judged(FOLDER / name)
        show(name, run, needs_masks)
        times += [run.seconds] * (run.fields["verdict"] == "proved")
    print(f"{len(times)} of {len(SEEN | UNSEEN)} are proved, the slowest in {max(times):.1f} s")

    for load in (deployment.minilm, deployment.distilgpt2, deployment.whisper_encoder, deployment.resnet18):
        model, forward, inputs = load()
        module, start = deployment.wrapped(model, forward), time.perf_counter()
        program = deployment.export(module, inputs)
        seconds = time.perf_counter() - start
        save(program, traced(module, inputs), FOLDER / load.__name__)
        show(load.__name__, *judged(FOLDER / load.__name__), f"the export takes {seconds:.1f} s  ")
