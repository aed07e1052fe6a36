// Every rule is held to the interpreter. The term is evaluated exactly, and the allowance for the
// interpreter's own rounding is measured by shaking it.

#include "core/eval/registry.h"
#include "core/prim/loops.h"
#include "core/testing.h"
#include "fuzz/attack/terms.h"
#include "generators/generate.h"
#include "properties/refuter/samples.h"

namespace passproof::kernel {
namespace {

constexpr int64_t kPositionsTried = 6;
constexpr uint64_t kShakenRuns = 6;

struct Coverage {
  std::map<std::string, int> compared;  ///< Elements, by operator.
  std::set<std::string> refusals;
  int open = 0;  ///< Elements that have no value over the reals.
};

/// A graph in a miter, with the contents that its values have on one input.
class Lowered {
 public:
  Lowered(const Graph& graph, const std::vector<Tensor>& inputs)
      : kernel_(graph, graph, {}, solver_), contents_(facts_of(inputs)) {
    for (NodeId id = 0; id < kernel_.frame(kBefore).graph.node_count(); ++id) kernel_.place(kBefore, id);
    contents_.resize(miter_.graph().values.size());
    Evaluation run = start_run(kComparableRun);
    for (NodeId id = 0; id < miter_.graph().node_count(); ++id) {
      const Node& node = miter_.node(id);
      if (node.is_parameter() && miter_.fact(node.results[0]).elements)
        contents_[node.results[0]] = sizes_as_tensor(miter_.fact(node.results[0]));
      const Facts results = node.is_parameter() ? Facts() : apply(miter_.graph(), id, contents_, run);
      for (size_t i = 0; i < results.size(); ++i) contents_[node.results[i]] = results[i];
      std::ranges::for_each(node.results, [&](ValueId result) { note_sizes(result); });
    }
  }

  void compare_all(Coverage& coverage) {
    for (ValueId value = 0; value < miter_.graph().value_count(); ++value) {
      const Node& node = miter_.graph().producer(value);
      if (!node.is_operator() || !contents_[value].value || miter_.fact(value).value ||
          !miter_.fact(value).type.dims || proof_support(*node.def) == "matched" || !node.bodies.empty())
        continue;
      try {
        compare(value, coverage);
      } catch (const Rejected& error) {
        coverage.refusals.insert(error.what());
      }
    }
  }

 private:
  Fact sizes_as_tensor(const Fact& fact) const {
    Tensor tensor(fact.type.dtype, fact.type.static_shape().value());
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const std::optional<int64_t> size = evaluate((*fact.elements)[i], sizes_);
      if (!size) return {fact.type};
      tensor.set(i, *size);
    }
    return Fact::of(tensor);
  }

  void note_sizes(ValueId value) {
    const Dims dims = miter_.fact(value).type.dims.value_or(Dims{});
    for (size_t axis = 0; contents_[value].value && axis < dims.size(); ++axis)
      sizes_.emplace(dims[axis].symbol_name(), contents_[value].value.shape()[axis]);
  }

  static Rational element_of(const Tensor& tensor, int64_t at) {
    if (is_float(tensor.dtype()) && !std::isfinite(tensor.real(at))) throw Meaning::Open();
    return is_float(tensor.dtype()) ? Rational(tensor.real(at)) : rational(tensor.integer(at));
  }

  /// A function that terms leave uninterpreted is the interpreter's operator of that name.
  static Rational function_of(Term term, const Meaning::Numbers& args, const Node& lowered) {
    const Symbol& symbol = term->symbol();
    if (symbol.name.find("extended") != std::string::npos || is_float(term->sort)) throw Meaning::Open();
    if (is_float(symbol.from) && symbol.to == DType::F64) return args[0];
    TypedGraph graph;
    Node node =
        symbol.from != DType::Unknown
            ? make_node("Cast", {}, {{"to", static_cast<int64_t>(symbol.to)}})
            : make_node(symbol.meaning, {},
                        lowered.is(Op(symbol.meaning)) ? lowered.attributes : Attributes(), kNewestOpset);
    for (size_t i = 0; i < args.size(); ++i) {
      const DType integer = is_integer(symbol.from)                   ? symbol.from
                            : symbol.least == 0 && term->sort == kInt ? DType::U64
                                                                      : DType::I64;
      Tensor operand(term->args[i]->sort == kReal ? DType::F64 : integer, {});
      if (term->args[i]->sort == kReal) operand.set(0, args[i].get_d());
      if (term->args[i]->sort != kReal) operand.set(0, Wide{args[i].get_num().get_ui()} * sgn(args[i]));
      node.operands.push_back(graph.add_constant(operand));
    }
    graph.add(std::move(node));
    if (!graph.facts.back().value) throw Meaning::Open();
    const Rational result = element_of(graph.facts.back().value, 0);
    const Rational period = rational(symbol.most) - rational(symbol.least) + 1;
    return term->sort != kInt
               ? result
               : result - period * Meaning::floor_of((result - rational(symbol.least)) / period);
  }

  Rational read(Lowering& lowering, Term term, const Meaning::Numbers& args, const Node& lowered) const {
    if (term->is_a(kFunction)) return function_of(term, args, lowered);
    if (term->is_a(kInfinity)) return term->symbol().meaning == "inf" ? 1e308 : -1e308;
    if (term->is_a(kSize) && sizes_.contains(term->symbol().meaning))
      return sizes_.at(term->symbol().meaning);
    if (lowering.value_of(term->tag) == kNone) throw Meaning::Open();
    const Tensor& tensor = contents_[lowering.value_of(term->tag)].value;
    Index position;
    for (const Rational& index : args) position.push_back(index.get_num().get_si());
    const bool is_inside = std::ranges::equal(position, tensor.shape(),
                                              [](int64_t at, int64_t size) { return at >= 0 && at < size; });
    EXPECT_TRUE(is_inside) << operation_text(lowered) << " reads " << to_string(position);
    return is_inside ? element_of(tensor, offset_of(position, tensor.shape())) : Rational(0);
  }

  std::vector<double> noise_of(ValueId value) const {
    const Tensor& plain = contents_[value].value;
    std::vector<double> noise(plain.size());
    for (uint64_t seed = 1; seed <= kShakenRuns; ++seed) {
      Evaluation run = start_run({.draws = Draws::Shared, .jitter_seed = seed});
      const Tensor shaken =
          apply(miter_.graph(), miter_.producer(value), contents_, run)[miter_.graph().values[value].index]
              .value;
      for (int64_t at = 0; at < plain.size(); ++at)
        noise[at] = std::max(noise[at], shaken ? std::abs(shaken.real(at) - plain.real(at)) : HUGE_VAL);
    }
    return noise;
  }

  void compare(ValueId value, Coverage& coverage) {
    const Node& node = miter_.graph().producer(value);
    const Tensor& expected = contents_[value].value;
    Terms terms;
    Lowering lowering(miter_, terms, Floats::Real, {value});
    const TermList variables = lowering.variables(miter_.fact(value).type.dims.value());
    const Term element = lowering.at(value, variables);
    const std::vector<double> noise = noise_of(value);
    Meaning meaning;
    meaning.read = [&](Term term, const Meaning::Numbers& args) { return read(lowering, term, args, node); };
    for_each_index(expected.shape(), [&](const Index& index, int64_t at) {
      if (at % (expected.size() / kPositionsTried + 1) != 0 && at + 1 != expected.size()) return;
      for (size_t axis = 0; axis < index.size(); ++axis) meaning.variables[variables[axis]] = index[axis];
      const double last_places = is_float(expected.dtype())
                                     ? 8 * unit_roundoff(expected.dtype()) * (1 + std::abs(expected.real(at)))
                                     : 0;
      try {
        const Rational gap = abs(meaning(element) - element_of(expected, at));
        EXPECT_LE(gap.get_d(), last_places + 8 * noise[at])
            << operation_text(node) << " at " << to_string(index);
        ++coverage.compared[node.op];
      } catch (const Meaning::Open&) {
        ++coverage.open;
      }
    });
  }

  Solver solver_;
  Kernel kernel_;
  const Miter& miter_ = kernel_.miter();
  Facts contents_;
  Sizes sizes_;
};

void compare_graph(const Graph& graph, uint64_t seed, Coverage& coverage) {
  SCOPED_TRACE(to_text(graph));
  const Sampling sampling{.seed = seed, .trials = 1};
  Samples samples(graph, sampling);
  if (samples.at(0) != nullptr) Lowered(graph, samples.at(0)->inputs).compare_all(coverage);
}

// Forms that the generator does not make, or seldom.
constexpr const char* kRareForms = R"(
  input x: f32[N,3,4]
  input n: i64[2,3]
  input u: u8[4]
  input c: bool[]
  a = Pad(x, i64[6] {0, 2, -1, 0, 1, 2}, mode="reflect")
  b = Pad(x, i64[6] {0, 2, -1, 0, 1, 2}, mode="wrap")
  d = Pad(x, i64[6] {2, -1, 0, 0, 3, 1}, mode="edge")
  e = Einsum(x, x, equation="...ij,...kj->...ik")
  f = ScatterND(n, i64[2,2] {0, -1, 1, 0}, i64[2] {7, 8})
  g = GatherND(x, i64[2,2] {0, -1, -1, 1})
  h = GatherElements(n, i64[2,2] {2, -3, 1, 1}, axis=1)
  s = SplitToSequence(x, i64 {2}, axis=2)
  i = SequenceAt(s, i64 {-1})
  longer = SequenceInsert(s, x, i64 {-1})
  shorter = SequenceErase(longer, i64 {0})
  joined = ConcatFromSequence(shorter, axis=2)
  j = Select(c, a, b)
  k = BitShift(u, u8 {1}, direction="LEFT")
  l = AveragePool(x, kernel_shape=[3], strides=[2], pads=[1,1], ceil_mode=1, count_include_pad=1)
  m = ConvTranspose(x, f32[3,1,2] {1, 2, 3, 4, 5, 6}, group=3, strides=[3], pads=[1,0], dilations=[2])
  o = Upsample opset 9 (x, f32[3] {1, 2, 1.5})
  p = ScatterND(n, i64[3,1] {1, -1, 0}, i64[3,3] {1, 2, 3, 4, 5, 6, 7, 8, 9}, reduction="add")
  q = ScatterElements(n, i64[1,2] {2, -1}, i64[1,2] {7, 8}, axis=1, reduction="mul")
  r = ScatterElements(n, i64[2,2] {1, 0, 1, -2}, i64[2,2] {1, -2, 3, 0}, reduction="max")
  t = ScatterElements(n, i64[2,2] {0, 2, -2, 0}, i64[2,2] {5, 6, 7, 8}, axis=-1)
  large = Greater(n, i64 {0})
  v = ReduceMax opset 20 (large, i64[1] {1})
  w = ReduceMin opset 20 (large, i64[1] {0}, keepdims=0)
  y, z = MaxPool(x, kernel_shape=[2], pads=[1,1], dilations=[2])
  output a, b, d, e, f, g, h, i, j, k, l, m, o, p, q, r, t, v, w, z)";

TEST(Lowering, EveryRuleAgreesWithTheInterpreter) {
  Coverage coverage;
  compare_graph(valid_graph(kRareForms), 0, coverage);
  for (int number = 0; number < 600 && !HasFailure(); ++number) {
    Choices choices(5, number);
    compare_graph(generate_graph(choices, {}), number, coverage);
  }
  for (const OpDef& def : all_ops()) {
    if (def.name == "Uninitialized") continue;  // Its elements have no values to compare.
    const bool is_known_to_inference = def.name == "Shape" || def.name == "Size" ||
                                       def.name == "SequenceConstruct" || def.name == "Identity";
    const bool has_own_rule =
        proof_support(def) == "lowered" && (!def.has(kElementwise) || def.follow != nullptr);
    EXPECT_TRUE(!has_own_rule || is_known_to_inference || coverage.compared.contains(std::string(def.name)))
        << def.name;
  }
  int compared = 0;
  for (const auto& entry : coverage.compared) compared += entry.second;
  EXPECT_GE(coverage.compared.size(), 100);
  EXPECT_LE(coverage.open, compared / 10);
  EXPECT_THAT(coverage.refusals, testing::Each(testing::AnyOf(StartsWith("proofs do not know what"),
                                                              HasSubstr("cannot be inferred"))));
}

}  // namespace
}  // namespace passproof::kernel
