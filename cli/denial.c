#include "cli/denial.h"

#include "base/alloc.h"
#include "project/lock.h"
#include "project/manifest.h"

#include <inttypes.h>

#define REASON_TO_WRITE "say why"

static struct json_object *denial_to_json(const struct denial *denial)
{
	const struct sighting *seen = &denial->seen;
	struct json_object *object = sighting_to_json(seen);
	AUTO(free) char *call = call_text(&seen->call);
	json_set_int(object, "count", (int64_t)seen->count);
	json_set_text(object, "call", call);
	json_set(object, "args", json_numbers(seen->call.args, ARGUMENT_COUNT));
	json_set_text(object, "action", action_of(seen->verdict)->word);
	if (verdict_errno(seen->verdict) >= 0)
		json_set_int(object, "errno", verdict_errno(seen->verdict));
	json_set_text(object, "risk", denial_kind_text(denial->kind));
	if (seen->row) {
		json_set_text(object, "ability", abilities[denial->ability].name);
		json_set_text(object, "purpose", seen->row->reason);
	}
	if (denial->danger)
		json_set_text(object, "danger", denial->danger);
	if (denial->has_remedy)
		json_set(object, "allow", manifest_entry_for(denial, REASON_TO_WRITE));
	return object;
}

struct json_object *denials_to_json(const struct denials *denials)
{
	struct json_object *list = json_object_new_array();
	for (size_t i = 0; i < denials->count; i++)
		json_push(list, denial_to_json(&denials->items[i]));
	return list;
}

void print_stack(const struct sighting *sighting, size_t most)
{
	for (size_t i = 0; i < sighting->stack.count && i < most; i++)
		out_styled(STYLE_DIM, "        %s\n", sighting->stack.items[i]);
}

void print_denial(const struct denial *denial, const char *advice)
{
	const struct sighting *seen = &denial->seen;
	bool matters = denial->kind >= DENIAL_MISSING;
	int refusal = verdict_errno(seen->verdict);
	AUTO(free) char *call = call_text(&seen->call);
	out_styled(matters ? STYLE_BAD : STYLE_BOLD, "  %s", call);
	out("  x%" PRIu64 "  %s  [%s]\n", seen->count,
	    refusal >= 0 ? errno_name(refusal) : action_of(seen->verdict)->word,
	    denial_kind_text(denial->kind));
	if (seen->row)
		out("      %s%s%s\n", seen->row->reason, denial->danger ? "; " : "",
		    denial->danger ? denial->danger : "");
	out("      in %s\n", seen->program);
	print_stack(seen, matters ? SIZE_MAX : 3);
	if (!advice || !denial->has_remedy)
		return;
	AUTO(json_object_put)
	struct json_object *entry = manifest_entry_for(denial, REASON_TO_WRITE);
	out("      %s %s\n", advice, json_compact(entry));
}
