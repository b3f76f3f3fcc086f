/* How a denial is shown. */
#include "base/alloc.h"
#include "base/text.h"
#include "cli/common.h"
#include "project/lock.h"

struct json_object *denial_to_json(const struct sighting *denial, const struct policy_input *input)
{
	struct json_object *object = sighting_to_json(denial);
	enum denial_kind kind = denial_classify(input, denial);
	AUTO(free) char *call = call_text(&denial->call);
	int refusal = verdict_errno(denial->verdict);
	json_set_int(object, "count", (int64_t)denial->count);
	json_set_text(object, "call", call);
	struct json_object *args = json_set_array(object, "args");
	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		json_push(args, json_object_new_uint64(denial->call.args[i]));
	json_set_text(object, "action", action_of(denial->verdict)->word);
	if (refusal >= 0)
		json_set_int(object, "errno", refusal);
	json_set_text(object, "risk", denial_kind_text(kind));
	if (!denial->row)
		return object;

	enum ability ability = argument_ability(denial->row, denial->value);
	const char *danger = abilities[ability].risk ? abilities[ability].risk
						     : abilities[denial->row->ability].risk;
	json_set_text(object, "ability", abilities[ability].name);
	json_set_text(object, "purpose", denial->row->reason);
	if (kind == DENIAL_GUARDED)
		json_set_text(object, "danger", danger);
	if (kind != DENIAL_EXPECTED)
		json_set(object, "allow", access_entry_suggest(denial, input->tool, "say why"));
	return object;
}

void print_stack(struct json_object *sighting, size_t most)
{
	JSON_EACH(frame, json_get(sighting, "stack"))
		if (frame_index < most)
			out_styled(STYLE_DIM, "        %s\n", json_as_text(frame));
}

void print_denial(struct json_object *denial)
{
	const char *risk = json_get_text(denial, "risk"), *danger = json_get_text(denial, "danger");
	bool matters = danger || text_equal(risk, denial_kind_text(DENIAL_MISSING));
	struct json_object *refusal = json_get(denial, "errno");
	out_styled(matters ? STYLE_BAD : STYLE_BOLD, "  %s", json_get_text(denial, "call"));
	out("  x%s  %s  [%s]\n", json_compact(json_get(denial, "count")),
	    refusal ? errno_name(json_object_get_int(refusal)) : json_get_text(denial, "action"),
	    risk);
	if (json_get(denial, "purpose"))
		out("      %s%s%s\n", json_get_text(denial, "purpose"), danger ? "; " : "",
		    danger ? danger : "");
	out("      in %s\n", json_get_text(denial, "program"));
	print_stack(denial, matters ? SIZE_MAX : 3);
}
