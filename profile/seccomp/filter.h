/*
 * The evaluator. A profile is compiled as its runtime would compile it, and every question about
 * it is answered from the resulting BPF.
 */
#pragma once

#include "profile/seccomp/profile.h"

struct filter {
	struct sock_filter *code;
	size_t length;
	enum abi abi; /* the machine's own */
	struct profile *resolved; /* the rules that were compiled */
};

/* A profile that the model's runtime would refuse is -EINVAL, with the place and cause. */
MUST_CHECK int filter_compile(const struct profile *profile, const struct engine_model *model,
			      struct filter **out, struct error *err);

/* Parse and compile in one step. */
MUST_CHECK int filter_from_text(const char *text, const struct engine_model *model,
				struct filter **out, struct error *err);
MUST_CHECK int filter_load(const char *path, const struct engine_model *model, struct filter **out,
			   struct error *err);

/* Such as 20504 for libseccomp 2.5.4. */
unsigned filter_compiler_version(void);

void filter_free(struct filter *filter);
AUTO_POINTER(struct filter, filter_free)

uint32_t filter_verdict(const struct filter *filter, const struct call *call);

/* The resolved rule that gives a call its verdict, or NULL if none does. */
const struct rule *filter_deciding_rule(const struct filter *filter, const struct call *call);
