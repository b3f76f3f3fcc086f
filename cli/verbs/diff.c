#include "profile/seccomp/diff.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/common.h"

static const char *relation(const struct differences *differences)
{
	const size_t *counts = differences->counts;
	if (counts[CHANGE_WIDER])
		return counts[CHANGE_NARROWER] ? "both" : "wider";
	if (counts[CHANGE_NARROWER])
		return "narrower";
	return differences->count ? "other answers" : "equal";
}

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
	struct json_object *args = json_set_array(entry, "args");
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		json_push(args, json_object_new_uint64(call->args[i]));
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

static void print_text(const struct invocation *call, const struct differences *all,
		       struct filter *const filters[2])
{
	static const char signs[] = "+-~";
	static const enum style styles[] = { STYLE_WARN, STYLE_GOOD, STYLE_DIM };
	for (enum change change = 0; change < CHANGE_KINDS; change++) {
		unsigned summarized = 0;
		for (const struct difference *one = all->items;
		     one && one < all->items + all->count; one++) {
			enum abi abi = one->example.abi;
			bool whole = profile_covers(filters[0]->resolved, abi) !=
				     profile_covers(filters[1]->resolved, abi);
			if (one->change != change || (summarized & 1U << abi) ||
			    (!whole && repeats_native(all, one, filters[0]->abi)))
				continue;
			summarized |= (unsigned)whole << abi;
			AUTO(json_object_put) struct json_object *entry = difference_to_json(one);
			out_styled(styles[change], "%c %s", signs[change],
				   json_get_text(entry, "example"));
			out(": %s -> %s%s\n", json_get_text(entry, "before"),
			    json_get_text(entry, "after"),
			    whole ? " (only one profile covers this architecture)"
			    : abi_call_name(abi, one->example.number) ? ""
								      : " (and every newer call)");
		}
	}
	const char *word = relation(all);
	out("%s %s %s (%zu and %zu calls allowed).\n", call->args.items[1],
	    text_equal(word, "equal")	   ? "behaves exactly like"
	    : text_equal(word, "both")	   ? "is both wider and narrower than"
	    : text_equal(word, "wider")	   ? "is wider than"
	    : text_equal(word, "narrower") ? "is narrower than"
					   : "allows the same but answers otherwise than",
	    call->args.items[0], explore_size(filters[1]), explore_size(filters[0]));
}

static int run(const struct invocation *call, struct error *err)
{
	AUTO(engine_model_free) struct engine_model model = { 0 };
	AUTO(filter_free) struct filter *before = NULL, *after = NULL;
	AUTO(differences_free) struct differences differences = { 0 };
	TRY(engine_model_from_flags(call, &model, err));
	TRY(filter_load(call->args.items[0], &model, &before, err));
	TRY(filter_load(call->args.items[1], &model, &after, err));
	TRY(filter_diff(before, after, &differences, err));
	if (call->json) {
		AUTO(json_object_put) struct json_object *result = json_object_new_object();
		json_set_bool(result, "equal", !differences.count);
		json_set_text(result, "relation", relation(&differences));
		struct json_object *list = json_set_array(result, "differences");
		for (size_t i = 0; i < differences.count; i++)
			json_push(list, difference_to_json(&differences.items[i]));
		out_json(result);
	} else {
		print_text(call, &differences, (struct filter *[]){ before, after });
	}
	return differences.count ? STATUS_FINDING : STATUS_FINE;
}

VERB(diff) = {
	.name = "diff",
	.order = 100,
	.summary = "compare two profiles by what they do",
	.usage = "BEFORE AFTER",
	.example = "snug diff seccomp/read_file.json seccomp.json",
	.flags = (const struct flag[]){ FLAGS_TARGET, { 0 } },
	.min_args = 2,
	.max_args = 2,
	.run = run,
};
