/* Finds the reach of programs by reading them. It runs nothing that it reads. */
#pragma once

#include "profile/reach/reach.h"
#include "profile/reach/store.h"
#include "profile/reach/view.h"

struct program {
	char *path;
	struct strv aliases; /* what it was started as, such as a link or a script */
	struct strv mapped; /* the code that it was seen to map, in that order */
};

/* It remembers what it has read, so one serves all the cases of a recording. */
RETURNS_NONNULL struct analyser *analyser_new(struct waiter waiter);
void analyser_free(struct analyser *analyser);
AUTO_POINTER(struct analyser, analyser_free)

/*
 * Adds to `out`, and `with_shell` also the reach of the shell if the program starts that. A file
 * that cannot be read or bounded is a cause in it, and no error.
 */
MUST_CHECK int analyser_add(struct analyser *analyser, const struct view *view,
			    const struct program *program, bool with_shell, struct reach *out,
			    struct error *err);

void program_free(struct program *program);
