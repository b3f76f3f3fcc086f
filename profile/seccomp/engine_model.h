/* What snug takes an engine and its runtime to do with a profile. */
#pragma once

#include "base/error.h"
#include "base/strv.h"
#include "profile/syscalls/abi.h"

/* Where an engine reads the format otherwise than Docker does. */
struct dialect {
	bool reads_errno_names;
	bool ignores_min_kernel;
};

enum runtime {
	RUNTIME_RUNC,
	RUNTIME_CRUN
};

/*
 * How an engine and its runtime apply a profile to one container. Zero, with `abi` set, is Docker
 * and runc with no capabilities.
 */
struct engine_model {
	enum abi abi;
	enum runtime runtime;
	bool old_runc; /* before 1.1.15, when its ENOSYS covered only the listed architectures */
	struct dialect dialect;
	struct strv caps; /* the bounding set, as CAP_X */
};

#define ENGINE_MODEL_NATIVE ((struct engine_model){ .abi = ABI_NATIVE })

void engine_model_free(struct engine_model *model);
AUTO_VALUE(struct engine_model, engine_model_free)

/* Adds a capability given as "sys_admin" or "CAP_SYS_ADMIN"; "all" and "none" work too. */
MUST_CHECK int engine_model_add_cap(struct engine_model *model, const char *name,
				    struct error *err);
