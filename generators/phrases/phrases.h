// A few calls of a dialect's operators, written in a notation with holes.
//
//   t=mul.Tensor(x=_, #); sub.Tensor(t, amax(t, keepdim=1))
//
// An argument that is not written is drawn. Calls nest, and `;` joins them.
//
//   _         any tensor                      <a,b+1>   one of that shape, where a letter is a small size
//   ~ or ~x   one that broadcasts with the    <..,a>    the same after some leading sizes
//             first operand, or with x        !<a>      a parameter; +<a> a positive one
//   =x        one just like x                 ?<a> ?~   of bools
//   #         a number                        ^n<a>     of positions below n
//   [a,2] @x  a list; the shape of x          f_ f<a>   of floats
//   {p|q}     either                          $D=p;     at the start: $D stands for p
#pragma once

#include <string_view>
#include <vector>
#include "generators/phrases/recipes.h"

namespace passproof {

/// Appends the phrase, with its holes filled, and returns the value of its last call. Its first tensor is
/// `subject`, unless that is kNone. Throws Error if the choices give no valid calls, and leaves what it
/// added.
ValueId add_phrase(const Recipes& recipes, TypedGraph& typed, std::string_view phrase, ValueId subject,
                   Choices& choices, const Profile& profile);

}  // namespace passproof
