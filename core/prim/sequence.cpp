// Sequences of tensors. Where its length is known, a sequence's fact lists the facts of its items.

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"
#include "core/support/limits.h"

namespace passproof {
namespace {

const Facts& items_of(OpCall& op) {
  if (!op.operand(0).items) throw NotStatic();
  return *op.operand(0).items;
}

void set_items(OpCall& op, Facts items) {
  Fact& result = op.result(0);
  for (size_t i = 0; i < items.size(); ++i) {
    const Type item{result.type.dtype, items[i].type.dims, true};
    result.type = i == 0 ? item : either_type(result.type, item);
  }
  op.evaluation().work += std::ssize(items);
  result.items = std::make_shared<const Facts>(std::move(items));
}

void sequence_empty(OpCall& op) {
  op.result(0).type.dtype = dtype_numbered(op.integer("dtype"));
  set_items(op, {});
}

void sequence_construct(OpCall& op) {
  Facts items;
  for (const Fact* operand : op.operands()) items.push_back(*operand);
  set_items(op, std::move(items));
}

void sequence_length(OpCall& op) {
  op.set_dims(0, {});
  op.set_elements(0, {std::ssize(items_of(op))});
}

void sequence_at(OpCall& op) {
  // Each item has sizes of its own where the sequence's type knows none.
  const Type& type = op.type(0);
  op.result(0).type.dims = type.dims;
  for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
    if ((*type.dims)[axis].has_unknown()) (*op.result(0).type.dims)[axis] = Dim::unknown();
  }
  const Facts& items = items_of(op);
  op.result(0) = items[normalize_index(fixed(op.scalar(1)), std::ssize(items))];
}

void sequence_insert(OpCall& op) {
  Facts items = items_of(op);
  const int64_t position = op.has(2) ? fixed(op.scalar(2)) : std::ssize(items);
  items.insert(position == std::ssize(items) ? items.end()
                                             : items.begin() + normalize_index(position, std::ssize(items)),
               op.operand(1));
  set_items(op, std::move(items));
}

void sequence_erase(OpCall& op) {
  Facts items = items_of(op);
  items.erase(items.begin() + normalize_index(op.has(1) ? fixed(op.scalar(1)) : -1, std::ssize(items)));
  set_items(op, std::move(items));
}

Ints piece_lengths(OpCall& op, const Dim& size) {
  op.leave_open(
      !op.flag("keepdims") && op.has(1) && op.rank(1) == 0,
      "SplitToSequence: keepdims=0 comes with a length, and onnxruntime does not ignore it"_contested);
  op.contest_sizes(op.has(1) && op.dims(1) == Dims{0},
                   "Split, SplitToSequence: the list of lengths is empty"_contested);
  if (op.has(1) && op.rank(1) > 0) return op.attribute_or_operand("split", 1).value_or(Ints{});
  const int64_t piece = op.has(1) ? op.in(1).index(0) : 1;
  op.require(piece >= 1, "the length of a piece must be at least 1, not {}", piece);
  if (!op.evaluation().running && fixed(size) / piece > kFoldLimit) throw NotStatic();
  limits().iterations.enforce(fixed(size) / piece);
  Ints lengths(fixed(size) / piece, piece);
  if (fixed(size) % piece != 0) lengths.push_back(fixed(size) % piece);
  return lengths;
}

void split_to_sequence(Parts& parts) {
  OpCall& op = parts.op();
  const int64_t axis = normalize_axis(op.integer("axis"), op.rank(0));
  const Ints lengths = piece_lengths(op, op.dims(0)[axis]);
  if (lengths.empty()) {
    op.require_equal(op.dims(0)[axis], 0, "the sum of the lengths and the split dimension");
    return parts.yield(
        {parts("SequenceEmpty", {}, {{"dtype", static_cast<int64_t>(parts.dtype(parts.operand(0)))}})});
  }
  std::vector<ValueId> pieces = parts.several("Split", {parts.operand(0), parts.list(lengths)},
                                              static_cast<int>(lengths.size()), {{"axis", axis}});
  if (!op.has(1) && !op.flag("keepdims")) {
    for (ValueId& piece : pieces) piece = parts("Squeeze", {piece, parts.list({axis})});
  }
  parts.yield({parts("SequenceConstruct", std::move(pieces))});
}

void concat_from_sequence(Parts& parts) {
  OpCall& op = parts.op();
  const int64_t count = std::ssize(items_of(op));
  op.require(count > 0, "the sequence is empty");
  std::vector<ValueId> pieces;
  for (int64_t i = 0; i < count; ++i) {
    const ValueId item =
        parts("SequenceAt", {parts.operand(0), parts.constant(Tensor::list({i}).reshaped({}))});
    pieces.push_back(op.flag("new_axis") ? parts.unsqueeze(item, {op.integer("axis")}) : item);
  }
  parts.yield({parts("Concat", std::move(pieces), {{"axis", op.integer("axis")}})});
}

/// A tensor or a sequence counts as an optional that holds it. A real optional has no type here.
void require_plain(const OpCall& op) {
  if (op.has(0) && op.dtype(0) == DType::Unknown) throw NotStatic();
}

void has_element(OpCall& op) {
  op.set_dims(0, {});
  require_plain(op);
  op.set(0, Tensor::scalar(DType::Bool, op.has(0) ? 1 : 0));
}

void get_element(OpCall& op) {
  require_plain(op);
  op.result(0) = op.operand(0);
}

}  // namespace

OpList sequence_ops() {
  return {
      {"SequenceEmpty", "-> seq", "dtype:int=1", sequence_empty, nullptr, kFinite, 11},
      {"SequenceConstruct", "T:any* -> T:seq", "", sequence_construct, nullptr, kFinite, 11},
      {"SequenceLength", "seq~ -> i64", "", sequence_length, nullptr, 0, 11},
      {"SequenceAt", "T:seq, index! -> T", "", sequence_at, nullptr, kFinite, 11},
      {"SequenceInsert", "T:seq, T, index?! -> T:seq", "", sequence_insert, nullptr, kFinite, 11},
      {"SequenceErase", "T:seq, index?! -> T:seq", "", sequence_erase, nullptr, kFinite, 11},
      composite("SplitToSequence", "T:any, index?! -> T:seq", "axis:int=0 keepdims:int=1", split_to_sequence,
                11),
      composite("ConcatFromSequence", "T:seq -> T", "axis:int new_axis:int=0", concat_from_sequence, 11,
                kUnchecked),
      {"OptionalHasElement", "all? -> bool", "", has_element, nullptr, 0, 18},
      {"OptionalGetElement", "T:all -> T", "", get_element, nullptr, kFinite, 18},
  };
}

}  // namespace passproof
