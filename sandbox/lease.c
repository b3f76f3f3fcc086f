#include "sandbox/lease.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tree.h"
#include "sandbox/engines/driver.h"

#include <sys/file.h>
#include <unistd.h>

#define LEASES "leases"
/* A runtime that outlives its keeper holds the lock until it has done creating. */
#define RECLAIM_PATIENCE 10.0
/* After this, a container whose engine has stayed away is given up on. */
#define RETRY_SECONDS 86400

/* A lease's file: this, and then texts that each end with a NUL. */
struct head {
	double deadline; /* 0 for none */
	time_t first_failure; /* 0 until a sweep has failed */
	struct folder_identity work;
};

enum {
	TEXT_DIR,
	TEXT_WORK,
	TEXT_DRIVER,
	TEXT_PROGRAM, /* and all after it */
};

/* The next run may be aimed at another daemon, so the program gets this run's settings. */
static void add_program(const struct engine *engine, struct strv *texts)
{
	strv_add(texts, engine->driver->name, "env");
	TEXTS_EACH(name, engine->driver->settings)
		strv_add(texts, "-u", name);
	TEXTS_EACH(name, engine->driver->settings)
		if (getenv(name))
			strv_addf(texts, "%s=%s", name, getenv(name));
	strv_append(texts, &engine->program);
}

/* Until it is locked, a sweep may take it for one that a killed run had just begun. */
static int create_locked(const char *path)
{
	for (;;) {
		struct stat status;
		int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		bool locked = fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0 &&
			      fstat(fd, &status) == 0;
		if (locked && status.st_nlink)
			return fd;
		fd_close(&fd);
		if (!locked)
			return -1;
	}
}

int lease_take(const char *dir, const struct engine *engine, const struct workdir *work,
	       struct lease *out, struct error *err)
{
	AUTO(strv_free) struct strv texts = {};
	strv_add(&texts, dir, work ? work->path : "");
	if (engine)
		add_program(engine, &texts);
	AUTO(buf_free) struct buf content = {};
	buf_add(&content,
		&(struct head){ .work = work ? work->identity : (struct folder_identity){} },
		sizeof(struct head));
	STRV_EACH(text, &texts)
		buf_add(&content, text, strlen(text) + 1);

	AUTO(free) char *folder = NULL;
	TRY(cache_dir(LEASES, &folder, err));
	out->path = path_join(folder, path_base(dir));
	out->fd = create_locked(out->path);
	if (out->fd >= 0 && fd_write_all(out->fd, content.data, content.length) == 0)
		return 0;
	int r = error_errno(err, "cannot write %s", out->path);
	unlink(out->path);
	return r;
}

void lease_set_deadline(const struct lease *lease, double deadline)
{
	if (pwrite(lease->fd, &deadline, sizeof(deadline), offsetof(struct head, deadline)) < 0)
		return;
}

void lease_close(struct lease *lease)
{
	if (lease->path)
		fd_close(&lease->fd);
	free(MOVE(lease->path));
}

struct found {
	const char *path;
	int fd;
	struct head head;
	struct strv texts;
	const struct driver *driver; /* NULL for a folder alone */
};

static void found_free(struct found *found)
{
	fd_close(&found->fd);
	strv_free(&found->texts);
}
AUTO_VALUE(struct found, found_free)

static bool read_lease(struct found *found, const char *source)
{
	AUTO(buf_free) struct buf content = {};
	found->fd = open(source, O_RDWR | O_CLOEXEC);
	if (fd_read_all(found->fd, MIB, &content) < 0 || content.length <= sizeof(found->head))
		return false;
	memcpy(&found->head, content.data, sizeof(found->head));
	for (size_t at = sizeof(found->head); at < content.length;
	     at += strlen(content.data + at) + 1)
		strv_add(&found->texts, content.data + at);
	if (found->texts.count > TEXT_PROGRAM)
		found->driver = driver_find(found->texts.items[TEXT_DRIVER]);
	/* Nothing is removed on the word of a damaged file. */
	return found->texts.count > TEXT_WORK &&
	       text_equal(path_base(found->texts.items[TEXT_DIR]), path_base(found->path));
}

static bool clear_up(struct found *found)
{
	char **texts = found->texts.items;
	bool ended = !found->driver ||
		     found->driver->sweep(&(struct strv){ texts + TEXT_PROGRAM,
							  found->texts.count - TEXT_PROGRAM },
					  path_base(found->path)) == 0;
	workdir_protect_path(texts[TEXT_WORK], found->head.work);
	bool removed = tree_remove(texts[TEXT_DIR]) == 0;

	time_t now = time(NULL),
	       first = found->head.first_failure ? found->head.first_failure : now;
	if ((ended && removed) || now > first + RETRY_SECONDS ||
	    pwrite(found->fd, &first, sizeof(first), offsetof(struct head, first_failure)) < 0)
		unlink(found->path);
	return ended;
}

bool lease_reclaim(struct lease *lease)
{
	/* Through the descriptor, it can be read even if the cache has been deleted. */
	AUTO(free) char *path = xstrdup(lease->path);
	AUTO(free)
	char *source = lease->fd < 0 ? xstrdup(path) : xasprintf("/proc/self/fd/%d", lease->fd);
	AUTO(found_free) struct found found = { path };
	bool readable = read_lease(&found, source);
	lease_close(lease);
	if (!readable)
		return false;
	double deadline = clock_now() + RECLAIM_PATIENCE;
	while (flock(found.fd, LOCK_EX | LOCK_NB) < 0 && clock_now() < deadline)
		usleep(2000);
	return clear_up(&found);
}

static void sweep_one(const char *path, const struct driver *own, bool containers)
{
	AUTO(found_free) struct found found = { path };
	if (!read_lease(&found, path)) {
		if (flock(found.fd, LOCK_EX | LOCK_NB) == 0)
			unlink(path);
		return;
	}
	if (containers != (found.driver != NULL))
		return;
	/* An engine that was down is asked again only by a run that needs it anyway. */
	if (found.head.first_failure && found.driver && found.driver != own)
		return;
	bool overdue = found.head.deadline > 0 && clock_now() > found.head.deadline &&
		       !found.head.first_failure;
	if (flock(found.fd, LOCK_EX | LOCK_NB) == 0 || overdue)
		clear_up(&found);
}

void leases_sweep(const struct driver *driver)
{
	struct error ignored;
	AUTO(free) char *folder = NULL;
	AUTO(strv_free) struct strv names = {};
	if (cache_dir(LEASES, &folder, &ignored) < 0 || tree_list(AT_FDCWD, folder, &names) < 0)
		return;
	/* Containers first, since they may be writing in the folders. */
	for (int pass = 0; pass < 2; pass++) {
		STRV_EACH(name, &names) {
			AUTO(free) char *path = path_join(folder, name);
			sweep_one(path, driver, pass == 0);
		}
	}
}
