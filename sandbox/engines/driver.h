/*
 * What an engine implements. Code outside this folder reads these fields, and never asks which
 * engine it has.
 */
#pragma once

#include "sandbox/cgroup.h"
#include "sandbox/inspection.h"

/* One container, as its keeper process sees it. */
struct launch {
	const struct sandbox *sandbox;
	const char *dir; /* private to this container */
	const char *profile; /* the path of its profile, SECCOMP_NONE, or NULL */
	int stdio[3];
	int lease; /* a program that creates the container must inherit this, and no other may */
	char id[80];
	char *state; /* the runtime's folder, if the driver names one */
	pid_t pid; /* the child to wait for next, or 0 */
	bool running; /* the workload itself has begun */
	bool out_of_memory;
	int status;
};

struct driver {
	const char *name;
	bool has_client; /* a program of that name, which people start with `run` */
	bool shares_pipes; /* the workload holds snug's own, with no daemon in between */
	bool reads_profile_file; /* it takes launch->profile, and not the sandbox's text */
	bool sees_start; /* it sets launch->running; else the container's cgroup shows the start */
	bool picks_runtime; /* so that only describe() can tell which it is */
	bool entrypoint_lists; /* --entrypoint may hold a JSON list */
	struct dialect dialect;
	unsigned start_cost; /* of one container, in stops of the tracer */
	const struct cgroup_place *cgroups;
	const char *const *settings; /* the variables that choose which daemon or store it uses */
	/* Fills in engine->program. Fails, saying what is missing, unless every limit will hold. */
	int (*open)(struct engine *engine, const char *runtime, struct error *err);
	/* Optional: whether the programs are there that only a new image needs. */
	int (*check_helpers)(struct error *err);
	/* What a person can do when one of those two gave `failure`. */
	const char *(*advise)(int failure);
	void (*describe)(struct engine *engine);
	int (*resolve)(struct engine *engine, const char *reference, struct image **out,
		       struct error *err);
	/* Optional: an image by its identity, if that is at hand with no other program's help. */
	struct image *(*recall)(const char *identity);
	/* Reads the settings of a container that was created but not started. */
	int (*inspect)(const struct engine *engine, const char *dir, const char *id,
		       struct inspection *out, struct error *err);

	/* Copies a file of such a container, if it has one, into `dir`. NULL if an image's handle
	 * is a folder. */
	int (*copy_out)(const struct engine *engine, const char *id, const char *path,
			const char *dir, struct error *err);

	/* Ends and removes the container of the lease `name`, if any, without its keeper. */
	int (*sweep)(const struct strv *program, const char *name);

	/* Optional: before a keeper is forked, the work that later containers need not repeat. */
	int (*prepare)(const struct sandbox *sandbox, struct error *err);

	/* The rest runs in the keeper, which may block. */
	int (*create)(struct launch *launch, struct error *err);
	int (*start)(struct launch *launch, struct error *err);
	/* launch->pid has exited. Sets it to the next child to wait for, or to 0 with the result.
	 */
	int (*reaped)(struct launch *launch, int status, struct error *err);
	void (*signal)(struct launch *launch, int number);
	/* Ends and removes the container in whatever state. Called again if it fails. */
	int (*destroy)(struct launch *launch);
};

/* NULL for an unknown name, or for NULL. */
const struct driver *driver_find(const char *name);

/* The engine whose client this program is, or NULL. */
const struct driver *driver_for_client(const char *program);

/* For `oci:DIR[:TAG]` and `docker-archive:FILE`. */
bool reference_is_file(const char *reference);
