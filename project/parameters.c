#include "project/parameters.h"

#include "project/project.h"
#include "project/schema.h"

#include <string.h>

int tool_check_parameters(const struct tool *tool, struct error *err)
{
	if (!tool->parameters || schema_check(tool->parameters, err) == 0)
		return 0;
	return error_set(err, -EINVAL, MANIFEST_NAME ": tools.%s.parameters%s", tool->name,
			 err->text);
}

int tool_check_arguments(const struct tool *tool, struct json_span args, struct error *err)
{
	if (schema_validate(tool->parameters, args, err) == 0)
		return 0;
	return error_set(err, -EINVAL, "invalid arguments for %s: %s", tool->name,
			 err->text + (*err->text == ':' ? 2 : 1));
}

int manifest_check_parameters(const struct manifest *manifest, struct error *err)
{
	for (const struct tool *tool = manifest->tools;
	     tool < manifest->tools + manifest->tool_count; tool++) {
		if (tool_is_callable(tool))
			TRY(tool_check_parameters(tool, err));
		for (size_t i = 0; i < tool->case_count; i++) {
			const struct tool_case *each = &tool->cases[i];
			const char *text = json_compact(each->args);
			struct json_span args;
			if (each->args && !each->error &&
			    (json_span_of(text, strlen(text), &args, err) < 0 ||
			     tool_check_arguments(tool, args, err) < 0))
				return error_wrap(err, -EINVAL,
						  MANIFEST_NAME ": tools.%s.cases[%zu]", tool->name,
						  i);
		}
	}
	return 0;
}
