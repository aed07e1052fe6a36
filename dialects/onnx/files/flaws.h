// What onnxruntime refuses in a model's file, although the graph that is read from it has a meaning.
#pragma once

#include <wire.pb.h>

#include <map>
#include <string>

namespace passproof {

/// As `Graph::flaws` holds them.
std::map<std::string, std::string> flaws_of(const onnx::ModelProto& model);

}  // namespace passproof
