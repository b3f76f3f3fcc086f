#include "base/alloc.h"
#include "base/text.h"
#include "cli/cli.h"
#include "project/engine_names.h"

#include <ctype.h>

extern const struct verb *const __start_verbs[], *const __stop_verbs[];

const struct flag common_flags[] = {
	{ "directory", "DIR", "the project folder (default: the current one)", 'C' },
	{ "engine", "NAME", "oci, docker or podman" },
	{ "runtime", "NAME", "runc, crun, or the path of either" },
	{ "format", "FORMAT", "text or json" },
	{ "help", NULL, "show this help", 'h' },
	{ "version", NULL, "show the version" },
	{},
};

const struct verb *verb_at(size_t index)
{
	for (const struct verb *const *verb = __start_verbs; verb < __stop_verbs; verb++) {
		size_t before = 0;
		for (const struct verb *const *other = __start_verbs; other < __stop_verbs; other++)
			before += (*other)->order < (*verb)->order ||
				  ((*other)->order == (*verb)->order && other < verb);
		if (before == index)
			return *verb;
	}
	return NULL;
}

static int find_verb(const char *name, struct invocation *invocation, struct error *err)
{
	AUTO(strv_free) struct strv names = {};
	for (size_t i = 0; (invocation->verb = verb_at(i)); i++) {
		if (text_equal(invocation->verb->name, name))
			return 0;
		strv_add(&names, invocation->verb->name);
	}
	AUTO(free) char *hint = text_suggest(name, &names);
	return error_set(err, -EINVAL, "unknown command \"%s\"%s", name,
			 *hint ? hint : "; see snug --help");
}

/* `word` is "--name" or "-x". */
static int find_flag(const struct verb *verb, const char *word, const struct flag **out,
		     struct error *err)
{
	AUTO(strv_free) struct strv names = {};
	const struct flag *tables[] = { common_flags, verb ? verb->flags : NULL };
	for (size_t i = 0; i < COUNT(tables); i++) {
		for (const struct flag *flag = tables[i]; flag && flag->name; flag++) {
			*out = flag;
			if (word[1] == '-' ? text_equal(flag->name, word + 2)
					   : flag->letter == word[1])
				return 0;
			strv_addf(&names, "--%s", flag->name);
		}
	}
	AUTO(free) char *hint = text_suggest(word, &names);
	return error_set(err, -EINVAL, "unknown option %s%s", word,
			 *hint ? hint : "; see snug --help");
}

/* Reads the flag at **rest and moves to the last word that it used. */
static int take_flag(char ***rest, struct invocation *invocation, struct error *err)
{
	const char *word = **rest;
	size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
	AUTO(free) char *name = xstrndup(word, length);
	const char *value = word[length] ? word + length + (word[length] == '=') : NULL;

	const struct flag *flag = NULL;
	TRY(find_flag(invocation->verb, name, &flag, err));
	if (!flag->value && value)
		return error_set(err, -EINVAL, "%s takes no value", name);
	if (flag->value && !value && !(value = *++*rest))
		return error_set(err, -EINVAL, "%s needs a value: %s", name, flag->value);
	strv_add(&invocation->flag_names, flag->name);
	strv_add(&invocation->flag_values, value ? value : "");
	return 0;
}

static int take_words(char **rest, struct invocation *invocation, struct error *err)
{
	for (; *rest; rest++) {
		const char *word = *rest;
		if (text_equal(word, "--") && invocation->verb) {
			struct strv *into = invocation->verb->takes_command ? &invocation->command
									    : &invocation->args;
			while (*++rest)
				strv_add(into, *rest);
			return into->count ? 0 : error_set(err, -EINVAL, "nothing follows --");
		}
		if (word[0] == '-' && word[1] && !isdigit((unsigned char)word[1])) {
			TRY(take_flag(&rest, invocation, err));
		} else if (invocation->verb) {
			strv_add(&invocation->args, word);
		} else if (text_equal(word, "help")) {
			strv_add(&invocation->flag_names, "help");
			strv_add(&invocation->flag_values, "");
		} else {
			TRY(find_verb(word, invocation, err));
		}
	}
	return 0;
}

static int check_usage(const struct invocation *invocation, struct error *err)
{
	const struct verb *verb = invocation->verb;
	AUTO(strv_free) struct strv formats = {};
	strv_add(&formats, "text", "json");
	strv_extend(&formats, verb->formats);
	if (!strv_contains(&formats, invocation->format)) {
		AUTO(free) char *known = strv_join(&formats, ", ");
		return error_set(err, -EINVAL, "unknown format \"%s\"; %s has %s",
				 invocation->format, verb->name, known);
	}
	TRY(engine_check_name(invocation->engine, err));
	if (invocation->args.count > verb->max_args)
		return error_set(err, -EINVAL, "unexpected \"%s\"; see snug %s --help",
				 invocation->args.items[verb->max_args], verb->name);
	if (invocation->args.count < verb->min_args)
		return error_set(err, -EINVAL, "usage: snug %s %.*s", verb->name,
				 (int)strcspn(verb->usage, "\n"), verb->usage);
	return 0;
}

int invocation_parse(int argc, char **argv, struct invocation *invocation, struct error *err)
{
	int r = argc ? take_words(argv + 1, invocation, err) : 0;
	const char *dir = flag_value(invocation, "directory"),
		   *format = flag_value(invocation, "format");
	invocation->dir = dir ? dir : ".";
	invocation->engine = flag_value(invocation, "engine");
	invocation->format = format ? format : "text";
	invocation->json = text_equal(format, "json");
	if (r < 0 || !invocation->verb || flag_value(invocation, "help") ||
	    flag_value(invocation, "version"))
		return r;
	return check_usage(invocation, err);
}

void invocation_free(struct invocation *invocation)
{
	strv_free(&invocation->args);
	strv_free(&invocation->command);
	strv_free(&invocation->flag_names);
	strv_free(&invocation->flag_values);
}

const char *flag_value(const struct invocation *invocation, const char *name)
{
	for (size_t i = invocation->flag_names.count; i-- > 0;)
		if (text_equal(invocation->flag_names.items[i], name))
			return invocation->flag_values.items[i];
	return NULL;
}

void flag_list(const struct invocation *invocation, const char *name, struct strv *out)
{
	AUTO(strv_free) struct strv values = {};
	flag_each(invocation, name, &values);
	STRV_EACH(value, &values)
		strv_split(out, value, ", ");
}

void flag_each(const struct invocation *invocation, const char *name, struct strv *out)
{
	for (size_t i = 0; i < invocation->flag_names.count; i++)
		if (text_equal(invocation->flag_names.items[i], name))
			strv_add(out, invocation->flag_values.items[i]);
}
