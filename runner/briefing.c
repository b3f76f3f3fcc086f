#include "runner/briefing.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>

uint64_t briefing_answer_limit(const struct project *project)
{
	uint64_t own = project->manifest->limits.answer;
	return own ? own : ANSWER_FOR_MODELS;
}

char *briefing_instructions(const struct project *project)
{
	const struct limits *limits = &project->manifest->limits;
	AUTO(free)
	char *memory = text_from_size(limits->memory), *tmp = text_from_size(limits->tmp);
	AUTO(free) char *file = text_from_size(limits->file), *work = text_from_size(limits->work);
	AUTO(free) char *answer = text_from_size(briefing_answer_limit(project));
	return xasprintf(
		"Each call runs in a fresh Linux container, with no network and no root, so no "
		"package "
		"can be downloaded. Only files in " WORK_PATH " last between calls. /tmp, $HOME, "
		"variables and the current folder do not, and background processes are ended when "
		"their call returns. A call may take %g seconds, %s of memory, %g CPUs and %" PRIu64
		" processes or threads. It may add %s to " WORK_PATH
		", and no file may pass %s. /tmp "
		"holds %s, and programs cannot be run from there. An answer longer than %s keeps "
		"only "
		"its start and end, so write long output to a file and read parts of that.",
		limits->timeout, memory, limits->cpus, limits->pids, work, file, tmp, answer);
}

char *briefing_description(const struct project *project, const struct tool *tool)
{
	struct buf text = {};
	const char *own = tool->description ? tool->description : "";
	AUTO(free) char *answer = text_from_size(briefing_answer_limit(project));
	buf_printf(&text,
		   "%s%sEach call gets a fresh container with no network and %g seconds; "
		   "only " WORK_PATH " lasts between calls. Output past %s is cut in the middle.",
		   own, *own ? "\n\n" : "", project->manifest->limits.timeout, answer);
	AUTO(free) char *programs = strv_join(&tool->programs, ", ");
	if (*programs)
		buf_printf(&text, " Its programs are: %s.", programs);
	return buf_take(&text);
}
