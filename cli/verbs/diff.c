#include "profile/seccomp/diff.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/flags.h"

static const struct {
	const char *name, *phrase;
} relations[] = {
	[RELATION_EQUAL] = { "equal", "behaves exactly like" },
	[RELATION_OTHER_ANSWERS] = { "other answers",
				     "allows the same but answers otherwise than" },
	[RELATION_WIDER] = { "wider", "is wider than" },
	[RELATION_NARROWER] = { "narrower", "is narrower than" },
	[RELATION_BOTH] = { "both", "is both wider and narrower than" },
};

static struct json_object *difference_to_json(const struct difference *difference)
{
	struct json_object *entry = json_object_new_object();
	const struct call *call = &difference->example;
	const char *name = abi_call_name(call->abi, call->number);
	AUTO(free) char *example = call_text(call);
	AUTO(free)
	char *before = verdict_text(difference->before), *after = verdict_text(difference->after);
	json_set_text(entry, "change", change_name(difference->change));
	json_set_text(entry, "syscall", name ? name : "any newer call");
	json_set_text(entry, "arch", abis[call->abi].name);
	json_set_text(entry, "example", example);
	json_set(entry, "args", json_numbers(call->args, ARGUMENT_COUNT));
	json_set_text(entry, "before", before);
	json_set_text(entry, "after", after);
	return entry;
}

/* A 32-bit call that changes just as its native twin does is not worth a line of its own. */
static bool repeats_native(const struct differences *all, const struct difference *one,
			   enum abi host)
{
	const char *name = abi_call_name(one->example.abi, one->example.number);
	for (const struct difference *other = all->items; other < one && other->example.abi == host;
	     other++)
		if (one->example.abi != host && other->change == one->change &&
		    text_equal(abi_call_name(host, other->example.number), name))
			return true;
	return false;
}

static void print_difference(const struct difference *one, bool whole_abi)
{
	static const char signs[] = "+-~";
	static const enum style styles[] = { STYLE_WARN, STYLE_GOOD, STYLE_DIM };
	AUTO(free) char *example = call_text(&one->example);
	AUTO(free) char *before = verdict_text(one->before), *after = verdict_text(one->after);
	bool named = abi_call_name(one->example.abi, one->example.number) != NULL;
	out_styled(styles[one->change], "%c %s", signs[one->change], example);
	out(": %s -> %s%s\n", before, after,
	    whole_abi ? " (only one profile covers this architecture)"
	    : named   ? ""
		      : " (and every newer call)");
}

static void print_text(const struct file_diff *diff, const struct strv *paths)
{
	const struct differences *all = &diff->differences;
	for (enum change change = 0; change < CHANGE_KINDS; change++) {
		unsigned summarized = 0;
		for (const struct difference *one = all->items;
		     one && one < all->items + all->count; one++) {
			enum abi abi = one->example.abi;
			bool whole = profile_covers(diff->before->resolved, abi) !=
				     profile_covers(diff->after->resolved, abi);
			if (one->change != change || (summarized & 1U << abi) ||
			    (!whole && repeats_native(all, one, diff->before->abi)))
				continue;
			summarized |= (unsigned)whole << abi;
			print_difference(one, whole);
		}
	}
	out("%s %s %s (%zu and %zu calls allowed).\n", paths->items[1],
	    relations[diff->relation].phrase, paths->items[0], explore_size(diff->after),
	    explore_size(diff->before));
}

static void print_json(const struct file_diff *diff)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_bool(result, "equal", diff->relation == RELATION_EQUAL);
	json_set_text(result, "relation", relations[diff->relation].name);
	struct json_object *list = json_set_array(result, "differences");
	for (size_t i = 0; i < diff->differences.count; i++)
		json_push(list, difference_to_json(&diff->differences.items[i]));
	out_json(result);
}

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(engine_model_free) struct engine_model model = {};
	AUTO(file_diff_free) struct file_diff diff = {};
	TRY(engine_model_from_flags(invocation, &model, err));
	TRY(profile_diff_files(invocation->args.items[0], invocation->args.items[1], &model, &diff,
			       err));
	if (invocation->json)
		print_json(&diff);
	else
		print_text(&diff, &invocation->args);
	return diff.relation == RELATION_EQUAL ? STATUS_FINE : STATUS_FINDING;
}

VERB(diff) = {
	.name = "diff",
	.order = 100,
	.summary = "compare two profiles by what they do",
	.usage = "BEFORE AFTER",
	.example = "snug diff seccomp/read_file.json seccomp.json",
	.flags = (const struct flag[]){ FLAGS_MODEL, {} },
	.min_args = 2,
	.max_args = 2,
	.run = run,
};
