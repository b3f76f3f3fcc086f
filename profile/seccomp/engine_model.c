/* Which of a profile's scoped rules apply to a container. */
#include "base/alloc.h"
#include "base/text.h"
#include "profile/seccomp/profile.h"

#include <sys/utsname.h>

static const char capabilities[] =
	"CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP "
	"LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER "
	"SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE "
	"SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP "
	"MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF "
	"CHECKPOINT_RESTORE";

void engine_model_free(struct engine_model *model)
{
	strv_free(&model->caps);
}

int engine_model_add_cap(struct engine_model *model, const char *name, struct error *err)
{
	AUTO(strv_free) struct strv known = { 0 };
	strv_split(&known, capabilities, " ");
	const char *bare = strncasecmp(name, "CAP_", 4) == 0 ? name + 4 : name;
	bool found = strcasecmp(name, "none") == 0;
	STRV_EACH(cap, &known) {
		if (strcasecmp(bare, cap) == 0 || strcasecmp(bare, "all") == 0) {
			AUTO(free) char *full = xasprintf("CAP_%s", cap);
			strv_add_unique(&model->caps, full);
			found = true;
		}
	}
	if (found)
		return 0;
	AUTO(free) char *hint = text_suggest(bare, &known);
	return error_set(err, -EINVAL, "unknown capability \"%s\"%s", name, hint);
}

static bool kernel_at_least(const char *version)
{
	struct utsname host;
	return uname(&host) == 0 && strverscmp(host.release, version) >= 0;
}

static size_t caps_held(const struct rule_scope *scope, const struct engine_model *model)
{
	size_t held = 0;
	STRV_EACH(cap, &scope->caps)
		held += strv_contains(&model->caps, cap);
	return held;
}

bool rule_applies(const struct rule *rule, const struct engine_model *model)
{
	const struct rule_scope *in = &rule->includes, *ex = &rule->excludes;
	const char *host = abis[abis[model->abi].host].go_name;
	if (strv_contains(&ex->arches, host) || caps_held(ex, model))
		return false;
	if ((in->arches.count && !strv_contains(&in->arches, host)) ||
	    caps_held(in, model) < in->caps.count)
		return false;
	return model->podman || (!(ex->min_kernel && kernel_at_least(ex->min_kernel)) &&
				 (!in->min_kernel || kernel_at_least(in->min_kernel)));
}
