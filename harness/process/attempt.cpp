#include "harness/process/attempt.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "core/support/strings.h"

namespace passproof {
namespace {

bool is_refusal(std::string_view words) {
  const std::string message = lower_case(words);
  const auto says = [&](std::string_view phrase) { return message.find(phrase) != std::string::npos; };
  // Python words some complaints about a program alike, and onnxruntime may lack a kernel for its own fusion.
  constexpr std::array kSlips{"typeerror", "attributeerror", "keyerror", "indexerror", "loads only with"};
  constexpr std::array kRefusals{"notimplemented",   "not_implemented",   "not implemented",
                                 "unimplemented",    "unsupported",       "not supported",
                                 "does not support", "not yet supported", "higher than the checker"};
  return std::ranges::any_of(kRefusals, says) && std::ranges::none_of(kSlips, says);
}

}  // namespace

std::string usual_python() {
  const char* chosen = std::getenv("PASSPROOF_PYTHON");
  return chosen != nullptr && *chosen != 0 ? chosen : "python3";
}

Attempt stopped_with(std::string message, std::string place, std::string log) {
  const Attempt::End end = is_refusal(message) ? Attempt::End::Declined : Attempt::End::Crashed;
  return {end, "", std::move(message), std::move(place), std::move(log)};
}

}  // namespace passproof
