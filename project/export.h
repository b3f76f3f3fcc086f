/* A profile in the form that another program takes. */
#pragma once

#include "project/chosen_profile.h"

enum export_format {
	EXPORT_OCI,
	EXPORT_KUBERNETES,
	EXPORT_BPF,
};

struct export_request {
	enum export_format format;
	const char *name, *image; /* of the Kubernetes objects; NULL for the project's */
};

struct exported {
	struct filter *filter; /* the product of EXPORT_BPF */
	struct json_object *document; /* else a runtime's seccomp section, or a list of objects */
	struct strv notes; /* what the form could not hold */
};

/* False for an unknown name, or for NULL. */
bool export_format_find(const char *name, enum export_format *out);

/* `out` needs exported_free() even on failure. */
MUST_CHECK int export_profile(const struct profile_choice *choice,
			      const struct export_request *request, struct exported *out,
			      struct error *err);

void exported_free(struct exported *exported);
AUTO_VALUE(struct exported, exported_free)
