#include "verifier/checks/check.h"

#include "base/alloc.h"

PRINTF_LIKE(4, 0)
static void say(struct check_context *context, enum status status, const char *layer,
		const char *format, va_list args)
{
	const struct check *check = context->check;
	results_add(context->results, check->id,
		    (struct result){ NULL, status, layer, xvasprintf(format, args),
				     check->risk ? check->risk : abilities[check->ability].risk,
				     check->fix });
}

void check_say(struct check_context *context, enum status status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(context, status, status == CHECK_PASS ? context->check->layer : "none", format, args);
	va_end(args); /* NOLINT: the analyser does not know C23's va_start */
}

void check_say_layer(struct check_context *context, enum status status, const char *layer,
		     const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(context, status, layer, format, args);
	va_end(args);
}

const struct answer *check_attempt(struct check_context *context, char operation,
				   const char *operand)
{
	const struct answer *answer = probe_answer(context->control, operation, operand);
	if (!answer)
		check_say(context, CHECK_NOT_RUN, "not run: %s",
			  context->withheld ? context->withheld : context->control->failure);
	return answer;
}

const struct answer *check_answer(struct check_context *context, char operation,
				  const char *operand)
{
	const struct answer *answer = check_attempt(context, operation, operand);
	if (!answer || answer->reply.result >= 0)
		return answer;
	check_say(context, CHECK_NOT_RUN, "not run: the probe got %s for %s",
		  errno_name((int)-answer->reply.result), operand ? operand : context->check->id);
	return NULL;
}
