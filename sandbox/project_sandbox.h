/* A project made ready to start containers: its engine chosen and its image resolved. */
#pragma once

#include "project/project.h"
#include "sandbox/container.h"

struct project_sandbox {
	struct project *project;
	struct engine *engine;
	struct image *image;
	struct strv entrypoint;
	struct sandbox sandbox; /* lacks only a profile */
	bool confirmed; /* `image` is what the manifest's reference means now */
};

/* The choice's engine comes before the manifest's. `out` needs closing even on failure. */
MUST_CHECK int project_sandbox_open(const char *dir, unsigned needs, struct engine_choice choice,
				    struct project_sandbox *out, struct error *err);

/*
 * The same for one whose `project` is already set, and perhaps its `engine`. With `trust_lock` it
 * may take the lock's image unconfirmed, so that a container can start while the reference is being
 * checked.
 */
MUST_CHECK int project_sandbox_open_engine(struct project_sandbox *box, struct engine_choice choice,
					   bool trust_lock, struct error *err);

/* -ESTALE unless the manifest's reference still means the lock's image. */
MUST_CHECK int project_sandbox_check_image(struct project_sandbox *box, struct error *err);

/* The sandbox for a call of one tool; it lacks only a profile. `work` may be NULL. */
struct sandbox project_sandbox_for_call(const struct project_sandbox *box, const char *tool,
					const struct workdir *work);

/* The same under a profile. Once started it waits for its request, and its answer ends it. */
struct sandbox project_sandbox_for_answer(const struct project_sandbox *box, const char *tool,
					  const char *profile, const struct workdir *work);

void project_sandbox_close(struct project_sandbox *box);
AUTO_VALUE(struct project_sandbox, project_sandbox_close)
