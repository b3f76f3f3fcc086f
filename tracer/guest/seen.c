#include "tracer/guest/seen.h"

#include "base/alloc.h"
#include "tracer/guest/filters.h"
#include "tracer/guest/stack.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define SLOTS (2 * WIRE_SIGHTING_LIMIT)
#define QUICK_NUMBERS 512

struct entry {
	struct seccomp_data call; /* the first */
	const struct wire_note *note;
	uint32_t value, verdict;
	bool look_up;
	uint64_t count, sent;
};

static const struct plan *plan;
static const struct wire_note *native_notes[QUICK_NUMBERS];
static struct entry *entries;
static size_t entry_count;
static uint16_t slots[SLOTS]; /* an entry's position plus one */

const struct wire_note *seen_note(const struct seccomp_data *call)
{
	static const struct wire_note none;
	uint32_t number = (uint32_t)call->nr;
	if (call->arch == NATIVE_AUDIT_ARCH && number < QUICK_NUMBERS)
		return native_notes[number] ? native_notes[number] : &none;
	for (size_t i = 0; i < plan->head.note_count; i++)
		if (plan->notes[i].arch == call->arch && plan->notes[i].number == number)
			return &plan->notes[i];
	return &none;
}

/* Finds the entry that is like this one, or adds it with a count of zero. */
static struct entry *intern(const struct entry *like)
{
	uint32_t hash = ((uint32_t)like->call.nr * 31 + like->value) * 2654435761U >> 16;
	uint16_t *slot;
	for (; *(slot = &slots[hash % SLOTS]); hash++) {
		struct entry *entry = &entries[*slot - 1];
		if (entry->call.nr == like->call.nr && entry->call.arch == like->call.arch &&
		    entry->value == like->value && entry->look_up == like->look_up &&
		    verdict_allows(entry->verdict) == verdict_allows(like->verdict))
			return entry;
	}
	if (entry_count == WIRE_SIGHTING_LIMIT)
		channel_fail("the workload made more than the limit of %d distinct calls",
			     WIRE_SIGHTING_LIMIT);
	*APPEND(entries, entry_count) = *like;
	*slot = (uint16_t)entry_count;
	return &entries[entry_count - 1];
}

void seen_init(const struct plan *given)
{
	plan = given;
	for (const struct wire_note *note = plan->notes; note < plan->notes + plan->head.note_count;
	     note++)
		if (note->arch == NATIVE_AUDIT_ARCH && note->number < QUICK_NUMBERS)
			native_notes[note->number] = note;
	for (size_t i = 0; i < plan->head.known_count; i++) {
		struct seccomp_data call = { (int)plan->known[i].number, plan->known[i].arch };
		intern(&(struct entry){ call, seen_note(&call), plan->known[i].value,
					SECCOMP_RET_ALLOW, .count = 1, .sent = 1 });
	}
}

static void report(struct entry *entry, const struct buf *text)
{
	channel_send((struct wire_event){ WIRE_SIGHTING, 0, entry->call, entry->count - entry->sent,
					  entry->verdict, entry->look_up },
		     text);
	entry->sent = entry->count;
}

bool seen_add(pid_t tid, const struct seccomp_data *call, uint32_t verdict, bool look_up)
{
	const struct wire_note *note = seen_note(call);
	uint32_t value = (uint32_t)call->args[note->key_index] & note->key_mask;
	struct entry *entry = intern(&(struct entry){ *call, note, value, verdict, look_up });
	if (++entry->count > 1) {
		/* Now and then, so that a run that hangs still shows the order of magnitude. */
		if (!verdict_allows(verdict) && entry->count >= 2 * entry->sent)
			report(entry, NULL);
		return false;
	}
	AUTO(buf_free) struct buf text = {};
	stack_describe(tid, call->instruction_pointer, &text);
	report(entry, &text);
	return true;
}

void seen_flush(void)
{
	for (size_t i = 0; i < entry_count; i++)
		if (!verdict_allows(entries[i].verdict) && entries[i].count > entries[i].sent)
			report(&entries[i], NULL);
}

bool seen_always_stops(const struct wire_note *note, uint32_t value)
{
	switch (note->role) {
	case ROLE_CLONE:
	case ROLE_CLONE3:
	case ROLE_AFFINITY:
	case ROLE_SECCOMP:
	case ROLE_EXEC:
		return true;
	case ROLE_MAP:
		return value & PROT_EXEC;
	case ROLE_SOCKET:
		return value == AF_UNIX;
	case ROLE_PRCTL:
		return value == PR_SET_SECCOMP;
	default:
		return false;
	}
}

/* Emits the entries with a deciding argument, or those without. The number is in the accumulator.
 */
static size_t emit_entries(struct sock_filter *code, size_t length, bool keyed)
{
	for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
		const struct wire_note *note = entry->note;
		if (entry->call.arch != NATIVE_AUDIT_ARCH || (note->key_mask != 0) != keyed ||
		    !verdict_allows(entry->verdict) || seen_always_stops(note, entry->value))
			continue;
		const struct sock_filter plain[] = { UNLESS_EQUAL(entry->call.nr, 1),
						     RETURN(SECCOMP_RET_ALLOW) };
		const struct sock_filter by_value[] = {
			UNLESS_EQUAL(entry->call.nr, 5),
			LOAD(args[note->key_index]),
			BPF_STMT(BPF_ALU | BPF_AND | BPF_K, note->key_mask),
			UNLESS_EQUAL(entry->value, 1),
			RETURN(SECCOMP_RET_ALLOW),
			LOAD(nr),
		};
		/* What does not fit goes on stopping, which is slow but still exact. */
		size_t count = keyed ? COUNT(by_value) : COUNT(plain);
		if (length + count >= (keyed ? BPF_MAXINSNS / 2 : BPF_MAXINSNS))
			break;
		memcpy(code + length, keyed ? by_value : plain, count * sizeof(*code));
		length += count;
	}
	return length;
}

size_t seen_filter(struct sock_filter code[BPF_MAXINSNS])
{
	const struct sock_filter head[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_AUDIT_ARCH, 1, 0),
		RETURN(TRACE_TAG),
		LOAD(nr),
	};
	memcpy(code, head, sizeof(head));
	/* The kernel caches the verdicts that depend on no argument, so those can come last. */
	size_t length = emit_entries(code, emit_entries(code, COUNT(head), true), false);
	code[length] = (struct sock_filter)RETURN(TRACE_TAG);
	return length + 1;
}
