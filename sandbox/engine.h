/* An engine that has been chosen for a run. */
#pragma once

#include "profile/seccomp/profile.h"
#include "sandbox/image.h"
#include "sandbox/run_command.h"

#include <sys/types.h>

/* Told of long work; `total` is 0 when the end is not known. */
typedef void progress_fn(const char *activity, size_t done, size_t total);

struct engine {
	const struct driver *driver;
	const char *name;
	struct strv program; /* the runtime, or the client with its global options */
	enum runtime runtime;
	bool podman;
	char *version, *runtime_version; /* set by engine_describe() */
	progress_fn *progress; /* never NULL */
	pid_t *keepers; /* still cleaning up after released containers */
	size_t keeper_count;
};

struct engine_choice {
	const char *name; /* NULL for the first that can enforce every limit here */
	const char
		*runtime; /* runc, crun or a path to either; NULL for $SNUG_RUNTIME or the best */
	progress_fn *progress;
};

/* The names of all engines in order of preference; NULL past the last. */
const char *engine_name_at(size_t index);

/* An unknown name is -EINVAL, with a suggestion. NULL passes. */
MUST_CHECK int engine_check_name(const char *name, struct error *err);

/* The name must have been checked. */
MUST_CHECK int engine_open(struct engine_choice choice, struct engine **out, struct error *err);

/* The engine that the user's own command names. */
RETURNS_NONNULL struct engine *engine_for_command(const struct run_command *command,
						  progress_fn *progress);

/* Waits until every container that was started is gone. */
void engine_close(struct engine *engine);
AUTO_POINTER(struct engine, engine_close)

/* Finds out the versions, if they are not known yet, and gives them in one line. */
RETURNS_NONNULL char *engine_describe(struct engine *engine);

/* Asks runc or crun, and gives such as "runc 1.1.5". */
MUST_CHECK int runtime_version(const char *path, char **out, struct error *err);

/* Finds an image, fetching it if need be. A path in `reference` is relative to `dir`. */
MUST_CHECK int engine_resolve(struct engine *engine, const char *reference, const char *dir,
			      struct image **out, struct error *err);

/* The image with this identity if the engine has it at once, whatever its tag means now; or NULL.
 */
struct image *engine_recall(const struct engine *engine, const char *identity);

/* How this engine applies a profile to a container without capabilities. */
struct engine_model engine_model_of(const struct engine *engine);
