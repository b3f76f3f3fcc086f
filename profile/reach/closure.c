#include "profile/reach/closure.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/reach/code/decode.h"

#include <elf.h>
#include <unistd.h>

#define MEMBERS_MAX 4096
#define SIZE_LIMIT (4 * GIB)
#define PATH_LIST_LIMIT (64 * KIB)

static void add_library_folder(struct closure *closure, const char *path)
{
	AUTO(free) char *real = view_folder(closure->view, path);
	if (real)
		strv_add_unique(&closure->library_folders, real);
}

static void add_musl_folders(struct closure *closure)
{
	AUTO(free)
	char *path = xasprintf("/etc/ld-musl-%s.path", abis[ABI_NATIVE].name);
	AUTO(fd_close) int fd = view_open(closure->view, path);
	AUTO(buf_free) struct buf text = {};
	AUTO(strv_free) struct strv folders = {};
	if (fd >= 0 && fd_read_all(fd, PATH_LIST_LIMIT, &text) == 0)
		strv_split(&folders, buf_text(&text), ":\n");
	STRV_EACH(folder, &folders)
		add_library_folder(closure, folder);
}

int closure_init(struct closure *closure, struct error *err)
{
	TEXTS_EACH(parent, TEXTS("/lib", "/usr/lib")) {
		AUTO(free) char *own = xasprintf("%s/%s-linux-gnu", parent, abis[ABI_NATIVE].name);
		add_library_folder(closure, own);
	}
	TEXTS_EACH(folder, TEXTS("/lib64", "/usr/lib64", "/lib", "/usr/local/lib", "/usr/lib"))
		add_library_folder(closure, folder);
	add_musl_folders(closure);

	AUTO(fd_close) int fd = view_open(closure->view, "/etc/ld.so.cache");
	struct stored *index;
	if (fd < 0)
		return 0;
	TRY(store_request(closure->store, fd, &index, err));
	return store_await(closure->store, index, &closure->index, err);
}

void closure_free(struct closure *closure)
{
	for (size_t i = 0; i < closure->count; i++)
		free(closure->members[i].path);
	free(closure->members);
	strv_free(&closure->library_folders);
	strv_free(&closure->aliases);
	strv_free(&closure->searched);
}

/* A loader passes over a library for another processor, and so does a search for modules. */
static bool is_native(int fd)
{
	Elf64_Ehdr header;
	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == decode_machine;
}

static int join(struct closure *closure, struct member *member, struct member like)
{
	const struct member *cause = &closure->members[like.cause.member];
	member->roles |= like.roles;
	member->loaded |= like.loaded;
	member->mapped_for_another |= !like.roles && !like.rank && like.loaded && member != cause &&
				      cause->rank < member->rank;
	return 1;
}

int closure_add(struct closure *closure, const char *path, struct member like, struct error *err)
{
	AUTO(free) char *real = NULL;
	struct stat status;
	AUTO(fd_close) int fd = -1;
	int r = view_find(closure->view, path, &status, &real);
	like.stored = r < 0 ? NULL : store_known_code(closure->store, &status);
	if (r == 0 && !like.stored)
		r = fd = view_open(closure->view, path);
	bool certain = like.rank || (like.roles & (MEMBER_PROGRAM | MEMBER_LOADER));
	if (r < 0 && (certain || r == -EACCES) && like.loaded)
		reach_add_cause(closure->reach, "%s: cannot read %s: %s", closure->name, path,
				strerror(-r));
	if (r < 0 || !(like.stored || (like.roles & MEMBER_PROGRAM) || is_native(fd)))
		return 0;
	for (size_t i = 0; i < closure->count; i++)
		if (text_equal(closure->members[i].path, real))
			return join(closure, &closure->members[i], like);

	if (closure->count == MEMBERS_MAX ||
	    (closure->count && closure->size + (uint64_t)status.st_size > SIZE_LIMIT)) {
		reach_add_cause(closure->reach,
				"%s: can load more than the limit of %d files or 4g", closure->name,
				MEMBERS_MAX);
		return 1;
	}
	closure->size += (uint64_t)status.st_size;
	if (!like.stored)
		TRY(store_request(closure->store, fd, &like.stored, err));
	like.path = MOVE(real);
	*APPEND(closure->members, closure->count) = like;
	return 1;
}

static char *expand(const char *path, const struct member *member)
{
	const char *rest = text_after(path, "$ORIGIN");
	if (!rest && !(rest = text_after(path, "${ORIGIN}")))
		return xstrdup(path);
	AUTO(free) char *origin = path_parent(member->path);
	return xasprintf("%s%s", origin, rest);
}

static void add_folders(struct strv *folders, const char *list, const struct member *member)
{
	AUTO(strv_free) struct strv parts = {};
	strv_split(&parts, list, ":;");
	STRV_EACH(part, &parts) {
		AUTO(free) char *folder = expand(part, member);
		strv_add(folders, folder);
	}
}

/* In the order of ld.so(8). An RPATH serves all that its file brings in. */
static void own_folders(const struct closure *closure, uint32_t asking, struct strv *folders)
{
	const struct member *member = &closure->members[asking];
	const struct outline *outline = member->outline;
	for (const struct member *each = member; !outline->head->runpath;
	     each = &closure->members[each->cause.member]) {
		add_folders(folders, each->outline->texts + each->outline->head->rpath, each);
		if (each == closure->members)
			break;
	}
	add_folders(folders, closure->view->library_path, closure->members);
	add_folders(folders, outline->texts + outline->head->runpath, member);
}

static int add_from(struct closure *closure, const struct strv *folders, const char *name,
		    struct member like, struct error *err)
{
	int found = 0;
	for (size_t i = 0; !found && i < folders->count; i++) {
		AUTO(free) char *path = path_join(folders->items[i], name);
		found = closure_add(closure, path, like, err);
	}
	return found;
}

/* Every build of it, since the processor's features choose between them. */
static int add_from_index(struct closure *closure, const char *name, struct member like,
			  struct error *err)
{
	const struct outline *index = closure->index;
	int any = 0;
	OUTLINE_EACH(edge, index, ROOT_NODE)
	{
		if (edge->kind != EDGE_LIBRARY ||
		    !text_equal(path_base(index->texts + edge->value), name))
			continue;
		int found = closure_add(closure, index->texts + edge->value, like, err);
		TRY(found);
		any |= found;
	}
	return any;
}

/* musl's loader is its C library, under any of these names. */
static bool answers_to(const struct member *member, const char *name)
{
	const struct outline *outline = member->outline;
	if ((text_equal(path_base(member->path), name) && !(member->roles & MEMBER_PROGRAM)) ||
	    (outline && text_equal(outline->texts + outline->head->soname, name)))
		return true;
	TEXTS_EACH(start, TEXTS("libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil."))
		if (outline && (outline->head->traits & OUTLINE_LIBC) && text_after(name, start) &&
		    (member->roles & MEMBER_LOADER))
			return true;
	return false;
}

int closure_add_library(struct closure *closure, const char *name, struct member like,
			struct error *err)
{
	if (strchr(name, '/')) {
		AUTO(free) char *path = expand(name, &closure->members[like.cause.member]);
		return closure_add(closure, path, like, err);
	}
	/* Two modules that are never loaded together may each bring their own. */
	for (size_t i = 0; i < closure->count; i++)
		if (closure->members[i].loaded && answers_to(&closure->members[i], name))
			return join(closure, &closure->members[i], like);

	AUTO(strv_free) struct strv folders = {};
	own_folders(closure, like.cause.member, &folders);
	int found = add_from(closure, &folders, name, like, err);
	if (!found && closure->index)
		found = add_from_index(closure, name, like, err);
	return found ? found : add_from(closure, &closure->library_folders, name, like, err);
}

static int add_needed(struct closure *closure, uint32_t index, struct error *err)
{
	const struct outline *outline = closure->members[index].outline;
	struct member like = { .loaded = closure->members[index].loaded, .cause = { index } };
	if (outline->head->problem)
		reach_add_cause(closure->reach, "%s: %s %s", closure->name,
				index ? closure->members[index].path : "the file",
				outline->texts + outline->head->problem);
	OUTLINE_EACH(edge, outline, ROOT_NODE)
	{
		if (edge->kind != EDGE_NEEDED)
			continue;
		const char *name = outline->texts + edge->value;
		int found = closure_add_library(closure, name, like, err);
		TRY(found);
		/* A module that lacks a library cannot be loaded. */
		if (!found && like.loaded)
			reach_add_cause(closure->reach, "%s: needs %s, which was not found",
					closure->name, name);
	}
	return 0;
}

int closure_settle(struct closure *closure, struct error *err)
{
	while (closure->settled < closure->count) {
		size_t end = closure->count;
		for (size_t i = closure->settled; i < end; i++)
			TRY(store_await(closure->store, closure->members[i].stored,
					&closure->members[i].outline, err));
		for (; closure->settled < end; closure->settled++)
			TRY(add_needed(closure, (uint32_t)closure->settled, err));
	}
	return 0;
}
