// Fuzzes all that a server does with a stranger's bytes before it opens a socket for them.

#include <cstdint>
#include <cstdlib>

#include "link/control/codec.hpp"
#include "link/session/permissions.hpp"

namespace {

using namespace weir::link;

void decode(std::string_view bytes, std::size_t piece) {
  control::Decoder decoder;
  decoder.set_limit(control::max_message_bytes);
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      decoder.feed(bytes.substr(at, piece));
      while (const auto message = decoder.next()) {
        // What was understood must mean the same after another trip.
        const std::string frame = control::encode(*message);
        control::Decoder second;
        second.set_limit(frame.size());
        second.feed(frame);
        const auto again = second.next();
        if (!again || control::encode(*again) != frame) std::abort();
        if (const auto* request = std::get_if<control::Request>(&*message)) {
          check_allowed(request->plan, {});
          check_plan(request->plan, {});
        }
      }
    }
  } catch (const weir::MeasureError&) {
  } catch (const weir::InputError&) {
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  decode(input, 1 + size % 13);

  // Few mutations keep a frame's length right, so the input is also tried as a letter for the type
  // ("a" is 0) and a body.
  const auto length = static_cast<std::uint32_t>(size - 1);
  std::string frame = "WEIR";
  frame += static_cast<char>(control::protocol_version);
  frame += static_cast<char>(input.front() - 'a');
  frame.append(reinterpret_cast<const char*>(&length), sizeof length);
  frame += input.substr(1);
  decode(frame, frame.size());
  return 0;
}
