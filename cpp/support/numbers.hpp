#pragma once

#include <string>
#include <string_view>

namespace hedgerow {

// Whether all of `text` is a finite decimal number. Neither function depends on the locale.
bool parse_number(std::string_view text, double& value);

// Appends digits that `parse_number` reads back to the same value.
void append_number(std::string& text, double value);

}  // namespace hedgerow
