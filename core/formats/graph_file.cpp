#include "core/formats/graph_file.h"

#include "core/formats/onnx/onnx.h"
#include "core/formats/torch/torch.h"
#include "core/ops/aten/schema.h"
#include "core/ops/validate.h"
#include "core/support/error.h"

namespace passproof {
namespace {

std::string graph_extension(const Path& path) {
  std::string extension = extension_of(path);
  if (extension != ".onnx" && extension != ".ppg" && extension != ".pt2")
    throw InputError("{}: a graph file ends in .onnx, .pt2 or .ppg", path.string());
  return extension;
}

/// "FILE:LINE:COLUMN: cause" or "FILE: cause".
std::string located(const Path& path, std::string_view message) {
  const bool has_line = !message.empty() && message.find_first_not_of("0123456789") == message.find(':');
  return fmt::format("{}:{}{}", path.string(), has_line ? "" : " ", message);
}

}  // namespace

Document load_document(const Path& path) {
  const MappedFile file = extension_of(path) == ".pt2" ? map_file(path) : map_small_file(path);
  const std::string_view bytes = file.bytes();
  const std::string extension = graph_extension(path);
  try {
    Document document = extension == ".onnx"  ? Document{import_onnx(bytes, std::filesystem::absolute(path))}
                        : extension == ".pt2" ? Document{import_pt2(bytes)}
                                              : parse_document(bytes);
    validate(document.graph);
    return document;
  } catch (const InvalidGraph& error) {
    throw InvalidGraph("{}", located(path, error.what()));
  } catch (const Error& error) {
    throw InputError("{}", located(path, error.what()));
  }
}

void save_graph(const Graph& graph, const Path& path, const Path& source) {
  try {
    if (graph_extension(path) == ".pt2") throw Unsupported("passproof only reads .pt2 files");
    if (graph_extension(path) == ".onnx" && aten::is_aten(graph))
      throw Unsupported("ONNX does not have PyTorch's operators");
    if (graph_extension(path) == ".ppg") return write_file(path, to_text(graph));
    const std::string model = export_onnx(graph);
    write_file(
        path, extension_of(source) == ".onnx" ? with_annotations_of(map_file(source).bytes(), model) : model);
  } catch (const Unsupported& error) {
    throw Unsupported("{}: {}; write a .ppg file instead", path.string(), error.what());
  }
}

}  // namespace passproof
