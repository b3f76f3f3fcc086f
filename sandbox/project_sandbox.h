/* A project made ready to start containers: its engine chosen and its image resolved. */
#pragma once

#include "project/project.h"
#include "sandbox/container.h"

struct service {
	struct project *project;
	struct engine *engine;
	struct image *image;
	struct strv entrypoint;
	struct sandbox sandbox; /* lacks only a profile */
	bool confirmed; /* `image` is what the manifest's reference means now */
};

/* The choice's engine comes before the manifest's. `out` needs service_close() even on failure. */
MUST_CHECK int service_open(const char *dir, unsigned needs, struct engine_choice choice,
			    struct service *out, struct error *err);

/*
 * The same for a service whose `project` is already set. With `trust_lock` it may take the lock's
 * image unconfirmed, so that a container can start while the reference is being checked.
 */
MUST_CHECK int service_open_engine(struct service *service, struct engine_choice choice,
				   bool trust_lock, struct error *err);

/* -ESTALE unless the manifest's reference still means the lock's image. */
MUST_CHECK int service_check_image(struct service *service, struct error *err);

/* Starts the entrypoint under a profile, waiting for its request. `work` may be NULL. */
MUST_CHECK int service_start(const struct service *service, const char *profile, const char *work,
			     struct container **out, struct error *err);

/* The same for a container that waits in a pool: its call takes the shortest way there is. */
MUST_CHECK int service_start_ahead(const struct service *service, const char *profile,
				   const char *work, struct container **out, struct error *err);

void service_close(struct service *service);
AUTO_VALUE(struct service, service_close)
