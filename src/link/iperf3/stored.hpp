/// Reads what iperf3 printed with -J or --json-stream, as throughput runs.
#pragma once

#include <weir/run.hpp>

#include "core/node.hpp"

namespace weir::link::iperf3 {

/// Whether a file that begins so is such output.
bool is_output(std::string_view beginning);

/// A log may hold many tests, in either form, and iperf3 repeats some keys. This makes one strict
/// document of it. Throws InputError.
std::string as_one_document(std::string_view output);

/// Whether it is such a document, or that of one test.
bool holds_tests(Node document);
/// A run for each direction of each test. Throws InputError.
Result load_tests(Node document);

}  // namespace weir::link::iperf3
