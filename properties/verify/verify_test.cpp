#include "properties/verify/verify.h"

#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "core/testing.h"
#include "properties/solver/solver.h"

namespace passproof {
namespace {

Verification verified(const std::string& before, const std::string& after, const Contract& contract = {}) {
  return verify(valid_graph(before + "\noutput y"), parse_graph(after + "\noutput y"), {contract});
}

/// "proved", or "refuted value".
std::string judged(const std::string& inputs, const std::string& before, const std::string& after,
                   const Contract& contract = {}) {
  const Verification result = verified(inputs + "\n" + before, inputs + "\n" + after, contract);
  return to_string(result.verdict) + (result.failure ? " " + to_string(result.failure->kind) : "");
}

const std::string kX = "input x: f32[N,4]";

TEST(Verify, KeepsItsVerdictsApart) {
  EXPECT_EQ(judged(kX, "t = Identity(x); y = Relu(t)", "y = Relu(x)"), "proved");
  EXPECT_EQ(judged(kX, "y = Relu(x)", "y = Max(x, f32 {0})"), "proved");
  EXPECT_EQ(judged(kX, "t = Neg(x); y = Cos(t)", "y = Cos(x)"), "tested");
  EXPECT_EQ(judged(kX, "t = Flatten(x, axis=0); y = ReduceSum(t)", "y = ReduceSum(x)"), "bounded");
  EXPECT_EQ(judged(kX, "y = Relu(x)", "y = Abs(x)"), "refuted value");
  EXPECT_EQ(judged(kX, "y = Add(x, f32[1,1,1] {0})", "y = Identity(x)"), "refuted shape");
  EXPECT_EQ(judged(kX, "y = Identity(x)", "y = Cast(x, to=f64)"), "refuted dtype");
  EXPECT_EQ(judged(kX, "y = Identity(x)", "y = Add(x, i32 {0})"), "refuted invalid");
  EXPECT_EQ(judged(kX, "y = Print(x)", "y = Identity(x)"), "refuted multiplicity");
  EXPECT_EQ(judged(kX, "y = acme::Magic(x)", "y = Neg(x)"), "unsupported");
}

TEST(Verify, KeepsWhatAProgramOfPyTorchDoesToMemory) {
  const std::string x = "input x: f32[3,3]";
  const std::string copying = "t = aten::clone(x); y = aten::relu_(t)";
  EXPECT_EQ(judged(x, copying, "y = aten::relu(x)"), "proved");
  EXPECT_EQ(judged(x, copying, "t = aten::relu_(x); y = aten::clone(t)"), "refuted value");
  EXPECT_EQ(judged(x, "y = aten::clone(x)", "y = aten::alias(x)"), "refuted interface");

  EXPECT_EQ(judged(x, "y = aten::clone(x)", "y = aten::reshape(x)"), "refuted invalid");
  const auto negating = [](const std::string& view) {
    return view + "; w = aten::neg_(v); y = aten::clone(x)";
  };
  const std::string row = negating("v = aten::select.int(x, dim=0, index=1)");
  EXPECT_EQ(judged(x, row, negating("t = aten::t(x); v = aten::select.int(t, dim=1, index=1)")), "proved");
  EXPECT_EQ(judged(x, row, negating("v = aten::select.int(x, dim=1, index=1)")), "refuted value");

  // Whether reshape copies depends on the strides.
  const std::string flat = negating("v = aten::view(x, size=[9])");
  EXPECT_EQ(judged(x, flat, negating("v = aten::reshape(x, shape=[9])")), "proved");
  EXPECT_EQ(judged(x, flat, negating("t = aten::t(x); v = aten::reshape(t, shape=[9])")), "refuted value");
  EXPECT_EQ(judged(x, flat, negating("t = aten::t(x); v = aten::view(t, size=[9])")), "refuted invalid");
  const std::string strided = negating("v = aten::as_strided(x, size=[2,2], stride=[1,1])");
  EXPECT_EQ(judged(x, strided, strided), "unsupported");
}

TEST(Verify, AFloorDivisionDoesNotRoundItsQuotient) {
  EXPECT_EQ(judged("input x: f32; input z: f32", "y = aten::floor_divide(x, z)",
                   "q = aten::div.Tensor(x, z); y = aten::floor(q)", {Floats::Exact}),
            "refuted value");
  EXPECT_EQ(judged("input x: f32", "y = aten::floor_divide(f32 {1}, f32 {0.1})", "y = f32 {9}"), "proved");
}

TEST(Verify, AConvolutionNeedsAWindowHoweverItIsPadded) {
  for (const std::string padding : {"pads=[0,0]", "auto_pad=\"SAME_LOWER\""}) {
    const std::string conv = "y = Conv(x, f32[1,1,1] {1}, " + padding + ")";
    EXPECT_EQ(judged("input x: f32[1,1,0]", "y = Identity(x)", conv), "refuted invalid");
    EXPECT_EQ(judged("input x: f32[1,1,N]", "y = Identity(x)", conv), "proved");
  }
}

TEST(Verify, AWriteCannotWidenItsTarget) {
  const auto in_place = [](const std::string& inputs, const std::string& op, const std::string& rest) {
    return judged(inputs, "y = aten::" + op + "(x, " + rest + ")",
                  "c = aten::clone(x); y = aten::" + op + "_(c, " + rest + ")");
  };
  EXPECT_EQ(in_place("input x: f32[N,3]; input z: f32[1,3]", "atan2", "z"), "proved");
  EXPECT_THAT(in_place("input x: f32[1,3]; input z: f32[N,3]", "atan2", "z"), testing::StartsWith("refuted"));
  EXPECT_THAT(in_place("input x: f32[N]; input z: f32[M]", "atan2", "z"), testing::StartsWith("refuted"));
  EXPECT_EQ(in_place("input x: f32[N,3]; input z: f32[N,3]; input w: f32[3,3]", "addmm", "z, w"), "proved");
  EXPECT_THAT(in_place("input x: f32[1,3]; input z: f32[N,3]; input w: f32[3,3]", "addmm", "z, w"),
              testing::StartsWith("refuted"));
}

TEST(Verify, AWriteKeepsTheTypeOfItsTarget) {
  const std::string written = "c = aten::clone(x); y = aten::cumsum_(c, dim=0)";
  EXPECT_EQ(judged("input x: i32[3]", "y = aten::cumsum(x, dim=0)", written), "refuted dtype");
}

TEST(Verify, TheInputOfAnIntegerConvolutionHasOneZeroPoint) {
  const auto with = [](const std::string& zero) {
    return judged("input x: u8[2,1,4]; input w: u8[2,1,2]", "y = ConvInteger(x, w, u8 {3})",
                  "y = ConvInteger(x, w, " + zero + ")");
  };
  EXPECT_EQ(with("u8[1] {3}"), "proved");
  EXPECT_EQ(with("u8[2] {3, 3}"), "unsupported");
}

TEST(Verify, AContestedNodeIsOnlyEqualToItself) {
  const std::string x = "input x: f32[1,1,6]";
  const std::string pool = "y = AveragePool(t, kernel_shape=[2], pads=[2,0], count_include_pad=1)";
  EXPECT_EQ(judged(x, "n = Neg(x); t = Neg(n); " + pool, "t = Identity(x); " + pool), "proved");
  EXPECT_EQ(judged(x, "t = Pad(x, i64[6] {0, 0, 2, 0, 0, 0}); y = AveragePool(t, kernel_shape=[2])",
                   "t = Identity(x); " + pool),
            "unsupported");
  EXPECT_EQ(judged(x, "t = Neg(x); " + pool, "t = Identity(x); " + pool), "unsupported");
}

TEST(Verify, AnOperatorOfAnotherDomainIsNotItsNamesake) {
  EXPECT_EQ(judged(kX, "t = Identity(x); y = Neg(t)", "y = Neg(x)"), "proved");
  EXPECT_EQ(judged(kX, "t = acme::Identity(x); y = Neg(t)", "y = Neg(x)"), "unsupported");
}

TEST(Verify, AThresholdMayNotBeRounded) {
  const auto with = [](const std::string& threshold, const std::string& rounded) {
    return judged("input x: bf16[2]", "t = Cast(x, to=f32); y = GreaterOrEqual(t, f32 {" + threshold + "})",
                  "y = GreaterOrEqual(x, bf16 {" + rounded + "})");
  };
  EXPECT_EQ(with("256", "256"), "proved");
  EXPECT_NE(with("257", "256"), "proved");
}

TEST(Verify, DoesNotRefuteAtSizesThatAGuardRulesOut) {
  const std::string before = "y = Identity(x)";
  const std::string in_pairs = "t = Reshape(x, i64[2] {-1, 2}); y = Reshape(t, i64[1] {-1})";
  EXPECT_THAT(judged("input x: f32[N]", before, in_pairs), testing::StartsWith("refuted"));
  EXPECT_THAT(judged("input x: f32[N]\nassume (N % 2 == 0)", before, in_pairs),
              testing::Not(testing::StartsWith("refuted")));
  const std::string cut = "y = Slice(x, i64[1] {0}, i64[1] {8})";
  EXPECT_EQ(judged("input x: f32[N]\nassume N<=8", before, cut), "proved");
  EXPECT_EQ(judged("input x: f32[N]\nassume N<=9", before, cut), "refuted shape");
}

Contract assuming(std::string_view fact) {
  Contract contract;
  contract.assumptions.add(fact);
  return contract;
}

TEST(Verify, AnAssumedRangeReachesNoFurtherThanItSays) {
  EXPECT_EQ(judged(kX, "y = Identity(x)", "y = Relu(x)", assuming("x=0:1")), "proved");
  EXPECT_EQ(judged(kX, "y = Identity(x)", "y = Relu(x)", assuming("x=-0.001:1")), "refuted value");
  EXPECT_EQ(judged("input x: i32[N]", "y = Mul(x, x)", "y = Identity(x)", assuming("x=0:1")), "proved");
  EXPECT_EQ(judged("input x: i32[N]", "y = Mul(x, x)", "y = Identity(x)", assuming("x=0:2")),
            "refuted value");
}

TEST(Verify, AnAssumedDimensionReachesNoFurtherThanItSays) {
  for (const auto& [size, verdict] : {std::pair("N=3", "proved"), std::pair("N=4", "refuted shape")}) {
    Contract contract;
    contract.assumptions.add_dim(size);
    EXPECT_EQ(judged(kX, "y = Identity(x)", "y = Slice(x, i64[1] {0}, i64[1] {3})", contract), verdict);
  }
}

TEST(Verify, AssumedMasksAreAlikeButHideNothingElse) {
  const auto with = [](const char* after) {
    return judged(kX + "; input m: bool[N,4]",
                  "k = Where(m, f32 {0}, f32 {-1e4}); t = Mul(x, f32 {2}); s = Add(t, k); y = Softmax(s)",
                  after, assuming("masks"));
  };
  EXPECT_EQ(with("t = Add(x, x); s = Where(m, t, f32 {-inf}); y = Softmax(s)"), "proved");
  EXPECT_EQ(with("s = Where(m, x, f32 {-inf}); y = Softmax(s)"), "refuted value");
  EXPECT_EQ(with("t = Add(x, x); s = Where(m, f32 {-inf}, t); y = Softmax(s)"), "refuted value");
  EXPECT_NE(with("t = Add(x, x); s = Where(m, t, f32 {-9999}); y = Softmax(s)"), "proved");
}

TEST(Verify, ReportsASimpleWitnessAndTheFirstDifference) {
  const Graph before = valid_graph("input x: f32[1]; t = Clip(x, f32 {-3}, f32 {-1}); y = Relu(t); output y");
  const Graph after = valid_graph("input x: f32[1]; y = Clip(x, f32 {0}, f32 {-1}); output y");
  const Failure failure = verify(before, after).failure.value();
  EXPECT_EQ(failure.message, "output 'y' changes");
  EXPECT_EQ(failure.witness, std::vector{tensor("f32[1] {0}")});
  EXPECT_EQ(failure.detail, "y[0]: 0 before, -1 after");
}

TEST(Verify, ASolverThatDiesDoesNotCostTheRun) {
  Solver::start_server();
  pid_t solver = 0;
  ASSERT_TRUE(std::ifstream("/proc/thread-self/children") >> solver);
  ASSERT_EQ(kill(solver, SIGKILL), 0);
  siginfo_t death;
  waitid(P_PID, solver, &death, WEXITED | WNOWAIT);
  EXPECT_EQ(judged(kX, "t = Max(x, f32 {-1}); y = Relu(t)", "y = Relu(x)"), "proved");
}

TEST(Verify, RunsTheSizesThatZ3Finds) {
  EXPECT_EQ(judged(kX, "y = Identity(x)", "y = Slice(x, i64[1] {0}, i64[1] {100})"), "refuted shape");
}

TEST(Verify, FindsADifferenceAtOneRareValue) {
  const std::string hidden =
      "t = Mul(x, f32 {4}); u = Sub(t, f32 {49380}); a = Abs(u); c = Less(a, f32 {1}); y = Where(c, f32 {0}, "
      "x)";
  EXPECT_THAT(verified(kX + "; y = Identity(x)", kX + ";" + hidden).failure.value_or(Failure{}).detail,
              testing::ContainsRegex("1234[45].* before, 0 after"));
  EXPECT_EQ(judged("input x: i64[N]", "t = Cast(x, to=i32); y = Cast(t, to=i64)", "y = Identity(x)"),
            "refuted value");
}

TEST(Verify, TriesTheConstantsOfAfterToo) {
  EXPECT_EQ(judged("input x: f32[N,4,1,1]", "y = LRN(x, size=1)",
                   "c = Equal(x, f32 {77.5}); t = Where(c, f32 {0}, x); y = LRN(t, size=1)"),
            "refuted value");
}

TEST(Verify, LocatesTheFirstValueThatDiffersBehindACorrectRewrite) {
  const std::string rest = "; c = Sin(b); y = Add(c, x); output y";
  const Graph before = valid_graph(kX + "; n = Neg(x); m = Neg(n); a = Exp(m); b = Mul(a, f32 {2})" + rest);
  const Graph after = valid_graph(kX + "; a = Exp(x); b = Mul(a, f32 {3})" + rest);
  const std::optional<Location> location = verify(before, after, {.explain = true}).location;
  ASSERT_TRUE(location.has_value());
  EXPECT_EQ(location->old_name, "b");
  EXPECT_THAT(to_excerpt(location->after),
              testing::AllOf(StartsWith("input a: f32["), HasSubstr("b = Mul(a, ")));
  EXPECT_EQ(verify(location->before, location->after).verdict, Verdict::Refuted);
}

TEST(Verify, ARealProofSaysWhereItIsKnownNotToBeExact) {
  const auto inexact_on = [](const std::string& before, const std::string& after) {
    return verify(valid_graph(kX + ";" + before + "; output y"), valid_graph(kX + ";" + after + "; output y"),
                  {.explain = true})
        .inexact_on;
  };
  EXPECT_EQ(inexact_on("y = Add(x, f32 {0})", "y = Identity(x)"), "the sign of a zero");
  EXPECT_EQ(inexact_on("t = Sub(x, x); y = Cos(t)", "s = Shape(x); t = ConstantOfShape(s); y = Cos(t)"),
            "NaN");
  EXPECT_EQ(inexact_on("t = Mul(x, f32 {3}); y = Mul(t, f32 {3})", "y = Mul(x, f32 {9})"), "");
}

TEST(Verify, WithoutAProofItNamesTheRegionAndCountsTheRest) {
  const std::string start = kX + "; a = Relu(x); b = Exp(a); ";
  const Verification result = verified(start + "n = Neg(b); y = Cos(n)", start + "y = Cos(b)");
  EXPECT_THAT(result.blocker, StartsWith("no proof for Cos 'y' in AFTER"));
  EXPECT_EQ(std::pair(result.proved_operators, result.operators), std::pair(2, 3));
}

TEST(Verify, TheExactContractUsesIeee754) {
  EXPECT_EQ(
      judged(kX, "t = Relu(x); y = Min(t, f32 {6})", "t = Min(x, f32 {6}); y = Relu(t)", {Floats::Exact}),
      "proved");
  EXPECT_EQ(judged(kX, "y = Add(x, x)", "y = Mul(x, f32 {2})", {Floats::Exact}), "proved");
}

TEST(Verify, ComparesInterfacesByPosition) {
  const auto kind = [](const std::string& after) {
    return verified("input x: f32[N,M]; y = Neg(x)", after + "; y = Neg(x)").failure.value_or(Failure{}).kind;
  };
  EXPECT_EQ(verified("input x: f32[N,M]; y = Neg(x)", "input x: f32[?,batch]; y = Neg(x)").verdict,
            Verdict::Proved);
  EXPECT_EQ(kind("input x: f32[1,M]"), FailureKind::Interface);
  EXPECT_EQ(kind("input x: f32[N,N]"), FailureKind::Interface);
  EXPECT_EQ(kind("input x: f32[N,M]; input extra: f32"), FailureKind::Interface);
}

TEST(Verify, FixingASizeThatWasTheOnlyDefinedOneIsNoFault) {
  const std::string product = "; y = MatMul(x, f32[2] {1, 2})";
  EXPECT_EQ(verified("input x: f32[N]" + product, "input x: f32[2]" + product).verdict, Verdict::Proved);
}

TEST(Verify, WarnsOfDroppedInputsAndFalseHints) {
  const Verification result =
      verified("input unread: f32; input x: f32[2]; y = Neg(x)", "input x: f32[2]; y: f32[3] = Neg(x)");
  EXPECT_EQ(result.verdict, Verdict::Proved);
  EXPECT_THAT(result.warnings,
              ElementsAre(HasSubstr("declares 'y' as f32[3]"), HasSubstr("drops input 'unread'")));
}

TEST(Verify, OverridesInitializers) {
  EXPECT_EQ(
      verified("input k: f32 = {1}; input x: f32; y = Mul(x, k)", "input x: f32; y = Identity(x)").verdict,
      Verdict::Refuted);
}

TEST(Verify, NeverDefinedIsAnInputErrorAndNoProof) {
  const std::string never = "input x: i32; z = Sub(x, x); y = Div(x, z)";
  EXPECT_THAT(error_of<InputError>([&] { verified(never, never); }), HasSubstr("integer division by zero"));
}

TEST(Verify, MergedDrawsGetAWitness) {
  const std::string first = "a = RandomUniformLike(x); ";
  EXPECT_EQ(judged(kX, first + "b = RandomUniformLike(x); y = Sub(a, b)", first + "y = Sub(a, a)"),
            "refuted value");
}

TEST(Verify, DroppingADrawWhoseShapeAloneIsReadIsNoFault) {
  EXPECT_EQ(judged(kX, "r = RandomUniformLike(x); y = Shape(r)", "y = Shape(x)"), "tested");
}

TEST(Rounding, OnlyTheExactContractSeesZeroSignsAndInfinities) {
  for (const auto& [before, after] : {std::pair{"y = Add(x, f32 {0})", "y = Identity(x)"},
                                      {"y = Sub(x, x)", "s = Shape(x); y = ConstantOfShape(s)"}}) {
    EXPECT_EQ(judged(kX, before, after), "proved");
    EXPECT_EQ(judged(kX, before, after, {Floats::Exact}), "refuted value");
  }
}

TEST(Rounding, ReassociatingALongSumRaisesNoAlarm) {
  const std::string input = "input x: f32[400,8]";
  const auto running_sum = [](bool backwards) {
    std::string text = "t0 = f32 {0}\n";
    for (int i = 0; i < 400; ++i)
      text += fmt::format("g{0} = Gather(x, i64 {{{1}}}); t{2} = Add(t{0}, g{0})\n", i,
                          backwards ? 399 - i : i, i + 1);
    return text + "y = Identity(t400)";
  };
  EXPECT_EQ(judged(input, running_sum(false), running_sum(true)), "tested");
  EXPECT_EQ(judged(input, running_sum(false), running_sum(true), {Floats::Exact}), "refuted value");
}

TEST(Rounding, FoldingABatchNormWhoseBiasCancelsRaisesNoAlarm) {
  const std::string input = "input x: f32[N,1,4]";
  const std::string before =
      "y = BatchNormalization(x, f32[1] {0.3}, f32[1] {3000.1}, f32[1] {7000.3}, f32[1] {0.49}, epsilon=0)";
  EXPECT_EQ(judged(input, before, "y = Conv(x, f32[1,1,1] {0.42857143}, f32[1] {-0.028571429})"), "proved");
  EXPECT_EQ(judged(input, before, "y = Conv(x, f32[1,1,1] {0.42857143}, f32[1] {0.028571429})"),
            "refuted value");
}

TEST(Rounding, DroppingAGuardOfADivisionDoes) {
  EXPECT_EQ(judged(kX, "a = Abs(x); d = Add(a, f32 {1e-9}); y = Div(x, d)", "a = Abs(x); y = Div(x, a)"),
            "refuted value");
}

TEST(Rounding, AStepAtARoundedValueRaisesNoAlarm) {
  EXPECT_EQ(judged(kX, "t = Div(x, f32 {0.1}); y = Floor(t)", "t = Mul(x, f32 {10}); y = Floor(t)"),
            "proved");
}

TEST(Rounding, AnOverflowOnTheWayToACastRaisesNoAlarm) {
  const std::string clipped = "c = Clip(x, f32 {10}, f32 {100}); ";
  const std::string huge = "t = Mul(c, f32 {1e38}); u = Div(t, f32 {1e38}); y = Cast(u, to=u8)";
  EXPECT_NE(judged(kX, clipped + "y = Cast(c, to=u8)", clipped + huge), "refuted value");
  EXPECT_EQ(judged(kX, clipped + "y = Cast(c, to=u8)", clipped + "t = Mul(c, f32 {30}); y = Cast(t, to=u8)"),
            "refuted value");
}

TEST(Rounding, ASumRoundsAfterEachOperandAsItsPartsDo) {
  const auto against = [](const std::string& adds) {
    return judged("input x: f16[N,8]; input z: f16[8]", "y = Sum(x, z, x, z)", adds, {Floats::Exact});
  };
  // ONNX does not say how a Sum rounds, so there is no exact proof.
  EXPECT_EQ(against("a = Add(x, z); b = Add(a, x); y = Add(b, z)"), "tested");
  EXPECT_EQ(against("a = Add(x, z); y = Add(a, a)"), "refuted value");
}

TEST(Rounding, AStepAtAnUnderflowRaisesNoAlarm) {
  const std::string far = "a = Abs(x); p = Add(a, f32 {900}); n = Neg(p); ";
  const std::string vanishing = far + "s = Sigmoid(n); d = Mul(s, f32 {2}); y = Sign(d)";
  EXPECT_NE(judged(kX, vanishing, far + "y = Sign(p)"), "refuted value");
  EXPECT_NE(judged(kX, far + "y = Sign(p)", vanishing), "refuted value");
  EXPECT_EQ(judged(kX, far + "y = Sign(p)", far + "y = Sign(n)"), "refuted value");
}

TEST(Rounding, AShapeThatDependsOnItRaisesNoAlarm) {
  EXPECT_EQ(judged(kX, "t = Add(x, f32 {1e9}); d = Sub(t, f32 {1e9}); y = NonZero(d)", "y = NonZero(x)"),
            "tested");
  EXPECT_EQ(judged(kX, "t = Relu(x); y = NonZero(t)", "y = NonZero(x)"), "refuted shape");
}

TEST(Rounding, ANarrowingCastIsAnOperationUnlessTheToleranceIsWidened) {
  const std::string narrowed = "h = Cast(x, to=f16); y = Cast(h, to=f32)";
  EXPECT_EQ(judged(kX, "y = Identity(x)", narrowed), "refuted value");
  EXPECT_EQ(judged("input x: f32[4]", "y = Tanh(x)", "t = Tanh(x); h = Cast(t, to=f16); y = Cast(h, to=f32)",
                   {Floats::Real, 1e-3, 1e-6}),
            "tested");
}

TEST(Verify, DoesNotProveALargePairThatIsNeverDefined) {
  const std::string inputs =
      "input x: f32[1]\ninput n: i64[1]\nq = Div(i64[1] {1}, d); g = Gather(x, z); e = Expand(g, i64[2] "
      "{30000, 30000})\n";
  const auto large = [&](const std::string& index) {
    return verified(inputs + index + "; t = Neg(e); y = Neg(t)", inputs + index + "; y = Identity(e)")
        .verdict;
  };
  EXPECT_EQ(large("d = Max(n, i64[1] {1}); z = Sub(q, q)"), Verdict::Proved);
  EXPECT_THROW(large("d = Sub(n, n); z = Sub(q, q)"), NeverDefined);
}

TEST(Verify, AConversionMayFixASizeOnlyIfNoOtherRuns) {
  const std::string after = "input x: f32[2]; h = Cast(x, to=f16); y = Cast(h, to=f32)";
  const Verification narrowed = verified("input x: f32[N]; y = Identity(x)", after, {.is_lossy = true});
  ASSERT_TRUE(narrowed.failure && narrowed.failure->witness);
  EXPECT_EQ(narrowed.failure->kind, FailureKind::Interface);
  EXPECT_FALSE(verified("input x: f32[N]; y = Reshape(x, i64[1] {2})", after, {.is_lossy = true}).failure);
}

TEST(Verify, DoesNotRefuteWhatOnnxLeavesOpen) {
  const std::string zeros = "y = Mul(x, f32 {0})";
  EXPECT_EQ(judged(kX, "y = Celu(x, alpha=0.0)", zeros), "unsupported");
  EXPECT_EQ(judged(kX, "y = Celu(x, alpha=1.0)", zeros), "refuted value");
}

TEST(Verify, LetsADrawGoThatOnlyAnUntakenBranchReads) {
  const auto choosing = [](const std::string& flag) {
    return "t = RandomUniformLike(x); y = If(bool {" + flag +
           "}, t, x) captures 2 body else_branch { input t; input x; r = Neg(x); output r } "
           "body then_branch { input t; input x; r = Neg(t); output r }";
  };
  EXPECT_THAT(judged(kX, choosing("0"), "y = Neg(x)"), testing::AnyOf("proved", "tested"));
  EXPECT_THAT(judged(kX, choosing("1"), "y = Neg(x)"), testing::StartsWith("refuted"));
}

}  // namespace
}  // namespace passproof
