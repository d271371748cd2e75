/// The standard output as the one who started this process sees it.
///
/// A format that programs read must have that stream to itself, in a process whose other code
/// prints what it likes. So the stream can move to another descriptor, and descriptor 1 then leads
/// to stderr. That holds for stdio, iostreams, write() and child processes alike.
#pragma once

namespace weir {

/// Descriptor 1, unless that is diverted.
int result_stream();

/// Text that waits in stdio's buffer is diverted too. A program that this one executes can take
/// the stream over by calling this, until seal_result_stream().
void divert_stdout();
void seal_result_stream();
void restore_stdout();

/// Replaces the result stream and stderr, and keeps a diversion. It makes only system calls.
void point_streams_at(int output, int errors);

/// Gives the result stream to descriptor 1 for as long as it lives. It flushes nothing.
class LentStdout {
 public:
  LentStdout();
  LentStdout(const LentStdout&) = delete;
  LentStdout& operator=(const LentStdout&) = delete;
  ~LentStdout();
};

}  // namespace weir
