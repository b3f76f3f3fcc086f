#include "profile/reach/store.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "profile/reach/reader.h"

#include <fcntl.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FILE_LIMIT GIB
#define BLOCK_LIMIT (256 * MIB)
#define READERS_MAX 8
/* A file's times move in ticks, so one that has just changed can change again unnoticed. */
#define SETTLED_SECONDS 0.05
#define COARSE_SECONDS 3

struct stored {
	struct buf block;
	bool is_mapped; /* the block is the cache's file */
	struct outline outline;
	struct reader reader;
	char *path; /* where it goes in the cache once it is read */
};

struct store {
	struct waiter waiter;
	char *dir;
	dev_t device; /* the one that `dir` is on */
	void *by_name;
	struct stored **all;
	size_t count;
	struct stored *busy[READERS_MAX];
	size_t width;
};

struct name {
	char *text;
	struct stored *stored;
};

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static void name_free(void *name)
{
	free(((struct name *)name)->text);
	free(name);
}

static struct stored *recall(const struct store *store, char *text)
{
	struct name *const *found = tfind(&(struct name){ text }, &store->by_name, by_text);
	return found ? (*found)->stored : NULL;
}

static void remember(struct store *store, const char *text, struct stored *stored)
{
	struct name *name = xcalloc(1, sizeof(*name));
	*name = (struct name){ xstrdup(text), stored };
	if (!tsearch(name, &store->by_name, by_text))
		abort();
}

struct store *store_new(struct waiter waiter)
{
	struct store *store = xcalloc(1, sizeof(*store));
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) < 0 ? 1 : (size_t)CPU_COUNT(&cpus);
	*store = (struct store){ waiter, .width = count < READERS_MAX ? count + 1 : READERS_MAX };
	return store;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	for (size_t i = 0; i < store->count; i++) {
		reader_end(&store->all[i]->reader);
		if (store->all[i]->is_mapped)
			munmap(store->all[i]->block.data, store->all[i]->block.length);
		else
			buf_free(&store->all[i]->block);
		free(store->all[i]->path);
		free(store->all[i]);
	}
	tdestroy(store->by_name, name_free);
	free(store->all);
	free(store->dir);
	free(store);
}

static struct stored *stored_new(struct store *store)
{
	struct stored *stored = *APPEND(store->all, store->count) = xcalloc(1, sizeof(*stored));
	stored->reader.answer = -1;
	return stored;
}

static struct stored *fail(struct stored *stored, const char *problem)
{
	buf_free(&stored->block);
	outline_of_problem(problem, &stored->block);
	outline_open(&stored->block, &stored->outline);
	return stored;
}

/* A file of the cache is replaced or deleted, but never changed, so it is safe to map. */
static struct stored *load(struct store *store, const char *path)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) < 0 || (uint64_t)file.st_size > BLOCK_LIMIT)
		return NULL;
	struct buf block = { .length = (size_t)file.st_size };
	block.data = mmap(NULL, block.length, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (block.data == MAP_FAILED)
		return NULL;
	struct outline outline;
	if (!outline_open(&block, &outline)) {
		munmap(block.data, block.length);
		return NULL;
	}
	struct stored *stored = stored_new(store);
	stored->block = block;
	stored->is_mapped = true;
	stored->outline = outline;
	return stored;
}

/* The cache only saves time, and a block has a checksum. So nothing is synced, and nothing fails.
 */
static void save(const struct stored *stored)
{
	struct error ignored;
	AUTO(free) char *draft = xasprintf("%s.%08x", stored->path, arc4random());
	if (file_create(draft, stored->block.data, stored->block.length, 0600, &ignored) < 0 ||
	    rename(draft, stored->path) < 0)
		unlink(draft);
}

static void add_alias(const char *path, const char *alias)
{
	unlink(alias);
	if (symlink(path_base(path), alias) < 0)
		return;
}

static void take_answer(struct stored **slot)
{
	struct stored *stored = *slot;
	int r = fd_read_all(stored->reader.answer, BLOCK_LIMIT, &stored->block);
	if (r == -EAGAIN && stored->block.length <= BLOCK_LIMIT)
		return;
	reader_end(&stored->reader);
	*slot = NULL;
	if (r == 0 && outline_open(&stored->block, &stored->outline))
		save(stored);
	else
		fail(stored, "could not be read safely within the limits");
}

static int tend(struct store *store, struct error *err)
{
	struct pollfd fds[READERS_MAX];
	for (size_t i = 0; i < store->width; i++)
		fds[i] = (struct pollfd){ store->busy[i] ? store->busy[i]->reader.answer : -1,
					  POLLIN };
	TRY(store->waiter.wait ? store->waiter.wait(store->waiter.context, fds, store->width, err)
			       : interrupt_poll(fds, store->width, -1, err));
	for (size_t i = 0; i < store->width; i++)
		if (store->busy[i] && fds[i].revents)
			take_answer(&store->busy[i]);
	return 0;
}

static int start_reader(struct store *store, const struct buf *content, struct stored *stored,
			struct error *err)
{
	for (;;) {
		for (size_t i = 0; i < store->width; i++) {
			if (store->busy[i])
				continue;
			int r = reader_start(content, &stored->reader);
			if (r < 0)
				return error_set(err, r, "cannot start a reader: %s", strerror(-r));
			store->busy[i] = stored;
			return 0;
		}
		TRY(tend(store, err));
	}
}

/* The bytes that are hashed are the very ones that are read, whatever happens to the file. */
static int request_content(struct store *store, int fd, const char *alias, struct stored **out,
			   struct error *err)
{
	AUTO(buf_free) struct buf content = {};
	int r = fd_read_all(fd, FILE_LIMIT, &content);
	if (r < 0) {
		*out = fail(stored_new(store), strerror(-r));
		return 0;
	}
	AUTO(free)
	char *path = path_join(store->dir, digest_of(content.data, content.length).hex);
	if (alias)
		add_alias(path, alias);
	if ((*out = recall(store, path)))
		return 0;
	if (!(*out = load(store, path))) {
		*out = stored_new(store);
		(*out)->path = xstrdup(path);
		TRY(start_reader(store, &content, *out, err));
	}
	remember(store, path, *out);
	return 0;
}

/*
 * Saves hashing a file again. No program can set a file's ctime, but a read-only filesystem may
 * make it up, in whole seconds; such a time counts only on the cache's own filesystem. The name
 * leaves out the device, since each container's overlay is new.
 */
static char *alias_of(const struct store *store, const struct stat *file)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	double age = (double)(now.tv_sec - file->st_ctim.tv_sec) +
		     (double)(now.tv_nsec - file->st_ctim.tv_nsec) / 1e9;
	bool is_coarse = !file->st_ctim.tv_nsec;
	return age < (is_coarse ? COARSE_SECONDS : SETTLED_SECONDS) ||
			       (is_coarse && file->st_dev != store->device)
		       ? NULL
		       : xasprintf("%s/%lx-%lx-%lx.%lx-%lx.%lx", store->dir, file->st_ino,
				   file->st_size, file->st_mtim.tv_sec, file->st_mtim.tv_nsec,
				   file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
}

static struct stored *find_alias(struct store *store, char *alias)
{
	struct stored *stored = alias ? recall(store, alias) : NULL;
	if (alias && !stored && (stored = load(store, alias)))
		remember(store, alias, stored);
	return stored;
}

struct stored *store_known_code(struct store *store, const struct stat *file)
{
	AUTO(free) char *alias = store->dir ? alias_of(store, file) : NULL;
	struct stored *stored = find_alias(store, alias);
	return stored && !stored->reader.pid && (stored->outline.head->traits & OUTLINE_CODE)
		       ? stored
		       : NULL;
}

int store_request(struct store *store, int fd, struct stored **out, struct error *err)
{
	struct stat file;
	if (!store->dir) {
		TRY(cache_dir("reach/" REACH_DIGEST, &store->dir, err));
		store->device = stat(store->dir, &file) == 0 ? file.st_dev : 0;
	}
	if (fstat(fd, &file) < 0 || (uint64_t)file.st_size > FILE_LIMIT) {
		*out = fail(stored_new(store), "is larger than the limit of 1g");
		return 0;
	}
	AUTO(free) char *alias = alias_of(store, &file);
	if ((*out = find_alias(store, alias)))
		return 0;
	TRY(request_content(store, fd, alias, out, err));
	if (alias)
		remember(store, alias, *out);
	return 0;
}

int store_await(struct store *store, struct stored *stored, const struct outline **out,
		struct error *err)
{
	while (stored->reader.pid)
		TRY(tend(store, err));
	*out = &stored->outline;
	return 0;
}
