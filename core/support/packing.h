// Messages between processes of one machine: a list of fields, each after its length.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace passproof {

template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
Plain from_bytes(std::string_view bytes) {
  Plain value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

inline std::string pack(const std::vector<std::string_view>& fields) {
  std::string packed;
  for (const std::string_view field : fields) packed.append(bytes_of(uint64_t{field.size()})).append(field);
  return packed;
}

inline std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> fields;
  while (packed.size() >= sizeof(uint64_t)) {
    fields.emplace_back(packed.substr(sizeof(uint64_t), from_bytes<uint64_t>(packed)));
    packed.remove_prefix(sizeof(uint64_t) + fields.back().size());
  }
  return fields;
}

}  // namespace passproof
