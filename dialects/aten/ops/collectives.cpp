#include "dialects/aten/ops/collectives.h"

#include <algorithm>
#include <set>

#include "core/eval/op_call.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/text/literals.h"
#include "dialects/aten/ops/custom.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::aten {
namespace {

/// Empty unless it is one.
std::string collective_of(const Node& node) {
  constexpr std::string_view kDomain = "_c10d_functional::";
  const std::string name = custom::is_call(node) ? custom::call_of(node).op : "";
  return name.starts_with(kDomain) && node.operands.size() == 1 && node.results.size() == 1
             ? name.substr(kDomain.size())
             : "";
}

class Ranks {
 public:
  Ranks(const Graph& source, int world) : source_(source), world_(world), ranks_(world, Copies{source}) {
    result_.dialect = source.dialect;
    result_.assumed = source.assumed;
    result_.definitions = source.definitions;
    for (NodeId id = 0; id < source.node_count(); ++id) {
      if (!add_collective(id)) add_for_each_rank(id);
    }
    for (int rank = 0; rank < world; ++rank) {
      ranks_[rank].copy_interface(result_);
      for (Output& output : std::span(result_.outputs).last(source.outputs.size()))
        output.name += fmt::format("@{}", rank);
    }
  }

  Graph result() && { return compact(std::move(result_)); }

 private:
  using Values = std::vector<ValueId>;

  ValueId make(std::string_view name, Values operands, Attributes attributes = {}) {
    return result_.add_value(make_aten(name, std::move(operands), std::move(attributes)));
  }

  void add_for_each_rank(NodeId id) {
    const Node& node = source_.nodes[id];
    for (int rank = 0; rank < world_; ++rank) {
      if (node.is_constant() && rank > 0) {
        ranks_[rank].values[node.results[0]] = ranks_[0].values[node.results[0]];
        continue;
      }
      for (const ValueId result : ranks_[rank].copy(id, result_).results)
        result_.values[result].name += node.is_constant() ? "" : fmt::format("@{}", rank);
    }
  }

  /// kNone for a reduction that is not modelled.
  ValueId reduced(const Values& shares, const std::string* reduction) {
    static const std::map<std::string, std::string_view> kOperators{{"sum", "add.Tensor"},
                                                                    {"avg", "add.Tensor"},
                                                                    {"product", "mul.Tensor"},
                                                                    {"max", "maximum"},
                                                                    {"min", "minimum"}};
    if (reduction == nullptr || !kOperators.contains(*reduction)) return kNone;
    ValueId total = shares[0];
    for (const ValueId share : std::span(shares).subspan(1))
      total = make(kOperators.at(*reduction), {total, share});
    return *reduction == "avg" ? make("div.Tensor", {total}, {{"other", int64_t{world_}}}) : total;
  }

  ValueId piece(ValueId whole, int64_t rank) {
    const ValueId pieces = make("unflatten.int", {whole}, {{"dim", 0}, {"sizes", Ints{world_, -1}}});
    return make("select.int", {pieces}, {{"dim", 0}, {"index", rank}});
  }

  bool has_even_splits(const Node& node) const {
    return std::ranges::all_of(std::array{"input_split_sizes", "output_split_sizes"}, [&](const char* name) {
      const auto* sizes = node.attribute<Ints>(name);
      return sizes != nullptr && (sizes->empty() || std::ranges::count(*sizes, sizes->front()) == world_);
    });
  }

  /// What each rank has once it has waited. Empty if that is not modelled.
  Values outcome_of(const Node& node, const std::string& name, const Values& shares) {
    const ValueId whole = name == "all_gather_into_tensor"
                              ? make("cat", shares)
                              : reduced(shares, node.attribute<std::string>("reduce_op"));
    Values outcomes;
    for (int rank = 0; rank < world_; ++rank) {
      if (name == "all_to_all_single" && has_even_splits(node)) {
        Values pieces;
        for (const ValueId share : shares) pieces.push_back(piece(share, rank));
        outcomes.push_back(make("cat", pieces));
      } else if (whole != kNone && name == "reduce_scatter_tensor") {
        outcomes.push_back(piece(whole, rank));
      } else if (whole != kNone && (name == "all_reduce" || name == "all_gather_into_tensor")) {
        outcomes.push_back(whole);
      }
    }
    return outcomes;
  }

  bool add_collective(NodeId id) {
    const Node& node = source_.nodes[id];
    const std::string name = collective_of(node);
    if (name.empty()) return false;
    const ValueId operand = node.operands[0];
    const ValueId result = node.results[0];
    if (name == "wait_tensor") {
      if (!pending_.contains(operand)) return false;
      for (int rank = 0; rank < world_; ++rank)
        ranks_[rank].values[result] = ranks_[rank].values[operand] = pending_.at(operand)[rank];
      return true;
    }
    const auto* size = node.attribute<int64_t>("group_size");
    check(size == nullptr || *size == world_, "'{}' is for {} ranks, and the world has {}",
          describe_value(source_, result), size != nullptr ? *size : 0, world_);
    Values shares;
    for (const Copies& rank : ranks_) shares.push_back(rank.values[operand]);
    Values outcomes = outcome_of(node, name, shares);
    for (int rank = 0; rank < std::ssize(outcomes); ++rank) {
      outcomes[rank] = make("clone", {outcomes[rank]}, {{"memory_format", "contiguous"}});
      result_.values[outcomes[rank]].name = fmt::format("{}@{}", source_.values[result].name, rank);
      // Whatever reads it before the wait finds anything there.
      ranks_[rank].values[result] = make("empty_like", {outcomes[rank]});
    }
    return !outcomes.empty() && pending_.emplace(result, std::move(outcomes)).second;
  }

  const Graph& source_;
  const int world_;
  std::vector<Copies> ranks_;
  std::map<ValueId, Values> pending_;
  Graph result_;
};

}  // namespace

void spread_over_ranks(Graph& before, Graph& after, int world) {
  std::set<std::string> groups;
  for (const Graph* graph : {&before, &after}) {
    for (const Node& node : graph->nodes) {
      if (!collective_of(node).empty() && node.attributes.contains("group_name"))
        groups.insert(attribute_text(node.attributes.at("group_name")));
    }
  }
  if (groups.size() != 1) return;
  before = Ranks(before, world).result();
  after = Ranks(after, world).result();
}

}  // namespace passproof::aten
