#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "base/lines.h"
#include "base/scratch.h"
#include "base/tree.h"
#include "image/words.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(sizes_are_read_as_docker_reads_them)
{
	uint64_t size;
	const char *good[] = { "1610612736", "1.5g", "1536m", "1536MB", "1536 MiB", "1572864k" };
	for (size_t i = 0; i < COUNT(good); i++)
		assert_true(text_to_size(good[i], &size) && size == 1536 * MIB);
	const char *bad[] = { "", "m", "-1", "1x", "1,5g", "1e3", "0x10", "1.2.3", "99999999999t" };
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_false(text_to_size(bad[i], &size));
}

TEST(any_bytes_become_printable_text_and_valid_json)
{
	struct error err;
	for (uint64_t round = 0, seed = 1; round < 3000; round++) {
		char bytes[9] = "";
		for (size_t i = 0; i < sizeof(bytes) - 1; i++)
			bytes[i] = "a\n\x1b\x7f\x80\x9b\xa0\xae\xbf\xc2\xe2\xed\xf0\xf4\xff"
				[random_below(&seed, 15)];
		AUTO(free)
		char *once = text_printable(bytes, false), *twice = text_printable(once, false);
		assert_string_equal(once, twice);
		assert_true(!strpbrk(once, "\n\x1b\x7f") && !strstr(once, "\xc2\x9b"));

		AUTO(json_object_put) struct json_object *value = json_text(bytes), *back = NULL;
		const char *text = json_compact(value);
		assert_ok(json_parse(text, strlen(text), JSON_STRICT, &back, &err));
		assert_true(json_object_equal(value, back));
	}
}

TEST(lines_do_not_depend_on_how_they_arrive)
{
	const char text[] = "one\n\nfar too long\nlast\n";
	for (size_t step = 1; step < sizeof(text); step++) {
		struct lines lines = {};
		AUTO(buf_free) struct buf got = {};
		for (size_t at = 0; at < strlen(text); at += step) {
			const char *data = text + at;
			size_t length = strnlen(data, step);
			while (lines_take(&lines, &data, &length, 4))
				buf_printf(&got, "[%s]",
					   lines.overlong ? "!" : buf_text(&lines.line));
		}
		buf_free(&lines.line);
		assert_string_equal(got.data, "[one][][!][last]");
	}
}

TEST(a_replaced_file_keeps_its_mode_and_a_discarded_one_leaves_nothing)
{
	struct error err;
	AUTO(scratch_remove) char *dir = NULL;
	assert_ok(scratch_create(&dir, &err));
	AUTO(free) char *path = path_join(dir, "file");
	struct staged_file staged;
	assert_ok(file_create(path, "old", 3, 0640, &err));
	assert_ok(file_replace(path, "new", 3, &err));
	assert_ok(file_stage(path, "lost", 4, &staged, &err));
	file_discard(&staged);

	struct stat status;
	AUTO(buf_free) struct buf text = {};
	assert_ok(file_read(path, 3, &text, &err));
	assert_string_equal(text.data, "new");
	assert_true(stat(path, &status) == 0 && (status.st_mode & 0777) == 0640);
	assert_true(unlink(path) == 0 && rmdir(dir) == 0);
}

static int open_folder(int dir, const char *path)
{
	int fd = openat(dir, path, O_RDONLY);
	if (fd < 0) {
		fail_msg("cannot open %s", path);
		abort();
	}
	return fd;
}

TEST(a_deep_tree_is_removed_without_following_its_links)
{
	struct error err;
	AUTO(scratch_remove) char *tree = NULL, *outside = NULL;
	assert_ok(scratch_create(&tree, &err));
	assert_ok(scratch_create(&outside, &err));
	AUTO(free) char *kept = path_join(outside, "kept");
	assert_ok(file_create(kept, "", 0, 0600, &err));
	AUTO(fd_close) int dir = open_folder(AT_FDCWD, tree);
	for (int depth = 0; depth < 1000; depth++) {
		assert_true(mkdirat(dir, "d", 0700) == 0 && symlinkat(outside, dir, "l") == 0);
		int below = open_folder(dir, "d");
		fchmod(dir, 0);
		close(dir);
		dir = below;
	}
	assert_int_equal(tree_remove(tree), 0);
	assert_true(access(tree, F_OK) < 0 && access(kept, F_OK) == 0);
}

/* Keeps swapping closed folders with links to `outside`, until the tree has gone. */
[[noreturn]] static void swap_for_links(int dir, const char *outside)
{
	alarm(10);
	for (;;) {
		if (mkdirat(dir, "d", 0) < 0 && errno == ENOENT)
			_exit(0);
		if (symlinkat(outside, dir, "l") < 0 && errno == ENOENT)
			_exit(0);
		for (int i = 0; i < 100; i++)
			renameat2(dir, "d", dir, "l", RENAME_EXCHANGE);
	}
}

TEST(a_folder_that_turns_into_a_link_during_removal_is_not_followed)
{
	struct error err;
	AUTO(scratch_remove) char *outside = NULL;
	assert_ok(scratch_create(&outside, &err));
	assert_int_equal(chmod(outside, 0755), 0);
	for (int round = 0; round < 1000; round++) {
		AUTO(scratch_remove) char *tree = NULL;
		assert_ok(scratch_create(&tree, &err));
		AUTO(fd_close) int dir = open_folder(AT_FDCWD, tree);
		pid_t pid = fork();
		if (pid == 0)
			swap_for_links(dir, outside);
		while (faccessat(dir, "l", F_OK, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		tree_remove(tree);
		kill(pid, SIGKILL);
		child_wait(pid);
	}
	struct stat status;
	assert_true(stat(outside, &status) == 0 && (status.st_mode & 0777) == 0755);
}

static int note_visit(const struct tree_entry *entry, void *context)
{
	AUTO(free) char *path = tree_path(entry);
	buf_printf(context, "%s ", path);
	return S_ISDIR(entry->status.stx_mode) && !text_equal(entry->name, "shut") ? TREE_ENTER : 0;
}

static int note_leave(const struct tree_entry *entry, void *context)
{
	buf_printf(context, "<%d ", entry->depth);
	return 0;
}

static int note_fail(const struct tree_entry *entry, int cause, void *context)
{
	(void)entry, (void)context;
	return -cause;
}

TEST(a_walk_goes_in_order_and_only_where_it_is_sent)
{
	struct error err;
	AUTO(scratch_remove) char *tree = NULL;
	assert_ok(scratch_create(&tree, &err));
	AUTO(fd_close) int dir = open_folder(AT_FDCWD, tree);
	const char *folders[] = { "shut", "b", "shut/x", "b/c" };
	for (size_t i = 0; i < COUNT(folders); i++)
		assert_int_equal(mkdirat(dir, folders[i], 0700), 0);
	assert_int_equal(symlinkat("b", dir, "a"), 0);

	AUTO(buf_free) struct buf seen = {};
	const struct tree_visitor visitor = { &seen, note_visit, note_leave, note_fail,
					      .sorted = true };
	assert_int_equal(tree_walk(dir, ".", &visitor), 0);
	assert_string_equal(seen.data, ". a b b/c <2 <1 shut <0 ");
	assert_int_equal(tree_walk(dir, "missing", &visitor), -ENOENT);
}

TEST(words_follow_quotes_and_backslashes_only)
{
	struct error err;
	AUTO(strv_free) struct strv words = {};
	struct shell_syntax syntax;
	assert_ok(words_split(" a\\ b '' \"c\\d\\\"\"'\\' #$x;|", &words, &syntax, &err));
	assert_string_equal(syntax.control, ";|");
	AUTO(free) char *joined = strv_join(&words, "/");
	assert_string_equal(joined, "a b//c\\d\"\\/#$x;|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_are_read_as_docker_reads_them),
		cmocka_unit_test(any_bytes_become_printable_text_and_valid_json),
		cmocka_unit_test(lines_do_not_depend_on_how_they_arrive),
		cmocka_unit_test(a_replaced_file_keeps_its_mode_and_a_discarded_one_leaves_nothing),
		cmocka_unit_test(a_deep_tree_is_removed_without_following_its_links),
		cmocka_unit_test(a_folder_that_turns_into_a_link_during_removal_is_not_followed),
		cmocka_unit_test(a_walk_goes_in_order_and_only_where_it_is_sent),
		cmocka_unit_test(words_follow_quotes_and_backslashes_only),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
