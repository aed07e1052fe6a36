#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "core/support/error.h"
#include "core/support/files.h"

namespace passproof {

/// A new folder among the temporary files, which goes with its contents when this object does.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string folder = (std::filesystem::temp_directory_path() / "passproof-XXXXXX").string();
    if (mkdtemp(folder.data()) == nullptr)
      throw InputError("{}: cannot create the folder: {}", folder, std::strerror(errno));
    path_ = folder;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace passproof
