#include "project/last_verify.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"

#define SIZE_LIMIT (16 * MIB)

static int find_path(const char *dir, char **out, struct error *err)
{
	AUTO(free) char *real = realpath(dir, NULL);
	return real ? cache_entry("checks", real, out, err) : error_errno(err, "%s", dir);
}

int last_verify_save(const char *dir, struct json_object *result, struct error *err)
{
	AUTO(free) char *path = NULL;
	TRY(find_path(dir, &path, err));
	const char *text = json_compact(result);
	return file_replace(path, text, strlen(text), err);
}

struct last_verify last_verify_load(const char *dir, const char *identity)
{
	struct error ignored;
	AUTO(free) char *path = NULL;
	AUTO(json_object_put) struct json_object *stored = NULL;
	if (find_path(dir, &path, &ignored) < 0 ||
	    json_load(path, SIZE_LIMIT, JSON_STRICT, &stored, &ignored) < 0 ||
	    !text_equal(json_get_text(stored, "image"), identity))
		return (struct last_verify){};

	struct last_verify last = { json_object_get(stored),
				    json_object_get_boolean(json_get(stored, "ok")),
				    json_get_text(stored, "engine_description"),
				    json_get_text(stored, "time") };
	JSON_EACH(check, json_get(stored, "checks"))
		*APPEND(last.checks, last.count) = (struct stored_check){
			json_get_text(check, "id"), json_get_text(check, "status"),
			json_get_text(check, "layer"), json_get_text(check, "detail")
		};
	return last;
}

void last_verify_free(struct last_verify *last)
{
	json_object_put(last->stored);
	free(last->checks);
}
