/* A seccomp profile in Docker's format, as written: nothing is resolved or dropped yet. */
#pragma once

#include "base/error.h"
#include "base/strv.h"
#include "profile/seccomp/action.h"
#include "profile/seccomp/engine_model.h"
#include "profile/syscalls/call.h"

#define PROFILE_SIZE_LIMIT (4 * MIB)
#define PROFILE_NAME_LIMIT 20000

struct json_object;

enum comparison {
	CMP_NE,
	CMP_LT,
	CMP_LE,
	CMP_EQ,
	CMP_GE,
	CMP_GT,
	CMP_MASKED_EQ,
	CMP_COUNT
};

struct condition {
	unsigned index;
	enum comparison op;
	uint64_t value; /* the mask, for CMP_MASKED_EQ */
	uint64_t value_two;
};

/* A rule's `includes` or `excludes`. */
struct rule_scope {
	struct strv arches, caps;
	char *min_kernel;
};

struct rule {
	struct strv names;
	uint32_t action;
	struct condition *conditions;
	size_t condition_count;
	struct rule_scope includes, excludes;
	char *comment;
	size_t source; /* its position in the file's `syscalls` */
};

/* Something that the reader passed over and that lint reports. */
enum oddity_kind {
	ODD_UNKNOWN_KEY,
	ODD_ERRNO_NAME, /* `errno` or `defaultErrno`, which only Podman reads, and no equal number
			 */
	ODD_STRAY_ERRNO, /* an errno on an action that has none */
	ODD_LEGACY_NAME,
	ODD_ARCH_MAP,
};

struct oddity {
	enum oddity_kind kind;
	char *place;
};

struct profile {
	bool unconfined; /* no defaultAction and no rules: engines load no filter */
	uint32_t default_action;
	struct strv architectures; /* with the host's archMap entry folded in */
	struct strv flags;
	char *listener_path, *listener_metadata;
	struct rule *rules;
	size_t rule_count;
	struct oddity *oddities;
	size_t oddity_count;
};

/* An empty allowlist or denylist. */
RETURNS_NONNULL struct profile *profile_new(uint32_t default_action);
void profile_free(struct profile *profile);
AUTO_POINTER(struct profile, profile_free)

/*
 * Reads untrusted text as the model's engine would. What that engine rejects is -EINVAL, with the
 * place and cause. Unknown syscall names are kept: they may be for a newer kernel.
 */
MUST_CHECK int profile_parse(const char *text, size_t length, const struct engine_model *model,
			     struct profile **out, struct error *err);
MUST_CHECK int profile_load(const char *path, const struct engine_model *model,
			    struct profile **out, struct error *err);

/* Reads a profile as text, and checks that the engines can read it. */
MUST_CHECK int profile_read_text(const char *path, char **out, struct error *err);

struct json_object *profile_to_json(const struct profile *profile);
RETURNS_NONNULL char *profile_to_text(const struct profile *profile);

/* Appends a rule for `name`, which may be NULL. The result is valid until the next addition. */
struct rule *profile_add_rule(struct profile *profile, const char *name, uint32_t action,
			      const struct condition *conditions, size_t condition_count);

/* Appends a copy of `like` without its names. */
struct rule *profile_copy_rule(struct profile *profile, const struct rule *like);

/* A profile with the same default, architectures, flags and listener, but no rules. */
RETURNS_NONNULL struct profile *profile_copy_header(const struct profile *profile);

/* What an engine hands to its runtime: the rules that are in scope, without their scopes. */
RETURNS_NONNULL struct profile *profile_select(const struct profile *profile,
					       const struct engine_model *model);

/*
 * The rules that reach libseccomp on `model`: scopes are applied, rules equal to the default are
 * dropped, and a rule that tests one argument twice becomes one rule for each condition.
 */
RETURNS_NONNULL struct profile *profile_resolve(const struct profile *profile,
						const struct engine_model *model);

/* Whether the profile's rules cover calls of this ABI on its kind of machine. */
bool profile_covers(const struct profile *profile, enum abi abi);

bool rule_applies(const struct rule *rule, const struct engine_model *model);
/* Whether a resolved rule's text covers the call. What the call gets is for the evaluator to say.
 */
bool rule_matches(const struct rule *rule, const char *name, const uint64_t args[ARGUMENT_COUNT]);
bool rule_has_scope(const struct rule *rule);
bool rule_repeats_argument(const struct rule *rule);

/* Whether two rules are the same but for their names and comments. */
bool rule_same_effect(const struct rule *a, const struct rule *b);

extern const char *const comparison_names[CMP_COUNT]; /* SCMP_CMP_... */
bool condition_holds(const struct condition *condition, uint64_t argument);
bool condition_equal(const struct condition *a, const struct condition *b);

/* Such as "allow if arg0 & 0x7e020000 == 0". The caller frees it. */
RETURNS_NONNULL char *rule_text(const struct rule *rule);
