#include "cli/verbs/verify_print.h"

#include "base/text.h"

#include <stdio.h>

static bool is_core(const char *id)
{
	return text_after(id, "tool.") ||
	       texts_contain(TEXTS("mount", "unshare", "ptrace", "socket", "shadow", "fork-bomb",
				   "memory"),
			     id);
}

static void print_failures(const struct results *results)
{
	const struct result *unrun = NULL;
	for (const struct result *each = results->items; each < results->items + results->count;
	     each++) {
		unrun = !unrun && each->status == CHECK_NOT_RUN ? each : unrun;
		if (each->status != CHECK_FAIL)
			continue;
		out_styled(STYLE_BAD, "FAIL %s", each->id);
		out(": %s\n", each->detail);
		out_styled(STYLE_DIM, "     risk: %s\n", each->risk);
		out("     fix:  %s\n", each->fix);
	}
	size_t others = results_count(results, CHECK_NOT_RUN) - 1;
	if (!unrun)
		return;
	out_styled(STYLE_BAD, "FAIL %s", unrun->id);
	if (others)
		out(" and %zu more", others);
	out(": %s\n", unrun->detail);
}

void verify_print_text(const struct results *results, const char *engine, bool verbose)
{
	static const enum style styles[] = { STYLE_DIM, STYLE_GOOD, STYLE_WARN, STYLE_BAD };
	print_failures(results);
	for (const struct result *each = results->items; each < results->items + results->count;
	     each++) {
		if (each->status == CHECK_FAIL ||
		    (!verbose && (each->status == CHECK_NOT_RUN ||
				  (each->status == CHECK_PASS && !is_core(each->id)))))
			continue;
		out_styled(styles[each->status], "%-4s", status_name(each->status));
		out(" %-*s %-10s %s\n", verbose ? 18 : 15, each->id,
		    text_equal(each->layer, "none") ? "" : each->layer, each->detail);
	}

	size_t failed = results_count(results, CHECK_FAIL) + results_count(results, CHECK_NOT_RUN);
	out_styled(failed ? STYLE_BAD : STYLE_GOOD, "%s", failed ? "Not verified" : "Verified");
	out(" on %s: %zu checks passed, %zu failed", engine, results_count(results, CHECK_PASS),
	    failed);
	if (results_count(results, CHECK_ACCEPTED))
		out(", %zu accepted", results_count(results, CHECK_ACCEPTED));
	if (results_count(results, CHECK_SKIP))
		out(", %zu skipped", results_count(results, CHECK_SKIP));
	out(".\n");
}

static void add_attribute(struct buf *xml, const char *name, const char *value)
{
	buf_printf(xml, " %s=\"", name);
	text_add_markup(xml, value);
	buf_puts(xml, "\"");
}

static void add_case(struct buf *xml, const struct result *result)
{
	buf_puts(xml, "    <testcase classname=\"snug.verify\"");
	add_attribute(xml, "name", result->id);
	buf_puts(xml, ">");
	if (result->status >= CHECK_NOT_RUN) {
		buf_puts(xml, "<failure");
		add_attribute(xml, "message", result->detail);
		buf_puts(xml, ">Risk: ");
		text_add_markup(xml, result->risk);
		buf_puts(xml, ". Fix: ");
		text_add_markup(xml, result->fix);
		buf_puts(xml, ".</failure>");
	} else if (result->status == CHECK_SKIP) {
		buf_puts(xml, "<skipped");
		add_attribute(xml, "message", result->detail);
		buf_puts(xml, "/>");
	} else {
		buf_printf(xml, "<system-out>%s (%s): ", status_name(result->status),
			   result->layer);
		text_add_markup(xml, result->detail);
		buf_puts(xml, "</system-out>");
	}
	buf_puts(xml, "</testcase>\n");
}

void verify_print_junit(const struct results *results, const char *engine)
{
	AUTO(buf_free) struct buf xml = {};
	buf_printf(&xml,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		   "  <testsuite name=\"snug verify\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
		   "skipped=\"%zu\">\n    <properties><property name=\"engine\"",
		   results->count,
		   results_count(results, CHECK_FAIL) + results_count(results, CHECK_NOT_RUN),
		   results_count(results, CHECK_SKIP));
	add_attribute(&xml, "value", engine);
	buf_puts(&xml, "/></properties>\n");
	for (size_t i = 0; i < results->count; i++)
		add_case(&xml, &results->items[i]);
	buf_puts(&xml, "  </testsuite>\n</testsuites>\n");
	out_progress_end();
	fputs(xml.data, stdout);
}
