/* A recording's result for people: in a terminal, or in a pull request. */
#include "base/alloc.h"
#include "base/text.h"
#include "cli/verbs/record.h"

#define FRAMES_SHOWN 4

static const struct {
	const char *key, *word;
	enum style style;
} kinds[] = {
	{ "gained", "gained", STYLE_WARN },
	{ "lost", "lost", STYLE_GOOD },
	{ "now_seen", "now seen", STYLE_DIM },
};

static int number(struct json_object *object, const char *key)
{
	return json_object_get_int(json_get(object, key));
}

static char *origin_text(struct json_object *call)
{
	const char *origin = json_get_text(call, "origin"),
		   *program = json_get_text(call, "program");
	if (program)
		return xasprintf("%s %s", text_equal(origin, "none") ? "was in" : "in", program);
	if (text_equal(origin, "ability") || text_equal(origin, "none"))
		return xasprintf("with the ability %s", json_get_text(call, "ability"));
	return xasprintf("from the %s", origin);
}

static void print_problem(struct json_object *problem)
{
	bool replay = text_equal(json_get_text(problem, "stage"), "replay");
	const char *failure = json_get_text(problem, "failure");
	out_styled(STYLE_BAD, "%s, case %d", json_get_text(problem, "tool"),
		   number(problem, "case"));
	out("%s: %s\n", replay ? ", under its new profile" : "",
	    failure ? failure : "made a guarded call");
	JSON_EACH(denial, json_get(problem, "denials")) {
		print_denial(denial);
		if (json_get(denial, "allow"))
			out("      add to \"allow\" in snug.json, or to \"deny\" if the tool can "
			    "do without: %s\n",
			    json_compact(json_get(denial, "allow")));
	}
}

static void print_tool(struct json_object *tool)
{
	int cases = number(tool, "cases"), size = number(tool, "size");
	out_styled(STYLE_BOLD, "  %-16s", json_get_text(tool, "name"));
	out(" %2d case%-1s  %3zu calls seen  %3d allowed", cases, text_plural((size_t)cases),
	    json_length(json_get(tool, "calls")), size);
	if (!json_get(tool, "previous_size"))
		out("  (new)\n");
	else if (json_object_get_boolean(json_get(tool, "changed")))
		out("  (was %d)\n", number(tool, "previous_size"));
	else
		out("  (unchanged)\n");

	for (size_t i = 0; i < COUNT(kinds); i++) {
		JSON_EACH(call, json_get(tool, kinds[i].key)) {
			AUTO(free) char *origin = origin_text(call);
			out_styled(kinds[i].style, "    %s %s", kinds[i].word,
				   json_get_text(call, "syscall"));
			out(" %s\n", origin);
			print_stack(call, FRAMES_SHOWN);
		}
	}
}

static const char *ending(struct json_object *result)
{
	if (json_object_get_boolean(json_get(result, "refused_repin")))
		return "A profile would change, so nothing was written. Review it with `snug "
		       "record`.";
	if (!json_object_get_boolean(json_get(result, "ok")))
		return "Nothing was written.";
	if (json_length(json_get(result, "written")))
		return "Every case passes under its profile. Commit snug.lock, seccomp.json and "
		       "seccomp/.";
	return "Every case passes under its profile, and nothing has changed.";
}

static void print_text(struct json_object *result)
{
	struct json_object *image = json_get(result, "image");
	const char *identity = json_get_text(image, "identity"),
		   *before = json_get_text(image, "previous");
	out("Recorded %s (%.19s) on %s\n", json_get_text(image, "reference"), identity,
	    json_get_text(result, "engine_description"));
	if (before && !text_equal(before, identity))
		out("The image has moved from %.19s.\n", before);

	AUTO(strv_free) struct strv tolerated = { 0 };
	JSON_EACH(tool, json_get(result, "tools")) {
		print_tool(tool);
		JSON_EACH(name, json_get(tool, "tolerated"))
			strv_add_unique(&tolerated, json_as_text(name));
	}
	strv_sort(&tolerated);
	AUTO(free) char *list = strv_join(&tolerated, " ");
	if (tolerated.count)
		out_styled(STYLE_DIM, "Denied and tolerated: %s\n", list);
	if (json_get(result, "size"))
		out("seccomp.json allows %d calls.\n", number(result, "size"));
	JSON_EACH(problem, json_get(result, "problems"))
		print_problem(problem);
	out("%s\n", ending(result));
}

/* Inside a code span only these two could break out, of the span or of its table cell. */
static void print_code(const char *text)
{
	AUTO(free) char *safe = xstrdup(text);
	for (char *c = safe; (c = strpbrk(c, "`|"));)
		*c = '?';
	out("`%s`", *safe ? safe : " ");
}

static void print_markdown_rows(struct json_object *tool)
{
	for (size_t i = 0; i < COUNT(kinds); i++) {
		JSON_EACH(call, json_get(tool, kinds[i].key)) {
			AUTO(free) char *origin = origin_text(call);
			out("| `%s` | %s | `%s` | ", json_get_text(tool, "name"), kinds[i].word,
			    json_get_text(call, "syscall"));
			print_code(origin);
			JSON_EACH(frame, json_get(call, "stack")) {
				if (frame_index >= FRAMES_SHOWN)
					continue;
				out("<br>");
				print_code(json_as_text(frame));
			}
			out(" |\n");
		}
	}
}

static void print_markdown(struct json_object *result)
{
	struct json_object *image = json_get(result, "image"), *tools = json_get(result, "tools");
	out("## Seccomp profiles\n");
	out("\n");
	print_code(json_get_text(image, "reference"));
	out(" is `%.19s`, recorded on %s.\n", json_get_text(image, "identity"),
	    json_get_text(result, "engine_description"));
	out("\n");

	size_t rows = 0;
	JSON_EACH(tool, tools) {
		out("- `%s` allows %d calls", json_get_text(tool, "name"), number(tool, "size"));
		if (json_get(tool, "previous_size"))
			out(" (before: %d)", number(tool, "previous_size"));
		out("\n");
		for (size_t i = 0; i < COUNT(kinds); i++)
			rows += json_length(json_get(tool, kinds[i].key));
	}
	JSON_EACH(problem, json_get(result, "problems")) {
		out("- **`%s`, case %d, failed:** ", json_get_text(problem, "tool"),
		    number(problem, "case"));
		print_code(json_get(problem, "failure") ? json_get_text(problem, "failure")
							: "guarded call");
		JSON_EACH(denial, json_get(problem, "denials")) {
			out(", denied ");
			print_code(json_get_text(denial, "call"));
		}
		out("\n");
	}
	if (rows) {
		out("\n");
		out("| Tool | Change | Call | Why |\n");
		out("|---|---|---|---|\n");
	}
	JSON_EACH(tool, tools)
		print_markdown_rows(tool);
	out("\n");
	out("%s\n", ending(result));
}

void record_print(const struct invocation *call, struct json_object *result)
{
	if (call->json)
		out_json(result);
	else if (text_equal(call->format, "markdown"))
		print_markdown(result);
	else
		print_text(result);
}
