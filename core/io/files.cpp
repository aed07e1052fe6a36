#include "core/io/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/ir/error.h"

namespace passproof {

std::string read_file(const Path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    throw InputError("{}: is a folder, not a file", path.string());
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("{}: {}", path.string(), std::strerror(errno));
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

void make_folder(const Path& path) {
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  if (error) throw InputError("{}: cannot create the folder: {}", path.string(), error.message());
}

void write_file(const Path& path, std::string_view contents) {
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

}  // namespace passproof
