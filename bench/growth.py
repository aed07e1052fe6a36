"""How the time of `verify` grows with a graph's depth, its irregular size, and the size of its input."""

import random
from pathlib import Path

from .measure import Run, passproof


def verify(before: list[str], after: list[str]) -> Run:
    for name, lines in {"before": before, "after": after}.items():
        Path(f"{name}.ppg").write_text("\n".join(lines) + "\n")
    return passproof("verify", "before.ppg", "after.ppg")


def matrix(rows: int, columns: int, chance: random.Random) -> str:
    numbers = (f"{chance.gauss(0, rows**-0.5):.3f}" for _ in range(rows * columns))
    return f"f32[{rows},{columns}] {{{', '.join(numbers)}}}"


def transformer(layers: int, rewritten: bool) -> list[str]:
    """The rewrite multiplies where the original divides, and gets the last layer's factor wrong."""
    chance = random.Random(0)
    lines = ["input x0: f32[B,S,16]", f"gain = f32[16] {{{', '.join(['1'] * 16)}}}"]
    for i in range(layers):
        factor = 0.5 if i == layers - 1 else 0.25
        lines += [
            f"n{i} = LayerNormalization(x{i}, gain)",
            *(f"{part}{i} = MatMul(n{i}, {matrix(16, 16, chance)})" for part in "qkv"),
            f"t{i} = Transpose(k{i}, perm=[0,2,1]); s{i} = MatMul(q{i}, t{i})",
            f"d{i} = Mul(s{i}, f32 {{{factor}}})" if rewritten else f"d{i} = Div(s{i}, f32 {{4}})",
            f"p{i} = Softmax(d{i}); a{i} = MatMul(p{i}, v{i}); r{i} = Add(x{i}, a{i})",
            f"m{i} = LayerNormalization(r{i}, gain); h{i} = MatMul(m{i}, {matrix(16, 16, chance)})",
            f"g{i} = Relu(h{i}); x{i + 1} = Sub(r{i}, g{i})",
        ]
    return [*lines, f"output x{layers}"]


def irregular(count: int, rewritten: bool) -> list[str]:
    """Each operator reads recent values of one width. The rewrite changes one operator in ten."""
    chance = random.Random(0)
    recent = {width: [f"x{width}"] for width in range(2, 9)}
    lines = [f"input x{width}: f32[B,{width}]" for width in recent]
    unread: set[str] = set()
    for i in range(count):
        width, other = chance.choices(list(recent), k=2)
        a, b = chance.choices(recent[width][-20:], k=2)
        changes = chance.random() < 0.5 and rewritten
        op = chance.choice(["Tanh", "Relu", "Softmax", "Mul", "Max", "Add", "Sub", *["MatMul"] * 3])
        if op == "MatMul":
            text, width, b = f"MatMul({a}, {matrix(width, other, chance)})", other, a
        elif op in ("Tanh", "Relu", "Softmax"):
            text, b = f"{op}({a})", a
        elif changes and op == "Sub":
            text = f"Add({a}, n{i}); n{i} = Neg({b})"
        else:
            text = f"{op}({b}, {a})" if changes and op == "Add" else f"{op}({a}, {b})"
        lines.append(f"t{i} = {text}")
        recent[width].append(f"t{i}")
        unread -= {a, b}
        unread.add(f"t{i}")
    return [*lines, "output " + ", ".join(sorted(unread))]


def convolution(side: int, rewritten: bool) -> list[str]:
    """The rewrite folds the factor into all weights but one."""
    folded = "m = Conv(x, f32[1,3,1,1] {2, 4, 3})"
    plain = "c = Conv(x, f32[1,3,1,1] {1, 2, 3}); m = Mul(c, f32 {2})"
    return [f"input x: f32[1,3,{side},{side}]", folded if rewritten else plain, "y = Relu(m)", "output y"]


def main() -> None:
    for make, sizes in ((transformer, (20, 200)), (irregular, (10_000, 100_000)), (convolution, (4096,))):
        for size in sizes:
            run = verify(make(size, False), make(size, True))
            print(f"{make.__name__} of {size:,}: {run.fields['verdict']} in {run.seconds:.2f} s")
