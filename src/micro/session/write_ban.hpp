/// For a trial start of the program, which shows whether starting it again would change files.
#pragma once

namespace weir::micro {

/// From now on, also after an exec, SIGSYS kills this process before it can make, empty, move or
/// remove a file or folder, or start another program. It may still append. False if the kernel
/// refuses. It makes only system calls.
bool ban_writes();

}  // namespace weir::micro
