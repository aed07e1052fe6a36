#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace passproof {

using Path = std::filesystem::path;

/// Errors are InputErrors that name the file.
std::string read_file(const Path& path);

/// Creates the folder if needed. Readers see the old contents or the new ones, never a part.
void write_file(const Path& path, std::string_view contents);

void make_folder(const Path& path);

}  // namespace passproof
