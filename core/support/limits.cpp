#include "core/support/limits.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "core/support/error.h"

namespace passproof {

Limit::Limit(const char* description, const char* environment_variable, int64_t standard)
    : what(description), variable(environment_variable), value(standard) {
  const char* setting = std::getenv(variable);
  if (setting == nullptr) return;
  const char* end = setting + std::string_view(setting).size();
  const auto parsed = std::from_chars(setting, end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < 1) {
    throw InputError("{} must be a positive whole number, not '{}'", variable, setting);
  }
}

void Limit::refuse(int64_t amount) const {
  throw Unsupported("{} {} are more than the limit of {}; set {} to raise it", amount, what, value, variable);
}

const Limits& limits() {
  static const Limits instance;
  return instance;
}

}  // namespace passproof
