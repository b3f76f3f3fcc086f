/* Names the ways in which a container can end. */
#include "base/alloc.h"
#include "base/text.h"
#include "sandbox/container.h"

const char *outcome_kind(const struct outcome *outcome)
{
	static const char *const kinds[] = {
		[ENDING_TIMEOUT] = "timeout", [ENDING_TOO_MUCH_OUTPUT] = "output",
		[ENDING_WORK_FULL] = "disk",  [ENDING_STOPPED] = "engine",
		[ENDING_ENGINE] = "engine",   [ENDING_WORK_MOVED] = "work",
	};
	return outcome->out_of_memory ? "memory" : kinds[outcome->ending];
}

char *outcome_cause(const struct outcome *outcome)
{
	const struct limits *limits = &outcome->limits;
	AUTO(free)
	char *size = text_from_size(outcome->out_of_memory		  ? limits->memory
				    : outcome->ending == ENDING_WORK_FULL ? limits->work
									  : limits->output);
	if (outcome->out_of_memory)
		return xasprintf("out of memory: a process was killed at the limit%s%s",
				 limits->memory ? " of " : "", limits->memory ? size : "");
	switch (outcome->ending) {
	case ENDING_TIMEOUT:
		return xasprintf("timeout: the container timed out after %g s", limits->timeout);
	case ENDING_TOO_MUCH_OUTPUT:
		return xasprintf("too much output: more than the limit of %s", size);
	case ENDING_WORK_FULL:
		return xasprintf("disk limit: " WORK_PATH " grew by more than %s", size);
	case ENDING_WORK_MOVED:
		return xstrdup("the work directory " WORKDIR_MOVED);
	case ENDING_ANSWERED:
		return xstrdup("that ended the call");
	case ENDING_EXITED:
		break;
	default:
		return xasprintf("engine failure: %s", outcome->err.text);
	}
	const char *signal = outcome->status > 128 ? sigabbrev_np(outcome->status - 128) : NULL;
	return xasprintf("exit status %d%s%s%s", outcome->status, signal ? " (SIG" : "",
			 signal ? signal : "", signal ? ")" : "");
}

char *outcome_text(const struct outcome *outcome)
{
	AUTO(free) char *text = outcome_cause(outcome);
	AUTO(free) char *tail = text_excerpt(buf_text(&outcome->errors), 500);
	bool adds = *tail && outcome->ending != ENDING_TOO_MUCH_OUTPUT && !strstr(tail, text) &&
		    !strstr(text, "could not start:");
	return xasprintf("%s%s%s", text, adds ? ": " : "", adds ? tail : "");
}
