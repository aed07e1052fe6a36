#pragma once

#include <map>
#include <memory>
#include <string>

struct zip;

namespace passproof {

/// Its errors are InputErrors that do not name the file.
class Zip {
 public:
  /// The bytes must outlive it.
  explicit Zip(std::string_view bytes);

  /// Its members' positions, by name.
  const std::map<std::string, uint64_t>& members() const { return members_; }
  std::string read(const std::string& name) const;

 private:
  std::shared_ptr<zip> archive_;
  std::map<std::string, uint64_t> members_;
};

/// An archive of these members, by name, which are not compressed.
std::string zipped(const std::map<std::string, std::string_view>& members);

}  // namespace passproof
