/* A profile for a cluster, with a Job that stands in for the sandbox. */
#pragma once

#include "profile/seccomp/profile.h"

struct workload {
	const char *name; /* turned into a valid object name */
	const char *image;
	const struct strv *command; /* may be NULL or empty */
	const struct strv *env; /* NAME=VALUE; the same */
	const char *work_path;
	uint64_t memory, tmp, work; /* bytes */
	double cpus, timeout;
	bool read_only_work, read_only_tmp;
};

/*
 * A list of a SeccompProfile for the Security Profiles Operator, a NetworkPolicy and a Job. What
 * Kubernetes cannot express goes in `notes`; a profile that would come out wider is -ENOTSUP.
 */
MUST_CHECK int kubernetes_export(const struct profile *profile, const struct engine_model *model,
				 const struct workload *workload, struct json_object **out,
				 struct strv *notes, struct error *err);
