#include "profile/seccomp/explore.h"

#include "base/alloc.h"

#include <string.h>

#define WORD_COUNT (sizeof(struct seccomp_data) / 4)
#define FIRST_ARGUMENT_WORD (offsetof(struct seccomp_data, args) / 4)
#define WORK_LIMIT 200000000

/* What a path has learned about one 32-bit word: (word & mask) OP k is `truth`. */
struct fact {
	uint32_t word, mask, k;
	uint16_t op;
	bool truth;
};

struct walk {
	const struct filter *const *filters;
	size_t count;
	uint32_t verdicts[EXPLORE_FILTERS_MAX];
	uint32_t words[WORD_COUNT]; /* a call that agrees with every fact */
	bool pinned[WORD_COUNT]; /* the facts leave only that value */
	struct fact *facts;
	size_t fact_count;
	struct call example;
	explore_visitor *visit;
	void *context;
	long work;
};

enum answer {
	NO,
	YES,
	UNDECIDED
};

/* Judges a fact when only the bits in `known` have been chosen. */
static enum answer judge(const struct fact *fact, uint32_t known, uint32_t bits)
{
	uint32_t low = bits & fact->mask, high = (bits | ~known) & fact->mask;
	bool surely, possibly;
	if (fact->op == BPF_JEQ) {
		possibly = !(fact->k & ~fact->mask) && !((bits ^ fact->k) & known & fact->mask);
		surely = possibly && low == high;
	} else {
		surely = fact->op == BPF_JGT ? low > fact->k : low >= fact->k;
		possibly = fact->op == BPF_JGT ? high > fact->k : high >= fact->k;
	}
	if (surely != possibly)
		return UNDECIDED;
	return surely == fact->truth ? YES : NO;
}

/* Finds the smallest value of a word that agrees with its facts, choosing bits from the top. */
static bool solve(struct walk *walk, uint32_t word, uint32_t known, uint32_t bits)
{
	uint32_t open = 0;
	if ((walk->work += (long)walk->fact_count) > WORK_LIMIT)
		return false;
	for (size_t i = walk->fact_count; i-- > 0;) {
		const struct fact *fact = &walk->facts[i];
		enum answer answer = fact->word == word ? judge(fact, known, bits) : YES;
		if (answer == NO)
			return false;
		if (answer == UNDECIDED)
			open |= fact->mask & ~known;
	}
	if (!open) {
		walk->words[word] = bits;
		return true;
	}
	uint32_t bit = 0x80000000U >> __builtin_clz(open);
	return solve(walk, word, known | bit, bits) || solve(walk, word, known | bit, bits | bit);
}

/* Adds a fact, which the caller takes off again, and tells whether any call still fits. */
static bool assume(struct walk *walk, struct fact fact)
{
	walk->facts[walk->fact_count++] = fact;
	if (fact.truth && fact.op == BPF_JEQ && fact.mask == UINT32_MAX) {
		walk->pinned[fact.word] = true;
		return solve(walk, fact.word, UINT32_MAX, fact.k);
	}
	return judge(&fact, UINT32_MAX, walk->words[fact.word]) == YES ||
	       solve(walk, fact.word, 0, 0);
}

/* A place in one of the filters; the accumulator holds `word & mask`. */
struct position {
	size_t filter, at;
	uint32_t word, mask;
};

static bool follow(struct walk *walk, struct position here);

static bool finish(struct walk *walk, size_t filter, uint32_t verdict)
{
	walk->verdicts[filter] = verdict;
	if (filter + 1 < walk->count)
		return follow(walk, (struct position){ .filter = filter + 1 });
	memcpy(walk->example.args, &walk->words[FIRST_ARGUMENT_WORD], sizeof(walk->example.args));
	return walk->visit(walk->verdicts, &walk->example, walk->context);
}

static bool branch(struct walk *walk, struct position here, const struct sock_filter *jump)
{
	for (int taken = 0; taken < 2; taken++) {
		struct fact fact = { here.word, here.mask, jump->k, BPF_OP(jump->code), taken };
		if (fact.op == BPF_JSET)
			fact = (struct fact){ here.word, here.mask & jump->k, 0, BPF_JEQ, !taken };
		struct position next = here;
		next.at += 1U + (taken ? jump->jt : jump->jf);

		uint32_t before = walk->words[here.word];
		bool done = assume(walk, fact) && follow(walk, next);
		walk->fact_count--;
		walk->pinned[here.word] = false;
		walk->words[here.word] = before;
		if (done)
			return true;
	}
	return false;
}

static bool follow(struct walk *walk, struct position here)
{
	const struct filter *filter = walk->filters[here.filter];
	for (; here.at < filter->length; here.at++) {
		const struct sock_filter *step = &filter->code[here.at];
		if (++walk->work > WORK_LIMIT)
			return true;
		if (step->code == (BPF_RET | BPF_K))
			return finish(walk, here.filter, step->k);

		if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k / 4 < WORD_COUNT) {
			here.word = step->k / 4;
			here.mask = UINT32_MAX;
		} else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
			here.mask &= step->k;
		} else if (step->code == (BPF_JMP | BPF_JA)) {
			here.at += step->k;
		} else if (BPF_CLASS(step->code) != BPF_JMP) {
			break;
		} else if (here.word >= FIRST_ARGUMENT_WORD && !walk->pinned[here.word]) {
			return branch(walk, here, step);
		} else {
			bool taken = bpf_jumps(step, walk->words[here.word] & here.mask);
			here.at += taken ? step->jt : step->jf;
		}
	}
	return finish(walk, here.filter, SECCOMP_RET_KILL_PROCESS);
}

int explore(const struct filter *const *filters, size_t count, const struct question *question,
	    explore_visitor *visit, void *context, struct error *err)
{
	size_t steps = 2;
	for (size_t i = 0; i < count; i++)
		steps += filters[i]->length;
	AUTO(free) struct fact *facts = xreallocarray(NULL, steps, sizeof(*facts));
	struct walk walk = {
		.filters = filters,
		.count = count,
		.words = { question->number, abis[question->abi].audit },
		.facts = facts,
		.example = { question->abi, question->number },
		.visit = visit,
		.context = context,
	};

	bool possible = true;
	for (uint32_t half = 0; half < 2; half++) {
		struct fact fact = { (uint32_t)FIRST_ARGUMENT_WORD + 2 * question->index + half,
				     (uint32_t)(question->mask >> 32 * half),
				     (uint32_t)(question->value >> 32 * half), BPF_JEQ, true };
		possible &= assume(&walk, fact);
	}
	bool ended = possible && follow(&walk, (struct position){});
	if (walk.work <= WORK_LIMIT)
		return ended;
	const char *name = abi_call_name(question->abi, question->number);
	return error_set(err, -E2BIG, "the rules for %s are too tangled to compare",
			 name ? name : "one call");
}

static bool take_admitted(const uint32_t *verdicts, const struct call *example, void *context)
{
	if (action_of(verdicts[0])->passage == PASSAGE_REFUSED)
		return false;
	if (context)
		*(struct call *)context = *example;
	return true;
}

bool explore_admits(const struct filter *filter, const struct question *question,
		    struct call *example)
{
	struct error ignored;
	if (example)
		*example = (struct call){ question->abi, question->number };
	return explore(&filter, 1, question, take_admitted, example, &ignored) != 0;
}

bool explore_admits_name(const struct filter *filter, enum abi abi, const char *name)
{
	struct question question = { .abi = abi };
	return abi_call_number(abi, name, &question.number) &&
	       explore_admits(filter, &question, NULL);
}

size_t explore_size(const struct filter *filter)
{
	size_t size = 0;
	for (uint32_t number = 0; number < ABI_NUMBERS; number++)
		size += abi_call_name(filter->abi, number) &&
			explore_admits(filter, &(struct question){ filter->abi, number }, NULL);
	return size;
}
