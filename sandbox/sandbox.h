/* The sandbox description. Record, verify, audit and call all start their containers from it. */
#pragma once

#include "base/buf.h"
#include "project/manifest.h"
#include "sandbox/engine.h"
#include "sandbox/run_command.h"
#include "sandbox/work/workdir.h"

#include <sys/types.h>

/* Protections to leave out. Only `snug verify --self-test` sets any, to see its checks go red. */
struct weakness {
	bool writable_root, tmp_exec, tmp_suid, new_privileges, as_root, unmasked, swap;
	const char *capability; /* CAP_X */
	const char *namespace; /* network, pid, ipc or uts: shared with the host */
	const char *variable; /* NAME=VALUE */
	const char *device;
	const char *mount_source, *mount_target;
};

/* All is borrowed. Only `engine` and `work` must outlast container_start(). */
struct sandbox {
	struct engine *engine;
	const struct image *image;
	/* If set, these options stand in for snug's own hardening, limits and /work. */
	const struct run_command *command;
	struct limits limits;
	const char
		*seccomp; /* a profile's text, SECCOMP_NONE, or NULL to leave the command's own */
	const struct strv *argv;
	const char *cwd; /* NULL for the image's */
	const struct strv *env; /* the manifest's; may be NULL */

	const struct workdir *work; /* NULL for a private one */
	const struct tool_case *fixture_of; /* fills a private one */
	const char *project_dir; /* what that case's fixture is relative to */
	enum writable writable;
	bool writes_proc; /* it may have user namespaces, which are set up by writing there */

	/* A call speaks the tool protocol, and the launcher stands before its entrypoint. */
	bool is_call;
	bool builtin, preload; /* as in the manifest */
	/* If set, the launcher stays as init, and starts `argv` with this BPF and its own stdio. */
	const struct buf *under_init;
	bool ends_at_answer; /* else only when it exits, which gives its status */

	/* It is one of many, and its profile makes no socket, so an empty network may be shared. */
	bool socketless;

	bool guests; /* mount snug's programs at GUEST_BIN */
	/* If set, the first to connect to GUEST_IO/channel gets these bytes, and can send back. */
	const struct buf *channel;
	bool create_only;
	const int *stdio; /* three descriptors to use in place of pipes */
	struct weakness weakness;
};

#define SECCOMP_NONE "unconfined"

struct mount {
	char *source; /* NULL for a tmpfs */
	char *target;
	char *options; /* separated by commas */
};

struct mounts {
	struct mount *items;
	size_t count;
};

/* The invoking user, or 10001 when that is root. */
uid_t sandbox_uid(void);
gid_t sandbox_gid(void);

/* Its limit on open files. A runtime that snug starts may be unable to raise snug's own. */
uint64_t sandbox_open_files(bool by_daemon);

/* The hardened sandbox of a manifest; `argv` receives its entrypoint and must outlive it. */
MUST_CHECK int sandbox_from_manifest(const struct manifest *manifest, struct engine *engine,
				     const struct image *image, struct strv *argv,
				     struct sandbox *out, struct error *err);

/* Narrows it to what one tool may do. */
void sandbox_fit_tool(struct sandbox *sandbox, const struct policy_input *tool);

/* What an engine mounts beyond its own /proc, /sys and /dev. `dir` is the container's folder. */
MUST_CHECK int sandbox_mounts(const struct sandbox *sandbox, const char *dir, struct mounts *out,
			      struct error *err);
void mounts_add(struct mounts *mounts, const char *source, const char *target, const char *options);
void mounts_free(struct mounts *mounts);
AUTO_VALUE(struct mounts, mounts_free)
