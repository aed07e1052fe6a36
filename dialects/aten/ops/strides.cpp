#include "dialects/aten/ops/strides.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/support/strings.h"
#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

constexpr int64_t kMostComparedElements = 1 << 16;

/// `order` has the outermost dimension first.
Dims dense_strides(const Dims& dims, const Ints& order) {
  Dims strides(dims.size());
  Dim next = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = next;
    next = next * dims[*axis];
  }
  return strides;
}

Ints in_order(const Dims& dims) { return axes_between(0, std::ssize(dims)); }
bool is_void(const Dims& dims) { return std::ranges::count(dims, Dim(0)) > 0; }

Sharing same_strides(const Dims& dims, const Dims& a, const Dims& b) {
  Sharing answer = Sharing::Yes;
  for (size_t axis = 0; axis < dims.size() && !is_void(dims); ++axis) {
    if (dims[axis] == 1 || a[axis] == b[axis]) continue;
    if (dims[axis].least() > 1 && never_equal(a[axis], b[axis])) return Sharing::No;
    answer = Sharing::Maybe;
  }
  return answer;
}

/// A rank for strides, whose order is the same at all sizes above 1.
double magnitude(const Dim& dim) {
  constexpr double kAnySize = 1009;
  auto sum = static_cast<double>(dim.constant());
  for (const Dim::Term& term : dim.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const auto& factor : term.factors)
      product *= factor->kind == Dim::Atom::Kind::Symbol ? kAnySize : NAN;
    sum += product;
  }
  return sum;
}

/// The dimensions that have more than one element in memory, outermost first, as dimensions of a result.
std::optional<Ints> order_in_memory(const Dims& dims, const Dims& strides, size_t result_rank) {
  std::map<double, int64_t, std::greater<>> by_stride;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1 || strides[axis] == 0) continue;
    const double stride = magnitude(strides[axis]);
    if (std::isnan(stride) || !by_stride.emplace(stride, axis + result_rank - dims.size()).second)
      return std::nullopt;
  }
  Ints order;
  for (const auto& entry : by_stride) order.push_back(entry.second);
  return order;
}

/// How PyTorch sorts the dimensions of one operand, outermost first: those that are expanded keep their
/// place.
std::optional<Ints> order_with_expanded(const Dims& dims, const Dims& strides) {
  if (std::ranges::any_of(dims, [](const Dim& dim) { return dim.least() <= 1; })) return std::nullopt;
  const std::optional<Ints> others = order_in_memory(dims, strides, dims.size());
  if (!others) return std::nullopt;
  Ints order = in_order(dims);
  auto next = others->begin();
  for (int64_t& axis : order) {
    if (strides[axis] != 0) axis = *next++;
  }
  return order;
}

class Placer {
 public:
  Placer(const Node& node, int result, const Facts& facts, const std::vector<Layout>& layouts)
      : node_(node),
        result_(result),
        facts_(facts),
        layouts_(layouts),
        type_(facts[node.results[result]].type) {}

  Placement place() const {
    switch (operator_of(node_)->storage) {
      case Storage::Own:
        return {std::ranges::all_of(tensors(), [&](ValueId x) { return is_plain(x); })
                    ? Layout::standard(type_)
                    : Layout{}};
      case Storage::Updated:
        return {is_plain(node_.operands[0]) ? Layout::standard(type_) : Layout{}};
      case Storage::Joined:
        return {std::ranges::any_of(tensors(), [&](ValueId x) { return has_channels_first(x); })
                    ? Layout::standard(type_)
                    : Layout{}};
      case Storage::Contiguous:
        return {Layout::standard(type_)};
      case Storage::Pointwise:
        return {ordered_as(tensors())};
      case Storage::Like:
        return {result_ == 0 ? formatted() : by_position()};
      case Storage::ByPosition:
        return {by_position()};
      case Storage::Stated:
        return {stated()};
      case Storage::Unordered:
        return {};
      case Storage::Written:
        return {source(), Sharing::Yes};
      case Storage::View:
        break;
    }
    return view();
  }

 private:
  const Layout& source() const { return layouts_[node_.operands[0]]; }
  const Type& source_type() const { return facts_[node_.operands[0]].type; }
  std::string_view name() const { return packet_of(node_.op); }
  std::string_view format() const {
    const auto* given = node_.attribute<std::string>("memory_format");
    return given != nullptr                              ? std::string_view(*given)
           : name() == "contiguous" || name() == "empty" ? "contiguous"
                                                         : "preserve";
  }

  std::vector<ValueId> tensors() const {
    std::vector<ValueId> all = node_.operands;
    std::erase(all, kNone);
    return all;
  }

  Sharing has_strides(ValueId x, const Ints& order) const {
    const std::optional<Dims>& dims = facts_[x].type.dims;
    if (!dims || !layouts_[x].strides || order.size() != dims->size()) return Sharing::Maybe;
    // Without elements a tensor is contiguous, but channels-last only if its strides happen to say so.
    if (product(*dims) == 0 && !std::ranges::is_sorted(order)) return Sharing::Maybe;
    return same_strides(*dims, *layouts_[x].strides, dense_strides(*dims, order));
  }

  bool is_plain(ValueId x) const {
    const Dims dims = facts_[x].type.dims.value_or(Dims{});
    return layouts_[x].is_standard ||
           (std::ranges::all_of(dims, [](const Dim& dim) { return dim.least() > 1; }) &&
            has_strides(x, in_order(dims)) == Sharing::Yes);
  }

  /// Its strides certainly do not suggest channels-last.
  bool has_channels_first(ValueId x) const {
    if (!facts_[x].type.dims || !type_.dims || facts_[x].type.dims->size() != type_.dims->size())
      return false;
    const Dims& dims = *facts_[x].type.dims;
    if (layouts_[x].is_standard || (dims.size() != 4 && dims.size() != 5)) return true;
    if (!layouts_[x].strides || dims[1].least() <= 1) return false;
    // Channels come last only if no position has a smaller stride.
    const Dims& strides = *layouts_[x].strides;
    for (size_t axis = 2; axis < dims.size(); ++axis) {
      if (dims[axis].least() > 1 && magnitude(strides[1]) > magnitude(strides[axis])) return true;
    }
    return false;
  }

  /// The operands have a say in turn, so the first decides if it orders every dimension.
  Layout ordered_as(const std::vector<ValueId>& operands) const {
    if (std::ranges::all_of(operands, [&](ValueId x) { return layouts_[x].is_standard; }))
      return Layout::standard(type_);
    if (!type_.dims) return {};
    const Dims& dims = *type_.dims;
    if (operands.size() == 1 && facts_[operands[0]].type == type_ && layouts_[operands[0]].strides) {
      if (const std::optional<Ints> order = order_with_expanded(dims, *layouts_[operands[0]].strides))
        return {dense_strides(dims, *order)};
    }
    const bool keeps_turns = name() == "add" || name() == "sub" || name() == "mul" || name() == "div";
    const auto ordered_count = std::ssize(dims) - std::ranges::count(dims, Dim(1));
    std::vector<Ints> orders;
    for (const ValueId x : operands) {
      if (keeps_turns && !orders.empty() && std::ssize(orders[0]) == ordered_count) break;
      const std::optional<Dims>& own = facts_[x].type.dims;
      std::optional<Ints> order = own && layouts_[x].strides
                                      ? order_in_memory(*own, *layouts_[x].strides, dims.size())
                                      : std::nullopt;
      if (!order) return {};
      // What is broadcast may still order the dimensions of 1, and through those the others.
      if (!layouts_[x].is_standard && ordered_count > 1 && ordered_count < std::ssize(dims) &&
          std::ssize(*order) < ordered_count && !keeps_turns)
        return {};
      if (order->size() > 1) orders.push_back(*std::move(order));
    }
    // Between two dimensions that no one operand orders, the stride of a dimension of 1 may decide.
    if (ordered_count > 1 && ordered_count < std::ssize(dims) &&
        std::ranges::count(orders, ordered_count, std::ranges::ssize) == 0)
      return {};
    if (std::ranges::all_of(orders, [](const Ints& order) { return std::ranges::is_sorted(order); }))
      return {dense_strides(dims, in_order(dims))};
    Ints order = orders[0];
    if (!keeps_turns && std::ranges::count(orders, order) != std::ssize(orders)) return {};
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      if (dims[axis] == 1) order.push_back(axis);
    }
    return order.size() == dims.size() ? Layout{dense_strides(dims, order)} : Layout{};
  }

  Ints order_of_format() const {
    Ints order = in_order(type_.dims.value_or(Dims{}));
    if (format() != "contiguous" && order.size() > 2)
      std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
  }

  Layout by_position() const {
    if (!type_.dims || type_.dims->size() < 3) return {};
    Ints order = in_order(*type_.dims);
    std::swap(order[1], order[2]);
    return {dense_strides(*type_.dims, order)};
  }

  Layout stated() const {
    const auto* order = node_.attribute<Ints>("physical_layout");
    const auto* numbers = node_.attribute<Ints>("stride");
    const ValueId computed = operand_named(node_, "stride");
    if (!type_.dims || facts_[node_.results[0]].contested) return {};
    Layout layout{order != nullptr     ? dense_strides(*type_.dims, *order)
                  : numbers != nullptr ? Dims(numbers->begin(), numbers->end())
                                       : facts_[computed].integers()};
    layout.is_standard = layout.strides == Layout::standard(type_).strides;
    return layout;
  }

  Layout formatted() const {
    if (format() == "contiguous") return Layout::standard(type_);
    if (node_.operands.empty() || node_.operands[0] == kNone || !type_.dims || name() == "empty") return {};
    if (format() != "preserve") return {dense_strides(*type_.dims, order_of_format())};
    const Layout dense = ordered_as({node_.operands[0]});
    // A copy into a tensor also keeps the gaps between its elements.
    const bool keeps_gaps = name() == "copy" && dense.strides &&
                            same_strides(*type_.dims, *dense.strides, *source().strides) != Sharing::Yes;
    return keeps_gaps ? Layout{} : dense;
  }

  Placement converted() const {
    const auto* copies = node_.attribute<int64_t>("copy");
    if (source_type().dtype == DType::Unknown) return {{}, Sharing::Maybe};
    if (type_.dtype != source_type().dtype || (copies != nullptr && *copies != 0)) return {formatted()};
    if (format() == "preserve") return {source(), Sharing::Yes};
    // `to` goes by the format that the strides suggest, and not by what they are.
    if (source().is_standard && format() == "contiguous") return {source(), Sharing::Yes};
    if (name() != "contiguous") return {{}, Sharing::Maybe};
    const Sharing sharing = has_strides(node_.operands[0], order_of_format());
    if (sharing == Sharing::Maybe) return {{formatted().strides, std::nullopt}, sharing};
    return {sharing == Sharing::Yes ? source() : formatted(), sharing};
  }

  /// Each run of dimensions that follow one another in memory can be divided anew.
  Placement reshaped() const {
    const bool may_copy = name() == "reshape" || name() == "reshape_as" || name() == "flatten";
    const bool always_can = name() == "squeeze" || name() == "unsqueeze" || name() == "unflatten";
    Placement unknown{
        {std::nullopt, std::nullopt}, may_copy ? Sharing::Maybe : Sharing::Yes, !may_copy && !always_can};
    if (source().is_standard) return {{Layout::standard(type_).strides, source().offset, true}, Sharing::Yes};
    if (!type_.dims || !source_type().dims) return unknown;
    const Dims& from = *source_type().dims;
    const Dims& to = *type_.dims;
    const auto without_ones = [](Dims dims) {
      std::erase(dims, Dim(1));
      return dims;
    };
    if (!source().strides)
      return without_ones(from) == without_ones(to) ? Placement{unknown.layout, Sharing::Yes} : unknown;
    if (is_void(from)) return {Layout::standard(type_), Sharing::Yes};
    Dims strides(to.size(), 1);
    auto next = std::ssize(to) - 1;
    Dim run = 1;
    Dim made = 1;
    Dim base = 1;
    bool is_certain = true;
    for (auto axis = std::ssize(from) - 1; axis >= -1; --axis) {
      if (axis >= 0 && from[axis] == 1) continue;
      const Dim stride = axis >= 0 ? (*source().strides)[axis] : Dim(-1);
      if (run != 1 && stride != run * base) {
        is_certain = is_certain && never_equal(stride, run * base);
        for (; next >= 0 && made != run; --next) {
          strides[next] = made * base;
          made = made * to[next];
        }
        if (made != run) break;
        run = made = 1;
      }
      if (axis < 0) return {{strides, source().offset}, Sharing::Yes};
      if (run == 1) base = stride;
      run = run * from[axis];
    }
    if (!is_certain || !source_type().static_shape() || !type_.static_shape()) return unknown;
    OpCall::require(may_copy, "the strides {} do not allow this view; use reshape",
                    to_string(*source().strides));
    return {Layout::standard(type_)};
  }

  Layout cut(const Dims& from, Dims strides) const {
    const int64_t axis = cut_axis(node_, static_cast<int>(from.size()));
    const std::optional<Dim> start = cut_start(node_, result_, facts_);
    const std::optional<Dim> offset =
        start && source().offset ? std::optional(*source().offset + *start * strides[axis]) : std::nullopt;
    if (operand_named(node_, "step") != kNone) return {std::nullopt, std::nullopt};
    if (const auto* step = node_.attribute<int64_t>("step")) strides[axis] = strides[axis] * *step;
    if (kind_of_view(node_) == ViewKind::Selected) strides.erase(strides.begin() + axis);
    const bool is_standard = source().is_standard && strides == Layout::standard(type_).strides;
    return {strides, offset, is_standard};
  }

  Layout expanded(const Dims& from, const Dims& strides) const {
    const Dims& to = *type_.dims;
    if (from == to) return source();
    Dims stretched(to.size(), 0);
    for (size_t axis = 0; axis < from.size(); ++axis) {
      const size_t own = axis + to.size() - from.size();
      if (from[axis] != 1 && from[axis] != to[own]) return {std::nullopt, std::nullopt};
      if (from[axis] != 1) stretched[own] = strides[axis];
    }
    return {stretched, source().offset};
  }

  Placement view() const {
    if (name() == "to" || name() == "type_as" || name() == "contiguous") return converted();
    if (name() == "einsum") return {{}, node_.operands.size() == 1 ? Sharing::Maybe : Sharing::No};
    if (name().ends_with("dropout") && node_.def->draws(node_)) return {ordered_as(tensors())};
    if (name() == "with_strides") {
      const auto* given = node_.attribute<Ints>("stride");
      const bool fits = given != nullptr && type_.dims && given->size() == type_.dims->size();
      Layout layout = fits ? Layout{Dims(given->begin(), given->end())} : Layout{};
      layout.is_standard = fits && layout.strides == Layout::standard(type_).strides;
      return {layout, Sharing::Yes};
    }
    const ViewKind kind = kind_of_view(node_);
    if (kind == ViewKind::Same) return {source(), Sharing::Yes};
    if (kind == ViewKind::Reshaped) return reshaped();
    Layout layout{std::nullopt, std::nullopt};
    if (!type_.dims || !source_type().dims || !source().strides) return {layout, Sharing::Yes};
    const Dims& from = *source_type().dims;
    const Dims& strides = *source().strides;
    if (kind == ViewKind::Permuted) {
      const Ints order = permutation_of(node_, static_cast<int>(from.size()));
      layout = {Dims{}, source().offset, source().is_standard && std::ranges::is_sorted(order)};
      for (const int64_t axis : order) layout.strides->push_back(strides[axis]);
    }
    if (kind == ViewKind::Sliced || kind == ViewKind::Selected) layout = cut(from, strides);
    if (kind == ViewKind::Expanded) layout = expanded(from, strides);
    return {layout, Sharing::Yes};
  }

  const Node& node_;
  int result_;
  const Facts& facts_;
  const std::vector<Layout>& layouts_;
  const Type& type_;
};

std::optional<std::set<int64_t>> addresses_of(const Type& type, const Layout& layout) {
  const std::optional<Shape> shape = type.static_shape();
  if (!shape || element_count(*shape) > kMostComparedElements || !layout.strides || !layout.offset ||
      !layout.offset->is_constant() || !std::ranges::all_of(*layout.strides, &Dim::is_constant))
    return std::nullopt;
  std::set<int64_t> addresses{layout.offset->constant()};
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    for (const int64_t base : std::exchange(addresses, {})) {
      for (int64_t at = 0; at < (*shape)[axis]; ++at)
        addresses.insert(base + at * (*layout.strides)[axis].constant());
    }
  }
  return addresses;
}

}  // namespace

Layout Layout::standard(const Type& type) {
  return {type.dims ? std::optional(dense_strides(*type.dims, in_order(*type.dims))) : std::nullopt, Dim(0),
          true};
}

Placement place(const Node& node, int result, const Facts& facts, const std::vector<Layout>& layouts) {
  return Placer(node, result, facts, layouts).place();
}

bool are_disjoint(const Type& a, const Layout& at_a, const Type& b, const Layout& at_b) {
  const auto first = addresses_of(a, at_a);
  const auto second = addresses_of(b, at_b);
  return first && second &&
         std::ranges::none_of(*first, [&](int64_t address) { return second->contains(address); });
}

bool are_shifted(const Type& a, const Layout& at_a, const Type& b, const Layout& at_b) {
  return a == b && addresses_of(a, at_a) && addresses_of(b, at_b) && at_a.strides == at_b.strides &&
         at_a.offset != at_b.offset && !are_disjoint(a, at_a, b, at_b);
}

bool may_overlap(const Node& node, const Type& result) {
  if (packet_of(node.op) == "meshgrid") return true;
  if (node.is(Op("aten::unfold")))
    return node.attribute<int64_t>("step") == nullptr || node.attribute<int64_t>("size") == nullptr ||
           *node.attribute<int64_t>("step") < *node.attribute<int64_t>("size");
  if (!node.is(Op("aten::as_strided")) && !node.is(Op("aten::empty_strided")) &&
      !node.is(Op("torch::with_strides")))
    return false;
  const auto* strides = node.attribute<Ints>("stride");
  if (strides == nullptr || !result.dims || strides->size() != result.dims->size()) return true;
  std::multimap<int64_t, Dim> sizes;
  for (size_t axis = 0; axis < strides->size(); ++axis) sizes.emplace((*strides)[axis], (*result.dims)[axis]);
  Dim reach = 0;
  for (const auto& [stride, size] : sizes) {
    if (size.most() > 1 && reach.most() >= stride) return true;
    reach = reach + (size - 1) * stride;
  }
  return false;
}

ViewKind kind_of_view(const Node& node) {
  static const std::map<std::string_view, ViewKind> kinds = [] {
    std::map<std::string_view, ViewKind> all;
    for (const auto& [names, kind] :
         {std::pair(
              "alias detach detach_ lift_fresh to type_as contiguous dropout feature_dropout with_strides",
              ViewKind::Same),
          {"view _unsafe_view reshape view_as reshape_as flatten unflatten squeeze unsqueeze",
           ViewKind::Reshaped},
          {"permute transpose swapaxes t numpy_T mT movedim", ViewKind::Permuted},
          {"slice narrow split split_with_sizes chunk tensor_split", ViewKind::Sliced},
          {"select unbind", ViewKind::Selected},
          {"diagonal", ViewKind::Diagonal},
          {"expand expand_as broadcast_to", ViewKind::Expanded}}) {
      for (const std::string_view name : split(names, ' ')) all.emplace(name, kind);
    }
    return all;
  }();
  const auto found = kinds.find(packet_of(node.op));
  return found == kinds.end() ? ViewKind::Other : found->second;
}

size_t viewed_slot(const Node& node, int result) { return packet_of(node.op) == "meshgrid" ? result : 0; }

int64_t cut_axis(const Node& node, int rank) {
  const auto* dim = node.attribute<int64_t>("dim");
  return normalize_axis(dim == nullptr ? 0 : *dim, rank);
}

std::optional<Dim> cut_start(const Node& node, int result, const Facts& facts) {
  const std::optional<Dims>& dims = facts[node.operands[0]].type.dims;
  if (!dims) return std::nullopt;
  const int64_t axis = cut_axis(node, static_cast<int>(dims->size()));
  if (node.op == "unbind.int") return result;
  if (operator_of(node)->result_count == kNone) {
    Dim start = 0;
    for (const ValueId earlier : std::span(node.results).first(result)) {
      if (!facts[earlier].type.dims) return std::nullopt;
      start = start + (*facts[earlier].type.dims)[axis];
    }
    return start;
  }
  const std::string_view name = node.op == "select.int" ? "index" : "start";
  if (operand_named(node, name) != kNone) return std::nullopt;
  const auto* given = node.attribute<int64_t>(name);
  const int64_t start = given == nullptr ? 0 : std::clamp(*given, -kLargestDim, kLargestDim);
  return start < 0 ? max((*dims)[axis] + start, 0) : min(start, (*dims)[axis]);
}

}  // namespace passproof::aten
