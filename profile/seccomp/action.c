#include "profile/seccomp/action.h"

#include "base/alloc.h"
#include "base/text.h"

static const struct action actions[] = {
	{ "SCMP_ACT_KILL_PROCESS", "kill", SECCOMP_RET_KILL_PROCESS, PASSAGE_REFUSED },
	{ "SCMP_ACT_KILL", "kill", SECCOMP_RET_KILL_THREAD, PASSAGE_REFUSED },
	{ "SCMP_ACT_KILL_THREAD", "kill", SECCOMP_RET_KILL_THREAD, PASSAGE_REFUSED },
	{ "SCMP_ACT_TRAP", "trap", SECCOMP_RET_TRAP, PASSAGE_REFUSED },
	{ "SCMP_ACT_ERRNO", "errno", SECCOMP_RET_ERRNO, PASSAGE_REFUSED, true },
	{ "SCMP_ACT_NOTIFY", "notify", SECCOMP_RET_USER_NOTIF, PASSAGE_DEFERRED },
	{ "SCMP_ACT_TRACE", "trace", SECCOMP_RET_TRACE, PASSAGE_DEFERRED, true },
	{ "SCMP_ACT_LOG", "log", SECCOMP_RET_LOG, PASSAGE_ALLOWED },
	{ "SCMP_ACT_ALLOW", "allow", SECCOMP_RET_ALLOW, PASSAGE_ALLOWED },
};

const struct action *action_find(const char *profile_name)
{
	for (size_t i = 0; i < COUNT(actions); i++)
		if (text_equal(actions[i].profile_name, profile_name))
			return &actions[i];
	return NULL;
}

const struct action *action_of(uint32_t verdict)
{
	for (size_t i = 0; i < COUNT(actions); i++)
		if (actions[i].kind == (verdict & SECCOMP_RET_ACTION_FULL))
			return &actions[i];
	/* The kernel, too, treats an unknown verdict as a kill. */
	return &actions[0];
}

const char *errno_name(int number)
{
	const char *name = strerrorname_np(number);
	return name ? name : "?";
}

char *verdict_text(uint32_t verdict)
{
	int number = verdict_errno(verdict);
	if (number >= 0)
		return xasprintf("errno %s (%d)", errno_name(number), number);
	if ((verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_KILL_THREAD)
		return xstrdup("kill (the thread)");
	return xstrdup(action_of(verdict)->word);
}
