#include "core/files/npz.h"

#include <charconv>

#include "core/files/zip.h"
#include "core/prim/loops.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

/// In the header's dictionary: what stands between the two marks that follow this key.
std::string_view header_field(std::string_view header, std::string_view key, char opening, char closing) {
  const size_t at = header.find(fmt::format("'{}':", key));
  const size_t start = at == std::string_view::npos ? at : header.find(opening, at + key.size() + 3);
  if (start == std::string_view::npos) throw InputError("its header has no '{}'", key);
  return header.substr(start + 1, header.find(closing, start + 1) - start - 1);
}

DType dtype_of_array(std::string_view code) {
  // That is all that NumPy records of the bfloat16 of ml_dtypes.
  if (code == "<V2" || code == "|V2") return DType::BF16;
  for (const DType dtype : {DType::F16, DType::F32, DType::F64, DType::I8, DType::I16, DType::I32, DType::I64,
                            DType::U8, DType::U16, DType::U32, DType::U64, DType::Bool}) {
    if (code ==
        fmt::format("{}{}{}", byte_width(dtype) == 1 ? '|' : '<', to_string(dtype)[0], byte_width(dtype)))
      return dtype;
  }
  throw InputError("its type is '{}', but only little-endian numbers and bools are read", code);
}

Tensor read_array(const std::string& bytes) {
  const size_t end = bytes.find('\n', 12);
  if (!bytes.starts_with("\x93NUMPY") || end == std::string::npos) throw InputError("it is no array");
  const std::string_view header = std::string_view(bytes).substr(0, end);
  Shape shape;
  for (std::string_view word : split(header_field(header, "shape", '(', ')'), ',')) {
    word.remove_prefix(word.starts_with(' ') ? 1 : 0);
    if (std::from_chars(word.begin(), word.end(), shape.emplace_back()).ec != std::errc())
      throw InputError("its shape is damaged");
  }
  Tensor stored = Tensor::from_bytes(dtype_of_array(header_field(header, "descr", '\'', '\'')), shape,
                                     bytes.substr(end + 1));
  if (header_field(header, "fortran_order", ' ', ',') != "True") return stored;
  Shape strides = strides_of({shape.rbegin(), shape.rend()});
  std::ranges::reverse(strides);
  Tensor by_row(stored.dtype(), shape);
  copy_strided(by_row, stored, 0, strides);
  return by_row;
}

Zip open_npz(const MappedFile& file, const Path& path) try {
  return Zip(file.bytes());
} catch (const InputError&) {
  throw InputError("{}: it cannot be read as an archive that numpy.savez wrote", path.string());
}

}  // namespace

Tensor read_npy(const Path& path) {
  const std::string bytes = read_file(path);
  try {
    return read_array(bytes);
  } catch (const Error& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

std::map<std::string, Tensor> read_npz(const Path& path, const std::set<std::string>& wanted) {
  const MappedFile file = map_file(path);
  const Zip archive = open_npz(file, path);
  std::map<std::string, Tensor> arrays;
  for (const auto& member : archive.members()) {
    const std::string name = Path(member.first).replace_extension().string();
    try {
      arrays[name] = wanted.contains(name) ? read_array(archive.read(member.first)) : Tensor();
    } catch (const Error& error) {
      throw InputError("{}: the array '{}': {}", path.string(), name, error.what());
    }
  }
  return arrays;
}

}  // namespace passproof
