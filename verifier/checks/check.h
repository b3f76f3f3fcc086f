/* What a check is, and what it has to go on. A new check is one row of the table in table.c. */
#pragma once

#include "profile/seccomp/hazard.h"
#include "verifier/container.h"
#include "verifier/probe.h"

/* A profile under test, and what the probe met under it. */
struct evidence {
	const struct tested_profile *tested;
	struct filter *filter; /* NULL if it does not compile */
	char *unusable; /* why no container can start under it, or NULL */
	struct probe_run *probes; /* two */
};

struct check_context {
	const struct verification *job;
	struct limits expected;
	struct inspection inspection;
	struct probe_run
		*control; /* unfiltered: the same calls, the container's state, and its limits */
	const char *withheld; /* why nothing was started, or NULL */
	const struct evidence
		*evidence; /* the profile at hand, for checks that are made for each */
	const struct check *check; /* the check at hand */
	struct results *results;
};

enum check_trait {
	EACH_PROFILE = 1 << 0,
	EXPOSES_HOST = 1 << 1, /* if inspection fails it, no probe may run */
};

struct check {
	const char *id;
	const char *layer; /* what should refuse */
	const char *risk, *fix;
	unsigned traits;
	/* Any of these may be NULL. */
	void (*inspect)(struct check_context *context); /* judges from the settings alone */
	void (*ask)(const struct check_context *context,
		    struct strv *operations); /* for the control */
	void (*judge)(struct check_context *context); /* after the probes */

	/* For checks of syscalls: which hazards. */
	const char *const *calls; /* NULL for all of `ability` */
	enum ability ability; /* BASIC for any */
	uint32_t value; /* of the deciding argument; 0 for any */
	enum abi abi; /* only for the checks of other entry points */
	const char *capability; /* without which the kernel refuses these anyway */
};

extern const struct check checks[];
extern const size_t check_count;

/* Gives the check at hand a result. */
void check_say(struct check_context *context, enum status status, const char *format, ...)
	PRINTF_LIKE(3, 4);
void check_say_layer(struct check_context *context, enum status status, const char *layer,
		     const char *format, ...) PRINTF_LIKE(4, 5);

/* The control's answer. If there is none, or it is an errno, the check is marked as not run. */
const struct answer *check_answer(struct check_context *context, char operation,
				  const char *operand);

/* The same, but an errno is an answer like any other. */
const struct answer *check_attempt(struct check_context *context, char operation,
				   const char *operand);

typedef void check_fn(struct check_context *context);
typedef void ask_fn(const struct check_context *context, struct strv *operations);

/* calls.c */
check_fn judge_start, judge_calls, judge_entry_point;
ask_fn ask_calls;
bool check_covers(const struct check *check, const struct hazard *hazard);
/* Appends the harmless calls that try the check's hazards. */
void check_probes(const struct check *check, struct call **calls, size_t *count);

/* settings.c */
check_fn inspect_privileged, inspect_namespace, inspect_mounts, inspect_engine_socket,
	inspect_devices, inspect_environment, inspect_lsm;

/* state.c */
check_fn judge_shadow, judge_capabilities, judge_no_new_privileges, judge_user, judge_read_only,
	judge_tmp_option, judge_network, judge_namespace, judge_masked, judge_devices;
ask_fn ask_shadow, ask_status, ask_mounts, ask_network, ask_namespace, ask_masked, ask_devices;

/* limits.c */
check_fn inspect_pids, inspect_memory, inspect_swap, inspect_cpu, judge_pids, judge_memory,
	judge_cpu, judge_tmp_size;
ask_fn ask_pids, ask_memory, ask_cpu, ask_tmp_size;

/* Whether the mount that holds `path` has an option, by the control's mount table. */
bool mount_has_option(const char *mountinfo, const char *path, const char *option);

#define MOUNT_TABLE "/proc/self/mountinfo"
