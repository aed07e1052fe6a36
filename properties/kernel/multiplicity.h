// Edge multiplicity, and the order of effects.
#pragma once

#include <array>
#include <map>

#include "properties/kernel/flatten.h"
#include "properties/solver/solver.h"

namespace passproof::kernel {

/// Large obligations are split into queries of about this many nodes, so that their cost grows linearly.
constexpr int kRegionSize = 200;

/// For each node: it is an effect, a live random draw or an unknown operator, which must happen equally
/// often.
std::vector<bool> counted_nodes(const Frame& frame);

/// An edge, or one occurrence of a counted node.
struct Element {
  /// Numbers that identify it across the two graphs; the last is the operand slot, or kNone for an
  /// occurrence.
  std::array<int, 5> identity;
  NodeId node;  ///< The reader; kNone for the graph's outputs.
};
using Elements = std::array<std::vector<Element>, 2>;

/// Grouped into regions by reader and slot, so that both graphs' copies of an edge fall into the same one.
std::map<int, Elements> elements_of(const Frame& before, const Frame& after, bool regroups);
std::string describe(const Frame& frame, const Element& element);

/// A value crosses the boundary of a new call twice.
bool has_double_crossing(const Frame& after);

/// Asks Z3, and dumps the queries.
class Obligations {
 public:
  explicit Obligations(Solver& solver) : solver_(solver) {}

  Answer same_multisets(const Frame& before, const Frame& after, bool regroups);

  /// No schedule of AFTER runs two effects or draws in an order that BEFORE forbids.
  Answer same_order(const Frame& before, const Frame& after);
  int64_t queries() const { return queries_; }

 private:
  Answer decide(std::string claim, std::string text);

  Solver& solver_;
  int64_t queries_ = 0;
};

}  // namespace passproof::kernel
