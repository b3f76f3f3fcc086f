/* Follows a value backwards along every path, through callers too, to where it comes from. */
#pragma once

#include "profile/reach/code/listing.h"

enum source_kind {
	SOURCE_UNKNOWN,
	SOURCE_CONSTANT,
	SOURCE_GLOBAL, /* what is stored at the address `value` */
	SOURCE_FIELD, /* what is stored at `place`, which is not on the stack */
	SOURCE_EXPORT, /* `place` on entry to a function that other files call */
	SOURCE_TAKEN, /* `place` on entry to a function that is called through a pointer */
};

struct source {
	enum source_kind kind;
	uint64_t at; /* the instruction where the trail ends */
	uint64_t value;
	struct place place;
};

struct sources {
	struct source *items;
	size_t count;
};

/* One for each file. It bounds the work of all questions together. */
struct tracker {
	const struct listing *listing;
	size_t steps;
	struct function_facts *facts;
};

/* Appends where the value in `place` may come from, just before the instruction at `at`. */
void sources_find(struct tracker *tracker, uint64_t at, struct place place, struct sources *out);

/* The same, but a function's arguments are unknown. */
void sources_find_locally(struct tracker *tracker, uint64_t at, struct place place,
			  struct sources *out);

/* Whether a computed call or jump may take its target from this import. */
bool sources_calls_through(struct tracker *tracker, uint64_t at, uint64_t slot);

void sources_free(struct sources *sources);
AUTO_VALUE(struct sources, sources_free)
void tracker_free(struct tracker *tracker);
AUTO_VALUE(struct tracker, tracker_free)
