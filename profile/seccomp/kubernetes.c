#include "profile/seccomp/kubernetes.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/seccomp/diff.h"

#include <ctype.h>

#define CLUSTER_ID 10001
#define NAME_LENGTH 52

static char *object_name(const char *name)
{
	char *text = xasprintf("snug-%.*s", NAME_LENGTH - 5, name);
	for (char *c = text; *c; c++)
		*c = isalnum((unsigned char)*c) ? (char)tolower((unsigned char)*c) : '-';
	for (size_t length = strlen(text); text[length - 1] == '-'; length--)
		text[length - 1] = '\0';
	return text;
}

static struct json_object *add_object(struct json_object *list, const char *version,
				      const char *kind, const char *name)
{
	struct json_object *object = json_push(list, json_object_new_object());
	json_set_text(object, "apiVersion", version);
	json_set_text(object, "kind", kind);
	json_set_text(json_set_object(object, "metadata"), "name", name);
	return object;
}

/* The operator has no default errno, signed numbers, no errno 0, and sets of names. */
static int fit_to_operator(struct profile *profile, struct strv *notes, struct error *err)
{
	int refusal = verdict_errno(profile->default_action);
	if (refusal >= 0 && refusal != EPERM) {
		strv_addf(notes,
			  "a SeccompProfile has no default errno: unlisted calls get EPERM, not %s",
			  errno_name(refusal));
		profile->default_action = SECCOMP_RET_ERRNO | EPERM;
	}
	if (profile->listener_path &&
	    !text_after(profile->listener_path, "/var/run/security-profiles-operator/"))
		return error_set(err, -ENOTSUP,
				 "listenerPath: the operator takes only a socket in "
				 "/var/run/security-profiles-operator");
	for (size_t i = 0; i < profile->rule_count; i++) {
		struct rule *rule = &profile->rules[i];
		for (size_t k = 0; k < rule->condition_count; k++)
			if ((rule->conditions[k].value | rule->conditions[k].value_two) > INT64_MAX)
				return error_set(err, -ENOTSUP,
						 "%s: a SeccompProfile cannot hold a value "
						 "of 2^63 or more",
						 rule->names.items[0]);
		if (verdict_errno(rule->action) == 0)
			strv_addf(notes, "a SeccompProfile has no errno 0: %s gets EPERM",
				  rule->names.items[0]);
		struct strv unique = {};
		STRV_EACH(name, &rule->names)
			strv_add_unique(&unique, name);
		strv_free(&rule->names);
		rule->names = unique;
	}
	return 0;
}

static int refuse_wider(const struct profile *original, const struct profile *exported,
			const struct engine_model *model, struct error *err)
{
	AUTO(filter_free) struct filter *before = NULL, *after = NULL;
	AUTO(differences_free) struct differences differences = {};
	TRY(filter_compile(original, model, &before, err));
	TRY(filter_compile(exported, model, &after, err));
	TRY(filter_diff(before, after, &differences, err));
	for (size_t i = 0; i < differences.count; i++) {
		if (differences.items[i].change != CHANGE_WIDER)
			continue;
		AUTO(free) char *call = call_text(&differences.items[i].example);
		return error_set(err, -ENOTSUP,
				 "a SeccompProfile cannot express the rule that refuses %s", call);
	}
	return 0;
}

static void add_network_policy(struct json_object *list, const char *name)
{
	struct json_object *spec = json_set_object(
		add_object(list, "networking.k8s.io/v1", "NetworkPolicy", name), "spec");
	json_set_text(json_set_object(json_set_object(spec, "podSelector"), "matchLabels"), "app",
		      name);
	struct json_object *types = json_set_array(spec, "policyTypes");
	json_push(types, json_text("Ingress"));
	json_push(types, json_text("Egress"));
}

static void set_quantity(struct json_object *object, const char *key, double value,
			 const char *unit)
{
	AUTO(free) char *text = xasprintf("%.0f%s", value, unit);
	json_set_text(object, key, text);
}

static void set_security(struct json_object *context, const char *name)
{
	json_set_bool(context, "runAsNonRoot", true);
	json_set_int(context, "runAsUser", CLUSTER_ID);
	json_set_int(context, "runAsGroup", CLUSTER_ID);
	json_set_bool(context, "readOnlyRootFilesystem", true);
	json_set_bool(context, "allowPrivilegeEscalation", false);
	json_push(json_set_array(json_set_object(context, "capabilities"), "drop"),
		  json_text("ALL"));
	struct json_object *seccomp = json_set_object(context, "seccompProfile");
	AUTO(free) char *path = xasprintf("operator/%s.json", name);
	json_set_text(seccomp, "type", "Localhost");
	json_set_text(seccomp, "localhostProfile", path);
}

static struct json_object *add_volume(struct json_object *volumes, struct json_object *mounts,
				      const char *path, uint64_t size, bool read_only)
{
	struct json_object *mount = json_push(mounts, json_object_new_object());
	struct json_object *volume = json_push(volumes, json_object_new_object());
	json_set_text(mount, "name", path + 1);
	json_set_text(mount, "mountPath", path);
	if (read_only)
		json_set_bool(mount, "readOnly", true);
	json_set_text(volume, "name", path + 1);
	struct json_object *folder = json_set_object(volume, "emptyDir");
	set_quantity(folder, "sizeLimit", (double)size / KIB, "Ki");
	return folder;
}

static void add_env(struct json_object *list, const struct strv *env)
{
	STRV_EACH(setting, env) {
		struct json_object *entry = json_push(list, json_object_new_object());
		size_t length = strcspn(setting, "=");
		/* Kubernetes expands $(NAME), and takes $$ for a dollar sign. */
		AUTO(buf_free) struct buf value = {};
		for (const char *c = setting + length + 1; *c; c++)
			buf_printf(&value, "%c%s", *c, *c == '$' ? "$" : "");
		json_set(entry, "name", json_bytes(setting, length));
		json_set_text(entry, "value", buf_text(&value));
	}
}

static void add_job(struct json_object *list, const char *name, const struct workload *workload)
{

	struct json_object *job =
		json_set_object(add_object(list, "batch/v1", "Job", name), "spec");
	json_set_int(job, "backoffLimit", 0);
	json_set_int(job, "activeDeadlineSeconds", (int64_t)(workload->timeout + 0.999));
	struct json_object *template = json_set_object(job, "template");
	json_set_text(json_set_object(json_set_object(template, "metadata"), "labels"), "app",
		      name);
	struct json_object *pod = json_set_object(template, "spec");
	json_set_text(pod, "restartPolicy", "Never");
	json_set_bool(pod, "automountServiceAccountToken", false);
	json_set_bool(pod, "enableServiceLinks", false);

	struct json_object *container =
		json_push(json_set_array(pod, "containers"), json_object_new_object());
	json_set_text(container, "name", "tool");
	json_set_text(container, "image", workload->image);
	if (workload->command && workload->command->count)
		json_set(container, "command", json_texts(workload->command));
	if (workload->env && workload->env->count)
		add_env(json_set_array(container, "env"), workload->env);
	json_set_bool(container, "stdin", true);
	json_set_bool(container, "stdinOnce", true);
	set_security(json_set_object(container, "securityContext"), name);
	struct json_object *most =
		json_set_object(json_set_object(container, "resources"), "limits");
	set_quantity(most, "memory", (double)workload->memory / KIB, "Ki");
	set_quantity(most, "cpu", workload->cpus * 1000, "m");

	struct json_object *mounts = json_set_array(container, "volumeMounts");
	struct json_object *volumes = json_set_array(pod, "volumes");
	json_set_text(add_volume(volumes, mounts, "/tmp", workload->tmp, workload->read_only_tmp),
		      "medium", "Memory");
	add_volume(volumes, mounts, workload->work_path, workload->work, workload->read_only_work);
}

int kubernetes_export(const struct profile *profile, const struct engine_model *model,
		      const struct workload *workload, struct json_object **out, struct strv *notes,
		      struct error *err)
{
	AUTO(profile_free) struct profile *applied = profile_select(profile, model);
	TRY(fit_to_operator(applied, notes, err));
	TRY(refuse_wider(profile, applied, model, err));

	AUTO(free) char *name = object_name(workload->name);
	struct json_object *list = *out = json_object_new_array();
	struct json_object *spec =
		json_set(add_object(list, "security-profiles-operator.x-k8s.io/v1beta1",
				    "SeccompProfile", name),
			 "spec", profile_to_json(applied));
	json_object_object_del(spec, "defaultErrnoRet");
	add_network_policy(list, name);
	add_job(list, name, workload);
	strv_add(notes,
		 "a Job cannot set a pids limit (use the kubelet's podPidsLimit), a file size "
		 "limit, or noexec on /tmp",
		 "the NetworkPolicy stands in for having no network, and needs a plugin that "
		 "enforces it");
	return 0;
}
