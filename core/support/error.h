// The ways in which work on a graph can stop. They stay distinct because each leads to a different verdict.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "core/support/strings.h"

namespace passproof {

class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(printable(fmt::format(format, std::forward<Args>(args)...))) {}
};

/// A file or an argument that cannot be read or used.
class InputError : public Error {
  using Error::Error;
};

/// A graph that is wrong whatever its inputs are: a cycle, a dangling name, a bad attribute or type.
class InvalidGraph : public Error {
  using Error::Error;
};

/// An operator has no result on these operands: an index out of range, a failed broadcast.
class Undefined : public Error {
  using Error::Error;
};

/// The graph may well have a meaning, but passproof cannot compute it.
class Unsupported : public Error {
  using Error::Error;
};

/// A pass refused its input, and left it unchanged.
class PassError : public Error {
  using Error::Error;
};

}  // namespace passproof
