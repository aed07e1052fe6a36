#include "properties/refuter/samples.h"
#include "core/support/clock.h"

namespace passproof {
namespace {

constexpr int kTrialsAtAContestedPoint = 3;
// A few tenths of a second.
constexpr int64_t kWorkBudget = 20'000'000;

}  // namespace

const Sample* Samples::at(size_t index) {
  if (trials_ == 0 && samples_.empty() && sampling_.first &&
      input_mismatch(graph_, *sampling_.first).empty() &&
      meets_assumptions(graph_, *sampling_.first, sampling_.hints.assumptions)) {
    RunResult result = run(graph_, *sampling_.first, kComparableRun);
    if (!result.failure) samples_.push_back({*sampling_.first, std::move(result)});
  }
  // Every sample of the user's is run, whatever it costs.
  const auto has_room = [&] {
    return sampling_.trials > 0 && (trials_ < std::ssize(sampling_.hints.given) ||
                                    (trials_ < sampling_.trials && work_ < kWorkBudget));
  };
  while (index >= samples_.size() && has_room() && (samples_.empty() || !is_out_of_time())) {
    ++trials_;
    if (std::optional<Sample> sample = finder_.next()) {
      work_ += sample->result.work;
      samples_.push_back(*std::move(sample));
    } else if (samples_.empty() && finder_.failure() && finder_.failure()->unsupported &&
               (finder_.failure()->is_final() || trials_ >= kTrialsAtAContestedPoint)) {
      trials_ = sampling_.trials;
    }
  }
  return index < samples_.size() ? &samples_[index] : nullptr;
}

bool Samples::is_cheap() { return at(0) != nullptr && at(0)->result.work < kWorkBudget / 8; }

}  // namespace passproof
