/* A project's own instances of what the kernel otherwise keeps for the whole machine. The gate
 * makes them at the first entry, and these mounts keep them between sessions. Each takes a uid. */
#pragma once

#include "lib/base/locations.h"

#define OWN_IPC_NAMESPACE RUN_DIR "/%u/ipc"
#define OWN_DEVPTS RUN_DIR "/%u/pts"

/* These give a session that came with a terminal of the machine one of the project's. */
#define TERMINAL_LIBRARY LIBEXEC_DIR "/terminal.so"
#define TERMINAL_FILE LIBEXEC_DIR "/terminal"
