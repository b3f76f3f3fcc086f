/* Instructions, in terms that fit both processors. Only this machine's decoder is built. */
#pragma once

#include "base/macros.h"

enum flow {
	FLOW_ON,
	FLOW_PADDING,
	FLOW_SYSCALL,
	FLOW_CALL,
	FLOW_BRANCH, /* jumps, or goes on */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
	FLOW_GARBAGE, /* no program holds this, so it is data */
};

#define MENTIONS_MAX 2

struct instruction {
	unsigned length;
	enum flow flow;
	uint64_t target; /* of a call, branch or jump; 0 if that is computed */
	uint64_t mentions[MENTIONS_MAX]; /* addresses that it may name, or 0 */
	bool loads; /* it only reads what is there */
};

/* The bytes from an address to the end of their segment. */
struct bytes {
	uint64_t address;
	const uint8_t *data;
	size_t length;
};

/* A register, or the memory at an offset from it. */
struct place {
	int16_t reg;
	bool memory;
	int32_t offset;
};

struct operand {
	enum {
		OPERAND_UNKNOWN,
		OPERAND_CONSTANT,
		OPERAND_PLACE, /* plus `value` */
		OPERAND_MASKED, /* the place's bits that `value` has too */
		OPERAND_GLOBAL, /* what is stored at `value` */
	} kind;
	struct place place;
	uint64_t value;
};

/* What a place may hold: one of these. */
struct operands {
	size_t count;
	struct operand items[2];
};

#define SOURCE_REGISTERS 6

struct convention {
	int16_t number, syscall_arguments[SOURCE_REGISTERS], arguments[SOURCE_REGISTERS];
	int16_t results[2], stack, frame;
	int32_t return_address_size; /* on the stack */
	bool has_offset_tables; /* a switch may jump by 4-byte offsets from its table's start */
};

extern const struct convention convention;
extern const uint16_t decode_machine;

/* `fixed` says that the file cannot move, so that a plain number may be an address. */
RETURNS_NONNULL struct decoder *decoder_new(bool fixed);
void decoder_free(struct decoder *decoder);

/* A function begins, so what the registers held is over. */
void decoder_restart(struct decoder *decoder);

/* Mentions are complete only if a function's instructions come in order. */
struct instruction decode(struct decoder *decoder, struct bytes at);

/* What `place` holds after this instruction, in terms of what held before it. Not for a call. */
struct operands decode_effect(struct decoder *decoder, struct bytes at, struct place place);

/* Where a computed call or jump finds its target. */
struct operand decode_target(struct decoder *decoder, struct bytes at);

#define SWITCH_LENGTH 4

/* Whether the next SWITCH_LENGTH instructions name a table of offsets, and jump by it alone. */
bool decode_switch(struct decoder *decoder, struct bytes at);

/* Whether a register must equal a constant, given a comparison and which way its branch went. */
bool decode_equality(struct decoder *decoder, struct bytes comparison, bool taken, int16_t reg,
		     uint64_t *value);

enum stack_use {
	STACK_MAKES_FRAME = 1 << 0,
	STACK_LEAKS = 1 << 1, /* takes an address by the stack pointer */
	STACK_LEAKS_FRAME = 1 << 2, /* or by the frame register */
};

unsigned decode_stack_use(struct decoder *decoder, struct bytes at);

static inline struct operand operand_constant(uint64_t value)
{
	return (struct operand){ OPERAND_CONSTANT, .value = value };
}

static inline struct operand operand_place(struct place place, uint64_t addend)
{
	return (struct operand){ OPERAND_PLACE, place, addend };
}

static inline struct operands operands_one(struct operand only)
{
	return (struct operands){ 1, { only } };
}

#define OPERANDS_UNKNOWN ((struct operands){ 1 })

/* The same memory, as seen before its register was moved by `change`. */
static inline struct operands operands_moved(struct place place, int16_t reg, int64_t change)
{
	int64_t offset = place.offset + change;
	return offset != (int32_t)offset
		       ? OPERANDS_UNKNOWN
		       : operands_one(
				 operand_place((struct place){ reg, true, (int32_t)offset }, 0));
}
