/* snug.json, which people write. */
#pragma once

#include "base/buf.h"
#include "profile/denial.h"
#include "project/limits.h"
#include "project/work_path.h"

#define MANIFEST_SIZE_LIMIT (16 * MIB)
#define MANIFEST_TOOL_LIMIT 1000

struct json_object;

/* Texts and JSON values here belong to the manifest. */
struct tool_case {
	struct json_object *args; /* set for a case that speaks the tool protocol */
	struct strv argv; /* otherwise */
	struct json_object *input; /* a string for the command's stdin, or NULL */
	struct json_object *files; /* path to content, or NULL */
	const char *fixture;
	const char *expect;
	int exit;
	bool error;
};

struct tool {
	const char *name;
	const char *description;
	struct json_object *parameters;
	struct tool_case *cases;
	size_t case_count;
	struct strv programs; /* those that it may start; empty if it does not say */
};

struct manifest {
	struct json_object *root;
	const char *image;
	const char *engine;
	struct strv entrypoint; /* empty for the image's own */
	bool builtin;
	bool preload; /* the entrypoint may start before its request exists */
	struct strv env; /* NAME=VALUE */
	struct limits limits;
	struct tool *tools;
	size_t tool_count;
	struct access_list allow, deny;
};

/* `text` ends with a NUL. An error names the place, as a line or as a path of keys. */
MUST_CHECK int manifest_parse(const char *text, size_t length, struct manifest **out,
			      struct error *err);
void manifest_free(struct manifest *manifest);
AUTO_POINTER(struct manifest, manifest_free)

/* NULL for an unknown tool. */
const struct tool *manifest_find_tool(const struct manifest *manifest, const char *name);

/* An unknown tool is -ENOENT, with a suggestion. */
MUST_CHECK int manifest_tool(const struct manifest *manifest, const char *name,
			     const struct tool **out, struct error *err);

/* As above, and -EINVAL for a tool that cannot be called. */
MUST_CHECK int manifest_callable(const struct manifest *manifest, const char *name,
				 const struct tool **out, struct error *err);

/* Whether any case of the tool speaks the protocol, so that it can be called. */
bool tool_is_callable(const struct tool *tool);

/* The allow entry that would admit a denial which has a remedy. */
struct json_object *manifest_entry_for(const struct denial *denial, const char *reason);
