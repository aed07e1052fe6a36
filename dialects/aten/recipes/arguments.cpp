#include "dialects/aten/recipes/arguments.h"

#include <algorithm>
#include <cmath>

#include "core/eval/parts.h"

namespace passproof::aten {
namespace {

Ints shuffled(Ints items, Choices& choices) {
  for (size_t i = 0; i + 1 < items.size(); ++i)
    std::swap(items[i], items[i + choices.pick(std::ssize(items) - static_cast<int64_t>(i))]);
  return items;
}

int64_t any_axis(int64_t rank, Choices& choices) {
  const int64_t axis = choices.pick(rank);
  return choices.chance(35) ? axis - std::max<int64_t>(rank, 1) : axis;
}

Ints some_axes(int64_t rank, int64_t count, Choices& choices) {
  Ints axes = shuffled(axes_between(0, rank), choices);
  axes.resize(count);
  const int negative_percent = choices.one_of({0, 0, 50, 100});
  for (int64_t& axis : axes) axis -= choices.chance(negative_percent) ? rank : 0;
  return axes;
}

/// As many elements, in another shape.
Ints regrouped(Ints sizes, Choices& choices) {
  for (int turns = choices.one_of({1, 1, 2, 0}); turns > 0; --turns) {
    const int way = choices.pick(5);
    const auto place = sizes.begin() + choices.between(0, std::ssize(sizes) - 1);
    if (way == 0 || sizes.empty()) {
      sizes.insert(place, 1);
    } else if (way == 1) {
      sizes = shuffled(sizes, choices);
    } else if (way == 2 && *place % 2 == 0) {
      *place /= 2;
      sizes.insert(place + choices.pick(2), 2);
    } else if (place + 1 != sizes.end()) {
      place[1] *= *place;
      sizes.erase(place);
    }
  }
  if (!sizes.empty() && choices.chance(25)) sizes[choices.pick(std::ssize(sizes))] = -1;
  return sizes;
}

Ints stretched(Ints sizes, Choices& choices) {
  for (int64_t& size : sizes)
    size = size == 1 && choices.chance(70) ? choices.between(2, 3) : choices.chance(25) ? -1 : size;
  if (choices.chance(40)) sizes.insert(sizes.begin(), choices.between(1, 3));
  return sizes;
}

Ints parts_of(int64_t size, Choices& choices) {
  Ints lengths;
  for (; size > 0; size -= lengths.back())
    lengths.push_back(lengths.size() == 2 ? size : choices.between(1, size));
  return lengths;
}

Ints drawn_list(int64_t count, std::initializer_list<int64_t> items, Choices& choices) {
  Ints list(count);
  for (int64_t& item : list) item = choices.one_of(items);
  return list;
}

int64_t size_along(const Node& node, const Ints& sizes) {
  const auto* dim = node.attribute<int64_t>("dim");
  return sizes.empty() ? 1 : sizes[normalize_axis(dim == nullptr ? 0 : *dim, std::ssize(sizes))];
}

int64_t any_integer(std::string_view name, const Node& node, const Ints& sizes, Choices& choices) {
  const std::string_view op = packet_of(node.op);
  if (name.find("dim") != std::string_view::npos || name.starts_with("axis") || name == "source" ||
      name == "destination")
    return any_axis(std::ssize(sizes) + (op.starts_with("unsqueeze") || op == "stack" ? 1 : 0), choices);
  const int64_t size = size_along(node, sizes);
  if (name == "start") return choices.one_of<int64_t>({0, 0, 1, 1, -1, -2, size - 1, -size});
  if (name == "end")
    return choices.one_of<int64_t>({INT64_MAX, INT64_MAX, size, size, size - 1, -1, 1, 2, size + 1});
  if (name == "index") return any_axis(size, choices);
  if (name == "diagonal" || name == "offset") return choices.between(-2, 2);
  return choices.one_of({1, 2, 2, 3});
}

Ints any_list(std::string_view name, const Node& node, const Ints& sizes, Choices& choices) {
  const int64_t rank = std::ssize(sizes);
  const std::string_view op = packet_of(node.op);
  if (op.starts_with("permute"))
    return choices.chance(10) ? axes_between(0, rank) : some_axes(rank, rank, choices);
  if (name == "dim" || (name == "dims" && op != "tile"))
    return some_axes(rank, std::min(rank, choices.one_of<int64_t>({1, 1, 1, 1, 2, 2, 0, rank})), choices);
  if (name == "split_sizes") return parts_of(size_along(node, sizes), choices);
  if (name == "sizes") return regrouped({size_along(node, sizes)}, choices);
  if (name == "repeats" || op == "tile")
    return drawn_list(rank + choices.one_of({0, 0, 1}), {1, 1, 1, 2}, choices);
  if (name == "pad")
    return drawn_list(2 * int64_t{choices.between(1, std::max<int64_t>(rank, 1))}, {0, 0, 0, 1, 2, -1},
                      choices);
  if (name == "indices") return choices.one_of<Ints>({{1}, {0, 2}, {1, 1}, {2, 9}});
  if (name == "shifts") return drawn_list(1, {1, -1, 2, 0}, choices);
  if (name == "size" || name == "shape") {
    const bool regroups = op.find("view") != std::string_view::npos || op == "reshape";
    return regroups                                           ? regrouped(sizes, choices)
           : op.starts_with("expand") || op == "broadcast_to" ? stretched(sizes, choices)
                                                              : sizes;
  }
  const int64_t positions = std::max<int64_t>(rank - 2, 1);
  if (name == "padding" || name == "output_padding") return drawn_list(positions, {0, 0, 1}, choices);
  return name == "stride" || name == "dilation" ? drawn_list(positions, {1, 1, 2}, choices)
                                                : drawn_list(positions, {2, 2, 1, 3}, choices);
}

}  // namespace

Attribute any_argument(const Parameter& parameter, const Node& node, const Type& subject, Choices& choices,
                       const Profile& profile) {
  Ints sizes;
  for (const Dim& dim : subject.dims.value_or(Dims{})) sizes.push_back(dim.least());
  const std::string& name = parameter.name;
  switch (parameter.kind) {
    case Kind::Bool: {
      // What would draw random numbers, or only suits another device, stays as it usually is.
      const bool is_fixed = name.starts_with("train") || name.starts_with("cudnn") ||
                            name.starts_with("sparse") || name == "half_to_float" || name == "implicit";
      return int64_t{name == "sorted" || (!is_fixed && choices.chance(50)) ? 1 : 0};
    }
    case Kind::Int:
    case Kind::Size:
      return any_integer(name, node, sizes, choices);
    case Kind::Ints:
    case Kind::Sizes:
    case Kind::Indices:
      return any_list(name, node, sizes, choices);
    case Kind::Reals:
      return Tensor::of(DType::F64, {2}, {2, 2});
    case Kind::DType: {
      using enum DType;
      return static_cast<int64_t>(
          choices.one_of({subject.dtype, F32, F32, F64, F16, BF16, I64, I32, I8, U8, Bool}));
    }
    case Kind::Format:
      return std::string(choices.one_of({"contiguous", "preserve"}));
    case Kind::String:
      return std::string(name == "approximate"     ? choices.one_of({"tanh", "none"})
                         : name == "rounding_mode" ? choices.one_of({"floor", "trunc"})
                         : name == "reduce"        ? choices.one_of({"sum", "prod", "mean", "amax", "amin"})
                         : name == "indexing"      ? choices.one_of({"ij", "xy"})
                         : name == "padding"
                             ? choices.one_of({"same", "valid"})
                             : choices.one_of({"constant", "constant", "reflect", "replicate"}));
    default:
      break;
  }
  if (name == "eps" || name == "momentum" || name == "p") return choices.one_of({1e-5F, 1e-3F, 0.1F, 0.5F});
  if (name == "dropout_p") return 0.0F;
  if (name == "correction" || name == "ord") return int64_t{choices.between(0, 2)};
  return any_number(subject.dtype, choices, profile);
}

}  // namespace passproof::aten
