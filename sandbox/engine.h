/* An engine that has been chosen for a run. */
#pragma once

#include "base/feedback.h"
#include "profile/seccomp/profile.h"
#include "sandbox/image.h"
#include "sandbox/keepers.h"
#include "sandbox/run_command.h"

#include <sys/types.h>

struct engine {
	const struct driver *driver;
	const char *name;
	struct strv program; /* the runtime, or the client with its global options */
	enum runtime runtime; /* may be a guess; others read it from engine_model_of() */
	char *version, *runtime_version, *description; /* set by engine_describe() */
	struct feedback feedback;
	struct keepers keepers;

	/* For the driver's prepare(). */
	int stage; /* a mount namespace for its program, or -1; keepers hold it too */
	char *stage_dir; /* a folder that is in memory there */
	int stage_folder; /* the same from outside, or -1 */
	int64_t stage_age;
	bool has_empty_network; /* at stage_dir/STAGE_NETWORK there */
	struct strv profiles, resolved; /* the last few texts, and each as the runtime takes it */
};

struct engine_choice {
	const char *name; /* NULL for the first that can enforce every limit here */
	/* runc, crun or a path to either; NULL for $SNUG_RUNTIME or the best. */
	const char *runtime;
	struct feedback feedback;
};

/* The name must have been checked. */
MUST_CHECK int engine_open(struct engine_choice choice, struct engine **out, struct error *err);

/* The engine that the user's own command names. */
RETURNS_NONNULL struct engine *engine_for_command(const struct run_command *command,
						  struct feedback feedback);

/* Waits until every container that was started is gone. */
void engine_close(struct engine *engine);
AUTO_POINTER(struct engine, engine_close)

/* Finds out the versions, if they are not known yet, and gives them in one line. */
RETURNS_NONNULL const char *engine_describe(struct engine *engine);

/* Sets "engine", "engine_version", "runtime" and "engine_description". */
void engine_add_to_json(struct engine *engine, struct json_object *object);

/* Asks runc or crun, and gives such as "runc 1.1.5". */
MUST_CHECK int runtime_version(const char *path, char **out, struct error *err);

/* Finds an image, fetching it if need be. A path in `reference` is relative to `dir`. */
MUST_CHECK int engine_resolve(struct engine *engine, const char *reference, const char *dir,
			      struct image **out, struct error *err);

/* The image with this identity if the engine has it at once, whatever its tag means now; or NULL.
 */
struct image *engine_recall(const struct engine *engine, const char *identity);

/* How it applies a profile to a container without capabilities. It may have to be asked, once. */
struct engine_model engine_model_of(struct engine *engine);

/* An engine and a container as a person describes them. Any name may be NULL. */
struct model_choice {
	const char *engine, *runtime, *arch;
	const struct strv *caps;
};

/* A runtime's path is asked for its version. `out` needs engine_model_free() even on failure. */
MUST_CHECK int engine_model_choose(struct model_choice choice, struct engine_model *out,
				   struct error *err);
