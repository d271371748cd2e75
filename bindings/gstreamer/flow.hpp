/// What happens at a pad, on the thread that streams through it.
#pragma once

#include "sessions.hpp"

namespace weir::gstreamer {

/// Each thread keeps the links that it has used. This makes all of them look again.
void forget_links();

/// A push of the buffers from `first` to `last`.
void begin_push(TraceSessions& sessions, GstPad* pad, GstBuffer* first, GstBuffer* last,
                std::uint64_t count, std::uint64_t bytes);
void end_push(GstPad* pad, GstFlowReturn result);

void begin_pull(TraceSessions& sessions, GstPad* pad);
void end_pull(GstPad* pad, GstBuffer* buffer, GstFlowReturn result);

/// An event or a query that keeps its place among the buffers. Encoders work on those, and queues
/// make them wait. A query ends on the pad that answers it.
void begin_event(TraceSessions& sessions, GstPad* pad, GstEventType event);
void begin_query(TraceSessions& sessions, GstPad* asker, GstPad* answerer);
void end_message(GstPad* pad);

/// A task begins or ends on the calling thread.
void note_task(bool is_running);

}  // namespace weir::gstreamer
