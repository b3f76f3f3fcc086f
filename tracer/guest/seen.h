/* The calls seen so far, and the filter that lets them pass without a stop. */
#pragma once

#include "tracer/guest/channel.h"

#include <sys/types.h>

void seen_init(const struct plan *given);

/* What the plan says of a call; a zero note if nothing. */
RETURNS_NONNULL const struct wire_note *seen_note(const struct seccomp_data *call);

/* Whether the tracer has to look at this call every time. */
bool seen_always_stops(const struct wire_note *note, uint32_t value);

/* Counts a call of a stopped task, and reports it with its stack if it is new; true if so. */
bool seen_add(pid_t tid, const struct seccomp_data *call, uint32_t verdict, bool look_up);

/* Reports the counts of denials that have not been sent yet. */
void seen_flush(void);

/* Writes a program that allows the calls seen so far and traps all others; returns its length. */
size_t seen_filter(struct sock_filter code[BPF_MAXINSNS]);
