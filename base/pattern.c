#include "base/pattern.h"

#include "base/clock.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define HEAP_LIMIT_KIB (64 * KIB)
#define STEPS_PER_LOOK 16

struct watch {
	double deadline;
	unsigned steps;
};

/* PCRE2's own limit on steps starts afresh at each place in the text. */
static int check_time(pcre2_callout_block *unused, void *context)
{
	(void)unused;
	struct watch *watch = context;
	return ++watch->steps % STEPS_PER_LOOK || clock_now() < watch->deadline
		       ? 0
		       : PCRE2_ERROR_CALLOUT;
}

int pattern_search(const char *pattern, const struct buf *text, double deadline, struct error *err)
{
	int code;
	size_t offset;
	pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
					     PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX |
						     PCRE2_ALLOW_EMPTY_CLASS | PCRE2_AUTO_CALLOUT,
					     &code, &offset, NULL);
	if (!compiled) {
		unsigned char why[200];
		pcre2_get_error_message(code, why, sizeof(why));
		return error_set(err, -EINVAL, "%s, at character %zu", why, offset + 1);
	}
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	struct watch watch = { deadline };
	pcre2_set_callout(context, check_time, &watch);
	pcre2_set_heap_limit(context, HEAP_LIMIT_KIB);
	code = pcre2_match(compiled, (PCRE2_SPTR)buf_text(text), text->length, 0, 0, match,
			   context);
	pcre2_match_context_free(context);
	pcre2_match_data_free(match);
	pcre2_code_free(compiled);
	if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
		return code >= 0;
	return error_set(err, -ETIMEDOUT, "takes too long to match against %s", pattern);
}
