#include "harness/passes/refusals.h"

#include <algorithm>
#include <array>

#include "core/support/strings.h"

namespace passproof {

Attempt with_known_refusals(Attempt attempt) {
  const std::string complaint = lower_case(attempt.complaint);
  const auto says = [&](std::string_view phrase) { return complaint.find(phrase) != std::string::npos; };
  // Python words some complaints about a program alike, as in "unsupported operand type".
  constexpr std::array kSlips{"typeerror", "attributeerror", "keyerror",     "indexerror",
                              "nameerror", "valueerror",     "unicodeerror", "unsupportedoperation"};
  constexpr std::array kRefusals{"notimplemented",   "not_implemented",   "not implemented",
                                 "unimplemented",    "unsupported",       "not supported",
                                 "does not support", "not yet supported", "higher than the checker",
                                 "passproof.decline"};
  if (attempt.end == Attempt::End::Crashed && std::ranges::any_of(kRefusals, says) &&
      std::ranges::none_of(kSlips, says))
    attempt.end = Attempt::End::Declined;
  return attempt;
}

}  // namespace passproof
