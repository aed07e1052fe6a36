#include "properties/kernel/lowering/lowering.h"

#include <algorithm>
#include <cmath>

#include "core/ir/queries.h"
#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

constexpr int64_t kLargestScanned = 1 << 16;

/// Gives a flag another value while it exists.
class Setting {
 public:
  Setting(bool& flag, bool value) : flag_(flag), outer_(std::exchange(flag, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { flag_ = outer_; }

 private:
  bool& flag_;
  bool outer_;
};

/// What all elements of a table have in common.
void note_range(Symbol& symbol) {
  const Tensor& table = symbol.table;
  std::swap(symbol.least, symbol.most);
  for (int64_t at = 0; symbol.sort == kInt && at < table.size(); ++at)
    std::tie(symbol.least, symbol.most) =
        std::pair(std::min(symbol.least, table.integer(at)), std::max(symbol.most, table.integer(at)));
  // Of a weight, which has both signs, it is seldom worth knowing that it has no zero.
  symbol.has_no_zero = symbol.sort == kReal;
  for (int64_t at = 0; symbol.sort == kReal && at < table.size(); ++at) {
    symbol.least = table.real(at) < 0 ? -1 : symbol.least;
    symbol.most = table.real(at) > 0 ? 1 : symbol.most;
    symbol.has_no_zero = symbol.has_no_zero && table.real(at) != 0 &&
                         (symbol.least == 0 || symbol.most == 0 || table.size() <= kLargestScanned);
    if (symbol.least < 0 && symbol.most > 0 && !symbol.has_no_zero) return;
  }
}

/// A composite with several roundings may be computed in any order, and in a wider type.
bool rounds_as_it_likes(const Scope& scope, NodeId id) {
  const auto on_floats = [&](const Scope& within, const Node& node) {
    return !node.operands.empty() && node.operands[0] != kNone &&
           is_float(within.fact(node.operands[0]).type.dtype);
  };
  const Scope* parts = scope.parts(id);
  if (parts == nullptr) return rule_for(scope.node(id).def)->is_inexact && on_floats(scope, scope.node(id));
  // A fused kernel also has its own ways with NaN and infinities.
  if (scope.node(id).def->has(kFused)) return true;
  // Where a bound is missing, a runtime stops an infinity at the largest number.
  if (scope.node(id).is(prim::Clip) && on_floats(scope, scope.node(id)) && scope.node(id).opset >= 11 &&
      std::ranges::count_if(scope.node(id).operands, [](ValueId bound) { return bound != kNone; }) < 3)
    return true;
  int roundings = 0;
  for (NodeId part = 0; part < parts->graph().node_count(); ++part) {
    const Node& node = parts->node(part);
    const bool is_lowered = parts->parts(part) != nullptr || rule_for(node.def) != nullptr;
    if (is_lowered && rounds_as_it_likes(*parts, part)) return true;
    roundings += (node.def->has(kRounds) || node.def->parts != nullptr) && on_floats(*parts, node) &&
                         !node.is(prim::Clip)
                     ? 1
                     : 0;
  }
  return roundings > 1;
}

/// Of an operator that gives positions along an axis, which is never empty: its length.
std::optional<Dim> length_indexed_by(const Scope& scope, ValueId value) {
  const Node& source = scope.graph().producer(value);
  const bool gives_positions = source.is(prim::ArgMax) || source.is(prim::ArgMin) ||
                               (source.is(prim::TopK) && scope.graph().values[value].index == 1);
  if (!gives_positions || scope.fact(value).contested || !scope.fact(source.operands[0]).type.dims)
    return std::nullopt;
  const OpCall op = scope.call(scope.producer(value));
  const Dim& length = op.dims(0)[normalize_axis(op.integer("axis"), op.rank(0))];
  return length.least() > 0 ? std::optional(length) : std::nullopt;
}

bool is_from_sizes(const Scope& scope, ValueId value) {
  const Node& source = scope.graph().producer(value);
  return !is_float(scope.fact(value).type.dtype) ||
         (source.is_operator() && std::ranges::all_of(source.operands, [&](ValueId operand) {
            return operand == kNone || is_from_sizes(scope, operand);
          }));
}

}  // namespace

const LoweringRule* rule_for(const OpDef* def) {
  static const LoweringRules rules = [] {
    LoweringRules all = elementwise_rules();
    all.merge(layout_rules());
    all.merge(reduction_rules());
    all.merge(scatter_rules());
    return all;
  }();
  static const LoweringRule call{lower_as_call};
  if (def == nullptr || !def->domain.empty()) return nullptr;
  const auto found = rules.find(def->name);
  return found != rules.end() ? &found->second : def->has(kElementwise) ? &call : nullptr;
}

bool is_uniform(const Tensor& tensor) {
  const size_t width = byte_width(tensor.dtype());
  const std::string_view bytes = tensor.bytes();
  return tensor.size() > 0 && bytes.substr(width) == bytes.substr(0, bytes.size() - width);
}

Sort Lowering::sort_of(DType type) const {
  demand(is_computable(type) && !is_minifloat(type), "proofs do not compute on {}", to_string(type));
  return type == DType::Bool ? kBool : is_integer(type) ? kInt : floats == Floats::Real ? kReal : type;
}

/// Names count up in the order of first use, so that a certificate can refer to them.
std::string Lowering::name_for(char letter, const std::string& key) {
  return names_.try_emplace({letter, key}, letter + std::to_string(names_.size())).first->second;
}

Term Lowering::symbol(Symbol symbol, DType type, TermList args) {
  symbol.sort = sort_of(type);
  if (is_integer(type))
    std::tie(symbol.least, symbol.most) = std::pair(lowest_integer(type), highest_integer(type));
  if (symbol.role == kTable && is_number(symbol.sort) && !terms.knows(symbol.name)) note_range(symbol);
  return terms.apply(std::move(symbol), std::move(args));
}

Term Lowering::size(const Dim& dim) {
  using Form = Dim::Atom::Kind;
  const auto convert = [&](const Dim::Atom& atom) {
    if (atom.kind == Form::Symbol || atom.kind == Form::Unknown) {
      return terms.apply({kSize,
                          name_for('n', atom.key),
                          kInt,
                          {},
                          atom.name.empty() ? "?" : atom.name,
                          atom.least,
                          atom.most},
                         {});
    }
    const Term a = size(atom.left);
    const Term b = size(atom.right);
    if (atom.kind == Form::Broadcast) return choose(equal(a, terms.index(1)), b, a);
    return atom.kind == Form::FloorDiv ? quotient(a, b)
           : atom.kind == Form::Min    ? minimum(a, b)
                                       : maximum(a, b);
  };
  Term total = terms.index(dim.constant());
  for (const Dim::Term& term : dim.terms()) {
    Term part = terms.index(term.coefficient);
    for (const auto& atom : term.factors) part = part * convert(*atom);
    total = total + part;
  }
  return total;
}

TermList Lowering::sizes(const Dims& dims) {
  TermList list;
  for (const Dim& dim : dims) list.push_back(size(dim));
  return list;
}

TermList Lowering::variables(const Dims& extents) {
  TermList list = sizes(extents);
  for (Term& entry : list) entry = terms.variable(entry);
  return list;
}

Term Lowering::number(DType type, double value) {
  const Sort sort = sort_of(type);
  if (sort == kBool) return terms.truth(value != 0);
  if (is_float(sort) && (std::isnan(value) || round_to(type, value) == value)) return terms.ieee(sort, value);
  if (is_float(sort) || std::isnan(value))
    return symbol({kValue,
                   name_for('v', fmt::format("{} {:a}", to_string(type), value)),
                   sort,
                   {},
                   fmt::format("{}", value)},
                  type, {});
  if (!std::isinf(value)) return terms.number(sort, value);
  return symbol({kInfinity, value > 0 ? "inf" : "minus.inf", sort, {}, value > 0 ? "inf" : "-inf"}, type, {});
}

// Over the reals, a number other than 0 and 1 is a table too, so that a fold can name it.
Term Lowering::constant(const Tensor& tensor, const TermList& position, const std::string& name) {
  const DType type = tensor.dtype();
  if (tensor.size() == 0) return number(type, 0);
  if (is_uniform(tensor)) {
    const double value = tensor.real(0);
    if (is_integer(type)) return terms.index(tensor.integer(0));
    if (sort_of(type) != kReal || !std::isfinite(value) || value == 0 || std::abs(value) == 1)
      return number(type, value);
    const Term magnitude = symbol({kTable,
                                   name_for('c', fmt::format("{:a}", std::abs(value))),
                                   kReal,
                                   {},
                                   fmt::format("{:g}", std::abs(value)),
                                   0,
                                   0,
                                   Tensor::scalar(DType::F64, std::abs(value))},
                                  type, {});
    return value < 0 ? magnitude * -1 : magnitude;
  }
  const auto is_same = [&](const Tensor& other) {
    return other.shape() == tensor.shape() && other.dtype() == type &&
           (other.bytes().data() == tensor.bytes().data() || other == tensor);
  };
  const auto known = std::ranges::find_if(tables_, is_same);
  const std::string key = std::to_string(known - tables_.begin());
  // A table with an infinity or a NaN in it is no table of reals.
  const bool is_new = known == tables_.end();
  if (is_new) tables_.push_back(tensor);
  const bool is_opaque =
      is_new ? sort_of(type) == kReal && !is_finite(tensor) : names_.contains({'v', "table " + key});
  return symbol({is_opaque ? kValue : kTable,
                 is_opaque ? name_for('v', "table " + key) : name_for('c', key),
                 kReal,
                 {},
                 name.empty() ? "a constant" : name,
                 0,
                 0,
                 tensor},
                type, position);
}

Term Lowering::function(std::string_view op, DType type, TermList operands, const Attributes& attributes) {
  const auto is_real = [](Term operand) { return operand->sort == kReal; };
  std::string name = reads_bits_ ? fmt::format("{}.bits.{}", op, to_string(type)) : std::string(op);
  if (sort_of(type) != kReal || !std::ranges::all_of(operands, is_real)) {
    for (const Term operand : operands)
      name += "." + (operand->sort == kReal ? "real" : to_string(operand->sort));
    name += "." + to_string(is_float(type) && floats == Floats::Real ? DType::F64 : type);
  }
  // No elementwise operator has changed its meaning between opsets.
  if (!attributes.empty()) {
    const auto known = std::ranges::find_if(
        attributes_, [&](const Attributes& other) { return identical(other, attributes); });
    name += fmt::format(".{}", known - attributes_.begin());
    if (known == attributes_.end()) attributes_.push_back(attributes);
  }
  return symbol({kFunction, name, kReal, {}, std::string(op.substr(0, op.find('.')))}, type,
                std::move(operands));
}

Term Lowering::cast_function(DType from, DType to, Term operand) {
  const std::string name = fmt::format("Cast.{}.{}", to_string(from), to_string(to));
  return symbol({.role = kFunction, .name = name, .meaning = to_string(to), .from = from, .to = to}, to,
                {operand});
}

Term Lowering::condition_named(const std::string& name, const TermList& position) {
  return symbol({kValue, name, kBool, {}, name}, DType::Bool, position);
}

bool Lowering::may_fold_in(const Scope& scope, NodeId reader) const {
  if (scope.outer() != nullptr) return may_fold_in(*scope.outer(), scope.owner());
  return floats == Floats::Real && !reads_bits_ && !miter_.is_old(reader);
}

Term Lowering::stored(const Scope& scope, NodeId reader, int slot, const Tensor& bits, DType rounded_in,
                      const TermList& position) {
  const ValueId value = slot == kNone ? reader : scope.node(reader).operands[slot];
  const std::string key = fmt::format("{} {} {}", static_cast<const void*>(&scope), reader, slot);
  const bool is_number = is_uniform(bits);
  const bool is_new = !names_.contains({'k', key});
  const std::string& name = scope.graph().values[value].name;
  if (is_new && (bits.size() == 0 || (is_number && (bits.real(0) == 0 || std::abs(bits.real(0)) == 1)) ||
                 !is_finite(bits)))
    return constant(bits, position, name);
  const Term read = symbol({kStored,
                            name_for('k', key),
                            kReal,
                            {},
                            name.empty() ? fmt::format("{:g}", std::abs(bits.real(0))) : name,
                            0,
                            0,
                            is_number ? Tensor::scalar(DType::F64, std::abs(bits.real(0))) : bits,
                            DType::Unknown,
                            rounded_in},
                           bits.dtype(), is_number ? TermList() : position);
  return is_number && bits.real(0) < 0 ? read * -1 : read;
}

Term Lowering::as_stored(ValueId value, const TermList& position) {
  const Tensor& bits = miter_.fact(value).value;
  if (!miter_.is_literal(value) || sort_of(bits.dtype()) != kReal) return at(value, position);
  return stored(miter_, value, kNone, bits, bits.dtype(), position);
}

Term Lowering::operand(const Scope& scope, NodeId reader, int slot, const TermList& position, bool may_fold) {
  const ValueId value = scope.node(reader).operands[slot];
  const Node& source = scope.graph().producer(value);
  const DType type = scope.fact(value).type.dtype;
  if (floats == Floats::Real && !reads_bits_ && is_float(type) && scope.parts(reader) == nullptr &&
      (scope.decides(reader) || !may_fold) && !scope.varies(value)) {
    const Setting setting(reads_bits_, true);
    return at(scope, value, position);
  }
  if (source.is_parameter() && scope.outer() != nullptr)
    return operand(*scope.outer(), scope.owner(), scope.slot_of(value), position, may_fold);
  // A definition may also compute a number from sizes, as Attention does its scale.
  const Tensor& bits = scope.fact(value).value;
  const bool is_constant = source.is_constant() || (scope.outer() != nullptr && bits && bits.size() == 1 &&
                                                    is_from_sizes(scope, value));
  if (!is_constant || !is_float(type) || !may_fold || !may_fold_in(scope, reader))
    return at(scope, value, position);
  const std::optional<double> number = scope.unrounded(value);
  if (!number) return stored(scope, reader, slot, bits, type, position);
  // An attribute is an f32, whatever the tensors are.
  const bool is_attribute =
      round_to(DType::F32, *number) == *number && (round_to(type, *number) != *number || type == DType::F64);
  return stored(scope, value, kNone, Tensor::scalar(DType::F64, *number), is_attribute ? DType::F32 : type,
                {});
}

Term Lowering::at(const Scope& scope, ValueId value, const TermList& position) {
  std::tuple key(&scope, value, position, reads_bits_, is_in_a_constant_);
  if (const auto known = lowered_.find(key); known != lowered_.end()) return known->second;
  const Term element = lower(scope, value, position);
  return lowered_[std::move(key)] = element;
}

Term Lowering::lower(const Scope& scope, ValueId value, const TermList& position) {
  const Fact& fact = scope.fact(value);
  const Node& source = scope.graph().producer(value);
  const DType type = fact.type.dtype;
  const std::string& name = scope.graph().values[value].name;
  demand(is_computable(type) && !fact.type.is_sequence && fact.type.dims &&
             fact.type.dims->size() == position.size(),
         "the rank or the element type of '{}' cannot be inferred", name);
  if (source.is_parameter() && scope.outer() != nullptr)
    return operand(*scope.outer(), scope.owner(), scope.slot_of(value), position);
  if (const std::optional<double> exact = is_float(type) ? scope.unrounded(value) : std::nullopt)
    return floats == Floats::Real ? constant(Tensor::scalar(DType::F64, *exact), {}, "")
                                  : number(type, *exact);
  if (source.is_constant() ||
      (fact.value && (reads_bits_ || !is_float(type) || scope.decides(scope.producer(value)))))
    return constant(fact.value, position, name);
  if (fact.elements && !fact.elements->empty()) {
    Term offset = terms.index(0);
    for (size_t axis = 0; axis < position.size(); ++axis)
      offset = offset * size((*fact.type.dims)[axis]) + position[axis];
    Term chosen = size(fact.elements->front());
    for (int64_t i = 1; i < std::ssize(*fact.elements); ++i) {
      const Term is_reached = non_negative(offset - i);
      chosen = choose(is_reached, size((*fact.elements)[i]), chosen);
    }
    return type == DType::Bool ? positive(chosen) : chosen;
  }
  if (scope.outer() != nullptr) return by_rule(scope, value, position);
  if (!opened_.contains(value)) {
    // Its bits need not be the real that it stands for.
    const std::string key = std::to_string(value) + (reads_bits_ && is_float(type) ? ".bits" : "");
    const Term read =
        symbol({kValue, name_for('v', key), kReal, {}, describe_value(scope.graph(), value)}, type, position);
    values_[read->tag] = value;
    if (const std::optional<Dim> length = length_indexed_by(miter_, value))
      return minimum(maximum(read, terms.index(0)), size(*length - 1));
    return miter_.ranges.contains(value) ? within_range(read, type, miter_.ranges.at(value)) : read;
  }
  if (fact.value && floats == Floats::Real && !is_in_a_constant_) exact_constants.insert(value);
  const Setting setting(is_in_a_constant_, static_cast<bool>(fact.value));
  const Term element = by_rule(scope, value, position);
  if (source.def->has(kBounded) && trusts_bounds) bounded_.insert(element);
  // Under `exact`, only the same operator on the same terms is known to give the same bits.
  if (floats != Floats::Exact || !rounds_as_it_likes(scope, scope.producer(value))) return element;
  // A runtime may skip an operator's own padding, where it would add and multiply the zeros of a Pad.
  Attributes padding;
  for (const char* key : {"pads", "auto_pad"}) {
    const auto given = source.attributes.find(key);
    if (given != source.attributes.end()) padding.insert(*given);
  }
  return function(source.op + ".whole", type, {element}, padding);
}

// An element that keeps its bounds equals itself clamped to them.
Term Lowering::within_range(Term element, DType type, std::pair<long double, long double> range) {
  if (!is_number(element->sort)) return element;
  const auto bound = [&](long double limit) {
    return is_integer(type) ? terms.index(static_cast<Wide>(std::clamp(limit, -0x1p64L, 0x1p64L)))
                            : terms.number(kReal, static_cast<double>(limit));
  };
  if (is_integer(type)) range = {std::ceil(range.first), std::floor(range.second)};
  if (std::isfinite(range.first)) element = maximum(element, bound(range.first));
  return std::isfinite(range.second) ? minimum(element, bound(range.second)) : element;
}

bool Lowering::is_total(const Scope& scope, ValueId value) const {
  return &scope == &miter_ && miter_.lack(value) == Lack::Never;
}

Term Lowering::by_rule(const Scope& scope, ValueId value, const TermList& position) {
  const NodeId id = scope.producer(value);
  const int index = scope.graph().values[value].index;
  demand(!scope.fact(value).contested, "{} is contested", describe(scope.graph(), id));
  if (const Scope* parts = scope.parts(id)) return at(*parts, parts->graph().outputs[index].value, position);
  const LoweringRule* rule = rule_for(scope.node(id).def);
  const Type& type = scope.fact(value).type;
  if (rule == nullptr || !type.dims) throw Rejected("proofs do not know what {} computes", scope.node(id).op);
  try {
    Site site{*this, terms, scope, id, scope.call(id), index, type.dtype, *type.dims, position};
    const Term element = rule->lower(site);
    demand(element->sort == sort_of(type.dtype), "the lowering of {} has the wrong sort", scope.node(id).op);
    return element;
  } catch (const NotStatic&) {
    throw Rejected("proofs do not know what this form of {} computes", scope.node(id).op);
  } catch (const Undefined& error) {
    throw Rejected("{}", error.what());
  } catch (const Unsupported& error) {
    throw Rejected("{}", error.what());
  }
}

TermList Site::stretched(std::span<const Term> position, std::span<const Dim> whole,
                         std::span<const Dim> part) const {
  TermList indices;
  for (size_t axis = 0, lead = whole.size() - part.size(); axis < part.size(); ++axis) {
    const Term index = position[lead + axis];
    indices.push_back(part[axis] == 1                    ? terms.index(0)
                      : part[axis] == whole[lead + axis] ? index
                                                         : minimum(index, size(part[axis] - 1)));
  }
  return indices;
}

std::string_view proof_support(const OpDef& def) {
  if (def.name == prim::Call || def.name == prim::Case || def.name == prim::If) return "inlined";
  if (def.name == prim::Loop) return "by induction";
  const bool is_followed =
      def.name == prim::Shape || def.name == prim::Size || def.name == prim::SequenceConstruct;
  return def.parts != nullptr ? "by parts" : rule_for(&def) != nullptr || is_followed ? "lowered" : "matched";
}

}  // namespace passproof::kernel
