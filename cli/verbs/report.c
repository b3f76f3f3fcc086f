#include "auditor/report.h"
#include "cli/flags.h"

#include <unistd.h>

static struct json_object *column_to_json(const struct report_column *column)
{
	struct json_object *object = json_object_new_object();
	json_set_text(object, "name", column->name);
	json_set_int(object, "size", (int64_t)column->size);
	struct json_object *calls = json_set_object(object, "calls");
	for (size_t row = 0; row < syscall_count; row++) {
		const struct report_cell *cell = &column->cells[row];
		if (!cell->origin)
			continue;
		struct json_object *entry = json_set(calls, syscalls[row].name,
						     cell->seen ? sighting_to_json(cell->seen)
								: json_object_new_object());
		json_set_text(entry, "origin", cell->origin);
		json_set_bool(entry, "conditional", cell->conditional);
	}
	return object;
}

static void print_json(const struct report *report)
{
	AUTO(json_object_put) struct json_object *result = json_object_new_object();
	json_set_text(result, "title", report->title);
	struct json_object *columns = json_set_array(result, "profiles");
	for (size_t i = 0; i < report->column_count; i++)
		json_push(columns, column_to_json(&report->columns[i]));
	if (report->image) {
		json_set_text(result, "image", report->image);
		json_set_int(result, "size", (int64_t)report->size);
	}
	if (report->last.stored)
		json_set(result, "verify", json_object_get(report->last.stored));
	json_set_int(result, "docker_default_size", (int64_t)report->docker_default_size);
	out_json(result);
}

static int run(const struct invocation *invocation, struct error *err)
{
	AUTO(profile_choice_free) struct profile_choice choice = {};
	TRY(profile_choice_of(invocation, NULL, &choice, err));
	AUTO(strv_free) struct strv files = {};
	strv_append(&files, &invocation->args);
	strv_add(&files, choice.file);
	AUTO(report_free) struct report report = {};
	TRY(report_make(&choice, &files, &report, err));

	if (invocation->json && !flag_value(invocation, "output")) {
		print_json(&report);
		return STATUS_FINE;
	}
	if (!flag_value(invocation, "output") && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL,
				 "the report is a web page; give -o report.html or redirect it");
	AUTO(buf_free) struct buf page = {};
	report_page(&report, &page);
	return write_product(invocation, page.data, page.length, err);
}

VERB(report) = {
	.name = "report",
	.order = 130,
	.summary = "write one HTML page that shows what each tool may do, and why",
	.usage = "[-o FILE] [PROFILE...]",
	.example = "snug report -o report.html",
	.flags = (const struct flag[]){ FLAG_OUTPUT, FLAG_PROFILE, FLAGS_MODEL, {} },
	.max_args = SIZE_MAX,
	.run = run,
};
