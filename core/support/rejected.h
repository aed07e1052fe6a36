#pragma once

#include "core/support/error.h"

namespace passproof::kernel {

/// A step that the kernel does not accept, or work that has outgrown its budget. Never a proof.
class Rejected : public Error {
 public:
  using Error::Error;
};

template <class... Args>
void demand(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw Rejected(message, std::forward<Args>(args)...);
}

}  // namespace passproof::kernel
