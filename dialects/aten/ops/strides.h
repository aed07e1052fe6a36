// How PyTorch lays tensors out, as far as that decides whether a result is a view or a copy.
//
// Inputs and constants are contiguous, unless `torch::with_strides` says otherwise.
#pragma once

#include <optional>
#include <vector>

#include "core/eval/fact.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::aten {

struct Layout {
  /// Those of dimensions of size 1 mean nothing.
  std::optional<Dims> strides;
  std::optional<Dim> offset = Dim(0);
  /// Contiguous, and no stride of a dimension of size 1 suggests channels-last to a kernel.
  bool is_standard = false;

  static Layout standard(const Type& type);
};

enum class Sharing : uint8_t { No, Yes, Maybe };

struct Placement {
  Layout layout;
  Sharing sharing = Sharing::No;  ///< With the first operand.
  bool may_be_refused = false;    ///< It must be a view, and it is not known whether the strides allow one.
};

/// Where a result of a known operator is. Throws Undefined for a view that the strides do not allow.
Placement place(const Node& node, int result, const Facts& facts, const std::vector<Layout>& layouts);

/// Whether two views of one tensor have no element in common. False if that is not known.
bool are_disjoint(const Type& a, const Layout& at_a, const Type& b, const Layout& at_b);

/// One is the other moved along, so that they have some elements in common. False if that is not known.
bool are_shifted(const Type& a, const Layout& at_a, const Type& b, const Layout& at_b);

/// The node makes a view in which two elements may have one address, other than by an expand.
bool may_overlap(const Node& node, const Type& result);

/// The kinds of view, each of which has one way to be written through.
enum class ViewKind : uint8_t { Same, Reshaped, Permuted, Sliced, Selected, Diagonal, Expanded, Other };
ViewKind kind_of_view(const Node& node);
/// Which operand a result of a view lies in.
size_t viewed_slot(const Node& node, int result);
/// The dimension that a Sliced or Selected view cuts.
int64_t cut_axis(const Node& node, int rank);
/// Where along that dimension a result starts, counted from 0.
std::optional<Dim> cut_start(const Node& node, int result, const Facts& facts);

}  // namespace passproof::aten
