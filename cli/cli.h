/* What every verb shares: its description, its parsed command line and its exit statuses. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

enum {
	STATUS_FINE = 0,
	STATUS_FINDING = 1,
	STATUS_FAILED = 2
};

struct flag {
	const char *name; /* without the dashes */
	const char *value; /* what to call its value in help; NULL for a switch */
	const char *help;
	char letter;
};

struct invocation {
	const struct verb *verb;
	const char *dir; /* -C, or "." */
	const char *engine; /* --engine, or NULL */
	const char *format; /* one of the verb's formats */
	bool json;
	struct strv args; /* the operands before any -- */
	struct strv command; /* all after -- */
	struct strv flag_names, flag_values; /* read these with the functions below */
};

struct verb {
	const char *name;
	int order; /* its place in the help */
	const char *summary; /* one line, lower case, no full stop */
	const char *usage; /* what follows "snug NAME", a form a line */
	const char *example; /* whole commands, one a line */
	const char *const *formats; /* beyond text and json; may be NULL */
	const struct flag *flags; /* ends with a zero row; may be NULL */
	size_t min_args, max_args;
	bool takes_command; /* otherwise what follows -- counts as operands */
	/*
	 * Returns an exit status, or a negative errno for main() to report `err` and exit with
	 * STATUS_FAILED; in that case the verb must not have printed a result.
	 */
	int (*run)(const struct invocation *invocation, struct error *err);
};

/* `VERB(init) = { ... };` adds a verb to the program. */
#define VERB(id)                                                                             \
	static const struct verb verb_##id;                                                  \
	static const struct verb *const entry_##id __attribute__((used, section("verbs"))) = \
		&verb_##id;                                                                  \
	static const struct verb verb_##id

/* The verbs in help order; NULL past the last. */
const struct verb *verb_at(size_t index);

/* The flags that every verb takes; ends with a zero row. */
extern const struct flag common_flags[];

/* Leaves invocation->verb NULL if none was given. It needs invocation_free() even on failure. */
MUST_CHECK int invocation_parse(int argc, char **argv, struct invocation *invocation,
				struct error *err);
void invocation_free(struct invocation *invocation);
AUTO_VALUE(struct invocation, invocation_free)

/* The flag's last value, "" for a switch, or NULL if it was not given. */
const char *flag_value(const struct invocation *invocation, const char *name);

/* Appends every value of a flag that may be repeated or hold a list with commas. */
void flag_list(const struct invocation *invocation, const char *name, struct strv *out);

/* The same, but each value stays whole. */
void flag_each(const struct invocation *invocation, const char *name, struct strv *out);

/* Prints the help of one verb, or of the program for NULL. */
void help_print(const struct verb *verb);
