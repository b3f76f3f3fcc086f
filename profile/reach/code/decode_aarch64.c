/* aarch64, by Capstone. */
#include "base/alloc.h"
#include "profile/reach/code/decode.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <string.h>

#define LENGTH 4
#define FRAME 29
#define STACK 31
#define REGISTERS 32
#define NO_REGISTER (-1)
#define LOAD_FROM_X27 0xb9400360
#define LOAD_MASK 0xbfffffe0 /* any register, of either width */

const struct convention convention = {
	8, { 0, 1, 2, 3, 4, 5 }, { 0, 1, 2, 3, 4, 5 }, { 0, 1 }, STACK, FRAME,
};
const uint16_t decode_machine = EM_AARCH64;

struct decoder {
	csh capstone;
	cs_insn *it;
	/* An address takes two instructions, with branches between. So two pages are remembered. */
	uint64_t pages[REGISTERS][MENTIONS_MAX];
	/* What comes straight after a register got its page can mean no other. */
	int16_t last_paged;
	uint64_t after_paging;
};

struct decoder *decoder_new(bool fixed)
{
	(void)fixed;
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));
	if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &decoder->capstone) ||
	    cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON) ||
	    !(decoder->it = cs_malloc(decoder->capstone)))
		abort();
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	cs_free(decoder->it, 1);
	cs_close(&decoder->capstone);
	free(decoder);
}

void decoder_restart(struct decoder *decoder)
{
	memset(decoder->pages, 0, sizeof(decoder->pages));
}

static const cs_arm64 *disassemble(struct decoder *decoder, struct bytes at)
{
	return cs_disasm_iter(decoder->capstone, &at.data, &at.length, &at.address, decoder->it)
		       ? &decoder->it->detail->arm64
		       : NULL;
}

static int16_t number_of(unsigned reg)
{
	if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
		return (int16_t)(reg - ARM64_REG_W0);
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return (int16_t)(reg - ARM64_REG_X0);
	if (reg == ARM64_REG_X29 || reg == ARM64_REG_X30)
		return (int16_t)(reg == ARM64_REG_X29 ? FRAME : FRAME + 1);
	return (int16_t)(reg == ARM64_REG_SP ? STACK : NO_REGISTER);
}

static int16_t register_of(const cs_arm64_op *operand)
{
	return (int16_t)(operand->type == ARM64_OP_REG ? number_of(operand->reg) : NO_REGISTER);
}

static uint64_t immediate_of(const cs_arm64_op *operand)
{
	return (uint64_t)operand->imm << (operand->shift.type ? operand->shift.value % 64 : 0);
}

static const cs_arm64_op *memory_of(const cs_arm64 *it)
{
	for (size_t i = 0; i < it->op_count; i++)
		if (it->operands[i].type == ARM64_OP_MEM)
			return &it->operands[i];
	return NULL;
}

static enum flow flow_of(const cs_insn *it)
{
	arm64_cc condition = it->detail->arm64.cc;
	switch (it->id) {
	case ARM64_INS_NOP:
		return FLOW_PADDING;
	case ARM64_INS_SVC:
		return FLOW_SYSCALL;
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		return FLOW_CALL;
	case ARM64_INS_B:
		return condition && condition < ARM64_CC_AL ? FLOW_BRANCH : FLOW_JUMP;
	case ARM64_INS_BR:
		return FLOW_JUMP;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return FLOW_BRANCH;
	case ARM64_INS_RET:
		return FLOW_RETURN;
	case ARM64_INS_BRK:
	case ARM64_INS_HLT:
		return FLOW_TRAP;
	default:
		return FLOW_ON;
	}
}

static void note_page(struct decoder *decoder, int16_t reg, uint64_t page)
{
	if (reg == NO_REGISTER || !page)
		return;
	decoder->last_paged = (int16_t)(decoder->it->id == ARM64_INS_ADRP ? reg : NO_REGISTER);
	decoder->after_paging = decoder->it->address + LENGTH;
	if (decoder->pages[reg][0] == page)
		return;
	decoder->pages[reg][1] = decoder->pages[reg][0];
	decoder->pages[reg][0] = page;
}

static void mention(const struct decoder *decoder, int16_t reg, uint64_t offset,
		    struct instruction *out)
{
	bool certain = reg == decoder->last_paged && decoder->it->address == decoder->after_paging;
	for (size_t i = 0; reg != NO_REGISTER && i < (certain ? 1 : MENTIONS_MAX); i++)
		out->mentions[i] = decoder->pages[reg][i] ? decoder->pages[reg][i] + offset : 0;
}

/* Up to 1.19, Go puts a variable's whole address in x27 and reads it in the next instruction. */
static bool is_go_load(const cs_insn *it, struct bytes at)
{
	uint32_t next = 0;
	if (it->id == ARM64_INS_ADD && at.length >= 2 * sizeof(next) &&
	    it->detail->arm64.operands[0].reg == ARM64_REG_X27)
		memcpy(&next, at.data + LENGTH, sizeof(next));
	return (next & LOAD_MASK) == LOAD_FROM_X27;
}

/* Capstone may not know an extension. None of those leaves a function, but zeros are no code. */
struct instruction decode(struct decoder *decoder, struct bytes at)
{
	if (at.length < LENGTH || (!at.data[2] && !at.data[3]))
		return (struct instruction){ LENGTH, FLOW_TRAP };
	const cs_arm64 *it = disassemble(decoder, at);
	if (!it)
		return (struct instruction){ LENGTH, FLOW_ON };
	struct instruction out = { LENGTH, flow_of(decoder->it) };
	const cs_arm64_op *first = it->operands, *memory = memory_of(it),
			  *last = first + (it->op_count ? it->op_count - 1 : 0);
	unsigned id = decoder->it->id;
	if (out.flow >= FLOW_CALL && out.flow <= FLOW_JUMP && last->type == ARM64_OP_IMM)
		out.target = (uint64_t)last->imm;
	else if (id == ARM64_INS_ADRP)
		note_page(decoder, register_of(first), (uint64_t)last->imm);
	else if (id == ARM64_INS_MOV && register_of(last) != NO_REGISTER)
		note_page(decoder, register_of(first), decoder->pages[register_of(last)][0]);
	else if (id == ARM64_INS_ADR || (id == ARM64_INS_LDR && !memory))
		out.mentions[0] = (uint64_t)last->imm;
	else if (id == ARM64_INS_ADD && last->type == ARM64_OP_IMM)
		mention(decoder, register_of(first + 1), immediate_of(last), &out);
	else if (memory && !memory->mem.index)
		mention(decoder, number_of(memory->mem.base), (uint64_t)memory->mem.disp, &out);
	out.loads = id == ARM64_INS_LDR || id == ARM64_INS_LDRSW || is_go_load(decoder->it, at);
	return out;
}

static struct operand value_of(const cs_arm64_op *operand)
{
	if (operand->type == ARM64_OP_IMM)
		return operand_constant(immediate_of(operand));
	if (operand->type != ARM64_OP_REG || operand->shift.type || operand->ext)
		return (struct operand){};
	if (operand->reg == ARM64_REG_XZR || operand->reg == ARM64_REG_WZR)
		return operand_constant(0);
	return register_of(operand) == NO_REGISTER
		       ? (struct operand){}
		       : operand_place((struct place){ register_of(operand) }, 0);
}

static struct operand plus(struct operand operand, uint64_t addend)
{
	operand.value += addend;
	return operand;
}

/* How many bytes of memory a load or store moves for this register. */
static int32_t width_of(const cs_arm64_op *operand)
{
	unsigned reg = operand->reg;
	if (reg >= ARM64_REG_Q0 && reg <= ARM64_REG_Q31)
		return 16;
	return (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30) || reg == ARM64_REG_WZR ? 4 : 8;
}

/* How far a load or store moves its base register. */
static int64_t writeback_of(const cs_arm64 *it, const cs_arm64_op *memory)
{
	const cs_arm64_op *last = &it->operands[it->op_count - 1];
	return !it->writeback ? 0 : last == memory ? memory->mem.disp : last->imm;
}

static bool is_any(const cs_insn *it, const char *const *mnemonics, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(it->mnemonic, mnemonics[i]) == 0)
			return true;
	return false;
}

/* Capstone's own account of what is written is wrong for many aliases, so this errs on yes. */
static bool writes(const cs_insn *insn, int16_t reg)
{
	static const char *const reading[] = {
		"cmp",	"cmn",	 "tst",	  "ccmp", "ccmn",  "cbz",   "cbnz",
		"tbz",	"tbnz",	 "br",	  "str",  "stur",  "stp",   "strb",
		"strh", "sturb", "sturh", "stlr", "stlrb", "stlrh", "msr",
	};
	const cs_arm64 *it = &insn->detail->arm64;
	const cs_arm64_op *memory = memory_of(it);
	if (insn->id == ARM64_INS_SVC)
		return reg == 0;
	if (memory && it->writeback && number_of(memory->mem.base) == reg)
		return true;
	size_t targets = memory ? (size_t)(memory - it->operands) : it->op_count > 0;
	for (size_t i = 0; !is_any(insn, reading, COUNT(reading)) && i < targets; i++)
		if (register_of(&it->operands[i]) == reg)
			return true;
	return false;
}

static struct operands load_effect(const cs_insn *insn, const cs_arm64_op *memory, int16_t reg)
{
	static const char *const plain[] = { "ldr", "ldur", "ldp", "ldrsw", "ldursw" };
	const cs_arm64 *it = &insn->detail->arm64;
	int16_t base = number_of(memory->mem.base);
	if (it->writeback && base == reg)
		return operands_one(
			operand_place((struct place){ reg }, (uint64_t)writeback_of(it, memory)));
	if (memory->mem.index || base == NO_REGISTER || !is_any(insn, plain, COUNT(plain)))
		return OPERANDS_UNKNOWN;
	return operands_moved((struct place){ .offset = memory->mem.disp }, base,
			      register_of(it->operands) == reg ? 0 : width_of(it->operands));
}

static struct operands register_effect(const cs_insn *insn, struct place place)
{
	const cs_arm64 *it = &insn->detail->arm64;
	const cs_arm64_op *from = &it->operands[1], *other = &it->operands[2];
	if (!writes(insn, place.reg))
		return operands_one(operand_place(place, 0));
	if (memory_of(it))
		return load_effect(insn, memory_of(it), place.reg);
	bool immediate = it->op_count == 3 && other->type == ARM64_OP_IMM;
	struct operand first = it->op_count > 1 ? value_of(from) : (struct operand){};
	switch (insn->id) {
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
	case ARM64_INS_SXTW:
		return operands_one(first);
	case ARM64_INS_MOVN:
		return operands_one(operand_constant(~first.value));
	case ARM64_INS_MOVK: /* it only ever fills in bits that the move before it left zero */
		return operands_one(operand_place(place, first.value));
	case ARM64_INS_LDR:
		return operands_one((struct operand){ OPERAND_GLOBAL, .value = first.value });
	case ARM64_INS_ORR:
		return immediate && first.kind == OPERAND_CONSTANT ? operands_one(value_of(other))
								   : OPERANDS_UNKNOWN;
	case ARM64_INS_ADD:
		return immediate ? operands_one(plus(first, immediate_of(other)))
				 : OPERANDS_UNKNOWN;
	case ARM64_INS_SUB:
		return immediate ? operands_one(plus(first, -immediate_of(other)))
				 : OPERANDS_UNKNOWN;
	case ARM64_INS_CSEL:
		return (struct operands){ 2, { first, value_of(other) } };
	case ARM64_INS_CINC:
		return (struct operands){ 2, { first, plus(first, 1) } };
	case ARM64_INS_CSET:
		return (struct operands){ 2, { operand_constant(0), operand_constant(1) } };
	default:
		return OPERANDS_UNKNOWN;
	}
}

static struct operands memory_effect(const cs_insn *insn, struct place place)
{
	static const char *const plain[] = { "str", "stur", "stp" };
	const cs_arm64 *it = &insn->detail->arm64;
	const cs_arm64_op *memory = memory_of(it);
	bool stores = memory && number_of(memory->mem.base) == place.reg &&
		      strncmp(insn->mnemonic, "st", 2) == 0;
	if (stores && memory->mem.index)
		return OPERANDS_UNKNOWN;
	int64_t distance = stores ? place.offset + writeback_of(it, memory) - memory->mem.disp : 0;
	for (const cs_arm64_op *each = it->operands; stores && each < memory; each++) {
		if (distance > -4 && distance < width_of(each))
			return !distance && is_any(insn, plain, COUNT(plain))
				       ? operands_one(value_of(each))
				       : OPERANDS_UNKNOWN;
		distance -= width_of(each);
	}
	struct operands base = register_effect(insn, (struct place){ place.reg });
	const struct operand *before = &base.items[0];
	return base.count == 1 && before->kind == OPERAND_PLACE && !before->place.memory
		       ? operands_moved(place, before->place.reg, (int64_t)before->value)
		       : OPERANDS_UNKNOWN;
}

struct operands decode_effect(struct decoder *decoder, struct bytes at, struct place place)
{
	if (disassemble(decoder, at))
		return (place.memory ? memory_effect : register_effect)(decoder->it, place);
	/* What an extension writes is named in its lowest bits, or for a swap in those from 16 up.
	 */
	bool touches = at.length < LENGTH || (at.data[0] & 31) == place.reg ||
		       (at.data[2] & 31) == place.reg;
	return touches ? OPERANDS_UNKNOWN : operands_one(operand_place(place, 0));
}

struct operand decode_target(struct decoder *decoder, struct bytes at)
{
	const cs_arm64 *it = disassemble(decoder, at);
	return it ? value_of(it->operands) : (struct operand){};
}

bool decode_switch(struct decoder *, struct bytes)
{
	return false;
}

/* No everyday call has the number 0 here, so compilers find nothing to save. */
bool decode_equality(struct decoder *decoder, struct bytes comparison, bool taken, int16_t reg,
		     uint64_t *value)
{
	(void)decoder, (void)comparison, (void)taken, (void)reg;
	*value = 0;
	return false;
}

unsigned decode_stack_use(struct decoder *decoder, struct bytes at)
{
	const cs_arm64 *it = disassemble(decoder, at);
	unsigned id = it ? decoder->it->id : ARM64_INS_INVALID;
	if (!it || (id != ARM64_INS_ADD && id != ARM64_INS_SUB && id != ARM64_INS_MOV))
		return 0;
	int16_t to = register_of(&it->operands[0]), base = register_of(&it->operands[1]);
	/* Go checks its stack's room by an address past the end, where a callee changes nothing. */
	if (id == ARM64_INS_SUB && base == STACK && to != FRAME)
		return 0;
	if (to == STACK || (base != STACK && base != FRAME))
		return 0;
	return base == FRAME ? STACK_LEAKS_FRAME : to == FRAME ? STACK_MAKES_FRAME : STACK_LEAKS;
}
