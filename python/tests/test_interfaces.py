"""Pairs whose interfaces differ on purpose. Each way to match them has a wrong twin."""

import sys

import pytest

PLAIN = "input x: f32[N,3]; input y: f32[N,3]; d = Sub(x, y); s = Add(x, y); output d, s"
CHANNELS_FIRST = "input image: f32[N,2,3,3]; m = ReduceMean(image, i64[1] {1}); r = Mul(image, m); output r"
CHANNELS_LAST = "input pixels: f32[B,3,3,2]; m = ReduceMean(pixels, i64[1] {3}); t = Mul(pixels, m); output t"
WITH_CACHE = """input x: f32[N,3]; input y: f32[N,3]; input cache: f32[past,3]
all = Concat(cache, x, axis=0); d = Sub(all, y); s = Add(x, y); output d, s, all"""
ADAPTERS = {
    "last": "input image: f32[N,2,3,3]; pixels = Transpose(image, perm=[0,2,3,1]); output pixels",
    "crossed": "input image: f32[N,2,3,3]; pixels = Transpose(image, perm=[0,3,2,1]); output pixels",
    "first": "input t: f32[N,3,3,2]; r = Transpose(t, perm=[0,3,1,2]); output r",
    "narrow": "input i: i64[N]; j = Cast(i, to=i32); output j",
    "none": "input image: f32[N,2,3,3]; pixels = Relu(image); output pixels",
}

# BEFORE, AFTER, the flags under which they mean the same, and flags under which they do not.
TWINS = {
    "renamed inputs": (
        PLAIN,
        "input b: f32[M,3]; input a: f32[M,3]; d = Sub(a, b); s = Add(b, a); output d, s",
        "--map x=a --map b=y",
        "--map x=b --map y=a",
    ),
    "renamed outputs": (
        PLAIN,
        "input x: f32[N,3]; input y: f32[N,3]; p = Sub(x, y); q = Add(y, x); output q, p",
        "--map d=p --map s=q",
        "--map d=q --map s=p",
    ),
    "some outputs": (
        PLAIN,
        "input x: f32[N,3]; input y: f32[N,3]; d = Sub(x, y); s = Mul(x, y); output d, s",
        "--outputs d",
        "--outputs d,s",
    ),
    "a layout": (
        CHANNELS_FIRST,
        CHANNELS_LAST,
        "--adapt-inputs last.ppg --adapt-outputs first.ppg",
        "--adapt-inputs crossed.ppg --adapt-outputs first.ppg",
    ),
    "an empty cache": (PLAIN, WITH_CACHE, "--dim past=0", "--dim past=0 --map x=y --map y=x"),
    "narrower indices": (
        "input i: i64[N]; f = Cast(i, to=f64); output f",
        "input j: i32[N]; f = Cast(j, to=f64); output f",
        "--adapt-inputs narrow.ppg --assume i=0:1000",
        "--adapt-inputs narrow.ppg",
    ),
}


@pytest.fixture
def pair(tmp_path):
    def write(before, after):
        for name, text in {"before": before, "after": after, **ADAPTERS}.items():
            (tmp_path / f"{name}.ppg").write_text(text)
        return "before.ppg", "after.ppg"

    return write


@pytest.mark.parametrize("name", TWINS)
def test_twins(passproof, built, pair, name):
    before, after, right, wrong = TWINS[name]
    files = pair(before, after)
    assert passproof.json("verify", *files, status=1)["verdict"] == "refuted"
    report = passproof.json("verify", *files, *right.split(), "--certificate", "proof")
    assert report["verdict"] == "proved" and report["correspondence"]["outputs"]
    report = passproof.json("verify", *files, *wrong.split(), "--python", sys.executable, status=1)
    assert report["witness"] and report["runtime"]["agrees"]

    recheck = built("bin/passproof-recheck")
    assert "matches" in recheck("proof", *files, *right.split()).stdout
    for flags in (wrong.split(), []):
        assert recheck("proof", *files, *flags, status=1).stdout.startswith("REJECTED")


def test_a_refuted_interface_names_the_flags(passproof, pair):
    assert "--map" in passproof.json("verify", *pair(*TWINS["renamed inputs"][:2]), status=1)["next"]


def test_what_is_not_compared_is_said(passproof, pair):
    report = passproof.json("verify", *pair(PLAIN, WITH_CACHE), "--dim", "past=0")
    assert report["correspondence"]["not_compared"] == ["output 'all' of AFTER"]


def test_the_sizes_that_after_declares_are_obligations(passproof, pair):
    files = pair("input x: f32[N]; y = Relu(x); output y", "input a: f32[2]; y = Relu(a); output y")
    assert passproof.json("verify", *files, "--map", "x=a", status=1)["kind"] == "interface"
    assert passproof.json("verify", *files, "--map", "x=a", "--dim", "N=2")["verdict"] == "proved"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--map image=nothing", "BEFORE takes (image) and gives (r); AFTER takes (pixels)"),
        ("--map image", "OLD=NEW"),
        ("--map image=pixels --outputs nothing", "neither graph has an output 'nothing'"),
        ("--adapt-inputs none.ppg", "AFTER takes 'pixels' as f32[B,3,3,2], but would get f32[N,2,3,3]"),
        ("--adapt-inputs narrow.ppg", "takes 'i' as i64[N]"),
        ("--adapt-inputs missing.ppg", "missing.ppg"),
    ],
)
def test_flags_that_do_not_fit(passproof, pair, flags, said):
    assert said in passproof("verify", *pair(CHANNELS_FIRST, CHANNELS_LAST), *flags.split(), status=2).stderr
