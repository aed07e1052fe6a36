#include "properties/refuter/sizes.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "properties/kernel/lowering/lowering.h"
#include "properties/kernel/smt.h"

namespace passproof {
namespace {

using namespace kernel;

constexpr double kSecondsForAQuery = 0.5;
constexpr int64_t kLargestSolvedSize = 1 << 17;

Miter miter_of(const Graph& graph, const Facts& inputs) {
  Miter miter;
  std::vector<ValueId> values(graph.values.size(), kNone);
  for (size_t i = 0; i < inputs.size(); ++i)
    values[graph.inputs[i].value] = miter.add_input("", inputs[i], {});
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is_constant()) values[node.results[0]] = miter.literal(node.payload());
    if (!node.is_operator()) continue;
    std::vector<ValueId> operands = node.operands;
    for (ValueId& operand : operands) operand = operand == kNone ? kNone : values[operand];
    // With a token, nothing large is computed.
    const NodeId placed = miter.intern(graph, id, std::move(operands), id);
    for (int i = 0; i < node.data_result_count(); ++i)
      values[node.results[i]] = miter.node(placed).results[i];
  }
  return miter;
}

/// The integers whose elements follow from sizes and constants alone.
std::set<ValueId> computed_indices(const Miter& miter) {
  std::set<ValueId> found;
  for (const Node& node : miter.graph().nodes) {
    const bool is_fixed = node.is_operator() && std::ranges::all_of(node.operands, [&](ValueId operand) {
                            return operand == kNone || found.contains(operand) || miter.fact(operand).value ||
                                   miter.fact(operand).elements;
                          });
    for (const ValueId result : node.results) {
      if (is_fixed && !is_float(miter.fact(result).type.dtype)) found.insert(result);
    }
  }
  return found;
}

class SizeConstraints {
 public:
  SizeConstraints(const Graph& graph, const InputHints& hints) {
    solver_.allow(kSecondsForAQuery);
    const Miter miter = miter_of(graph, assumed_inputs(graph, hints.assumptions, hints.empty_dims));
    Terms terms;
    Lowering lowering(miter, terms, Floats::Exact, computed_indices(miter));
    Smt smt(Arithmetic::Polynomial, false);
    std::set<Term> stated;
    for (NodeId id = 0; id < miter.graph().node_count(); ++id) {
      TermList requirements;
      try {
        lowering.requirements(id, Lowering::Use::Assumed, requirements);
      } catch (const Rejected&) {
        continue;  // The run will tell.
      }
      for (const Term requirement : requirements) {
        Renaming last;
        for (const Term variable : requirement->variables) last[variable] = variable->args[0] - 1;
        if ((requirement->roles & kValue) == 0) stated.insert(substitute(requirement, last));
      }
    }
    for (const Term statement : stated) smt.assume(statement);
    for (const Term part : subterms({stated.begin(), stated.end()})) {
      if (part->is_a(kSize)) names_[part->symbol().meaning] = smt(part);
    }
    query_ = smt.query("sizes", "", "false");
  }

  /// One size after the other gets its wish, or else is kept as small as a doubling bound allows.
  std::optional<Sizes> solve(const Sizes& required, Sizes sizes) {
    Query query = query_;
    const auto limited = [&](const std::string& symbol, int64_t least, int64_t most) {
      Query next = query;
      next.text += fmt::format("(assert (<= {} {} {}))\n", least, names_.at(symbol), most);
      if (solver_.decide(next).answer != Answer::Fails) return false;
      query = std::move(next);
      return true;
    };
    for (const auto& [symbol, size] : required) {
      sizes[symbol] = size;
      if (names_.contains(symbol) && !limited(symbol, size, size)) return std::nullopt;
    }
    for (auto& [symbol, size] : sizes) {
      if (!names_.contains(symbol) || required.contains(symbol) || limited(symbol, size, size)) continue;
      int64_t most = 2;
      while (!limited(symbol, 0, most)) {
        most *= 2;
        if (most > kLargestSolvedSize) return std::nullopt;
      }
      for (size = 0; size < most;) {
        const int64_t middle = (size + most) / 2;
        std::tie(size, most) =
            limited(symbol, 0, middle) ? std::pair(size, middle) : std::pair(middle + 1, most);
      }
      if (!limited(symbol, size, size)) return std::nullopt;
    }
    return sizes;
  }

 private:
  Solver solver_;
  Query query_;
  std::map<std::string, std::string> names_;  ///< In the query, by symbol.
};

}  // namespace

SizeSolver size_solver(const Graph& graph, const InputHints& hints) {
  return [&graph, &hints, constraints = std::shared_ptr<SizeConstraints>()](
             const Sizes& required, const Sizes& wished) mutable -> std::optional<Sizes> {
    try {
      if (!constraints) constraints = std::make_shared<SizeConstraints>(graph, hints);
    } catch (const Error&) {
      return std::nullopt;
    }
    return constraints->solve(required, wished);
  };
}

}  // namespace passproof
