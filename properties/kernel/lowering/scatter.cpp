// Rules for operators that write at computed positions.

#include "core/prim/loops.h"
#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

constexpr int64_t kMostChainedUpdates = 256;

/// The updates that may reach one element. A place is a position within `places()`.
struct Updates {
  Site& site;
  bool has_tuples = site.op.node().is(prim::ScatterND);

  int axis() const { return normalize_axis(site.op.integer("axis"), site.op.rank(0)); }
  int64_t depth() const { return fixed(site.op.dims(1).back()); }

  Dims places() const {
    const Dims& indices = site.op.dims(1);
    return has_tuples ? Dims(indices.begin(), indices.end() - 1) : Dims{indices[axis()]};
  }

  TermList position(TermList place) const {
    if (has_tuples) {
      place.insert(place.end(), site.at.begin() + depth(), site.at.end());
      return place;
    }
    TermList along = site.at;
    along[axis()] = place[0];
    return along;
  }

  Term value(const TermList& place) const { return site.operand(2, position(place)); }

  Term hits(const TermList& place) const {
    Term all = site.terms.truth(true);
    if (has_tuples) {
      TermList coordinate = place;
      coordinate.emplace_back();
      for (int64_t i = 0; i < depth(); ++i) {
        coordinate.back() = site.terms.index(i);
        all = both(all, equal(site.at[i], site.indexed(coordinate, site.dims[i])));
      }
      return all;
    }
    // The indices may cover only a corner of the data.
    for (int i = 0; i < std::ssize(site.dims); ++i) {
      const Dim& covered = site.op.dims(1)[i];
      if (i != axis() && covered != site.dims[i]) all = both(all, within(site.at[i], site.size(covered)));
    }
    return both(all, equal(site.at[axis()], site.indexed(position(place), site.dims[axis()])));
  }
};

Term scatter(Site& site) {
  const Updates updates{site};
  const std::string reduction = site.op.has("reduction") ? std::string(site.op.text("reduction")) : "none";
  // ONNX leaves the order of the updates open, which only reals and integers do not mind.
  const bool has_laws = is_integer(site.type) || (is_float(site.type) && site.is_real());
  if (reduction == "mean" || (reduction != "none" && !has_laws)) throw NotStatic();
  Term result = site.operand(0, site.at);
  if (reduction == "add") {
    const auto value = [&](const TermList& place) { return updates.value(place); };
    const auto hits = [&](const TermList& place) { return updates.hits(place); };
    return site.add(result, site.reduce(Kind::Sum, updates.places(), value, hits));
  }
  const std::optional<Shape> places = Type{site.type, updates.places()}.static_shape();
  if (!places || element_count(*places) > kMostChainedUpdates) throw NotStatic();
  for_each_index(*places, [&](const Index& index, int64_t) {
    const TermList place = site.lowering.sizes({index.begin(), index.end()});
    const Term hit = updates.hits(place);
    const Term value = updates.value(place);
    const Term updated = reduction == "none" ? value
                         : reduction == "mul"
                             ? site.multiply(result, value)
                             : site.extreme(reduction == "max" ? Kind::Max : Kind::Min, result, value);
    result = choose(hit, updated, result);
  });
  return result;
}

}  // namespace

// Updates that are equal as reals may be rounded differently, so it takes one value, or one place.
Term updates_agree(Site& site) {
  const Updates updates{site};
  const TermList one = site.lowering.variables(updates.places());
  const TermList other = site.lowering.variables(updates.places());
  Term is_same_place = site.terms.truth(true);
  for (size_t axis = 0; axis < one.size(); ++axis)
    is_same_place = both(is_same_place, equal(one[axis], other[axis]));
  const Term value = updates.value(one);
  if (value == updates.value(other)) return site.terms.truth(true);
  const Term first_hits = updates.hits(one);
  return implies(both(first_hits, updates.hits(other)), is_same_place);
}

LoweringRules scatter_rules() { return {{prim::ScatterElements, {scatter}}, {prim::ScatterND, {scatter}}}; }

}  // namespace passproof::kernel
