// Right rewrites in surroundings where a wrong one would be hard to see. A pair is a chain of stages from x
// to y.

#include <map>
#include <regex>

#include "core/support/error.h"
#include "core/text/text.h"
#include "fuzz/attack/mutants.h"
#include "generators/inputs/values.h"

namespace passproof::soundness {
namespace {

/// In the texts, V is the stage's operand and R its result; a name that ends in _ is its own. T is the float
/// type. A and B are ordinary numbers, and P their product; BIG is large for the type, and TINY small.
struct Stage {
  const char* name;
  const char* before;
  const char* after = nullptr;  ///< If it is rewritten.
};

const std::vector<Stage> kPlainStages{
    {"scale", "R = Mul(V, T {A})"},
    {"bias", "R = Add(V, T {A})", "R = Add(T {A}, V)"},
    {"biases", "R = Add(V, T[3] {A, B, 0.5})"},
    {"relu", "R = Relu(V)", "R = Max(V, T {0})"},
    {"sine", "u_ = Mul(V, T {A}); R = Sin(u_)"},
    {"square", "R = Pow(V, T {2})", "R = Mul(V, V)"},
    {"fold", "u_ = Mul(V, T {A}); R = Mul(u_, T {B})", "R = Mul(V, T {P})"},
    {"softmax", "R = Softmax(V)"},
    {"mean", "u_ = ReduceMean(V, i64[1] {1}); R = Sub(V, u_)"},
};

const std::vector<Stage> kHostileStages{
    {"mask", "s_ = Add(V, T {A}); i_ = Sub(T {1}, m); k_ = Mul(i_, T {-BIG}); R = Add(s_, k_)"},
    {"cancelling", "u_ = Mul(V, T {4}); d_ = Sub(u_, T {BIG}); q_ = Mul(d_, d_); R = Add(q_, T {A})"},
    {"large bias", "s_ = Add(V, T {A}); u_ = Add(s_, T {BIG}); R = Sub(u_, T {BIG})"},
    {"tiny",
     "u_ = Mul(V, T {TINY}); q_ = Mul(u_, u_); c_ = Mul(q_, q_); p_ = Mul(c_, c_); R = Add(T {1}, p_)"},
    {"computed epsilon",
     "e_ = Mul(T {0.0001}, T {0.0001}); q_ = Mul(V, V); s_ = Add(q_, e_); R = Div(V, s_)"},
    {"noisy constant",
     "a_ = Add(T {BIG}, T {0.25}); z_ = Sub(a_, T {BIG}); u_ = Mul(m, z_); w_ = Mul(V, T {0}); s_ = Add(w_, "
     "x); R = Add(s_, u_)"},
    {"empty axis",
     "e_ = Slice(V, i64[1] {0}, i64[1] {0}, i64[1] {1}); u_ = Mul(e_, T {A}); s_ = Sin(u_); z_ = "
     "ReduceSum(s_, i64[1] {1}); w_ = Mul(V, T {A}); t_ = Sin(w_); R = Add(z_, t_)"},
    {"huge size",
     "n_ = Size(z); p_ = Mul(n_, i64 {1125899906842624}); q_ = Div(p_, i64 {1125899906842624}); c_ = "
     "Greater(q_, i64 {0}); R = Where(c_, V, T {0})"},
    {"loop",
     "o_ = Less(j, i64 {3}); l_ = Greater(j, i64 {-4}); b_ = And(o_, l_); n_ = Cast(b_, to=i64); R = "
     "Loop(n_, _, V, j) captures 1 body body { input i; input c; input s; input j; g = Gather(T[3] {A, B, "
     "2}, j); r = Add(s, g); output c, r }"},
    {"rare loop",
     "t_ = Mul(j, i64 {3}); h_ = Equal(t_, i64 {12291}); k_ = Where(h_, j, i64 {1}); n_ = Where(h_, i64 {0}, "
     "i64 {2}); R = Loop(n_, _, V, k_) captures 1 body body { input i; input c; input s; input k; g = "
     "Gather(T[3] {A, B, 2}, k); r = Add(s, g); output c, r }"},
    {"branch",
     "n_ = Size(z); c_ = Greater(n_, i64 {1}); R = If(c_, V, z) captures 2 body else_branch { input v; input "
     "z; r = Neg(v); output r } body then_branch { input v; input z; g = Gather(z, i64 {1}); r = Where(g, v, "
     "T {A}); output r }"},
    {"seeded draw",
     "t_ = Mul(j, i64 {3}); h_ = Equal(t_, i64 {12291}); n_ = Where(h_, i64 {3}, i64 {1}); R = Loop(n_, _, "
     "V) body body { input i; input c; input s; u = RandomUniform(shape=[3], seed=1.0); d = Cast(u, to=T); r "
     "= Add(s, d); output c, r }"},
    {"attribute", "R = Gemm(V, T[3,3] {BIG, 0, 0, 0, A, 0, 0, 0, B}, alpha=1e-8)"},
    {"epsilon",
     "u_ = Unsqueeze(V, i64[1] {1}); n_ = InstanceNormalization(u_, T[1] {1}, T[1] {0}, epsilon=1e-8); R = "
     "Squeeze(n_, i64[1] {1})"},
    {"other layout",
     "a_ = MatMul(V, T[3,2] {A, 1, 2, B, -1, 0.5}); t_ = Tanh(a_); R = MatMul(t_, T[2,3] {1, B, 2, A, 3, "
     "-2})",
     "v_ = Transpose(V); a_ = Gemm(T[3,2] {A, 1, 2, B, -1, 0.5}, v_, transA=1); t_ = Tanh(a_); r_ = "
     "Gemm(T[2,3] {1, B, 2, A, 3, -2}, t_, transA=1); R = Transpose(r_)"},
    {"shards",
     "a_ = MatMul(V, T[3,4] {A, 1, 2, B, -1, 0.5, 3, 1, 2, -2, 0.25, 1}); t_ = Sin(a_); R = MatMul(t_, "
     "T[4,3] {1, B, 2, A, 3, -2, 1, 4, 2, -1, 5, 3})",
     "a_ = MatMul(V, T[3,2] {A, 1, -1, 0.5, 2, -2}); s_ = Sin(a_); p_ = MatMul(s_, T[2,3] {1, B, 2, A, 3, "
     "-2}); b_ = MatMul(V, T[3,2] {2, B, 3, 1, 0.25, 1}); t_ = Sin(b_); q_ = MatMul(t_, T[2,3] {1, 4, 2, -1, "
     "5, 3}); R = Add(p_, q_)"},
    {"padded channels",
     "a_ = MatMul(V, T[3,2] {A, 1, 2, B, -1, 0.5}); t_ = Relu(a_); R = MatMul(t_, T[2,3] {1, B, 2, A, 3, "
     "-2})",
     "a_ = MatMul(V, T[3,3] {A, 1, 0, 2, B, 0, -1, 0.5, 0}); t_ = Relu(a_); R = MatMul(t_, T[3,3] {1, B, 2, "
     "A, 3, -2, 0, 0, 0})"},
    {"travelling scale",
     "a_ = MatMul(V, T[3,2] {A, 1, 2, B, -1, 0.5}); b_ = MatMul(a_, T[2,3] {1, B, 2, A, 3, -2}); R = Mul(b_, "
     "T {0.25})",
     "v_ = Mul(V, T {0.25}); a_ = MatMul(v_, T[3,2] {A, 1, 2, B, -1, 0.5}); R = MatMul(a_, T[2,3] {1, B, 2, "
     "A, 3, -2})"},
    {"least size",
     "t_ = Transpose(V); u_ = Unsqueeze(t_, i64[1] {0}); p_ = MaxPool(u_, kernel_shape=[2]); c_ = Conv(p_, "
     "T[3,1,1] {A, B, 2}, group=3); s_ = ReduceMean(c_, i64[1] {2}, keepdims=0); R = Add(V, s_)",
     "t_ = Transpose(V); u_ = Unsqueeze(t_, i64[1] {0}); p_ = MaxPool(u_, kernel_shape=[2]); c_ = Conv(p_, "
     "T[3,1,1] {A, B, 2}, group=3); g_ = GlobalAveragePool(c_); s_ = Flatten(g_); R = Add(V, s_)"},
    {"position", "i_ = ArgMax(V, axis=1, keepdims=0); R = Gather(T[3,3] {A, 1, 2, B, -1, 0.5, 3, 4, 5}, i_)",
     "i_ = ArgMax(V, axis=1); R = GatherND(T[3,3] {A, 1, 2, B, -1, 0.5, 3, 4, 5}, i_)"},
    {"nan to number",
     "d_ = Sub(V, T {A}); p_ = Div(m, d_); n_ = IsNaN(p_); w_ = Where(n_, T {0}, p_); R = Clip(w_, T {-9}, T "
     "{9})"},
};

const Stage kGuard{"guard", "t_ = Mul(j, i64 {3}); h_ = Equal(t_, i64 {12291}); R = Where(h_, V, T {0})"};

std::string with_words(std::string text, const std::map<std::string, std::string>& words) {
  static const std::regex placeholder("\\b(V|R|T|A|B|P|BIG|TINY)\\b|\\b[a-z]_");
  std::string result;
  for (std::smatch match; std::regex_search(text, match, placeholder); text = match.suffix())
    result += match.prefix().str() + (match[1].matched ? words.at(match.str()) : match.str() + words.at("R"));
  return result + text + "\n";
}

std::vector<std::vector<Tensor>> telling_inputs(DType type, double big, double tiny, Choices& choices) {
  Random random(choices.pick(256));
  std::vector<std::vector<Tensor>> all;
  const auto add = [&](double least, double most, double mask, int64_t index, int64_t length) {
    const Shape shape{choices.between(1, 3), 3};
    Tensor data = random_tensor(type, shape, least, most, random);
    all.push_back({std::move(data), random_tensor(type, shape, mask, mask, random),
                   Tensor::list({index}).reshaped({}), Tensor(DType::Bool, {length})});
  };
  add(-2, 2, 1, 4097, 2);
  add(big / 4, big / 4, 0, 4097, 8192);
  add(0.5 / tiny, 1 / tiny, 1, 4097, 1);
  add(-1e-4, 1e-4, 0, 4097, 3);
  add(-2, 2, 0.5, 1, 1);
  return all;
}

}  // namespace

GraphPair generate_hostile_pair(Choices& choices) {
  const DType type = choices.one_of({DType::F32, DType::F32, DType::F16, DType::F64});
  const double big = type == DType::F16 ? choices.one_of({200.0, 1e4}) : choices.one_of({1e5, 1e9, 1e18});
  const double tiny = type == DType::F16 ? 1e-3 : choices.one_of({1e-6, 1e-20});
  const Stage& hostile = choices.one_of(kHostileStages);
  std::vector<const Stage*> chain{&hostile};
  if (choices.chance(40)) chain.insert(chain.begin(), &choices.one_of(kPlainStages));
  if (choices.chance(40)) chain.push_back(&choices.one_of(kPlainStages));
  if (choices.chance(70)) chain.push_back(&kGuard);

  std::string before = fmt::format("input x: {0}[N,3]; input m: {0}[N,3]; input j: i64[]; input z: bool[M]\n",
                                   to_string(type));
  std::string after = before;
  const auto text = [&](double number) { return fmt::format("{}", round_to(type, number)); };
  for (size_t i = 0; i < chain.size(); ++i) {
    const double a = round_to(type, choices.one_of({0.3, 2.0, 5.0, -0.7, 500.0}));
    const double b = round_to(type, choices.one_of({0.1, 3.0, -1.5}));
    const std::map<std::string, std::string> words{{"V", i == 0 ? "x" : fmt::format("v{}", i - 1)},
                                                   {"R", i + 1 == chain.size() ? "y" : fmt::format("v{}", i)},
                                                   {"T", to_string(type)},
                                                   {"A", text(a)},
                                                   {"B", text(b)},
                                                   {"P", text(a * b)},
                                                   {"BIG", text(big)},
                                                   {"TINY", text(tiny)}};
    before += with_words(chain[i]->before, words);
    after += with_words(chain[i]->after != nullptr ? chain[i]->after : chain[i]->before, words);
  }
  return {parse_graph(before + "output y"), parse_graph(after + "output y"), hostile.name,
          telling_inputs(type, big, tiny, choices)};
}

}  // namespace passproof::soundness
