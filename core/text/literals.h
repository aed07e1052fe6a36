// Types, tensors and attributes in the text form: each reader stands beside the writer that it inverts.
#pragma once

#include <string>

#include "core/ir/attribute.h"
#include "core/ir/type.h"
#include "core/text/lexer.h"

namespace passproof {

int64_t read_integer(Lexer& lexer, int64_t least = INT64_MIN, int64_t most = INT64_MAX);
/// A word or a string.
std::string read_name(Lexer& lexer);

Type read_type(Lexer& lexer);
std::string type_text(const Type& type);

bool at_tensor(const Lexer& lexer);
Tensor read_tensor(Lexer& lexer);
/// The elements of a tensor whose type is already known.
Tensor read_elements(Lexer& lexer, const Type& type);
std::string tensor_text(const Tensor& tensor);

/// `kind` is what the operator's definition expects, if it is known: it lets 1 stand for a float.
Attribute read_attribute(Lexer& lexer, std::string_view kind);
std::string attribute_text(const Attribute& attribute);

}  // namespace passproof
