#include "tracer/trace.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/policy.h"
#include "sandbox/guests.h"
#include "tracer/wire.h"

#include <sys/mman.h>

static enum role role_of(const char *name, bool record)
{
	static const struct {
		const char *name;
		enum role role;
		bool only_recording;
	} roles[] = {
		{ "clone", ROLE_CLONE },
		{ "clone3", ROLE_CLONE3 },
		{ "fork", ROLE_AFFINITY },
		{ "vfork", ROLE_AFFINITY },
		{ "sched_getaffinity", ROLE_AFFINITY },
		{ "sched_setaffinity", ROLE_AFFINITY },
		{ "open", ROLE_OPEN },
		{ "openat", ROLE_OPEN },
		{ "socket", ROLE_SOCKET },
		{ "seccomp", ROLE_SECCOMP },
		{ "prctl", ROLE_PRCTL },
		{ "prlimit64", ROLE_PRLIMIT },
		{ "ptrace", ROLE_PTRACE },
		{ "execve", ROLE_EXEC, true },
		{ "execveat", ROLE_EXEC, true },
		{ "mmap", ROLE_MAP, true },
	};
	for (size_t i = 0; i < COUNT(roles); i++)
		if (text_equal(name, roles[i].name) && (record || !roles[i].only_recording))
			return roles[i].role;
	return ROLE_NONE;
}

static uint32_t add_notes(struct buf *out, bool record)
{
	uint32_t count = 0;
	for (const struct syscall *call = syscalls; call < syscalls + syscall_count; call++) {
		struct wire_note note = { 0, 0, role_of(call->name, record),
					  argument_of(call)->index, argument_of(call)->mask };
		if (note.role == ROLE_MAP)
			note = (struct wire_note){ .role = ROLE_MAP,
						   .key_index = 2,
						   .key_mask = PROT_EXEC };
		for (enum abi abi = 0; (note.role || note.key_mask) && abi < ABI_COUNT; abi++) {
			if (abis[abi].host != ABI_NATIVE ||
			    !abi_call_number(abi, call->name, &note.number))
				continue;
			note.arch = abis[abi].audit;
			buf_add(out, &note, sizeof(note));
			count++;
		}
	}
	return count;
}

void trace_encode(const struct trace_plan *plan, struct buf *out)
{
	struct wire_plan head = { .filter_length = (uint32_t)plan->filter->length,
				  .patience = plan->patience,
				  .record = plan->record,
				  .read_only = plan->read_only,
				  .await_all = plan->await_all };
	buf_add(out, &head, sizeof(head));
	buf_add(out, plan->filter->code, plan->filter->length * sizeof(*plan->filter->code));
	head.note_count = add_notes(out, plan->record);
	for (size_t i = 0; plan->known && i < plan->known->count; i++) {
		const struct sighting *seen = &plan->known->items[i];
		if (sighting_denied(seen))
			continue;
		struct wire_key key = { abis[seen->call.abi].audit, seen->call.number,
					seen->value };
		buf_add(out, &key, sizeof(key));
		head.known_count++;
	}
	size_t before = out->length;
	for (size_t i = 0; plan->health && i < plan->health->count; i++)
		buf_add(out, plan->health->items[i], strlen(plan->health->items[i]) + 1);
	head.health_length = (uint32_t)(out->length - before);
	memcpy(out->data, &head, sizeof(head));
}

static void add_sighting(const struct wire_event *event, const struct strv *texts,
			 struct usage *usage)
{
	struct sighting seen = { .call.number = (uint32_t)event->call.nr,
				 .verdict = event->verdict,
				 .look_up = event->look_up,
				 .count = event->count };
	if (!abi_of_call(event->call.arch, seen.call.number, &seen.call.abi))
		seen.call.abi = ABI_NATIVE;
	memcpy(seen.call.args, event->call.args, sizeof(seen.call.args));
	sighting_identify(&seen);
	if (texts->count) {
		seen.program = texts->items[0];
		seen.stack = (struct strv){ texts->items + 1, texts->count - 1 };
	}
	usage_add(usage, &seen);
}

void trace_decode(const struct buf *channel, struct trace *trace)
{
	struct wire_event event;
	trace->complete = trace->late_hot = false;
	for (size_t at = 0; channel->length - at >= sizeof(event); at += event.text_length) {
		memcpy(&event, channel->data + at, sizeof(event));
		at += sizeof(event);
		if (event.text_length > channel->length - at)
			return;
		AUTO(strv_free) struct strv texts = {};
		for (size_t done = 0; done < event.text_length;
		     done += strlen(texts.items[texts.count - 1]) + 1)
			strv_addf(&texts, "%.*s", (int)(event.text_length - done),
				  channel->data + at + done);

		if (event.kind == WIRE_SIGHTING)
			add_sighting(&event, &texts, &trace->usage);
		else
			traced_code_add(&trace->code, event.kind, &texts);
		if (event.kind == WIRE_FAILED && !trace->failure)
			trace->failure = strv_join(&texts, " ");
		if (event.kind == WIRE_UNSEEN && !trace->unseen)
			trace->unseen = strv_join(&texts, " ");
		trace->late_hot |= event.kind == WIRE_LATE_HOT;
		trace->stopping |= event.kind == WIRE_STOPPING;
		trace->healthy |= event.kind == WIRE_HEALTHY;
		trace->complete |= event.kind == WIRE_END;
	}
}

void trace_free(struct trace *trace)
{
	usage_free(&trace->usage);
	traced_code_free(&trace->code);
	free(trace->failure);
	free(trace->unseen);
	*trace = (struct trace){};
}

int trace_start(const struct sandbox *sandbox, const struct trace_plan *plan,
		struct container **out, struct error *err)
{
	AUTO(buf_free) struct buf greeting = {};
	AUTO(strv_free) struct strv argv = {};
	struct trace_plan fitted = *plan;
	fitted.read_only = sandbox->writable != WRITABLE_WORK;
	trace_encode(&fitted, &greeting);
	strv_add(&argv, GUEST_BIN "/tracer", GUEST_IO "/channel");
	strv_append(&argv, sandbox->argv);

	struct sandbox traced = *sandbox;
	traced.argv = &argv;
	traced.guests = true;
	traced.channel = &greeting;
	/* The tracer is alone in a container of snug's own, and filters its child before execve. */
	if (!sandbox->command)
		traced.seccomp = SECCOMP_NONE;
	traced.limits.memory += TRACER_MEMORY;
	traced.limits.pids += TRACER_PIDS;
	TRY(container_start(&traced, out, err));
	(*out)->outcome.limits = sandbox->limits;
	return 0;
}
