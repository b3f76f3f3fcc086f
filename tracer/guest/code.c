#include "tracer/guest/code.h"

#include "base/alloc.h"
#include "base/file.h"
#include "tracer/guest/channel.h"
#include "tracer/guest/program.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FACTS_MAX 16384

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void add_texts(struct buf *out, const char *const *texts)
{
	TEXTS_EACH(text, texts)
		buf_add(out, text, strlen(text) + 1);
}

static void send_once(enum wire_kind kind, const char *first, const char *second)
{
	static void *sent;
	static size_t count;
	if (count >= FACTS_MAX && kind != WIRE_STARTS) {
		kind = WIRE_HIDDEN;
		first = "the workload";
		second = "ran more programs and libraries than snug can list";
	}
	AUTO(free) char *key = xasprintf("%d %zu %s%s", kind, strlen(first), first, second);
	if (tfind(key, &sent, compare))
		return;
	tsearch(MOVE(key), &sent, compare);
	count++;
	AUTO(buf_free) struct buf text = {};
	add_texts(&text, TEXTS(first, second));
	channel_send((struct wire_event){ kind }, &text);
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value ? value : "";
}

void code_send_view(void)
{
	AUTO(free) char *cwd = program_link(getpid(), "cwd");
	AUTO(buf_free) struct buf text = {};
	add_texts(&text, TEXTS(cwd ? cwd : "/", setting("PATH"), setting("LD_LIBRARY_PATH")));
	AUTO(fd_close)
	int root = open("/", O_PATH | O_CLOEXEC),
	    mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	channel_send_files((struct wire_event){ WIRE_VIEW }, &text, (const int[]){ root, mounts },
			   2);
}

void code_note_program(pid_t tid)
{
	AUTO(free) char *path = program_link(tid, "exe");
	AUTO(free) char *other = path ? program_alias(tid) : program_name(tid);
	if (path)
		send_once(WIRE_PROGRAM, path, other ? other : path);
	else
		send_once(WIRE_HIDDEN, other, "ran without letting the tracer see its file");
}

/* A shared mapping is where a compiler puts the code that it generates. */
void code_note_mapping(pid_t tid, const struct seccomp_data *call)
{
	if (!(call->args[2] & PROT_EXEC) || (call->args[3] & (MAP_ANONYMOUS | MAP_SHARED)))
		return;
	AUTO(free) char *name = xasprintf("fd/%d", (int)call->args[4]);
	AUTO(free) char *file = program_link(tid, name), *program = program_name(tid);
	if (file)
		send_once(WIRE_MAPPED, program, file);
	else
		send_once(WIRE_HIDDEN, program,
			  "loaded code without letting the tracer see its file");
}

void code_note_start(void)
{
	send_once(WIRE_STARTS, "", "");
}
