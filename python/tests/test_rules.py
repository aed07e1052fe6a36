"""Rules that are proved once, for every rank."""

from pathlib import Path

import pytest

RULES = sorted((Path(__file__).resolve().parents[2] / "corpus/rules").iterdir())


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_is_proved_and_its_twin_refuted(passproof, built, rule):
    files = rule / "before.ppg", rule / "after.ppg"
    passproof("verify", *files, "--certificate", "proof")
    built("bin/passproof-recheck")("proof", *files)
    passproof("verify", rule / "wrong/before.ppg", rule / "wrong/after.ppg", status=1)


@pytest.fixture
def verify(passproof, tmp_path):
    def verify(inputs, before, after, status):
        for name, body in (("a.ppg", before), ("b.ppg", after)):
            (tmp_path / name).write_text(f"{inputs}\n{body}\noutput y\n")
        return passproof("verify", "a.ppg", "b.ppg", "--json", status=status)

    return verify


def test_an_unknown_rank_is_any_rank(verify):
    assert '"proved"' in verify("input x: f32[*]", "y = Identity(x)", "t = Neg(x); y = Neg(t)", 0).stdout


def test_an_operator_that_counts_the_axes_is_bounded_by_ranks(verify):
    done = verify("input x: f32[...,N]", "t = Transpose(x); y = Transpose(t)", "y = Identity(x)", 3)
    assert '"bounded"' in done.stdout and '"ranks":[0,1,2,3]' in done.stdout and "Transpose" in done.stderr


def test_assumptions_are_listed(verify):
    done = verify("input x: f32[...,N]\nassume x >= 0\nassume N > 1", "y = Abs(x)", "y = Identity(x)", 0)
    assert '"assumptions":["--dim N>=2","--assume x=0:inf"]' in done.stdout


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("input x: f32[N,...]", "a.ppg:1:16: '...' stands for the leading dimensions"),
        ("input x: f32[N]\nassume z >= 1", "a.ppg:2:1: no input has a dimension named 'z'"),
        ("input x: f32[N]\nassume x > 1\nassume x < 0", "a.ppg:3:1: the ranges"),
    ],
)
def test_a_bad_declaration_is_placed(verify, lines, complaint):
    assert complaint in verify(lines, "y = Abs(x)", "y = Abs(x)", 2).stderr


def test_a_value_may_still_be_named_assume(verify):
    verify("input x: f32[2]", "assume = Neg(x); y = Neg(assume)", "y = Identity(x)", 0)
