/* A running container: its input, its output and how it ended. Nothing here blocks but the poll. */
#pragma once

#include "base/json_lexer.h"
#include "sandbox/guest_io.h"
#include "sandbox/inspection.h"
#include "sandbox/lease.h"
#include "sandbox/occupants.h"

#include <poll.h>

enum ending {
	ENDING_NONE,
	ENDING_EXITED,
	ENDING_ANSWERED, /* with no status: it was exiting, or was killed for lingering */
	ENDING_TIMEOUT,
	ENDING_TOO_MUCH_OUTPUT,
	ENDING_WORK_FULL,
	ENDING_WORK_MOVED,
	ENDING_STOPPED,
	ENDING_ENGINE,
};

struct outcome {
	enum ending ending;
	int status; /* after ENDING_EXITED; 128 + N for signal N */
	bool out_of_memory; /* any process was killed for it, whatever the status */
	struct buf out, errors;
	struct buf channel; /* what came back over the sandbox's channel */
	int files[GUEST_FILES]; /* and the descriptors, or -1; open until it is released */
	struct limits limits;
	enum writable writable;
	int launch_failure; /* the errno with which the launcher could not start the command */
	struct error err; /* after ENDING_ENGINE */
};

enum {
	LINE_KEEPER,
	LINE_IN,
	LINE_OUT,
	LINE_ERRORS,
	LINE_NEWS,
	LINE_GATE,
	LINE_LISTENER,
	LINE_CHANNEL,
	LINE_COUNT
};

/* How far a call's launcher has come. Other containers start as STAGE_RUNNING. */
enum stage {
	STAGE_STARTING,
	STAGE_AT_GATE,
	STAGE_RUNNING,
};

/* The most descriptors that snug holds for one container, its lease included. */
#define CONTAINER_DESCRIPTORS (LINE_COUNT + OCCUPANTS_DESCRIPTORS)

struct container {
	bool created, ended;
	enum stage stage; /* before STAGE_RUNNING, nothing has read the request */
	struct outcome outcome; /* final once `ended` */

	/* Private. */
	struct engine *engine;
	const struct workdir *work; /* NULL for one of its own */
	char *dir, *program;
	struct lease lease;
	struct occupants occupants;
	char id[80];
	pid_t keeper;
	int fds[LINE_COUNT];
	bool preload, input_by_gate, ends_at_answer, limits_work;
	bool launched, has_input, answered;
	enum ending cause; /* if set, why snug itself is ending it */
	double deadline; /* by which its keeper must have ended it; 0 for none */
	double next_care;
	struct json_progress answer;
	struct buf input, greeting;
	size_t input_sent, greeting_sent;
};

/* Returns at once. The workload's stdin stays open, and no clock runs, until container_send(). */
MUST_CHECK int container_start(const struct sandbox *sandbox, struct container **out,
			       struct error *err);

/* Gives the workload all of its input, and starts the time limit. */
void container_send(struct container *container, const void *data, size_t length);

/* Creates the container without starting it. */
MUST_CHECK int container_create_idle(const struct sandbox *sandbox, struct container **out,
				     struct error *err);

/* Does that, and reads its settings back from the engine. */
MUST_CHECK int container_inspect(const struct sandbox *sandbox, struct inspection *out,
				 struct error *err);

/* Waits until the container exists, or has failed to. */
MUST_CHECK int container_await_creation(struct container *container, struct error *err);

/* Has the keeper pass a signal on, or with a negative number gives it that order. */
void container_signal(struct container *container, int number);

/*
 * Waits up to `timeout` ms for any of the containers or of the `extra` descriptors, and moves what
 * data is ready. NULL entries are skipped. Ctrl-C is -EINTR.
 */
MUST_CHECK int containers_poll(struct container *const *all, size_t count, struct pollfd *extra,
			       size_t extra_count, int timeout, struct error *err);

MUST_CHECK int container_wait(struct container *container, struct error *err);

/* Ends the container if it still runs. Removal goes on until engine_close(). */
void container_release(struct container *container);
AUTO_POINTER(struct container, container_release)

/* Such as "timeout" or "memory", or NULL if the workload ran to its own end. */
const char *outcome_kind(const struct outcome *outcome);

/* Says in a sentence how it ended. The caller frees it. */
RETURNS_NONNULL char *outcome_cause(const struct outcome *outcome);

/* The same, with the end of its stderr. */
RETURNS_NONNULL char *outcome_text(const struct outcome *outcome);
