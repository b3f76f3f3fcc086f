#include "project/cases.h"

#include "base/alloc.h"

struct case_ref *cases_of(const struct manifest *manifest, size_t *count)
{
	struct case_ref *cases = NULL;
	*count = 0;
	for (const struct tool *tool = manifest->tools;
	     tool < manifest->tools + manifest->tool_count; tool++)
		for (size_t i = 0; i < tool->case_count; i++)
			*APPEND(cases, *count) = (struct case_ref){ tool, &tool->cases[i], i + 1 };
	return cases;
}
