#include "api/linked_pass.h"

#include <cstdio>

#include "api/watch.h"
#include "harness/cases/isolated.h"

namespace passproof::v1 {

Attempt LinkedPass::call_here(std::string_view model) const {
  try {
    Attempt attempt;
    attempt.reached = v1::places_reached_by([&] { attempt.model = pass_(std::string(model)); });
    return attempt;
  } catch (const std::exception& error) {
    return stopped_with(fmt::format("throws: {}", error.what()), "", "");
  } catch (...) {
    return stopped_with("throws something that is no std::exception", "", "");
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
  Subprocess child(
      [&](const Subprocess::Send& send) {
        const Attempt attempt = call_here(model);
        std::fflush(stdout);
        send(encode(attempt));
      },
      call.is_quiet ? Subprocess::Noise::Hidden : Subprocess::Noise::Shown);
  if (const std::optional<std::string> message = child.receive(call.timeout)) return decode_attempt(*message);
  if (!child.timed_out())
    return {.end = Attempt::End::Crashed, .message = "dies with " + child.cause_of_death()};
  return {.end = Attempt::End::TimedOut,
          .message = fmt::format("does not finish within {:.3g} s", call.timeout),
          .hit_limit = true};
}

}  // namespace passproof::v1
