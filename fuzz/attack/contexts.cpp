// Right rewrites under the contracts and in the dialects that a chain of hostile stages does not reach.

#include "core/text/text.h"
#include "fuzz/attack/mutants.h"
#include "generators/inputs/values.h"

namespace passproof::soundness {
namespace {

/// In the texts, @ is an ordinary number, and # is a list of nine.
struct Setting {
  const char* context;
  const char* before;
  const char* after;
};

constexpr const char* kCodes = "q = QuantizeLinear(x, f32 {0.01}, u8 {128}); ";

const std::vector<Setting> kSettings{
    {"lossy", "t = Mul(x, f32 {@}); y = Tanh(t)",
     "h = Cast(x, to=f16); t = Mul(h, f16 {@}); u = Tanh(t); y = Cast(u, to=f32)"},
    {"lossy", "y = Add(x, f32 {@})", "$d = DequantizeLinear(q, f32 {0.01}, u8 {128}); y = Add(d, f32 {@})"},
    {"lossy", "t = Transpose(x); y = ReduceMax(t, i64[1] {0})",
     "$t = Transpose(q); r = ReduceMax(t, i64[1] {0}); y = DequantizeLinear(r, f32 {0.01}, u8 {128})"},
    {"lossy", "y = Pad(x, i64[4] {0, 1, 0, 0})",
     "$p = Pad(q, i64[4] {0, 1, 0, 0}, u8 {128}); y = DequantizeLinear(p, f32 {0.01}, u8 {128})"},
    {"lossy", "y = Relu(x)",
     "q = QuantizeLinear(x, f32[3] {0.01, 0.02, 0.03}, i8[3] {0, 1, 2}); d = DequantizeLinear(q, f32[3] "
     "{0.01, 0.02, 0.03}, i8[3] {0, 1, 2}); y = Relu(d)"},
    {"lossy", "y = MatMul(x, f32[3,3] {1, 0.4, -3.6, 0.5, -2, 0.9, -1.2, 1, 3})",
     "w = DequantizeLinear(i8[3,3] {100, 20, -120, 50, -100, 30, -120, 50, 100}, f32[3] {0.01, 0.02, 0.03}); "
     "y = MatMul(x, w)"},
    {"lossy", "y = MatMul(x, f32[3,3] {1, 0.4, -3.6, 0.5, -2, 0.9, -1.2, 1, 3})",
     "q, s, z = DynamicQuantizeLinear(x); p = MatMulInteger(q, i8[3,3] {100, 20, -120, 50, -100, 30, -120, "
     "50, 100}, z); f = Cast(p, to=f32); "
     "k = Mul(s, f32[3] {0.01, 0.02, 0.03}); y = Mul(f, k)"},
    {"lossy", "y = MatMul(x, f32[3,3] {1, 0.2, -1.2, 0.5, -1, 0.3, -1.2, 0.5, 1})",
     "$p = MatMulInteger(q, i8[3,3] {100, 20, -120, 50, -100, 30, -120, 50, 100}, u8 {128}); f = Cast(p, "
     "to=f32); y = Mul(f, f32 {0.0001})"},
    {"masks", "c = Greater(m, f32 {0.5}); s = Mul(x, f32 {@}); w = Where(c, s, f32 {-inf}); y = Softmax(w)",
     "c = Greater(m, f32 {0.5}); s = Mul(x, f32 {@}); k = Where(c, f32 {0}, f32 {-inf}); w = Add(s, k); y = "
     "Softmax(w)"},
    {"masks",
     "c = Greater(m, f32 {0.5}); k = Where(c, f32 {0}, f32 {-10000}); s = Div(x, f32 {4}); w = Add(s, k); y "
     "= Softmax(w)",
     "c = Greater(m, f32 {0.5}); k = Where(c, f32 {0}, f32 {-20000}); s = Add(x, k); w = Div(s, f32 {4}); y "
     "= Softmax(w)"},
    {"masks",
     "c = Greater(m, f32 {0.5}); f = Cast(c, to=f32); i = Sub(f32 {1}, f); k = Mul(i, f32 {-10000}); w = "
     "Add(x, k); y = Softmax(w)",
     "c = Greater(m, f32 {0.5}); w = Where(c, x, f32 {-1e9}); y = Softmax(w)"},
    {"open rank", "t = Mul(x, f32 {@}); s = Softmax(t, axis=-1); y = Add(s, m)",
     "t = Mul(f32 {@}, x); s = Softmax(t, axis=-1); y = Add(m, s)"},
    {"open rank", "t = Mul(x, f32 {2}); u = ReduceSum(t, i64[1] {-1}); y = Sub(m, u)",
     "t = ReduceSum(x, i64[1] {-1}); u = Add(t, t); y = Sub(m, u)"},
    {"open rank", "t = MatMul(x, f32[3,3] {#}); y = Neg(t)", "t = Neg(x); y = MatMul(t, f32[3,3] {#})"},
    {"assumptions", "a = Abs(m); r = Relu(a); y = Mul(r, x)", "t = Mul(m, x); y = Add(t, f32 {0})"},
    {"assumptions", "c = Clip(m, f32 {0}, f32 {1}); t = Add(c, f32 {@}); y = Max(t, x)",
     "t = Add(m, f32 {@}); y = Max(x, t)"},
    {"assumptions", "t = ReduceMean(x, i64[1] {0}); y = Add(t, m)",
     "s = ReduceSum(x, i64[1] {0}); t = Mul(s, f32 {0.3333333432674408}); y = Add(t, m)"},
    {"poles",
     "z = Equal(m, f32 {0}); g = Not(z); r = Div(x, m); c = Greater(r, f32 {@}); b = And(g, c); y = Where(b, "
     "x, m)",
     "z = Equal(m, f32 {0}); g = Not(z); i = Reciprocal(m); r = Mul(x, i); c = Greater(r, f32 {@}); b = "
     "And(g, c); y = Where(b, x, m)"},
    {"poles",
     "d = Add(m, f32 {0}); z = Equal(d, f32 {0}); r = Div(x, d); w = Where(z, f32 {@}, r); y = Sigmoid(w)",
     "z = Equal(m, f32 {0}); i = Reciprocal(m); r = Mul(i, x); w = Where(z, f32 {@}, r); y = Sigmoid(w)"},
    {"aten", "t = aten::add.Tensor(x, m, alpha=2); y = aten::relu(t)",
     "u = aten::mul.Tensor(m, other=2); t = aten::add.Tensor(u, x); y = aten::clamp_min(t, min=0)"},
    {"aten", "t = aten::silu(x); y = aten::sum.dim_IntList(t, dim=[1])",
     "s = aten::sigmoid(x); t = aten::mul.Tensor(x, s); y = aten::sum.dim_IntList(t, dim=[-1])"},
    {"aten", "y = aten::linear(x, f32[3,3] {#}, f32[3] {1, @, 3})",
     "w = aten::t(f32[3,3] {#}); y = aten::addmm(f32[3] {1, @, 3}, x, w)"},
    {"aten", "c = aten::gt.Scalar(m, other=0.5); y = aten::masked_fill.Scalar(x, c, value=@)",
     "c = aten::gt.Scalar(m, other=0.5); k = aten::full_like(x, fill_value=@); y = aten::where.self(c, k, "
     "x)"},
};

}  // namespace

GraphPair generate_pair_in_a_context(Choices& choices) {
  const Setting& setting = choices.one_of(kSettings);
  const std::string context = setting.context;
  const std::map<char, std::string> words{{'@', choices.one_of({"0.25", "2", "-0.75", "1.5"})},
                                          {'#', "1, 0.5, -2, 3, 0.25, 1, -1, 2, 4"},
                                          {'$', kCodes}};
  const auto graph = [&](std::string_view body) {
    std::string text = fmt::format("opset 21; input x: f32[{0},3]; input m: f32[{0},3]; ",
                                   context == "open rank" ? "..." : "N");
    for (const char letter : body) text += words.contains(letter) ? words.at(letter) : std::string(1, letter);
    return parse_graph(text + "; output y");
  };
  GraphPair pair{graph(setting.before), graph(setting.after), context};
  pair.question.is_lossy = context == "lossy";
  pair.question.assumptions.masks = context == "masks";
  if (context == "assumptions") pair.question.assumptions.add("m=0:1");
  if (context == "assumptions") pair.question.assumptions.add_dim("N=3");
  pair.is_judged_in_floats = context == "lossy" || context == "masks" || context == "poles";
  Random random(choices.pick(256));
  for (const Shape& shape :
       context == "open rank" ? std::vector<Shape>{{3}, {3, 3}, {2, 3, 3}} : std::vector<Shape>(3, {3, 3})) {
    Tensor mask = random_tensor(DType::F32, shape, 0, 1, random);
    // No row is wholly masked, and each has a zero to divide by.
    for (int64_t row = 0; row < mask.size(); row += 3) {
      mask.set(row + row / 3 % 3, 1);
      mask.set(row + (row / 3 + 1) % 3, 0);
    }
    pair.telling_inputs.push_back({random_tensor(DType::F32, shape, -1.2, 1.2, random), mask});
  }
  return pair;
}

}  // namespace passproof::soundness
