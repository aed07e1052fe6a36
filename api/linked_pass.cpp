#include "api/linked_pass.h"

#include <cstdio>

#include "api/watch.h"
#include "core/support/packing.h"
#include "harness/cases/isolated.h"

namespace passproof::v1 {

Attempt LinkedPass::call_here(std::string_view model) const {
  try {
    Attempt attempt;
    attempt.reached = v1::places_reached_by([&] { attempt.model = pass_(std::string(model)); });
    return attempt;
  } catch (const std::exception& error) {
    const bool declines = dynamic_cast<const Decline*>(&error) != nullptr;
    return {.end = declines ? Attempt::End::Declined : Attempt::End::Crashed,
            .action = "throws:",
            .complaint = error.what()};
  } catch (...) {
    return {.end = Attempt::End::Crashed, .action = "throws something that is no std::exception"};
  }
}

Attempt LinkedPass::optimize(std::string_view model, const Call& call) {
  if (!is_forked || call.is_disposable) {
    Attempt attempt = call_here(model);
    std::fflush(stdout);
    return attempt;
  }
  // What the pass prints must come out, and what was printed before must not do so twice.
  std::fflush(stdout);
  Worker child(
      [&](const Channel& channel) {
        const Attempt attempt = call_here(model);
        std::fflush(stdout);
        channel.send(encode(attempt));
      },
      call.is_quiet ? Worker::Noise::Hidden : Worker::Noise::Shown);
  const std::optional<std::string> message = child.receive(call.timeout);
  return message ? decode<Attempt>(*message) : attempt_of(child);
}

}  // namespace passproof::v1
