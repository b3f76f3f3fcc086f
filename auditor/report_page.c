#include "base/text.h"
#include "cli/verbs/report.h"
#include "profile/syscalls/syscall.h"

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
	".observed, .pass { background: #2a74; } .ability, .allowed { background: #38d3; }\n"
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

static void add_size(struct buf *page, const char *name, struct json_object *size, int most,
		     const char *style)
{
	int count = json_object_get_int(size);
	add(page, "<tr><td>", name, "</td>");
	buf_printf(page,
		   "<td>%d</td><td><div class=\"bar%s\" style=\"width: %d%%\"></div></td></tr>\n",
		   count, style, 100 * count / most);
}

static void add_sizes(struct buf *page, struct json_object *report)
{
	struct json_object *docker = json_get(report, "docker_default_size");
	int most = json_object_get_int(docker);
	JSON_EACH(column, json_get(report, "profiles")) {
		int size = json_object_get_int(json_get(column, "size"));
		most = size > most ? size : most;
	}
	buf_puts(page, "<h2>Syscalls allowed</h2>\n<table class=\"sizes\">\n");
	JSON_EACH(column, json_get(report, "profiles"))
		add_size(page, json_get_text(column, "name"), json_get(column, "size"), most, "");
	if (json_get(report, "size"))
		add_size(page, "seccomp.json, for all tools", json_get(report, "size"), most, "");
	add_size(page, "Docker's default", docker, most, " docker");
	buf_puts(page, "</table>\n");
}

static void add_checks(struct buf *page, struct json_object *verify)
{
	buf_puts(page, "<h2>Last checks</h2>\n");
	if (!verify) {
		buf_puts(page, "<p>None for this image on this machine. Run <code>snug "
			       "verify</code>.</p>\n");
		return;
	}
	bool fine = json_object_get_boolean(json_get(verify, "ok"));
	buf_printf(page, "<details%s><summary><b class=\"%s\">%s</b>: %zu checks ",
		   fine ? "" : " open", fine ? "pass" : "fail", fine ? "Verified" : "Not verified",
		   json_length(json_get(verify, "checks")));
	add(page, "on ", json_get_text(verify, "engine_description"), "");
	add(page, ", at ", json_get_text(verify, "time"), "</summary>\n<table>\n");
	JSON_EACH(check, json_get(verify, "checks")) {
		add(page, "<tr><td class=\"", json_get_text(check, "status"), "\">");
		add(page, "", json_get_text(check, "status"), "</td>");
		add(page, "<td class=\"call\">", json_get_text(check, "id"), "</td>");
		add(page, "<td>", json_get_text(check, "layer"), "</td>");
		add(page, "<td>", json_get_text(check, "detail"), "</td></tr>\n");
	}
	buf_puts(page, "</table></details>\n");
}

static void add_cell(struct buf *page, struct json_object *cell)
{
	const char *origin = json_get_text(cell, "origin"),
		   *program = json_get_text(cell, "program");
	add(page, "<td class=\"", origin, program ? "\"><details><summary>" : "\">");
	add(page, "", origin, json_object_get_boolean(json_get(cell, "conditional")) ? "*" : "");
	if (program) {
		add(page, "</summary><pre>", program, "");
		JSON_EACH(frame, json_get(cell, "stack"))
			add(page, "\n  ", json_as_text(frame), "");
		buf_puts(page, "</pre></details>");
	}
	buf_puts(page, "</td>");
}

static void add_family(struct buf *page, struct json_object *columns, enum ability ability)
{
	bool begun = false;
	for (const struct syscall *row = syscalls; row < syscalls + syscall_count; row++) {
		bool used = false;
		JSON_EACH(column, columns)
			used |= json_get(json_get(column, "calls"), row->name) != NULL;
		if (row->ability != ability || !used)
			continue;
		if (!begun) {
			buf_printf(page, "<tr class=\"family\"><th colspan=\"%zu\">%s%s",
				   json_length(columns) + 2, abilities[ability].name,
				   ability_guarded(ability) ? " (guarded)" : "");
			add(page, " <span class=\"quiet\">", abilities[ability].summary,
			    "</span></th></tr>\n");
		}
		begun = true;
		add(page, "<tr><td class=\"call\">", row->name, "</td>");
		JSON_EACH(column, columns)
			add_cell(page, json_get(json_get(column, "calls"), row->name));
		add(page, "<td class=\"quiet\">", row->reason, "</td></tr>\n");
	}
}

void report_page(struct json_object *report, struct buf *page)
{
	struct json_object *columns = json_get(report, "profiles");
	buf_puts(page, head);
	add(page, "<h1>", json_get_text(report, "title"), "</h1>\n");
	add(page, "<p class=\"quiet call\">", json_get_text(report, "image"), "</p>\n");
	add_sizes(page, report);
	if (json_get(report, "image"))
		add_checks(page, json_get(report, "verify"));

	buf_puts(
		page,
		"<h2>Calls by ability</h2>\n<p>Each cell says why the call is allowed; * means for "
		"some arguments only. Open a cell for the first stack. A blank cell is refused, "
		"and "
		"\"denied\" was tried and refused.</p>\n<table>\n<thead><tr><th>Call</th>");
	JSON_EACH(column, columns)
		add(page, "<th>", json_get_text(column, "name"), "</th>");
	buf_puts(page, "<th>Purpose</th></tr></thead>\n");
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		add_family(page, columns, ability);
	buf_puts(page, "</table>\n</html>\n");
}
