/// Finds a result in text as people and shells save it, or says what the text is instead.
#pragma once

#include <string>
#include <string_view>

namespace weir::report {

/// Converts what has the byte order mark of UTF-16, as PowerShell writes it. Throws InputError.
std::string as_utf8(std::string bytes);

/// Weir's or Google Benchmark's JSON, from the first line that opens an object, since programs
/// greet before they report. Empty if the text has neither.
std::string_view json_part(std::string_view text);

/// Throws InputError, which says what to do, for Google Benchmark's CSV or console table.
void refuse_google_table(std::string_view text);

/// The JSON in a file that does not begin with it, on the lines where it was. Throws InputError.
std::string json_of_file(std::string bytes);

}  // namespace weir::report
