#include "properties/search/sampled_run.h"

#include <algorithm>

#include "generators/inputs.h"
#include "properties/oracles/closeness.h"

namespace passproof::search {
namespace {

constexpr double kLenient = 16;

}  // namespace

void SampledRun::catch_up() {
  samples_.resize(joint_.graph().values.size());
  for (; next_ < joint_.graph().node_count(); ++next_) {
    const Node& node = joint_.node(next_);
    const auto is_ready = [&](ValueId operand) {
      return operand == kNone || samples_[operand].is_known() || samples_[operand].undefined;
    };
    if (!node.results.empty() &&
        std::ranges::all_of(node.results, [&](ValueId result) { return joint_.fact(result).is_known(); })) {
      for (const ValueId result : node.results) samples_[result] = joint_.fact(result);
    } else if (!node.is_parameter() && std::ranges::all_of(node.operands, is_ready)) {
      Evaluation run = start_run(kComparableRun);
      Facts results = apply(joint_.graph(), next_, samples_, run);
      for (size_t i = 0; i < results.size(); ++i) samples_[node.results[i]] = std::move(results[i]);
    }
  }
}

const Tensor& SampledRun::of(ValueId value) {
  catch_up();
  return samples_[value].value;
}

void SampledRun::suggest(ValueId value, ValueId like) {
  catch_up();
  if (!samples_[value].is_known()) samples_[value] = samples_[like];
}

void SampledRun::suggest(ValueId value, Tensor contents) {
  catch_up();
  samples_[value] = Fact::of(std::move(contents));
}

bool SampledRun::may_match(ValueId a, ValueId b) {
  const Tensor& x = of(a);
  const Tensor& y = of(b);
  return x && y ? are_close(x, y, kLenient) : may_be_equal(joint_.fact(a).type, joint_.fact(b).type);
}

}  // namespace passproof::search
