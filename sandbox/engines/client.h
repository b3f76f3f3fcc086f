/* The parts of the engines that drive the docker and podman clients. */
#pragma once

#include "base/json.h"
#include "sandbox/engines/driver.h"

extern const struct driver driver_docker, driver_podman;

static inline bool is_podman(const struct engine *engine)
{
	return engine->driver == &driver_podman;
}

#define LEASE_LABEL "snug.lease"

/* How long a daemon may take over an ordinary request. */
#define CLIENT_TIMEOUT 60

/* Runs the client with these arguments; with `json`, parses what it prints. */
#define client_run(client, timeout, json, err, ...) \
	client_run_list(client, TEXTS(__VA_ARGS__), timeout, json, err)
MUST_CHECK int client_run_list(const struct strv *client, const char *const *args, double timeout,
			       struct json_object **json, struct error *err);

/* Looks in the client's store only. */
MUST_CHECK int client_find_image(const struct strv *client, const char *reference,
				 struct image **out, struct error *err);

MUST_CHECK int client_resolve(struct engine *engine, const char *reference, struct image **out,
			      struct error *err);

/* The whole command that creates the container. */
MUST_CHECK int client_create_argv(const struct launch *launch, struct strv *argv,
				  struct error *err);

MUST_CHECK int client_inspect(const struct engine *engine, const char *dir, const char *id,
			      struct inspection *out, struct error *err);

MUST_CHECK int client_open_docker(struct engine *engine, const char *runtime, struct error *err);
MUST_CHECK int client_open_podman(struct engine *engine, const char *runtime, struct error *err);
const char *client_advise_docker(int failure);
const char *client_advise_podman(int failure);
void client_describe(struct engine *engine);
