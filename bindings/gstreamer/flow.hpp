/// What happens at a pad, on the thread that streams through it.
#pragma once

#include "sessions.hpp"

namespace weir::gstreamer {

template <auto function, class... Arguments>
void call_hook(GstTracer* /*tracer*/, GstClockTime /*time*/, Arguments... arguments) {
  probes::or_complain([&] { function(arguments...); });
}

/// `function` takes the first of the hook's own arguments. No exception leaves it.
template <auto function>
void hook(GstTracer* tracer, const char* name) {
  [&]<class... Arguments>(void (*)(Arguments...)) {
    const auto callback = &call_hook<function, Arguments...>;
    gst_tracing_register_hook(tracer, name, G_CALLBACK(callback));
  }(function);
}

void hook_pads(GstTracer* tracer);
/// Each thread keeps the links that it has used. This makes all of them look again.
void forget_links();
/// A task begins or ends on the calling thread.
void note_task(bool is_running);

}  // namespace weir::gstreamer
