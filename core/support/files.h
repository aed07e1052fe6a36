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
/// Writes to `destination_of` the name.
void write_file(const Path& name, std::string_view contents);
/// The file that a name or a link leads to. Throws InputError for a folder, a device or a protected file.
Path destination_of(const Path& path);
/// From now on, no file that this process has read may be replaced. A library leaves that to its caller.
void protect_files_read();

void make_folder(const Path& path);

/// In lower case, with its dot.
std::string extension_of(const Path& path);

/// Changes whenever the file does. Empty if it is no regular file.
std::string stamp_of(const Path& path);

}  // namespace passproof
