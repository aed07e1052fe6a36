// Messages between processes of one machine: a list of fields, each after its length.
#pragma once

#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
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

/// A struct that can be sent has `auto fields() { return std::tie(...); }`.
template <class Record>
concept HasFields = requires(Record record) { record.fields(); };

/// Text as it is, a plain value as its bytes, and a list or a struct as its packed parts.
template <class Value>
std::string encode(const Value& value) {
  if constexpr (std::is_convertible_v<Value, std::string_view>) {
    return std::string(value);
  } else if constexpr (HasFields<Value>) {
    return std::apply([](const auto&... parts) { return pack({encode(parts)...}); },
                      const_cast<Value&>(value).fields());
  } else if constexpr (std::is_trivially_copyable_v<Value>) {
    return std::string(bytes_of(value));
  } else {
    std::string packed;
    for (const auto& item : value) packed += pack({encode(item)});
    return packed;
  }
}

template <class Value>
Value decode(std::string bytes) {  // NOLINT(performance-unnecessary-value-param): a string is moved out.
  if constexpr (std::is_same_v<Value, std::string>) {
    return bytes;
  } else if constexpr (HasFields<Value>) {
    Value value;
    std::vector<std::string> parts = unpack(bytes);
    size_t next = 0;
    std::apply([&]<class... Part>(Part&... own) { ((own = decode<Part>(std::move(parts.at(next++)))), ...); },
               value.fields());
    return value;
  } else if constexpr (std::is_trivially_copyable_v<Value>) {
    return from_bytes<Value>(bytes);
  } else {
    Value items;
    for (std::string& item : unpack(bytes))
      items.insert(items.end(), decode<std::ranges::range_value_t<Value>>(std::move(item)));
    return items;
  }
}

}  // namespace passproof
