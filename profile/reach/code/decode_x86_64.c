/* x86-64, by Zydis. Capstone 4 lacks much of AVX-512, and would lose step inside glibc. */
#include "base/alloc.h"
#include "profile/reach/code/decode.h"

#include <Zydis/Zydis.h>
#include <elf.h>

enum {
	NO_REGISTER = -1,
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
};

const struct convention convention = {
	RAX, { RDI, RSI, RDX, R10, R8, R9 }, { RDI, RSI, RDX, RCX, R8, R9 }, { RAX, RDX }, RSP,
	RBP, .return_address_size = 8,	     .has_offset_tables = true,
};
const uint16_t decode_machine = EM_X86_64;

struct decoder {
	ZydisDecoder zydis;
	bool fixed;
};

struct decoded {
	uint64_t next;
	ZydisDecodedInstruction it;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct decoder *decoder_new(bool fixed)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));
	ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	decoder->fixed = fixed;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	free(decoder);
}

void decoder_restart(struct decoder *decoder)
{
	(void)decoder;
}

static enum flow flow_of(const ZydisDecodedInstruction *it)
{
	switch (it->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_PADDING;
	case ZYDIS_MNEMONIC_SYSCALL:
		return FLOW_SYSCALL;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return it->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? FLOW_GARBAGE : FLOW_RETURN;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		if (it->meta.category == ZYDIS_CATEGORY_IO ||
		    it->meta.category == ZYDIS_CATEGORY_IOSTRINGOP)
			return FLOW_GARBAGE;
		return it->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_ON;
	}
}

struct instruction decode(struct decoder *decoder, struct bytes at)
{
	ZydisDecodedInstruction it;
	if (ZYAN_FAILED(
		    ZydisDecoderDecodeInstruction(&decoder->zydis, NULL, at.data, at.length, &it)))
		return (struct instruction){ 1, FLOW_GARBAGE };
	struct instruction out = { it.length, flow_of(&it) };
	uint64_t next = at.address + it.length;
	if (it.raw.imm[0].is_relative)
		out.target = next + it.raw.imm[0].value.u;
	else if (it.attributes & ZYDIS_ATTRIB_IS_RELATIVE)
		out.mentions[0] = next + (uint64_t)it.raw.disp.value;
	else if (decoder->fixed && it.raw.disp.size >= 32)
		out.mentions[0] = (uint64_t)it.raw.disp.value;
	if (decoder->fixed && !out.target && it.raw.imm[0].size >= 32)
		out.mentions[1] = it.raw.imm[0].value.u;
	out.loads = it.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
		    (it.opcode == 0x8b || it.opcode == 0x63);
	return out;
}

static bool decode_fully(const struct decoder *decoder, struct bytes at, struct decoded *out)
{
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder->zydis, at.data, at.length, &out->it,
					       out->operands)))
		return false;
	out->next = at.address + out->it.length;
	return true;
}

static int16_t number_of(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return (int16_t)(whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
				 ? (int)whole - ZYDIS_REGISTER_RAX
				 : NO_REGISTER);
}

static int16_t register_of(const ZydisDecodedOperand *operand)
{
	return (int16_t)(operand->type == ZYDIS_OPERAND_TYPE_REGISTER
				 ? number_of(operand->reg.value)
				 : NO_REGISTER);
}

/* The address of a memory operand. */
static struct operand address_of(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	uint64_t offset = (uint64_t)memory->disp.value;
	if (memory->index || memory->segment == ZYDIS_REGISTER_FS ||
	    memory->segment == ZYDIS_REGISTER_GS)
		return (struct operand){};
	if (!memory->base || memory->base == ZYDIS_REGISTER_RIP)
		return operand_constant(offset + (memory->base ? decoded->next : 0));
	return operand_place((struct place){ number_of(memory->base) }, offset);
}

static struct operand value_of(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return operand_constant(operand->imm.value.u);
	if (register_of(operand) != NO_REGISTER)
		return operand_place((struct place){ register_of(operand) }, 0);
	struct operand address = operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size >= 32
					 ? address_of(decoded, operand)
					 : (struct operand){};
	if (address.kind == OPERAND_PLACE)
		return operand_place(
			(struct place){ address.place.reg, true, (int32_t)address.value }, 0);
	return (struct operand){ address.kind ? OPERAND_GLOBAL : OPERAND_UNKNOWN,
				 .value = address.value };
}

static bool writes(const struct decoded *decoded, int16_t reg)
{
	for (size_t i = 0; i < decoded->it.operand_count; i++)
		if ((decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    register_of(&decoded->operands[i]) == reg)
			return true;
	return decoded->it.mnemonic == ZYDIS_MNEMONIC_SYSCALL && reg == RAX;
}

static bool is_high_byte(const ZydisDecodedOperand *operand)
{
	return operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
}

/* A byte is only ever set in a register that was cleared for it. */
static struct operands byte_effect(const struct decoded *decoded)
{
	const ZydisDecodedOperand *from = &decoded->operands[1];
	if (is_high_byte(decoded->operands))
		return OPERANDS_UNKNOWN;
	if (decoded->it.meta.category == ZYDIS_CATEGORY_SETCC)
		return (struct operands){ 2, { operand_constant(0), operand_constant(1) } };
	return decoded->it.mnemonic == ZYDIS_MNEMONIC_MOV &&
			       from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE
		       ? operands_one(operand_constant(from->imm.value.u & 0xff))
		       : OPERANDS_UNKNOWN;
}

static struct operands register_effect(const struct decoded *decoded, struct place place)
{
	const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->it.mnemonic;
	struct operand same = operand_place(place, 0);
	if (!writes(decoded, place.reg) || mnemonic == ZYDIS_MNEMONIC_CDQE)
		return operands_one(same);
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || (mnemonic == ZYDIS_MNEMONIC_POP && place.reg == RSP))
		return operands_one(
			operand_place(place, (uint64_t)(mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8)));
	if (mnemonic == ZYDIS_MNEMONIC_XCHG)
		return operands_one(value_of(decoded, register_of(to) == place.reg ? from : to));
	if (register_of(to) != place.reg)
		return OPERANDS_UNKNOWN;
	bool immediate = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (mnemonic == ZYDIS_MNEMONIC_AND && immediate && !is_high_byte(to))
		return operands_one((struct operand){
			OPERAND_MASKED, place,
			from->imm.value.u | (to->size < 32 ? UINT64_MAX << to->size : 0) });
	if (to->size < 32)
		return byte_effect(decoded);
	if (decoded->it.meta.category == ZYDIS_CATEGORY_CMOV)
		return (struct operands){ 2, { same, value_of(decoded, from) } };

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
		return operands_one(value_of(decoded, from));
	case ZYDIS_MNEMONIC_LEA:
		return operands_one(address_of(decoded, from));
	case ZYDIS_MNEMONIC_POP:
		return operands_one(operand_place((struct place){ RSP, true }, 0));
	case ZYDIS_MNEMONIC_INC:
		return operands_one(operand_place(place, 1));
	case ZYDIS_MNEMONIC_ADD:
		return immediate ? operands_one(operand_place(place, from->imm.value.u))
				 : OPERANDS_UNKNOWN;
	case ZYDIS_MNEMONIC_SUB:
		return immediate ? operands_one(operand_place(place, -from->imm.value.u))
				 : OPERANDS_UNKNOWN;
	case ZYDIS_MNEMONIC_SBB: /* with AND and ADD, it chooses between two numbers */
		return register_of(from) == place.reg
			       ? (struct operands){ 2,
						    { operand_constant(0),
						      operand_constant(UINT64_MAX) } }
			       : OPERANDS_UNKNOWN;
	case ZYDIS_MNEMONIC_XOR:
		return register_of(from) == place.reg ? operands_one(operand_constant(0))
						      : OPERANDS_UNKNOWN;
	default:
		return OPERANDS_UNKNOWN;
	}
}

static struct operands memory_effect(const struct decoded *decoded, struct place place)
{
	const ZydisDecodedOperand *to = &decoded->operands[0];
	ZydisMnemonic mnemonic = decoded->it.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH && place.reg == RSP && !place.offset)
		return operands_one(value_of(decoded, to));
	if (writes(decoded, place.reg)) {
		struct operands base = register_effect(decoded, (struct place){ place.reg });
		const struct operand *before = &base.items[0];
		return base.count == 1 && before->kind == OPERAND_PLACE && !before->place.memory
			       ? operands_moved(place, before->place.reg, (int64_t)before->value)
			       : OPERANDS_UNKNOWN;
	}
	if (!decoded->it.operand_count_visible || to->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) ||
	    number_of(to->mem.base) != place.reg)
		return operands_one(operand_place(place, 0));

	int64_t distance = place.offset - to->mem.disp.value;
	if (!to->mem.index && (distance <= -4 || distance >= to->size / 8))
		return operands_one(operand_place(place, 0));
	return mnemonic == ZYDIS_MNEMONIC_MOV && !to->mem.index && !distance && to->size >= 32
		       ? operands_one(value_of(decoded, &decoded->operands[1]))
		       : OPERANDS_UNKNOWN;
}

struct operands decode_effect(struct decoder *decoder, struct bytes at, struct place place)
{
	struct decoded decoded;
	if (!decode_fully(decoder, at, &decoded))
		return OPERANDS_UNKNOWN;
	return (place.memory ? memory_effect : register_effect)(&decoded, place);
}

struct operand decode_target(struct decoder *decoder, struct bytes at)
{
	struct decoded decoded;
	return decode_fully(decoder, at, &decoded) ? value_of(&decoded, &decoded.operands[0])
						   : (struct operand){};
}

bool decode_switch(struct decoder *decoder, struct bytes at)
{
	static const ZydisMnemonic expected[SWITCH_LENGTH] = {
		ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_JMP
	};
	struct decoded steps[SWITCH_LENGTH];
	for (size_t i = 0; i < SWITCH_LENGTH; i++) {
		if (!decode_fully(decoder, at, &steps[i]) || steps[i].it.mnemonic != expected[i])
			return false;
		size_t length = steps[i].it.length;
		at = (struct bytes){ steps[i].next, at.data + length, at.length - length };
	}
	const ZydisDecodedOperand *name = steps[0].operands, *load = steps[1].operands,
				  *add = steps[2].operands;
	int16_t table = register_of(&name[0]), target = register_of(&load[0]);
	return name[1].mem.base == ZYDIS_REGISTER_RIP &&
	       load[1].type == ZYDIS_OPERAND_TYPE_MEMORY && number_of(load[1].mem.base) == table &&
	       !load[1].mem.disp.value && target != table && register_of(&add[0]) == target &&
	       register_of(&add[1]) == table && register_of(&steps[3].operands[0]) == target;
}

/* glibc's read() tests a flag in eax, and GCC then uses that zero as the call's number. */
bool decode_equality(struct decoder *decoder, struct bytes comparison, bool taken, int16_t reg,
		     uint64_t *value)
{
	struct decoded test, branch;
	if (!decode_fully(decoder, comparison, &test) ||
	    !decode_fully(decoder,
			  (struct bytes){ test.next, comparison.data + test.it.length,
					  comparison.length - test.it.length },
			  &branch) ||
	    branch.it.mnemonic != (taken ? ZYDIS_MNEMONIC_JZ : ZYDIS_MNEMONIC_JNZ) ||
	    register_of(&test.operands[0]) != reg || test.operands[0].size < 32)
		return false;
	const ZydisDecodedOperand *other = &test.operands[1];
	bool compares = test.it.mnemonic == ZYDIS_MNEMONIC_CMP &&
			other->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	*value = compares ? other->imm.value.u : 0;
	return compares || (test.it.mnemonic == ZYDIS_MNEMONIC_TEST && register_of(other) == reg);
}

unsigned decode_stack_use(struct decoder *decoder, struct bytes at)
{
	struct decoded decoded;
	if (!decode_fully(decoder, at, &decoded))
		return 0;
	const ZydisDecodedOperand *from = &decoded.operands[1];
	int16_t to = register_of(&decoded.operands[0]), base = NO_REGISTER;
	if (decoded.it.mnemonic == ZYDIS_MNEMONIC_LEA)
		base = number_of(from->mem.base);
	else if (decoded.it.mnemonic == ZYDIS_MNEMONIC_MOV)
		base = register_of(from);
	/* Go checks its stack's room by an address past the end, where a callee changes nothing. */
	if (decoded.it.mnemonic == ZYDIS_MNEMONIC_LEA && base == RSP && from->mem.disp.value < 0)
		return 0;
	/* Storing the frame register is how a function saves its caller's. */
	if (to == RSP || (base != RSP && (base != RBP || to == NO_REGISTER)))
		return 0;
	return base == RBP ? STACK_LEAKS_FRAME : to == RBP ? STACK_MAKES_FRAME : STACK_LEAKS;
}
