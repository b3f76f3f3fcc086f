#include "verifier/results.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

static size_t position(const struct results *results, const char *id)
{
	size_t at = 0;
	while (at < results->count && !text_equal(results->items[at].id, id))
		at++;
	return at;
}

const struct result *results_find(const struct results *results, const char *id)
{
	size_t at = position(results, id);
	return at < results->count ? &results->items[at] : NULL;
}

static bool results_accepts(const struct results *results, const char *id)
{
	STRV_EACH(accepted, &results->accept) {
		const char *rest = text_after(id, accepted);
		if (rest && (!*rest || *rest == '.'))
			return true;
	}
	return false;
}

void results_add(struct results *results, const char *id, struct result result)
{
	if (result.status == CHECK_FAIL && results_accepts(results, id))
		result.status = CHECK_ACCEPTED;
	size_t at = position(results, id);
	if (at == results->count) {
		result.id = xstrdup(id);
		*APPEND(results->items, results->count) = result;
	} else if (result.status > results->items[at].status) {
		result.id = results->items[at].id;
		free(results->items[at].detail);
		results->items[at] = result;
	} else {
		free(result.detail);
	}
}

size_t results_count(const struct results *results, enum status status)
{
	size_t count = 0;
	for (size_t i = 0; i < results->count; i++)
		count += results->items[i].status == status;
	return count;
}

bool results_ok(const struct results *results)
{
	return !results_count(results, CHECK_FAIL) && !results_count(results, CHECK_NOT_RUN);
}

const char *status_name(enum status status)
{
	static const char *const names[] = { "skip", "pass", "accepted", "fail", "fail" };
	return names[status];
}

struct json_object *results_to_json(const struct results *results)
{
	struct json_object *list = json_object_new_array();
	for (size_t i = 0; i < results->count; i++) {
		const struct result *result = &results->items[i];
		struct json_object *check = json_push(list, json_object_new_object());
		json_set_text(check, "id", result->id);
		json_set_text(check, "status", status_name(result->status));
		json_set_text(check, "layer", result->layer);
		json_set_text(check, "detail", result->detail);
		if (result->status == CHECK_NOT_RUN)
			json_set_bool(check, "ran", false);
		if (result->status == CHECK_FAIL || result->status == CHECK_ACCEPTED) {
			json_set_text(check, "risk", result->risk);
			json_set_text(check, "fix", result->fix);
		}
	}
	return list;
}

void results_free(struct results *results)
{
	for (size_t i = 0; i < results->count; i++) {
		free(results->items[i].id);
		free(results->items[i].detail);
	}
	free(results->items);
	strv_free(&results->accept);
	*results = (struct results){};
}
