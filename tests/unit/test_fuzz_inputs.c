/* The fuzzers' seeds, and every input on which they ever found a fault. */
#include <glob.h>

#include "base/file.h"
#include "tests/fuzz/targets.h"
#include "tests/unit/support.h"

TEST(each_target_takes_its_kept_inputs)
{
	struct error err;
	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		AUTO(free) char *pattern = xasprintf("tests/fuzz/inputs/%s/*", target->name);
		glob_t found;
		assert_int_equal(glob(pattern, 0, NULL, &found), 0);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			AUTO(buf_free) struct buf text = {};
			assert_ok(file_read(found.gl_pathv[i], MIB, &text, &err));
			target->run(buf_text(&text), text.length);
		}
		globfree(&found);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_target_takes_its_kept_inputs) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
