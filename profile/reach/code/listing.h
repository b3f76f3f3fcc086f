/* A file's code, decoded from end to end: where its instructions are, and what they refer to. */
#pragma once

#include "profile/reach/code/decode.h"
#include "profile/reach/code/object.h"

/* What is known of one byte of code. */
enum mark {
	MARK_FLOW = 0xf, /* an instruction begins here, and this is its flow plus one */
	MARK_FUNCTION = 1 << 4,
	MARK_TAKEN = 1 << 5, /* something holds its address */
	MARK_EXPORTED = 1 << 6,
	MARK_COMPUTED = 1 << 7, /* a call or jump to wherever a register or memory says */
};

enum reference_kind {
	REFERENCE_CALL,
	REFERENCE_JUMP,
	REFERENCE_CASE, /* through a switch's table, which `from` names */
	REFERENCE_LOAD,
	REFERENCE_ADDRESS,
	REFERENCE_POINTER, /* from data */
};

struct reference {
	uint64_t from, to;
	enum reference_kind kind;
	uint32_t next; /* with the same hash */
};

/* A word that the loader fills with a symbol's address. */
struct import {
	uint64_t at;
	const char *name;
	bool is_slot;
};

struct listing {
	const struct object *object;
	struct decoder *decoder;
	struct range span;
	uint8_t *marks;
	struct reference *references; /* the first is unused */
	size_t reference_count;
	uint32_t *buckets;
	size_t bucket_count;
	struct import *imports; /* by address */
	size_t import_count;
	uint64_t *functions; /* sorted; each runs up to the next */
	size_t function_count;
	uint64_t *dead_ends; /* functions that are known by name never to return */
	size_t dead_end_count;
};

void listing_make(const struct object *object, struct listing *out);
void listing_free(struct listing *listing);
AUTO_VALUE(struct listing, listing_free)

static inline unsigned listing_mark(const struct listing *listing, uint64_t address)
{
	return address - listing->span.start < listing->span.end - listing->span.start
		       ? listing->marks[address - listing->span.start]
		       : 0;
}

/* Whether an instruction of this flow begins there. */
static inline bool listing_is(const struct listing *listing, uint64_t address, enum flow flow)
{
	return (listing_mark(listing, address) & MARK_FLOW) == flow + 1U;
}

struct bytes listing_bytes(const struct listing *listing, uint64_t address);

/* The instruction just before this address, or 0. */
uint64_t listing_previous(const struct listing *listing, uint64_t address);

/* The position of the function that holds an address of code. */
size_t listing_function(const struct listing *listing, uint64_t address);
struct range listing_extent(const struct listing *listing, size_t function);

/* Whether the code before this address may run on into it. */
bool listing_falls_into(const struct listing *listing, uint64_t address);

/* The next reference to `to`, or with NULL the first. */
const struct reference *listing_next_to(const struct listing *listing, uint64_t to,
					const struct reference *after);

#define REFERENCES_EACH(each, listing, to)                                              \
	for (const struct reference *(each) = listing_next_to(listing, to, NULL); each; \
	     (each) = listing_next_to(listing, to, each))

/* The import at this address, or NULL. */
const struct import *listing_import(const struct listing *listing, uint64_t address);
