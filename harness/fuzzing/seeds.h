// Bytes rarely happen to be a file of some format, so the targets that read files start from good ones.
#pragma once

#include <string>

#include "core/support/files.h"

namespace passproof {

/// In bytes. 0 if the target reads a stream of choices, and no file.
int longest_file_for(const std::string& target);

/// Writes the first inputs of a target that reads files. `examples` is the project's folder `corpus`.
void write_seeds(const std::string& target, const Path& examples, const Path& folder);

}  // namespace passproof
