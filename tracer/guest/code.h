/* Tells snug which code runs, so that it can read the files. Each fact goes once. */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

/* Before the workload exists, and before anything else is sent. */
void code_send_view(void);

/* After an execve. */
void code_note_program(pid_t tid);

/* At an mmap. */
void code_note_mapping(pid_t tid, const struct seccomp_data *call);

/* At an execve by any but the workload's first task. */
void code_note_start(void);
