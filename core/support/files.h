#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace passproof {

using Path = std::filesystem::path;

struct MappedFile {
  std::shared_ptr<const char> data;
  size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};

/// Errors of these three are InputErrors that name the file. The last two keep to the limit on a file's size.
MappedFile map_file(const Path& path);
MappedFile map_small_file(const Path& path);
std::string read_file(const Path& path);

/// Creates the folder if needed. Readers see the old contents or the new ones, never a part.
void write_file(const Path& path, std::string_view contents);

void make_folder(const Path& path);

/// In lower case, with its dot.
std::string extension_of(const Path& path);

/// Changes whenever the file does. Empty if it is no regular file.
std::string stamp_of(const Path& path);

}  // namespace passproof
