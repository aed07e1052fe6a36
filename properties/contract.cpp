#include "properties/contract.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {

std::string Contract::flags() const {
  std::string text = name().empty() ? "" : " --floats " + name();
  for (const std::string& flag : assumptions.flags())
    text +=
        fmt::format(" {} {}", flag.substr(0, flag.find(' ')), shell_word(flag.substr(flag.find(' ') + 1)));
  if (empty_dims == EmptyDims::Included) text += " --empty-dims";
  if (meanings.world > 0) text += fmt::format(" --world {}", meanings.world);
  if (rtol != 0) text += fmt::format(" --rtol {}", rtol);
  if (atol != 0) text += fmt::format(" --atol {}", atol);
  return text;
}

}  // namespace passproof
