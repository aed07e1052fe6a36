// Between the public types and the library's own.
#pragma once

#include <string>

#include "core/ir/graph.h"
#include "core/support/error.h"
#include "passproof/v1/graph.h"

namespace passproof::v1 {

/// In this namespace a bare `Graph` is the public one.
namespace own = ::passproof;

/// Does `work`, and lets only the public Error out of it.
template <class Work>
auto publicly(Work work) {
  try {
    return work();
  } catch (const own::Error& error) {
    throw Error(error.what());
  }
}

Tensor to_public(const own::Tensor& tensor);
own::Tensor to_own(const Tensor& tensor);

/// Nothing for a kind that only unknown operators have.
std::optional<Attribute> to_public(const own::Attribute& attribute);
own::Attribute to_own(const Attribute& attribute);

/// As an operator's definition names it: "int", "floats".
std::string_view kind_of(const Attribute& attribute);

/// The domain and the operator in "Relu" or "acme::Swish".
std::pair<std::string, std::string> split_op(std::string_view op);

}  // namespace passproof::v1
