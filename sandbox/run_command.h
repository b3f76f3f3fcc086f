/* The user's own `docker run ...` or `podman run ...`. */
#pragma once

#include "base/error.h"
#include "base/feedback.h"
#include "base/strv.h"

/* The options that snug replaces whenever it starts a guest program in the user's container. */
extern const char *const command_replaced_options[];

struct run_command {
	struct strv client; /* the program and its global options */
	struct strv options; /* each "--name" or "--name=value" */
	char *image;
	struct strv args;
};

/* Whether the words start a container engine's client, rather than a program on the host. */
bool command_is_engine(const struct strv *words);

MUST_CHECK int command_parse(const struct strv *words, struct run_command *out, struct error *err);
void command_free(struct run_command *command);
AUTO_VALUE(struct run_command, command_free)

/* The last value of an option, "" if it stands alone, or NULL. */
const char *command_option(const struct run_command *command, const char *name);

/* Whether a switch is on. */
bool command_switch(const struct run_command *command, const char *name);

/* What follows `key` in the last --security-opt that starts with it, or NULL. */
const char *command_security(const struct run_command *command, const char *key);

/* Removes the options named in `names`, and adds those found to `dropped`. */
void command_drop(struct run_command *command, const char *const *names, struct strv *dropped);

/* Tells the user of those, if there are any. */
void command_note_dropped(const struct strv *dropped, struct feedback feedback);

/* What command_option() and command_security() ask of each entry of `options`. */
const char *option_value(const char *option, const char *name);
const char *option_security(const char *option, const char *key);

/* The START_* traits of the calls that starting this very command takes. */
unsigned command_start_needs(const struct run_command *command);
