#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/support/strings.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/custom.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/recipes/arguments.h"
#include "dialects/aten/recipes/edits.h"

namespace passproof {

namespace aten {
namespace {

/// The operators of everyday models, which get most of the turns.
constexpr std::string_view kCommon =
    "add.Tensor add.Tensor sub.Tensor mul.Tensor mul.Tensor div.Tensor neg relu sigmoid tanh gelu exp sqrt "
    "rsqrt "
    "pow.Tensor_Scalar clamp where.self view reshape permute transpose.int unsqueeze squeeze.dim expand "
    "slice.Tensor "
    "select.int cat clone _to_copy to.dtype sum.dim_IntList mean.dim amax softmax.int mm addmm linear matmul "
    "conv2d "
    "layer_norm batch_norm constant_pad_nd full_like add_.Tensor relu_ copy_";

constexpr std::string_view kMasksAndBounds =
    "where masked_fill masked_fill_ clamp clamp_min clamp_max maximum minimum scaled_dot_product_attention";
constexpr int kSymbolicPercent = 20;
constexpr int kTriesToFreeASize = 4;

/// It would fail at some sizes, on which a tracer would guard.
bool limits_a_symbol(const Node& node, const Facts& facts) {
  const auto is_symbolic = [&](ValueId value) {
    return value != kNone && (!facts[value].type.static_shape() || facts[value].elements);
  };
  return !node.results.empty() && facts[node.results[0]].conditional && !custom::is_call(node) &&
         std::ranges::any_of(node.operands, is_symbolic);
}

int64_t count_faults(const Graph& graph, const Facts& facts) {
  int64_t count = std::ranges::count_if(graph.nodes, [&](const Node& node) {
    return (node.is_operator() && !is_aten(node)) || limits_a_symbol(node, facts);
  });
  count += std::ranges::count_if(facts, [](const Fact& fact) {
    return !fact.type.dims || std::ranges::any_of(*fact.type.dims, &Dim::has_unknown) ||
           (is_unsigned(fact.type.dtype) && fact.type.dtype != DType::U8);
  });
  count += std::ranges::count_if(graph.inputs,
                                 [](const Input& input) { return static_cast<bool>(input.fallback); });
  if (count > 0 || !doubt_about_memory(graph).empty()) return count + 1;
  // torch.compile makes an output that is a view of a written input anew, after the graph has run.
  const std::vector<Output> written =
      aten::has_writes(graph) ? without_writes(graph).outputs : std::vector<Output>();
  const std::vector<std::optional<int>> inputs = viewed_inputs(graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    ValueId value = graph.outputs[i].value;
    while (has_effects(graph.producer(value)) && operator_of(graph.producer(value)) != nullptr)
      value = graph.producer(value).operands[0];
    const int input = inputs[i].value_or(kNone);
    const bool is_written =
        input != kNone &&
        std::ranges::count(written, name_after_call(graph.values[graph.inputs[input].value].name),
                           &Output::name) > 0;
    count += !inputs[i] || (is_written && value != graph.inputs[input].value) ? 1 : 0;
  }
  return count;
}

class AtenRecipes final : public Recipes {
 public:
  AtenRecipes() : Recipes(aten_dialect()) {
    plain = {"neg", "logical_not", "sign", "abs", "sub.Tensor", "mul.Tensor", "add.Tensor"};
    common = split(kCommon, ' ');
    motifs = motif_phrases();
    // Nearly every pointwise operator also has a form that writes, and half the programs would be of those.
    for (const Operator& entry : all_operators()) {
      if (std::string phrase = phrase_for(entry); !phrase.empty())
        calls.push_back({entry.name, std::move(phrase), entry.storage == Storage::Written});
    }
  }

  int64_t faults(const Graph& graph, const Facts& facts) const override { return count_faults(graph, facts); }
  bool may_go_on(const Graph& graph) const override { return doubt_about_memory(graph).empty(); }
  std::vector<Edit> edits() const override { return program_edits(); }
  bool may_read_infinity(const Node& node) const override {
    return std::ranges::count(split(kMasksAndBounds, ' '), packet_of(node.op)) > 0;
  }
  Graph generate(Choices& choices, const Profile& profile) const override {
    Graph graph = Recipes::generate(choices, profile);
    const Facts facts = infer(graph);
    for (int tries = choices.chance(kSymbolicPercent) ? kTriesToFreeASize : 0; tries > 0; --tries) {
      try {
        Graph freed = graph;
        EditSite site{freed, facts, 0, choices, profile, *this};
        free_a_size(site);
        freed = compact(std::move(freed));
        if (faults(freed, validate(freed)) == 0) return freed;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another size may be free to change.
      }
    }
    return graph;
  }
  Attribute any_argument(const Parameter& parameter, const Node& node, const Type& subject, Choices& choices,
                         const Profile& profile) const override {
    return aten::any_argument(parameter, node, subject, choices, profile);
  }
  bool takes_a_number(const Node& node, const Parameter& parameter) const override {
    return parameter.name == "other" &&
           std::string_view("add sub mul div").find(node.op.substr(0, 3)) != std::string_view::npos;
  }
  int result_count(const Node& node, const Facts& facts) const override {
    const Operator& entry = *operator_of(node);
    if (entry.result_count != kNone) return entry.result_count;
    if (const auto* lengths = node.attribute<Ints>("split_sizes")) return static_cast<int>(lengths->size());
    if (const auto* places = node.attribute<Ints>("indices")) return static_cast<int>(places->size()) + 1;
    if (const auto* sections = node.attribute<int64_t>("sections")) return static_cast<int>(*sections);
    if (entry.parameter("tensors") != nullptr) return static_cast<int>(node.operands.size());
    const Shape sizes = facts[node.operands[0]].type.static_shape().value_or(Shape{});
    const auto* dim = node.attribute<int64_t>("dim");
    const int64_t size = sizes[normalize_axis(dim == nullptr ? 0 : *dim, std::ssize(sizes))];
    const auto* chunks = node.attribute<int64_t>("chunks");
    const auto* given = node.attribute<int64_t>("split_size");
    const int64_t length = std::max<int64_t>(chunks != nullptr  ? (size + *chunks - 1) / *chunks
                                             : given != nullptr ? *given
                                                                : 1,
                                             1);
    return static_cast<int>((size + length - 1) / length);
  }
};

}  // namespace
}  // namespace aten

const Recipes& aten_recipes() {
  static const aten::AtenRecipes recipes;
  return recipes;
}

}  // namespace passproof
