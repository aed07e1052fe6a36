#include "properties/search/sampled_run.h"

#include <algorithm>

#include "core/support/clock.h"
#include "generators/inputs/inputs.h"
#include "properties/refuter/closeness.h"

namespace passproof::search {
namespace {

constexpr double kLenient = 16;
// A weight that is still rounded moves the results of its layer by up to a tenth or so.
constexpr double kLenientToWeights = 1500;

}  // namespace

void SampledRun::catch_up() {
  samples_.resize(miter_.graph().values.size());
  for (; next_ < miter_.graph().node_count(); ++next_) {
    const Node& node = miter_.node(next_);
    const auto is_ready = [&](ValueId operand) {
      return operand == kNone || samples_[operand].is_known() || samples_[operand].undefined;
    };
    if (!node.results.empty() &&
        std::ranges::all_of(node.results, [&](ValueId result) { return miter_.fact(result).is_known(); })) {
      for (const ValueId result : node.results) samples_[result] = miter_.fact(result);
    } else if (!node.is_parameter() && !is_out_of_time() && std::ranges::all_of(node.operands, is_ready)) {
      Evaluation run = start_run(kComparableRun);
      Facts results = apply(miter_.graph(), next_, samples_, run);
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

double SampledRun::leniency() const { return miter_.weights.empty() ? kLenient : kLenientToWeights; }

bool SampledRun::may_match(ValueId a, ValueId b) {
  const Tensor& x = of(a);
  const Tensor& y = of(b);
  return x && y ? are_close(x, y, leniency()) : may_be_equal(miter_.fact(a).type, miter_.fact(b).type);
}

}  // namespace passproof::search
