#include "project/engine_names.h"
#include "project/manifest.h"
#include "sandbox/engines/driver.h"
#include "sandbox/run_command.h"
#include "sandbox/work/fitness.h"
#include "tests/unit/support.h"

#define TOOL "'tools': {'t': {'cases': [{'args': {}}]}}"

TEST(a_bad_manifest_is_refused_with_place_and_cause)
{
	static const char *const cases[][2] = {
		{ "[]", "must hold a JSON object" },
		{ "{" TOOL "}", "image: is missing" },
		{ "{'image': 'i', 'limit': {}, " TOOL "}",
		  "limit: unknown key; did you mean \"limits\"" },
		{ "{'image': 'i', 'limits': {'memroy': 1}, " TOOL "}", "did you mean \"memory\"" },
		{ "{'image': 'i', 'limits': {'memory': 256}, " TOOL "}",
		  "limits.memory: \"256\" is not a size" },
		{ "{'image': 'i', 'limits': {'pids': 1.5}, " TOOL "}", "limits.pids" },
		{ "{'image': 'i', 'limits': {'cpus': '0,5'}, " TOOL "}", "limits.cpus" },
		{ "{'image': 'i', 'limits': {'timeout': NaN}, " TOOL "}", "limits.timeout" },
		{ "{'image': 'i',\n'image': 'j', " TOOL "}",
		  "line 2, column 1: \"image\" is given twice" },
		{ "{'image': '--privileged', " TOOL "}", "not an image name" },
		{ "{'image': 'i', 'tools': {'../x': {}}}", "a tool's name" },
		{ "{'image': 'i', 'tools': {'t': {'cases': []}}}",
		  "tools.t.cases: needs at least one" },
		{ "{'image': 'i', 'tools': {'t': {'cases': [{}]}}}",
		  "tools.t.cases[0]: needs either" },
		{ "{'image': 'i', 'tools': {'t': {'cases': [{'argv': [1]}]}}}",
		  "cases[0].argv[0]" },
		{ "{'image': 'i', 'tools': {'t': {'cases': [{'args': {}, 'files': {'a/../../b': "
		  "''}}]}}}",
		  "relative path" },
		{ "{'image': 'i', 'tools': {'t': {'cases': [{'args': {}, 'fixture': '/etc'}]}}}",
		  "relative path" },
		{ "{'image': 'i', 'allow': [{'ability': 'network'}], " TOOL "}",
		  "allow[0].reason: is missing" },
		{ "{'image': 'i', 'allow': [{'ability': 'netwrok', 'reason': 'r'}], " TOOL "}",
		  "\"network\"?" },
		{ "{'image': 'i', 'allow': [{'syscalls': ['mlokc'], 'reason': 'r'}], " TOOL "}",
		  "\"mlock\"?" },
		{ "{'image': 'i', 'allow': [{'syscalls': ['mlock'], 'tools': [], 'reason': "
		  "'r'}], " TOOL "}",
		  "at least one" },
		{ "{'image': 'i', 'deny': [{'syscalls': ['execve'], 'reason': 'r'}], " TOOL "}",
		  "cannot be denied" },
	};
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct error err;
		struct manifest *manifest = NULL;
		AUTO(free) char *text = quoted(cases[i][0]);
		assert_int_equal(manifest_parse(text, strlen(text), &manifest, &err), -EINVAL);
		assert_contains(err.text, cases[i][1]);
	}
}

TEST(a_manifest_as_people_type_it_is_read)
{
	struct error err;
	AUTO(free)
	char *text = quoted("\xef\xbb\xbf/* a */ {'image': 'i', // b\r\n"
			    "'limits': {'memory': '1G', 'cpus': 2,}, " TOOL ",} // c");
	AUTO(manifest_free) struct manifest *manifest = NULL;
	assert_ok(manifest_parse(text, strlen(text), &manifest, &err));
	assert_true(manifest->limits.memory == GIB && manifest->limits.cpus == 2 &&
		    manifest->limits.pids == 64);
}

TEST(a_run_command_is_split_as_its_client_would)
{
	struct error err;
	AUTO(strv_free) struct strv words = {};
	AUTO(command_free) struct run_command command = {};
	strv_split(&words,
		   "docker -H h container run -itm9m --rm=false --net none -e=A --name -d img -v x",
		   " ");
	assert_ok(command_parse(&words, &command, &err));
	AUTO(free)
	char *client = strv_join(&command.client, " "), *options = strv_join(&command.options, " ");
	assert_string_equal(client, "docker -H h");
	assert_string_equal(
		options,
		"--interactive --tty --memory=9m --rm=false --network=none --env=A --name=-d");
	assert_string_equal(command.image, "img");
	assert_true(command.args.count == 2 && command_switch(&command, "tty") &&
		    !command_switch(&command, "rm"));
}

TEST(system_home_and_dot_folders_are_no_work_directories)
{
	const char *bad[] = { "/",	  "/etc",  "/etc/ssl",	  "/tmp",
			      "/home/me", "/root", "/srv/.git/x", "/run/user/1" };
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_non_null(workdir_objection(bad[i]));
	const char *good[] = { "/tmp/w", "/etcetera", "/home/me/w", "/var/lib/app/w", "/srv/a.b" };
	for (size_t i = 0; i < COUNT(good); i++)
		assert_null(workdir_objection(good[i]));
	assert_null(workdir_objection("/home/me/.agent/1"));
	assert_non_null(workdir_objection_in_use("/home/me/.agent/1"));
	assert_null(workdir_objection_in_use("/home/me/.local/state/agent/1"));
}

TEST(every_engine_that_a_manifest_may_name_has_a_whole_driver)
{
	TEXTS_EACH(name, engine_names) {
		const struct driver *driver = driver_find(name);
		assert_true(driver && driver->advise && driver->cgroups && driver->start_cost);
	}
	assert_ptr_equal(driver_for_client("/usr/bin/podman"), driver_find("podman"));
	assert_null(driver_for_client("oci"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_manifest_is_refused_with_place_and_cause),
		cmocka_unit_test(a_manifest_as_people_type_it_is_read),
		cmocka_unit_test(every_engine_that_a_manifest_may_name_has_a_whole_driver),
		cmocka_unit_test(a_run_command_is_split_as_its_client_would),
		cmocka_unit_test(system_home_and_dot_folders_are_no_work_directories),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
