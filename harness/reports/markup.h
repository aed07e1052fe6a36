// Names come from files, so they may hold any bytes.
#pragma once

#include <string>
#include <string_view>

namespace passproof::reports {

/// As text or an attribute's value in HTML and XML. What XML cannot hold is shown instead: a control
/// character as \x01, and a byte that is not UTF-8 as U+FFFD.
std::string escaped(std::string_view text);

/// Cut to about `most` bytes, between characters, with an ellipsis for the rest.
std::string start_of(std::string_view text, size_t most);
std::string end_of(std::string_view text, size_t most);

}  // namespace passproof::reports
