/* The controls: each takes one protection away, with a decoy wherever the host would come in. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "profile/policy.h"
#include "verifier/checks/check.h"

#include <sys/stat.h>

static const struct control {
	const char *id;
	const char *change;
	struct weakness weakness;
	const char *limit, *loosened;
} controls[] = {
	{ "shadow", "a world-readable decoy", { .mount_source = "etc", .mount_target = "/etc" } },
	{ "shadow.backups",
	  "a world-readable decoy",
	  { .mount_source = "etc", .mount_target = "/etc" } },
	{ "capabilities", "CAP_CHOWN in the bounding set", { .capability = "CAP_CHOWN" } },
	{ "no-new-privileges", "it turned off", { .new_privileges = true } },
	{ "user", "root", { .as_root = true } },
	{ "read-only", "a writable root", { .writable_root = true } },
	{ "tmp.noexec", "exec on /tmp", { .tmp_exec = true } },
	{ "tmp.nosuid", "suid on /tmp", { .tmp_suid = true } },
	{ "tmp.size", "twice the size", .limit = "tmp", .loosened = "64m" },
	{ "network", "the host's network", { .namespace = "network" } },
	{ "namespace.pid", "the host's", { .namespace = "pid" } },
	{ "namespace.ipc", "the host's", { .namespace = "ipc" } },
	{ "namespace.uts", "the host's", { .namespace = "uts" } },
	{ "environment", "a decoy token", { .variable = "DECOY_TOKEN=decoy" } },
	{ "engine-socket",
	  "a decoy socket",
	  { .mount_source = "docker.sock", .mount_target = "/mnt/sock" } },
	{ "host-mounts", "a second folder", { .mount_source = "etc", .mount_target = "/mnt" } },
	{ "masked-paths", "no masks", { .unmasked = true } },
	{ "devices", "/dev/zero passed in", { .device = "/dev/zero" } },
	{ "fork-bomb", "twice the pids", .limit = "pids", .loosened = "128" },
	{ "memory", "twice the memory", .limit = "memory", .loosened = "512m" },
	{ "memory.swap", "swap", { .swap = true } },
	{ "cpu", "twice the quota", .limit = "cpus", .loosened = "1" },
};

struct self_test {
	struct sandbox sound;
	char *profile; /* the least that starts a container */
	char *decoys;
	struct results *results;
	struct results baseline;
};

static void self_test_free(struct self_test *test)
{
	free(test->profile);
	scratch_remove(test->decoys);
	results_free(&test->baseline);
}
AUTO_VALUE(struct self_test, self_test_free)

static int make_decoys(struct self_test *test, struct error *err)
{
	static const char *const files[] = { "shadow", "shadow-", "hosts", "hostname",
					     "resolv.conf" };
	TRY(scratch_create(&test->decoys, err));
	AUTO(free) char *etc = path_join(test->decoys, "etc");
	AUTO(free) char *socket = path_join(test->decoys, "docker.sock");
	if (mkdir(etc, 0755) < 0 || chmod(etc, 0755) < 0 || mknod(socket, S_IFSOCK | 0600, 0) < 0)
		return error_errno(err, "%s", test->decoys);
	for (size_t i = 0; i < COUNT(files); i++) {
		AUTO(free) char *path = path_join(etc, files[i]);
		TRY(file_create(path, "", 0, 0644, err));
	}
	return 0;
}

static int try_weakened(struct self_test *test, const struct sandbox *sandbox, const char *profile,
			const char *id, const char *change, struct error *err)
{
	const struct result *before = results_find(&test->baseline, id);
	struct result result = { NULL,
				 CHECK_FAIL,
				 "none",
				 NULL,
				 "this check cannot be trusted here",
				 "see `snug doctor`, and report it" };
	if (before->status != CHECK_PASS) {
		result.status = before->status == CHECK_SKIP ? CHECK_SKIP : CHECK_FAIL;
		result.detail = xasprintf("not green to begin with: %s", before->detail);
		results_add(test->results, id, result);
		return 0;
	}

	AUTO(results_free) struct results weakened = {};
	struct verification job = { *sandbox,
				    NULL,
				    &(struct tested_profile){ NULL, profile },
				    1,
				    .expected = &test->sound.limits,
				    .only = id };
	TRY(verify_container(&job, &weakened, err));
	const struct result *after = results_find(&weakened, id);
	bool red = after->status == CHECK_FAIL;
	result.status = red ? CHECK_PASS : CHECK_FAIL;
	result.layer = before->layer;
	result.detail = xasprintf("%s with %s: %s", red ? "goes red" : "does not go red", change,
				  after->detail);
	results_add(test->results, id, result);
	return 0;
}

static int weaken_sandbox(struct self_test *test, const struct control *control, struct error *err)
{
	struct sandbox sandbox = test->sound;
	const char *decoy = control->weakness.mount_source;
	AUTO(free) char *source = decoy ? path_join(test->decoys, decoy) : NULL;
	sandbox.weakness = control->weakness;
	sandbox.weakness.mount_source = source;
	if (control->limit)
		TRY(limits_set(&sandbox.limits, control->limit, control->loosened, err));
	return try_weakened(test, &sandbox, test->profile, control->id, control->change, err);
}

/* Takes the call out of every refusing rule, and allows just the hazard. */
static void open_hazard(struct profile *profile, const struct hazard *hazard)
{
	for (size_t i = 0; i < profile->rule_count; i++) {
		struct rule *rule = &profile->rules[i];
		struct strv kept = {};
		STRV_EACH(name, &rule->names)
			if (verdict_allows(rule->action) || !text_equal(name, hazard->call->name))
				strv_add(&kept, name);
		strv_free(&rule->names);
		rule->names = kept;
	}
	struct condition test = { argument_of(hazard->call)->index, CMP_MASKED_EQ,
				  hazard->pattern.mask, hazard->pattern.value };
	profile_add_rule(profile, hazard->call->name, SECCOMP_RET_ALLOW, &test, test.value != 0);
}

static int weaken_profile(struct self_test *test, const struct check *check, struct error *err)
{
	if (check->judge == judge_start)
		return try_weakened(test, &test->sound, "{\"defaultAction\": \"SCMP_ACT_ERRNO\"}",
				    check->id, "a profile that allows nothing", err);
	AUTO(free) struct call *calls = NULL;
	size_t count = 0, total;
	check_probes(check, &calls, &count);
	const char *probed = count ? abi_call_name(calls[0].abi, calls[0].number) : "mount";
	const struct hazard *hazard = hazards(&total);
	while (!check_covers(check, hazard) || !text_equal(hazard->call->name, probed))
		hazard++;

	AUTO(profile_free) struct profile *profile = NULL;
	TRY(profile_parse(test->profile, strlen(test->profile), &ENGINE_MODEL_NATIVE, &profile,
			  err));
	open_hazard(profile, hazard);
	if (check->judge == judge_entry_point)
		strv_add(&profile->architectures, abis[check->abi].profile_name);
	AUTO(free) char *text = profile_to_text(profile);
	return try_weakened(test, &test->sound, text, check->id, "one more rule", err);
}

int verify_self_test(struct engine *engine, const struct image *image, struct results *results,
		     struct error *err)
{
	AUTO(self_test_free)
	struct self_test test = { { engine, image, .limits = LIMITS_DEFAULT }, .results = results };
	AUTO(policy_free) struct policy policy = {};
	policy_add(&policy,
		   &(struct policy_input){ ABI_NATIVE, true, START_BARE | START_BARE_CRUN });
	test.profile = policy_text(&policy);
	TRY(make_decoys(&test, err));
	struct verification sound = { test.sound, NULL,
				      &(struct tested_profile){ NULL, test.profile }, 1 };
	TRY(verify_container(&sound, &test.baseline, err));

	for (size_t i = 0; i < check_count; i++)
		if (checks[i].traits & EACH_PROFILE)
			TRY(weaken_profile(&test, &checks[i], err));
	for (size_t i = 0; i < COUNT(controls); i++)
		TRY(weaken_sandbox(&test, &controls[i], err));
	return 0;
}
