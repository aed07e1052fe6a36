// NumPy's arrays, as numpy.save, numpy.savez and numpy.savez_compressed write them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/ir/tensor.h"
#include "core/support/files.h"

namespace passproof {

/// Throws InputError. Nothing is unpickled, so an array of objects is an error too.
Tensor read_npy(const Path& path);
/// The same. An array that is not wanted is only named, with no tensor.
std::map<std::string, Tensor> read_npz(const Path& path, const std::set<std::string>& wanted);

}  // namespace passproof
