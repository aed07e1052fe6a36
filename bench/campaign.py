"""Cases a second on one core, proofs included, beside the optimizer alone on the same graphs."""

import contextlib
import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import onnx
import onnxscript.optimizer
import onnxslim

from .measure import best_seconds, one_core, passproof

# Starting up and reducing the common bugs dominate the first cases, so the later ones are also timed apart.
FIRST, ALL = 1000, 3000
OPTIMIZERS = {"onnxslim": onnxslim.slim, "onnxscript": onnxscript.optimizer.optimize}


def rate_alone(optimize: Callable[[onnx.ModelProto], onnx.ModelProto], models: list[bytes]) -> float:
    def optimize_all() -> None:
        for model in models:
            with contextlib.suppress(Exception), contextlib.redirect_stdout(None):
                optimize(onnx.load_model_from_string(model)).SerializeToString()

    return len(models) / best_seconds(optimize_all, repeats=1)


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    for name, optimize in OPTIMIZERS.items():
        chosen = ("--pass", name, "--seed", 1)
        passproof("gen", *chosen, "--count", ALL, "--format", "onnx", "--out", name)
        later = sorted(Path(name).glob("*.onnx"), key=lambda file: (len(file.name), file.name))[FIRST:]
        hunt = ("check", *chosen, "--keep-going", "--no-feedback")
        with one_core():
            theirs = rate_alone(optimize, [file.read_bytes() for file in later])
            short, long = (passproof(*hunt, "--cases", n, "--out", f"{name}{n}") for n in (FIRST, ALL))
            known = passproof(*hunt, "--cases", ALL, "--baseline", f"{name}{ALL}", "--out", "again")
        ours = (ALL - FIRST) / (long.seconds - short.seconds)
        old, new = (len(run.fields["findings"]) for run in (short, long))
        print(f"{name} alone: {theirs:.0f}")
        print(f"  the first {FIRST} cases, with {old} bugs: {FIRST / short.seconds / theirs:.0%} of that")
        print(f"  the later ones, with {new - old} more: {ours:.0f}, or {ours / theirs:.0%}")
        print(f"  all {ALL}, with those bugs as a baseline: {ALL / known.seconds / theirs:.0%}")
