// Motifs are written as formulas, such as "Mul(x, Sigmoid(x)); Neg(x)", and many of them are built
// as near misses, with one term bent: another operator, operand, constant or attribute, or a second reader.
//
//   Op(a)       the operator's own recipe, which draws the attributes and the other operands
//   Op(a, b)    the operator on just these operands
//   Op'(a)      the latest Op again, with its attributes and other operands, but reading `a`
//   A|B         one of these; `unary`, `binary`, `compare`, `layout`, `reduce`, `row`, `window` and `any` are
//               one of that family. A word keeps its meaning through a formula; `unary2` is another word.
//   mean(a), max(a), sum(a)   reduce the same trailing axes, and keep them
//   swap(a)     transposes the last two axes
//   undo(a)     inverts the latest Transpose
//   back(a)     reshapes to the shape of x
//   x, y, z     values of one type; `p` is a bool of their shape, and `q` a constant of their type
//   k, s, v, c  a constant that suits the operand beside it: any, a scalar, along the last axis, along axis 1
//   n           zeros or ones, in any shape that broadcasts
//
// A term that is written twice is one value, and `@` is the term before the last semicolon.
#pragma once

#include <string_view>

#include "generators/recipes/draft.h"

namespace passproof {

/// Returns the value of the last term. Throws Error if the choices do not fit.
ValueId add_formula(Draft& draft, std::string_view formula);

}  // namespace passproof
