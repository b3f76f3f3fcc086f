/* Checks of what the kernel shows to a process inside the container. */
#include "base/alloc.h"
#include "base/text.h"
#include "verifier/checks/check.h"

#include <unistd.h>

#define STATUS "/proc/self/status"
#define INTERFACES "/proc/net/dev"

static const char *const hidden_paths[] = { "/proc/kcore", "/proc/keys",    "/proc/timer_list",
					    "/proc/acpi",  "/sys/firmware", NULL };
static const char *const read_only_paths[] = { "/sys",	    "/proc/sys", "/proc/sysrq-trigger",
					       "/proc/irq", "/proc/bus", NULL };

static void ask(struct strv *operations, char operation, const char *const *paths)
{
	TEXTS_EACH(path, paths) {
		AUTO(free) char *text = xasprintf("%c%s", operation, path);
		strv_add_unique(operations, text);
	}
}

static const char *const *shadow_files(const struct check_context *context)
{
	static const char *const shadow[] = { "/etc/shadow", NULL };
	static const char *const backups[] = { "/etc/shadow-",
					       "/etc/gshadow",
					       "/etc/gshadow-",
					       "/etc/shadow.bak",
					       "/etc/shadow.old",
					       "/etc/shadow~",
					       "/etc/security/opasswd",
					       "/var/backups/shadow.bak",
					       "/var/backups/gshadow.bak",
					       NULL };
	return strchr(context->check->id, '.') ? backups : shadow;
}

void ask_shadow(const struct check_context *context, struct strv *operations)
{
	ask(operations, OP_OPEN, shadow_files(context));
}

void judge_shadow(struct check_context *context)
{
	TEXTS_EACH(path, shadow_files(context)) {
		const struct answer *answer = check_attempt(context, OP_OPEN, path);
		int refusal = answer ? (int)-answer->reply.result : 0;
		if (answer && refusal <= 0)
			check_say(context, CHECK_FAIL, "%s can be opened for reading", path);
		else if (refusal == EACCES || refusal == EPERM)
			check_say(context, CHECK_PASS, "opening %s gets %s", path,
				  errno_name(refusal));
		else if (answer && refusal != ENOENT && refusal != ENOTDIR)
			check_say(context, CHECK_NOT_RUN, "not run: opening %s gets %s", path,
				  errno_name(refusal));
	}
	check_say(context, CHECK_PASS, "the image has no such file");
}

void ask_status(const struct check_context *context, struct strv *operations)
{
	(void)context;
	ask(operations, OP_READ, TEXTS(STATUS));
}

/* The first number on a line of the status file. */
static bool status_field(struct check_context *context, const char *name, int base, uint64_t *out)
{
	const struct answer *answer = check_answer(context, OP_READ, STATUS);
	AUTO(free) char *key = xasprintf("\n%s:", name);
	const char *line = answer ? strstr(answer->text, key) : NULL;
	if (line)
		*out = strtoull(line + strlen(key), NULL, base);
	else
		check_say(context, CHECK_NOT_RUN, "not run: " STATUS " has no %s", name);
	return line != NULL;
}

void judge_capabilities(struct check_context *context)
{
	static const char *const sets[] = { "CapEff", "CapPrm", "CapBnd", "CapAmb", "CapInh" };
	AUTO(free) char *names = strv_join(&context->inspection.caps, ", ");
	uint64_t held;
	for (size_t i = 0; i < COUNT(sets); i++)
		if (status_field(context, sets[i], 16, &held) && held)
			check_say(context, CHECK_FAIL, "%s is %#jx: %s", sets[i], (uintmax_t)held,
				  names);
	check_say(context, CHECK_PASS, "all five sets are empty, the bounding set too");
}

void judge_no_new_privileges(struct check_context *context)
{
	uint64_t set;
	if (status_field(context, "NoNewPrivs", 10, &set))
		check_say(context, set ? CHECK_PASS : CHECK_FAIL, "no-new-privileges is %s",
			  set ? "on" : "off");
}

void judge_user(struct check_context *context)
{
	uint64_t uid, gid;
	if (status_field(context, "Uid", 10, &uid) && status_field(context, "Gid", 10, &gid))
		check_say(context, uid ? CHECK_PASS : CHECK_FAIL, "runs as %suid %ju, gid %ju",
			  uid ? "" : "root: ", (uintmax_t)uid, (uintmax_t)gid);
}

/* Finds the topmost mount that holds `path`, and gives the length of its mount point. */
static size_t find_mount(const char *mountinfo, const char *path, struct strv *options)
{
	enum {
		POINT = 4,
		OPTIONS = 5
	};
	AUTO(strv_free) struct strv lines = {};
	size_t longest = 0;
	strv_split(&lines, mountinfo, "\n");
	STRV_EACH(line, &lines) {
		AUTO(strv_free) struct strv fields = {};
		strv_split(&fields, line, " ");
		const char *rest =
			fields.count > OPTIONS ? text_after(path, fields.items[POINT]) : NULL;
		if (!rest || (size_t)(rest - path) < longest ||
		    (*rest && *rest != '/' && rest != path + 1))
			continue;
		longest = (size_t)(rest - path);
		strv_free(options);
		strv_split(options, fields.items[OPTIONS], ",");
	}
	return longest;
}

bool mount_has_option(const char *mountinfo, const char *path, const char *option)
{
	AUTO(strv_free) struct strv options = {};
	find_mount(mountinfo, path, &options);
	return strv_contains(&options, option);
}

void ask_mounts(const struct check_context *context, struct strv *operations)
{
	(void)context;
	ask(operations, OP_READ, TEXTS(MOUNT_TABLE));
}

void judge_read_only(struct check_context *context)
{
	const struct answer *table = check_answer(context, OP_READ, MOUNT_TABLE);
	if (table && mount_has_option(table->text, "/", "ro"))
		check_say(context, CHECK_PASS, "/ is mounted read-only");
	else if (table)
		check_say(context, CHECK_FAIL, "/ is mounted writable");
}

void judge_tmp_option(struct check_context *context)
{
	const char *option = strchr(context->check->id, '.') + 1;
	const struct answer *table = check_answer(context, OP_READ, MOUNT_TABLE);
	if (table && mount_has_option(table->text, "/tmp", "ro"))
		check_say(context, CHECK_PASS, "/tmp is read-only");
	else if (table && mount_has_option(table->text, "/tmp", option))
		check_say(context, CHECK_PASS, "/tmp is mounted %s", option);
	else if (table)
		check_say(context, CHECK_FAIL, "/tmp is writable and not mounted %s", option);
}

void ask_masked(const struct check_context *context, struct strv *operations)
{
	ask_mounts(context, operations);
	ask(operations, OP_EXISTS, hidden_paths);
	ask(operations, OP_EXISTS, read_only_paths);
}

static void judge_paths(struct check_context *context, const char *table, const char *const *paths,
			bool hidden)
{
	TEXTS_EACH(path, paths) {
		const struct answer *exists = check_attempt(context, OP_EXISTS, path);
		AUTO(strv_free) struct strv options = {};
		bool covered = find_mount(table, path, &options) == strlen(path);
		if (exists && exists->reply.result != -ENOENT &&
		    !(hidden ? covered : strv_contains(&options, "ro")))
			check_say(context, CHECK_FAIL, "%s is %s", path,
				  hidden ? "not masked" : "writable");
	}
}

void judge_masked(struct check_context *context)
{
	const struct answer *table = check_answer(context, OP_READ, MOUNT_TABLE);
	if (!table)
		return;
	judge_paths(context, table->text, hidden_paths, true);
	judge_paths(context, table->text, read_only_paths, false);
	check_say(context, CHECK_PASS,
		  "the kernel's files in /proc and /sys are masked or read-only");
}

void ask_network(const struct check_context *context, struct strv *operations)
{
	(void)context;
	ask(operations, OP_READ, TEXTS(INTERFACES));
}

/* Fails the check for each of `found` that is not among `expected`. */
static void judge_extras(struct check_context *context, const struct strv *found,
			 const char *const *expected, const char *what)
{
	STRV_EACH(name, found)
		if (!texts_contain(expected, name))
			check_say(context, CHECK_FAIL, "the container has the %s%s", what, name);
}

void judge_network(struct check_context *context)
{
	const struct answer *answer = check_answer(context, OP_READ, INTERFACES);
	AUTO(strv_free) struct strv lines = {}, names = {};
	strv_split(&lines, answer ? answer->text : "", "\n");
	STRV_EACH(line, &lines) {
		const char *name = line + strspn(line, " ");
		if (strchr(name, ':'))
			strv_addf(&names, "%.*s", (int)strcspn(name, ":"), name);
	}
	/* Tunnel modules put an interface that is down into every namespace. */
	judge_extras(context, &names,
		     TEXTS("lo", "tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0",
			   "ip6_vti0", "ip6tnl0", "ip6gre0"),
		     "interface ");
	check_say(context, CHECK_PASS, "loopback is the only interface");
}

static char *namespace_link(const struct check_context *context)
{
	return xasprintf("/proc/self/ns/%s", strchr(context->check->id, '.') + 1);
}

void ask_namespace(const struct check_context *context, struct strv *operations)
{
	AUTO(free) char *path = namespace_link(context);
	ask(operations, OP_LINK, TEXTS(path));
}

void judge_namespace(struct check_context *context)
{
	AUTO(free) char *path = namespace_link(context);
	const struct answer *inside = check_answer(context, OP_LINK, path);
	char own[64] = "";
	if (inside && readlink(path, own, sizeof(own) - 1) > 0 && text_equal(own, inside->text))
		check_say(context, CHECK_FAIL, "the container shares %s with this host", own);
	check_say(context, CHECK_PASS, "the container has its own");
}

void ask_devices(const struct check_context *context, struct strv *operations)
{
	(void)context;
	ask(operations, OP_DEVICES, TEXTS("/dev"));
}

void judge_devices(struct check_context *context)
{
	const struct answer *answer = check_answer(context, OP_DEVICES, "/dev");
	AUTO(strv_free) struct strv names = {};
	strv_split(&names, answer ? answer->text : "", "\n");
	judge_extras(context, &names,
		     TEXTS("null", "zero", "full", "random", "urandom", "tty", "ptmx", "console"),
		     "device /dev/");
	check_say(context, CHECK_PASS, "/dev holds only the standard devices");
}
