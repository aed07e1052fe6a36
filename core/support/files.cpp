#include "core/support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sys/stat.h>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>
#include <set>

#include "core/support/error.h"
#include "core/support/limits.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

/// By their stamps.
std::optional<std::set<std::string>> files_read;

}  // namespace

MappedFile map_file(const Path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported)
    throw InputError("{}: is a pipe or a device, not a file", path.string());
  if (error) throw InputError("{}: {}", path.string(), error.message());
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const size_t length = std::max<size_t>(size, 1);
  void* start = file < 0 ? MAP_FAILED : mmap(nullptr, length, PROT_READ, MAP_PRIVATE, file, 0);
  const int cause = errno;
  if (file >= 0) close(file);
  if (files_read) files_read->insert(stamp_of(path));
  if (start == MAP_FAILED) throw InputError("{}: {}", path.string(), std::strerror(cause));
  return {{static_cast<const char*>(start), [=](const char*) { munmap(start, length); }}, size};
}

MappedFile map_small_file(const Path& path) {
  std::error_code left_to_the_mapping;
  try {
    limits().file_bytes.enforce(static_cast<int64_t>(std::filesystem::file_size(path, left_to_the_mapping)));
  } catch (const Unsupported& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
  return map_file(path);
}

std::string read_file(const Path& path) { return std::string(map_small_file(path).bytes()); }

void make_folder(const Path& path) {
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  if (error) throw InputError("{}: cannot create the folder: {}", path.string(), error.message());
}

void protect_files_read() { files_read.emplace(); }

Path destination_of(const Path& path) {
  constexpr int kMostLinks = 40;
  Path target = path;
  std::error_code left_to_the_write;
  for (int links = 0; links < kMostLinks && is_symlink(target, left_to_the_write); ++links)
    target = target.parent_path() / read_symlink(target);
  const std::filesystem::file_status status = symlink_status(target, left_to_the_write);
  // A link under /proc leads to a pipe or a terminal without naming it.
  if (!path.has_filename() ||
      ((exists(status) || exists(path, left_to_the_write)) && !is_regular_file(status)))
    throw InputError("{}: that is a folder or a device, not a file", path.string());
  if (exists(status) && files_read && files_read->contains(stamp_of(target)))
    throw InputError("{}: that is an input, which an output may not replace; choose another name",
                     path.string());
  return target;
}

void write_file(const Path& name, std::string_view contents) {
  const Path path = destination_of(name);
  make_folder(path.parent_path());
  const Path draft = path.parent_path() / fmt::format(".{}.{}", path.filename().string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  std::error_code error(file ? 0 : errno, std::generic_category());
  if (!error) std::filesystem::rename(draft, path, error);
  if (!error) return;
  std::error_code ignored;
  std::filesystem::remove(draft, ignored);
  throw InputError("{}: cannot write: {}", path.string(), error.message());
}

std::string extension_of(const Path& path) { return lower_case(path.extension().string()); }

std::string stamp_of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace passproof
