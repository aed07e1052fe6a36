// passproof's C++ interface. docs/cpp.md is its manual.
#pragma once

#include "passproof/v1/check.h"
#include "passproof/v1/generate.h"
#include "passproof/v1/graph.h"
#include "passproof/v1/passes.h"

// The library's own classes have some of the same names, so the public ones live in a namespace apart.
namespace passproof {
using namespace v1;
}
