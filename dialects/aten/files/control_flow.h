// cond, while_loop and scan, which become If, Loop and Scan.
#pragma once

#include "dialects/aten/files/custom_calls.h"

namespace passproof::pt2 {

/// `read_body` gives a graph whose inputs have the types that the archive records.
using BodyReader = std::function<Graph(const Json& described)>;

/// Appends the call, and returns its results. Nothing for any other call, and for one with a body whose
/// writes cannot be followed.
std::optional<std::vector<ValueId>> add_control_flow(const Json& call, const BodyReader& read_body,
                                                     const Destination& into);

}  // namespace passproof::pt2
