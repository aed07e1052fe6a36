// NumPy's archives of named arrays, as numpy.savez and numpy.savez_compressed write them.
#pragma once

#include <map>
#include <string>

#include "core/ir/tensor.h"
#include "core/support/files.h"

namespace passproof {

/// Throws InputError. Nothing is unpickled, so an array of objects is an error too.
std::map<std::string, Tensor> read_npz(const Path& path);

}  // namespace passproof
