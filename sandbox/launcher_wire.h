/*
 * What snug and the launcher agree on. It is started as `launcher STDIN COMMAND...`, where STDIN is
 * "fifo" to read the request from the gate, "own" to leave stdin alone, or "init" to leave stdout
 * alone too and stay as the command's parent.
 */
#pragma once

#include "project/work_path.h"
#include "sandbox/guest_paths.h"

#include <stdint.h>

/* FIFOs in GUEST_IO. */
#define LAUNCHER_NEWS "news"
#define LAUNCHER_OUT "out"
#define LAUNCHER_GATE "gate"

/* And there, the BPF that "init" gives its command. */
#define LAUNCHER_FILTER "filter"

enum launcher_step {
	LAUNCHER_WAITING, /* stdout is open, and it waits for snug to open the gate */
	LAUNCHER_PASSED, /* it is about to become the command */
	LAUNCHER_FAILED,
};

struct launcher_news {
	uint32_t step;
	int32_t cause; /* the errno of a failure */
	uint64_t device, inode; /* of the folder that it found at WORK_PATH */
};
