"""A campaign spread over a Ray cluster. It needs the `ray` extra."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

try:
    import ray
except ImportError as error:
    raise ImportError("passproof.cluster needs Ray, which the extra passproof[ray] installs") from error

from ._checking import CheckResult, campaign_options, conclude, run_with
from ._program import file_of, run

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._checking import Optimizer
    from ._options import CheckOptions
    from ._program import Model

__all__ = ["check"]

Files = dict[Path, bytes]

# They name files of this machine, which only the merge reads or writes.
MERGE_ONLY = {"out", "baseline", "html", "junit"}
BOTH = {"require", "timeout", "python", "memory", "runtime"}


def write(files: Files, folder: Path) -> None:
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)


def whole(file: Path, spare: Path) -> bytes:
    """A model with external data is sent with its weights inside."""
    contents = file.read_bytes()
    if file.suffix.lower() != ".onnx" or b"location" not in contents:
        return contents
    run("opt", [str(file)], {"out": spare})
    return spare.read_bytes()


def samples_in(place: Path) -> Files:
    """Under the name that they have on a node."""
    if not place.is_dir():
        return {Path("samples", place.name): place.read_bytes()}
    kinds = (".npz", ".npy", ".pb")
    return {
        Path("samples", file.name): file.read_bytes()
        for file in place.iterdir()
        if file.suffix.lower() in kinds
    }


def run_shard(optimizer: Optimizer, models: Files, samples: Files, options: dict[str, object]) -> Files:
    """The machines need share no disk: the models come with the call, and the findings go back with it."""
    with tempfile.TemporaryDirectory() as scratch:
        write(models | samples, Path(scratch))
        run_with(optimizer, True, "check", [str(name) for name in models], options, Path(scratch))
        out = Path(scratch, "findings")
        return {file.relative_to(out): file.read_bytes() for file in out.rglob("*") if file.is_file()}


def check(optimizer: Optimizer, *models: Model, shards: int, **options: Unpack[CheckOptions]) -> CheckResult:
    """As passproof.check, with one Ray task for each shard. It goes on after a finding, without feedback."""
    __tracebackhide__ = True
    if shards < 2:
        raise ValueError("a campaign on a cluster needs at least 2 shards")
    settings = {**campaign_options(optimizer, models, options), "keep_going": True, "no_feedback": True}
    for_shards = {name: value for name, value in settings.items() if name not in MERGE_ONLY}
    for_merge = {name: value for name, value in settings.items() if name in MERGE_ONLY | BOTH}
    samples = samples_in(Path(options["inputs"])) if "inputs" in options else {}
    for_shards |= {"inputs": "samples"} if "inputs" in options else {}
    # Ray may start a cluster of its own now.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(file_of(model, Path(scratch, f"{number}.onnx"))) for number, model in enumerate(models)]
        sent = ray.put(
            {
                Path(f"{number}-{file.name}"): whole(file, Path(scratch, "whole.onnx"))
                for number, file in enumerate(files)
            }
        )
        task = ray.remote(run_shard).options(num_cpus=options.get("jobs", 1))
        given = ray.put(samples)
        pending = [
            task.remote(optimizer, sent, given, {**for_shards, "shard": f"{i}/{shards}"})
            for i in range(shards)
        ]
        try:
            for number, shard in enumerate(pending):
                write(ray.get(shard), Path(scratch, str(number)))
        finally:
            for shard in pending:
                ray.cancel(shard)
        return conclude(run_with(optimizer, True, "merge", [scratch], {**for_merge, "trust": True}))
