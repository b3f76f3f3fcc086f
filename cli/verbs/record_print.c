#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/denial.h"
#include "cli/verbs/record.h"

#define FRAMES_SHOWN 4

static const struct {
	const char *word;
	enum style style;
} kinds[] = {
	[CALL_GAINED] = { "gained", STYLE_WARN },
	[CALL_LOST] = { "lost", STYLE_GOOD },
	[CALL_NOW_SEEN] = { "now seen", STYLE_DIM },
};

/* The file that asks for a call: the next in its chain, since the first is most often libc. */
static char *asker_of(const struct sighting *reached)
{
	const char *inner = reached->stack.count ? reached->stack.items[0] : reached->program,
		   *found = inner;
	size_t length = strcspn(inner, "+ ");
	STRV_EACH(frame, &reached->stack)
		if (found == inner && text_after(inner, "libc.") &&
		    strncmp(frame, inner, length) != 0)
			found = frame;
	const char *offset = strstr(found, "+0x");
	return xstrndup(found, offset ? (size_t)(offset - found) : strcspn(found, " "));
}

static const struct sighting *evidence_of(const struct call_change *change)
{
	return change->seen ? change->seen : change->reached;
}

static char *origin_text(const struct call_change *change)
{
	if (change->reached) {
		AUTO(free) char *asker = asker_of(change->reached);
		bool own = text_equal(asker, path_base(change->reached->program));
		return xasprintf(
			"%sreachable in %s%s%s", change->origin == ORIGIN_NONE ? "was " : "",
			change->reached->program, own ? "" : " through ", own ? "" : asker);
	}
	if (change->seen)
		return xasprintf("%s %s", change->origin == ORIGIN_NONE ? "was in" : "in",
				 change->seen->program);
	if (change->origin == ORIGIN_ABILITY || change->origin == ORIGIN_NONE)
		return xasprintf("with the ability %s", abilities[change->call->ability].name);
	return xasprintf("from the %s", origin_name(change->origin));
}

static const char *ending(const struct project_recording *recording)
{
	if (recording->ending == RECORD_REPIN_REFUSED)
		return "A profile would change, so nothing was written. Review it with `snug "
		       "record`.";
	if (recording->ending != RECORD_DONE)
		return "Nothing was written.";
	if (recording->written.count)
		return "Every case passes under its profile. Commit snug.lock, seccomp.json and "
		       "seccomp/.";
	return "Every case passes under its profile, and nothing has changed.";
}

static void print_problem(const struct problem *problem, bool replay)
{
	out_styled(STYLE_BAD, "%s, case %zu", problem->at.tool->name, problem->at.number);
	out("%s: %s\n", replay ? ", under its new profile" : "",
	    problem->failure ? problem->failure : "made a guarded call");
	for (size_t i = 0; i < problem->denials.count; i++)
		print_denial(&problem->denials.items[i], "add to \"allow\" in snug.json, or to "
							 "\"deny\" if the tool can do without:");
}

static void print_tool(const struct tool *tool, const struct tool_change *change,
		       const struct call_summary *summary)
{
	out_styled(STYLE_BOLD, "  %-16s", tool->name);
	out(" %2zu case%-1s  %3zu calls seen  %3zu allowed", tool->case_count,
	    text_plural(tool->case_count), summary->calls.count, change->size);
	if (change->is_new)
		out("  (new)\n");
	else if (change->changed)
		out("  (was %zu)\n", change->previous_size);
	else
		out("  (unchanged)\n");

	for (size_t i = 0; i < change->call_count; i++) {
		const struct call_change *each = &change->calls[i];
		AUTO(free) char *origin = origin_text(each);
		out_styled(kinds[each->kind].style, "    %s %s", kinds[each->kind].word,
			   each->call->name);
		out(" %s\n", origin);
		if (evidence_of(each))
			print_stack(evidence_of(each), FRAMES_SHOWN);
	}
}

/* What each tool got beyond its reach and why, and then what it did not get. */
static void limits_of(const struct project_recording *recording, struct strv *lines)
{
	const struct tool *tools = recording->box.project->manifest->tools;
	for (size_t i = 0; i < recording->changes.tool_count; i++) {
		const struct call_summary *summary = &recording->summaries[i];
		if (summary->open)
			strv_addf(lines,
				  "%s: it starts programs and lists none, so it has every everyday "
				  "ability",
				  tools[i].name);
		for (size_t k = 0; !summary->open && k < summary->unbounded.count; k++)
			strv_addf(lines, "%s: whole abilities stand in for the reach of %s",
				  tools[i].name, summary->unbounded.items[k]);
	}
	for (size_t i = 0; i < recording->changes.tool_count; i++) {
		AUTO(free) char *closed = strv_join(&recording->summaries[i].closed, ", ");
		if (*closed)
			strv_addf(lines, "%s: not granted: %s", tools[i].name, closed);
	}
}

void record_print_text(const struct project_recording *recording)
{
	const struct manifest *manifest = recording->box.project->manifest;
	const char *identity = recording->box.image->identity;
	out("Recorded %s (%.19s) on %s\n", manifest->image, identity,
	    engine_describe(recording->box.engine));
	if (recording->previous && !text_equal(recording->previous->identity, identity))
		out("The image has moved from %.19s.\n", recording->previous->identity);

	AUTO(strv_free) struct strv tolerated = {};
	for (size_t i = 0; i < recording->changes.tool_count; i++) {
		print_tool(&manifest->tools[i], &recording->changes.tools[i],
			   &recording->summaries[i]);
		STRV_EACH(name, &recording->summaries[i].tolerated)
			strv_add_unique(&tolerated, name);
	}
	strv_sort(&tolerated);
	AUTO(free) char *list = strv_join(&tolerated, " ");
	if (tolerated.count)
		out_styled(STYLE_DIM, "Denied and tolerated: %s\n", list);
	if (recording->ending != RECORD_CASES_FAILED)
		out("seccomp.json allows %zu calls.\n", recording->changes.size);
	AUTO(strv_free) struct strv lines = {};
	limits_of(recording, &lines);
	STRV_EACH(line, &lines)
		out("%s\n", line);
	for (size_t i = 0; i < recording->problems.count; i++)
		print_problem(&recording->problems.items[i],
			      recording->ending == RECORD_REPLAY_FAILED);
	out("%s\n", ending(recording));
}

/* Inside a code span only these two could break out, of the span or of its table cell. */
static void print_code(const char *text)
{
	AUTO(free) char *safe = xstrdup(text);
	for (char *c = safe; (c = strpbrk(c, "`|"));)
		*c = '?';
	out("`%s`", *safe ? safe : " ");
}

static void print_markdown_row(const struct tool *tool, const struct call_change *change)
{
	AUTO(free) char *origin = origin_text(change);
	out("| `%s` | %s | `%s` | ", tool->name, kinds[change->kind].word, change->call->name);
	print_code(origin);
	const struct sighting *evidence = evidence_of(change);
	for (size_t i = 0; evidence && i < evidence->stack.count && i < FRAMES_SHOWN; i++) {
		out("<br>");
		print_code(evidence->stack.items[i]);
	}
	out(" |\n");
}

static void print_markdown_problem(const struct problem *problem)
{
	out("- **`%s`, case %zu, failed:** ", problem->at.tool->name, problem->at.number);
	print_code(problem->failure ? problem->failure : "guarded call");
	for (size_t i = 0; i < problem->denials.count; i++) {
		AUTO(free) char *call = call_text(&problem->denials.items[i].seen.call);
		out(", denied ");
		print_code(call);
	}
	out("\n");
}

void record_print_markdown(const struct project_recording *recording)
{
	const struct manifest *manifest = recording->box.project->manifest;
	const struct changes *changes = &recording->changes;
	out("## Seccomp profiles\n");
	out("\n");
	print_code(manifest->image);
	out(" is `%.19s`, recorded on %s.\n", recording->box.image->identity,
	    engine_describe(recording->box.engine));
	out("\n");

	size_t rows = 0;
	for (size_t i = 0; i < changes->tool_count; i++) {
		out("- `%s` allows %zu calls", manifest->tools[i].name, changes->tools[i].size);
		if (!changes->tools[i].is_new)
			out(" (before: %zu)", changes->tools[i].previous_size);
		out("\n");
		rows += changes->tools[i].call_count;
	}
	AUTO(strv_free) struct strv lines = {};
	limits_of(recording, &lines);
	STRV_EACH(line, &lines) {
		out("- ");
		print_code(line);
		out("\n");
	}
	for (size_t i = 0; i < recording->problems.count; i++)
		print_markdown_problem(&recording->problems.items[i]);
	if (rows) {
		out("\n");
		out("| Tool | Change | Call | Why |\n");
		out("|---|---|---|---|\n");
	}
	for (size_t i = 0; i < changes->tool_count; i++)
		for (size_t k = 0; k < changes->tools[i].call_count; k++)
			print_markdown_row(&manifest->tools[i], &changes->tools[i].calls[k]);
	out("\n");
	out("%s\n", ending(recording));
}
