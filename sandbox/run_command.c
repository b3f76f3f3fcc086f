#include "sandbox/run_command.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/syscalls/syscall.h"
#include "sandbox/engines/driver.h"

/* Every other option of either client takes a value. */
static const char *const switches[] = { "detach",
					"interactive",
					"tty",
					"publish-all",
					"quiet",
					"rm",
					"rmi",
					"privileged",
					"read-only",
					"init",
					"no-healthcheck",
					"oom-kill-disable",
					"sig-proxy",
					"disable-content-trust",
					"use-api-socket",
					"help",
					"env-host",
					"http-proxy",
					"no-hosts",
					"no-hostname",
					"passwd",
					"read-only-tmpfs",
					"replace",
					"rootfs",
					"tls-verify",
					"unsetenv-all",
					NULL };

const char *const command_replaced_options[] = { "entrypoint",
						 "no-healthcheck",
						 "health-cmd",
						 "health-interval",
						 "health-retries",
						 "health-timeout",
						 "health-start-period",
						 "health-start-interval",
						 "health-on-failure",
						 "pull",
						 "platform",
						 NULL };

static const char *const letters[128] = {
	['a'] = "attach",   ['c'] = "cpu-shares",  ['d'] = "detach",  ['e'] = "env",
	['h'] = "hostname", ['i'] = "interactive", ['l'] = "label",   ['m'] = "memory",
	['p'] = "publish",  ['P'] = "publish-all", ['q'] = "quiet",   ['t'] = "tty",
	['u'] = "user",	    ['v'] = "volume",	   ['w'] = "workdir",
};

bool command_is_engine(const struct strv *words)
{
	/* Behind sudo or env too: tracing the client would give a profile of the wrong program. */
	for (size_t i = 0; i < words->count; i++)
		if (driver_for_client(words->items[i]) &&
		    (i == 0 || text_equal(words->items[i + 1], "run")))
			return true;
	return false;
}

static bool is_switch(const char *name)
{
	return texts_contain(switches, name);
}

/* `attached` is the value if it was in the same word. Moves *rest past a value that was not. */
static int add_option(struct run_command *command, const char *name, const char *attached,
		      char ***rest, struct error *err)
{
	const char *value = attached || is_switch(name) ? attached : *++*rest;
	if (!value && !is_switch(name))
		return error_set(err, -EINVAL, "--%s needs a value", name);
	strv_addf(&command->options, "--%s%s%s", text_equal(name, "net") ? "network" : name,
		  value ? "=" : "", value ? value : "");
	return 0;
}

static int take_option(struct run_command *command, char ***rest, struct error *err)
{
	const char *word = **rest;
	if (word[1] == '-') {
		const char *equals = strchr(word, '=');
		AUTO(free) char *name = xstrndup(word + 2, strcspn(word + 2, "="));
		return add_option(command, name, equals ? equals + 1 : NULL, rest, err);
	}
	for (const char *at = word + 1; *at; at++) {
		const char *name = *at & 0x80 ? NULL : letters[(size_t)*at];
		if (!name)
			return error_set(err, -EINVAL, "unknown option %s in the run command",
					 word);
		if (at[1] == '=' || !is_switch(name))
			return add_option(command, name, at[1] ? at + 1 + (at[1] == '=') : NULL,
					  rest, err);
		TRY(add_option(command, name, NULL, rest, err));
	}
	return 0;
}

int command_parse(const struct strv *words, struct run_command *out, struct error *err)
{
	if (!words->count || !driver_for_client(words->items[0]) || !strv_contains(words, "run") ||
	    text_equal(words->items[1], "compose"))
		return error_set(err, -EINVAL,
				 "what follows -- must start with `docker run` or `podman run`%s",
				 strv_contains(words, "sudo") ? "; put sudo before snug instead"
							      : "");

	char **rest = words->items;
	for (; !text_equal(*rest, "run"); rest++)
		if (!text_equal(*rest, "container") || !text_equal(rest[1], "run"))
			strv_add(&out->client, *rest);
	for (rest++; *rest && **rest == '-' && !text_equal(*rest, "--"); rest++)
		TRY(take_option(out, &rest, err));
	rest += text_equal(*rest, "--");
	if (!*rest || **rest == '-')
		return error_set(err, -EINVAL, "the run command names no image");
	out->image = xstrdup(*rest);
	while (*++rest)
		strv_add(&out->args, *rest);
	return 0;
}

void command_free(struct run_command *command)
{
	strv_free(&command->client);
	strv_free(&command->options);
	strv_free(&command->args);
	free(MOVE(command->image));
}

const char *option_value(const char *option, const char *name)
{
	const char *rest = text_after(option + 2, name);
	return rest && (!*rest || *rest == '=') ? rest + (*rest == '=') : NULL;
}

const char *option_security(const char *option, const char *key)
{
	const char *value = option_value(option, "security-opt");
	const char *rest = value ? text_after(value, key) : NULL;
	return rest && strchr("=:", *rest) ? rest + (*rest != '\0') : NULL;
}

static const char *last(const struct run_command *command,
			const char *(*match)(const char *, const char *), const char *name)
{
	const char *found = NULL;
	STRV_EACH(option, &command->options)
		found = match(option, name) ? match(option, name) : found;
	return found;
}

const char *command_option(const struct run_command *command, const char *name)
{
	return last(command, option_value, name);
}

const char *command_security(const struct run_command *command, const char *key)
{
	return last(command, option_security, key);
}

bool command_switch(const struct run_command *command, const char *name)
{
	const char *value = command_option(command, name);
	return value && strchr("1tT", *value);
}

void command_drop(struct run_command *command, const char *const *names, struct strv *dropped)
{
	struct strv kept = {};
	STRV_EACH(option, &command->options) {
		AUTO(free) char *flag = xstrndup(option, strcspn(option, "="));
		if (!texts_contain(names, flag + 2))
			strv_add(&kept, option);
		else if (dropped)
			strv_add_unique(dropped, flag);
	}
	strv_free(&command->options);
	command->options = kept;
}

void command_note_dropped(const struct strv *dropped, struct feedback feedback)
{
	AUTO(free) char *list = strv_join(dropped, ", ");
	if (dropped->count)
		feedback.note("dropped from the command: %s", list);
}

unsigned command_start_needs(const struct run_command *command)
{
	const char *setting = command_security(command, "no-new-privileges");
	bool locked = setting && strchr("1tT", *setting);
	return (locked ? 0 : START_BARE | START_BARE_CRUN) |
	       (command_switch(command, "init") ? START_INIT : 0);
}
