/* libFuzzer's entry point. SNUG_FUZZ names the target. */
#include <stdint.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/text.h"
#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
	const struct fuzz_target *target = fuzz_targets;
	while (target->name && !text_equal(target->name, getenv("SNUG_FUZZ")))
		target++;
	if (!target->name)
		abort();
	AUTO(buf_free) struct buf text = {};
	buf_add(&text, data, length);
	target->run(text.data, length);
	return 0;
}
