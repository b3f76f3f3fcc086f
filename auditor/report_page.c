#include "auditor/report.h"
#include "base/text.h"

static const char head[] =
	"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<title>snug report</title>\n<style>\n"
	":root { color-scheme: light dark; }\n"
	"body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; "
	"padding: 0 1rem; }\n"
	"h1 { font-size: 1.5rem; overflow-wrap: anywhere; } h2 { font-size: 1.15rem; margin-top: "
	"2rem; }\n"
	"table { border-collapse: collapse; width: 100%; }\n"
	"th, td { text-align: left; vertical-align: top; padding: .2rem .6rem; border-bottom: 1px "
	"solid #8883; }\n"
	"thead th { position: sticky; top: 0; background: Canvas; }\n"
	".family th { background: #8882; padding-top: .5rem; }\n"
	".call, pre { font-family: ui-monospace, monospace; } pre { font-size: .8rem; margin: "
	".3rem 0; }\n"
	".quiet { opacity: .7; font-weight: normal; } summary { cursor: pointer; }\n"
	".bar { background: #2a7; height: 1rem; } .bar.docker { background: #888; }\n"
	".sizes td:last-child { width: 65%; vertical-align: middle; }\n"
	".observed, .pass { background: #2a74; } .ability, .reachable, .allowed { background: "
	"#38d3; }\n"
	".runtime, .baseline, .skip { background: #8882; } .manifest, .accepted { background: "
	"#e904; }\n"
	".denied, .fail { background: #d334; }\n"
	"</style>\n";

/* `before` and `after` are our own markup, and `text` is anyone's. */
static void add(struct buf *page, const char *before, const char *text, const char *after)
{
	buf_puts(page, before);
	text_add_markup(page, text ? text : "");
	buf_puts(page, after);
}

static void add_size(struct buf *page, const char *name, size_t size, size_t most,
		     const char *style)
{
	add(page, "<tr><td>", name, "</td>");
	buf_printf(page,
		   "<td>%zu</td><td><div class=\"bar%s\" style=\"width: %zu%%\"></div></td></tr>\n",
		   size, style, 100 * size / most);
}

static void add_sizes(struct buf *page, const struct report *report)
{
	size_t most = report->docker_default_size;
	for (size_t i = 0; i < report->column_count; i++)
		most = report->columns[i].size > most ? report->columns[i].size : most;
	buf_puts(page, "<h2>Syscalls allowed</h2>\n<table class=\"sizes\">\n");
	for (size_t i = 0; i < report->column_count; i++)
		add_size(page, report->columns[i].name, report->columns[i].size, most, "");
	if (report->image)
		add_size(page, "seccomp.json, for all tools", report->size, most, "");
	add_size(page, "Docker's default", report->docker_default_size, most, " docker");
	buf_puts(page, "</table>\n");
}

static void add_checks(struct buf *page, const struct last_verify *last)
{
	buf_puts(page, "<h2>Last checks</h2>\n");
	if (!last->stored) {
		buf_puts(page, "<p>None for this image on this machine. "
			       "Run <code>snug verify</code>.</p>\n");
		return;
	}
	buf_printf(page, "<details%s><summary><b class=\"%s\">%s</b>: %zu checks ",
		   last->ok ? "" : " open", last->ok ? "pass" : "fail",
		   last->ok ? "Verified" : "Not verified", last->count);
	add(page, "on ", last->engine, "");
	add(page, ", at ", last->time, "</summary>\n<table>\n");
	for (size_t i = 0; i < last->count; i++) {
		const struct stored_check *check = &last->checks[i];
		add(page, "<tr><td class=\"", check->status, "\">");
		add(page, "", check->status, "</td>");
		add(page, "<td class=\"call\">", check->id, "</td>");
		add(page, "<td>", check->layer, "</td>");
		add(page, "<td>", check->detail, "</td></tr>\n");
	}
	buf_puts(page, "</table></details>\n");
}

static void add_cell(struct buf *page, const struct report_cell *cell)
{
	add(page, "<td class=\"", cell->origin, cell->seen ? "\"><details><summary>" : "\">");
	add(page, "", cell->origin, cell->conditional ? "*" : "");
	if (cell->seen) {
		add(page, "</summary><pre>", cell->seen->program, "");
		STRV_EACH(frame, &cell->seen->stack)
			add(page, "\n  ", frame, "");
		buf_puts(page, "</pre></details>");
	}
	buf_puts(page, "</td>");
}

static bool is_used(const struct report *report, size_t row)
{
	for (size_t i = 0; i < report->column_count; i++)
		if (report->columns[i].cells[row].origin)
			return true;
	return false;
}

static void add_family(struct buf *page, const struct report *report, enum ability ability)
{
	bool begun = false;
	for (size_t row = 0; row < syscall_count; row++) {
		if (syscalls[row].ability != ability || !is_used(report, row))
			continue;
		if (!begun) {
			buf_printf(page, "<tr class=\"family\"><th colspan=\"%zu\">%s%s",
				   report->column_count + 2, abilities[ability].name,
				   ability_guarded(ability) ? " (guarded)" : "");
			add(page, " <span class=\"quiet\">", abilities[ability].summary,
			    "</span></th></tr>\n");
		}
		begun = true;
		add(page, "<tr><td class=\"call\">", syscalls[row].name, "</td>");
		for (size_t i = 0; i < report->column_count; i++)
			add_cell(page, &report->columns[i].cells[row]);
		add(page, "<td class=\"quiet\">", syscalls[row].reason, "</td></tr>\n");
	}
}

void report_page(const struct report *report, struct buf *page)
{
	buf_puts(page, head);
	add(page, "<h1>", report->title, "</h1>\n");
	add(page, "<p class=\"quiet call\">", report->image, "</p>\n");
	add_sizes(page, report);
	if (report->image)
		add_checks(page, &report->last);

	buf_puts(page,
		 "<h2>Calls by ability</h2>\n"
		 "<p>Each cell says why the call is allowed; * means for some arguments only. "
		 "Open a cell for the first stack. A blank cell is refused, and \"denied\" "
		 "was tried and refused.</p>\n<table>\n<thead><tr><th>Call</th>");
	for (size_t i = 0; i < report->column_count; i++)
		add(page, "<th>", report->columns[i].name, "</th>");
	buf_puts(page, "<th>Purpose</th></tr></thead>\n");
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		add_family(page, report, ability);
	buf_puts(page, "</table>\n</html>\n");
}
