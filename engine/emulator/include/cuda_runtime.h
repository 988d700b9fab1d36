#pragma once

// The emulator's stand-in for the toolkit's header of this name.

#include "weir_emulator/device.h"  // What a kernel uses.
#include "weir_emulator/host.h"    // The runtime's calls.
#include "weir_emulator/launch.h"  // cudaLaunchKernelEx.
