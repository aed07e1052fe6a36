#include "core/files/zip.h"

#include <zip.h>

#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof {

Zip::Zip(std::string_view bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_t* archive = source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    throw InputError("it is no zip archive, or is cut short");
  }
  archive_.reset(archive, zip_discard);
  zip_stat_t member;
  for (zip_uint64_t number = 0; zip_stat_index(archive, number, 0, &member) == 0; ++number)
    members_.emplace(member.name, number);
}

std::string Zip::read(const std::string& name) const {
  zip_stat_t member;
  if (!members_.contains(name) || zip_stat_index(archive_.get(), members_.at(name), 0, &member) != 0)
    throw InputError("its member '{}' is missing", name);
  limits().tensor_bytes.enforce(static_cast<int64_t>(std::min<uint64_t>(member.size, INT64_MAX)));
  std::string bytes(member.size, '\0');
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive_.get(), member.index, 0), zip_fclose);
  // The checksum is compared on reading past the end.
  if (!file || zip_fread(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      zip_fread(file.get(), &bytes[bytes.size()], 1) != 0)
    throw InputError("its member '{}' is damaged", name);
  return bytes;
}

std::string zipped(const std::map<std::string, std::string_view>& members) {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  // Closing the archive gives up one reference.
  zip_source_keep(buffer.get());
  zip_t* archive = zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index =
        zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  }
  zip_stat_t written;
  if (zip_close(archive) != 0 || zip_source_stat(buffer.get(), &written) != 0 ||
      zip_source_open(buffer.get()) != 0)
    throw std::runtime_error("cannot make a zip archive");
  std::string bytes(written.size, '\0');
  zip_source_read(buffer.get(), bytes.data(), bytes.size());
  return bytes;
}

}  // namespace passproof
