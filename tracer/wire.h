/*
 * What snug and its tracer say to each other. Both come from one build, so structs go as they are.
 * The tracer is started as `tracer CHANNEL COMMAND...`, CHANNEL being a socket's path or number.
 */
#pragma once

#include "profile/seccomp/bpf.h"

/* Calls that the tracer must recognise. It knows no syscall numbers but its own ABI's. */
enum role {
	ROLE_NONE,
	ROLE_CLONE,
	ROLE_CLONE3,
	ROLE_AFFINITY, /* reads, sets or passes on the CPUs that a task may use */
	ROLE_OPEN,
	ROLE_SOCKET,
	ROLE_SECCOMP,
	ROLE_PRCTL,
	ROLE_PRLIMIT,
	ROLE_PTRACE,
	ROLE_EXEC,
	ROLE_MAP, /* its key is whether the mapping is executable */
};

struct wire_note {
	uint32_t arch, number;
	uint32_t role;
	uint32_t key_index, key_mask;
};

struct wire_key {
	uint32_t arch, number, value;
};

/* Followed by the filter, the notes, the known keys, and the health check's words with NULs. */
struct wire_plan {
	uint32_t filter_length, note_count, known_count, health_length;
	uint32_t patience; /* needless stops after which to ask for a new start; 0 for never */
	bool record; /* report every call, and not just the denied ones */
	bool read_only; /* report an open that a read-only mount refuses, as a denial */
	bool await_all; /* outlive the command until its descendants have ended too */
};

enum wire_kind {
	WIRE_SIGHTING, /* with the program and the frames; without them, more of an earlier one */
	WIRE_FAILED, /* with the reason */
	WIRE_UNSEEN, /* with what the workload did that the tracer cannot follow */
	WIRE_LATE_HOT, /* the run was given up, to be repeated with what it has learned */
	WIRE_STOPPING, /* a request to stop has been passed on */
	WIRE_HEALTHY,
	/* A recording also tells of the code that ran. */
	WIRE_VIEW, /* first of all, with the folder, PATH and LD_LIBRARY_PATH, and GUEST_FILES */
	WIRE_PROGRAM, /* with its path, and the one that it was started by */
	WIRE_MAPPED, /* with the program and the file */
	WIRE_HIDDEN, /* with what cannot be told of some code */
	WIRE_STARTS, /* a child tried to start a program */
	WIRE_END,
};

/* Followed by `text_length` bytes of strings, each with its NUL. */
struct wire_event {
	uint32_t kind, text_length;
	struct seccomp_data call;
	uint64_t count;
	uint32_t verdict;
	uint32_t look_up;
};

#define WIRE_TEXT_LIMIT 8192

/* The most distinct calls and argument values in one run. */
#define WIRE_SIGHTING_LIMIT 8192
