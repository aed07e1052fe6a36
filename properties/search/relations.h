// Where a value of AFTER equals none of BEFORE, it may be a view of one: sliced, padded, blocked, permuted,
// reshaped or scaled. The run suggests the view, the kernel adds it to the miter, and an ordinary lemma shows
// the two equal. The next lemma starts from the view, so a relation is carried through a few operators at a
// time.
#pragma once

#include "properties/kernel/kernel.h"
#include "properties/search/sampled_run.h"
#include "properties/search/views.h"

namespace passproof::search {

/// Whether a view may have fewer elements than its source.
enum class Pieces : uint8_t { None, Too };

class Relations {
 public:
  Relations(kernel::Kernel& kernel, SampledRun& run) : kernel_(kernel), run_(run) {}

  /// Notes a value of BEFORE.
  void offer(ValueId value);
  /// A view that looks like AFTER's value, of one that BEFORE makes soon after `anchor`. Else kNone.
  ValueId view_like(ValueId own, ValueId anchor, Pieces pieces);
  /// The value of BEFORE that this one is a view of, or else itself.
  ValueId source_of(ValueId value) const { return sources_.contains(value) ? sources_.at(value) : value; }

 private:
  const Dims& dims_of(ValueId value) const { return miter_.fact(value).type.dims.value(); }
  ValueId step(Op op, std::vector<ValueId> operands, Attributes attributes = {});
  ValueId list(const std::vector<int64_t>& numbers);
  ValueId sizes_of(ValueId value, const std::vector<int64_t>& axes);

  ValueId resized(ValueId source, const View& view, ValueId own);
  ValueId blocked(ValueId source, const View& view);
  ValueId scaled(ValueId source, double scale);
  ValueId derived(ValueId source, const std::vector<View>& views, ValueId own);

  kernel::Kernel& kernel_;
  const kernel::Miter& miter_ = kernel_.miter();
  SampledRun& run_;
  std::set<ValueId> offered_;
  std::set<ValueId> factors_;  ///< BEFORE's single numbers.
  std::map<ValueId, Contents> contents_;
  std::map<ValueId, ValueId> sources_;
};

}  // namespace passproof::search
