#include "base/alloc.h"
#include "cli/cli.h"

#include <stdio.h>

static void print_flags(const struct flag *flags)
{
	for (const struct flag *flag = flags; flag && flag->name; flag++) {
		char letter[] = { '-', flag->letter, ',', '\0' };
		AUTO(free)
		char *form = xasprintf("%s %s", flag->name, flag->value ? flag->value : "");
		printf("  %3s --%-18s %s\n", flag->letter ? letter : "", form, flag->help);
	}
}

static void print_lines(const char *prefix, const char *text)
{
	AUTO(strv_free) struct strv lines = {};
	strv_split(&lines, *text ? text : " ", "\n");
	STRV_EACH(line, &lines)
		printf("  %s%s\n", prefix, line);
}

static void print_overview(void)
{
	puts("snug: seccomp profiles that fit, and proof that the container holds\n");
	puts("Usage:\n  snug [OPTIONS] COMMAND ...\n\nCommands:");
	const struct verb *verb;
	for (size_t i = 0; (verb = verb_at(i)); i++)
		printf("  %-10s %s\n", verb->name, verb->summary);
	puts("\nOptions:");
	print_flags(common_flags);
	puts("\nExit status: 0 fine, 1 a finding, 2 snug could not do the job.");
	puts("Start with `snug init IMAGE`. `snug COMMAND --help` shows examples.");
}

void help_print(const struct verb *verb)
{
	if (!verb) {
		print_overview();
		return;
	}
	AUTO(free) char *prefix = xasprintf("snug %s ", verb->name);
	printf("snug %s: %s\n\nUsage:\n", verb->name, verb->summary);
	print_lines(prefix, verb->usage);
	puts("\nOptions:");
	print_flags(verb->flags);
	print_flags(common_flags);
	AUTO(strv_free) struct strv formats = {};
	strv_extend(&formats, verb->formats);
	AUTO(free) char *list = strv_join(&formats, " ");
	if (formats.count)
		printf("\nMore formats: %s\n", list);
	puts("\nExamples:");
	print_lines("", verb->example);
}
