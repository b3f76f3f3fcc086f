#include "project/limits.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"

enum unit {
	BYTES,
	WHOLE,
	FRACTION
};

static const struct limit {
	const char *name;
	enum unit unit;
	size_t offset;
	double least, most;
	const char *expected;
} table[] = {
	{ "memory", BYTES, offsetof(struct limits, memory), 6 * MIB, 1024 * GIB,
	  "a size from 6m to 1t, such as \"256m\"" },
	{ "tmp", BYTES, offsetof(struct limits, tmp), 4 * KIB, 1024 * GIB,
	  "a size from 4k to 1t, such as \"32m\"" },
	{ "home", BYTES, offsetof(struct limits, home), 4 * KIB, 1024 * GIB,
	  "a size from 4k to 1t, such as \"128m\"" },
	{ "file", BYTES, offsetof(struct limits, file), 4 * KIB, 1024 * GIB,
	  "a size from 4k to 1t, such as \"256m\"" },
	{ "work", BYTES, offsetof(struct limits, work), 4 * KIB, 1024 * GIB,
	  "a size from 4k to 1t, such as \"512m\"" },
	{ "output", BYTES, offsetof(struct limits, output), KIB, GIB,
	  "a size from 1k to 1g, such as \"64m\"" },
	{ "answer", BYTES, offsetof(struct limits, answer), KIB, GIB,
	  "a size from 1k to 1g, such as \"100k\"" },
	{ "pids", WHOLE, offsetof(struct limits, pids), 1, 1000000,
	  "a whole number from 1 to 1000000" },
	{ "cpus", FRACTION, offsetof(struct limits, cpus), 0.01, 1024,
	  "a number from 0.01 to 1024" },
	{ "timeout", FRACTION, offsetof(struct limits, timeout), 0.01, 86400,
	  "a number of seconds from 0.01 to 86400" },
};

static bool store(struct limits *limits, const struct limit *limit, const char *text)
{
	uint64_t whole = 0;
	char *end = NULL;
	double value = strtod(text, &end);
	if (limit->unit == BYTES ? !text_to_size(text, &whole) : end == text || *end)
		return false;
	value = limit->unit == BYTES ? (double)whole : value;
	if (!(value >= limit->least && value <= limit->most))
		return false;

	void *field = (char *)limits + limit->offset;
	if (limit->unit == FRACTION)
		*(double *)field = value;
	else
		*(uint64_t *)field = (uint64_t)value;
	return limit->unit == FRACTION || (double)(uint64_t)value == value;
}

int limits_set(struct limits *limits, const char *name, const char *text, struct error *err)
{
	for (size_t i = 0; i < COUNT(table); i++) {
		if (!text_equal(name, table[i].name))
			continue;
		if (store(limits, &table[i], text))
			return 0;
		return error_set(err, -EINVAL, "\"%s\" is not %s", text, table[i].expected);
	}
	AUTO(strv_free) struct strv names = {};
	for (size_t i = 0; i < COUNT(table); i++)
		strv_add(&names, table[i].name);
	AUTO(free) char *hint = text_suggest(name, &names);
	return error_set(err, -EINVAL, "unknown limit \"%s\"%s", name, hint);
}
