#include "profile/seccomp/diff.h"

#include "base/alloc.h"

struct search {
	struct differences *found;
	unsigned kinds; /* those already found for this call */
};

const char *change_name(enum change change)
{
	static const char *const names[] = { "wider", "narrower", "answer" };
	return names[change];
}

static bool note_difference(const uint32_t *verdicts, const struct call *example, void *context)
{
	struct search *search = context;
	enum passage before = action_of(verdicts[0])->passage,
		     after = action_of(verdicts[1])->passage;
	enum change change = CHANGE_ANSWER;
	if (before != after)
		change = after > before ? CHANGE_WIDER : CHANGE_NARROWER;
	if (verdicts[0] == verdicts[1] || (search->kinds & 1U << change))
		return false;

	search->kinds |= 1U << change;
	search->found->counts[change]++;
	*APPEND(search->found->items, search->found->count) =
		(struct difference){ change, *example, verdicts[0], verdicts[1] };
	return false;
}

bool diff_next_call(enum abi host, struct question *question)
{
	enum abi abi = question->abi == ABI_COUNT ? 0 : question->abi;
	uint32_t index = question->abi == ABI_COUNT ? 0 : question->number - abis[abi].base + 1;
	for (; abi < ABI_COUNT; abi++, index = 0) {
		for (; abis[abi].host == host && index <= ABI_NUMBERS; index++) {
			*question = (struct question){ abi, abis[abi].base + index };
			if (index == ABI_NUMBERS || abi_call_name(abi, question->number))
				return true;
		}
	}
	return false;
}

int filter_diff(const struct filter *before, const struct filter *after, struct differences *out,
		struct error *err)
{
	AUTO(differences_free) struct differences found = {};
	const struct filter *pair[] = { before, after };
	for (struct question question = { ABI_COUNT }; diff_next_call(before->abi, &question);)
		TRY(explore(pair, 2, &question, note_difference, &(struct search){ &found }, err));
	*out = found;
	found.items = NULL;
	return 0;
}

void differences_free(struct differences *differences)
{
	free(differences->items);
	*differences = (struct differences){};
}

static enum relation relation_of(const struct differences *differences)
{
	const size_t *counts = differences->counts;
	if (counts[CHANGE_WIDER])
		return counts[CHANGE_NARROWER] ? RELATION_BOTH : RELATION_WIDER;
	if (counts[CHANGE_NARROWER])
		return RELATION_NARROWER;
	return differences->count ? RELATION_OTHER_ANSWERS : RELATION_EQUAL;
}

int profile_diff_files(const char *before, const char *after, const struct engine_model *model,
		       struct file_diff *out, struct error *err)
{
	TRY(filter_load(before, model, &out->before, err));
	TRY(filter_load(after, model, &out->after, err));
	TRY(filter_diff(out->before, out->after, &out->differences, err));
	out->relation = relation_of(&out->differences);
	return 0;
}

void file_diff_free(struct file_diff *diff)
{
	filter_free(diff->before);
	filter_free(diff->after);
	differences_free(&diff->differences);
}
