/* The modules that a program may load on demand, although no recording saw it do so. */
#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/reach/closure.h"

#include <fnmatch.h>

#define PYTHON_DEPTH 12
#define FOLDERS_MAX 50000

struct hunt {
	struct closure *closure;
	struct step cause;
	size_t folders;
};

static struct member module_of(const struct hunt *hunt)
{
	return (struct member){ .roles = MEMBER_MODULE, .cause = hunt->cause };
}

static bool is_first_time(struct closure *closure, const char *what)
{
	bool first = !strv_contains(&closure->searched, what);
	if (first)
		strv_add(&closure->searched, what);
	return first;
}

static int add_matching(struct hunt *hunt, const char *folder, const char *pattern, unsigned depth,
			struct error *err)
{
	struct closure *closure = hunt->closure;
	AUTO(strv_free) struct strv files = {}, folders = {};
	if (++hunt->folders > FOLDERS_MAX) {
		reach_add_cause(closure->reach,
				"%s: has modules in more than the limit of %d folders",
				closure->name, FOLDERS_MAX);
		return 0;
	}
	view_list(closure->view, folder, &files, depth ? &folders : NULL);
	STRV_EACH(name, &files) {
		AUTO(free) char *path = fnmatch(pattern, name, 0) ? NULL : path_join(folder, name);
		if (path)
			TRY(closure_add(closure, path, module_of(hunt), err));
	}
	STRV_EACH(name, &folders) {
		AUTO(free) char *path = path_join(folder, name);
		TRY(add_matching(hunt, path, pattern, depth - 1, err));
	}
	return 0;
}

/* A folder of everyone's files says nothing of one program, and the kernel's hold no code. */
static bool can_hold_modules(const struct closure *closure, const char *folder)
{
	if (texts_contain(TEXTS("/run", "/tmp", "/var/tmp"), folder))
		return false;
	TEXTS_EACH(other, TEXTS("/proc", "/sys", "/dev")) {
		const char *rest = text_after(folder, other);
		if (rest && (!*rest || *rest == '/'))
			return false;
	}
	STRV_EACH(shared, &closure->library_folders) {
		const char *rest = text_after(shared, folder);
		if (rest && (!*rest || *rest == '/' || !folder[1]))
			return false;
	}
	return true;
}

static int add_folder(struct hunt *hunt, const char *path, bool deep, struct error *err)
{
	AUTO(free) char *folder = view_folder(hunt->closure->view, path);
	if (!folder || !can_hold_modules(hunt->closure, folder))
		return 0;
	/* Beneath /usr/share and its like lies all of the image. */
	const char *second = strchr(folder + 1, '/');
	deep &= second && strchr(second + 1, '/');
	AUTO(free) char *key = xasprintf("%s%s", folder, deep ? "/" : "");
	return is_first_time(hunt->closure, key) ? add_matching(hunt, folder, "*.so*", deep, err)
						 : 0;
}

static int add_pattern(struct hunt *hunt, const char *pattern, struct error *err)
{
	struct closure *closure = hunt->closure;
	AUTO(free) char *parent = path_parent(pattern);
	if (!is_first_time(closure, pattern))
		return 0;
	if (*pattern == '/')
		return add_matching(hunt, parent, path_base(pattern), 0, err);
	if (!closure->index) {
		STRV_EACH(folder, &closure->library_folders)
			TRY(add_matching(hunt, folder, path_base(pattern), 0, err));
		return 0;
	}
	OUTLINE_EACH(edge, closure->index, ROOT_NODE)
	{
		const char *path =
			closure->index->texts + (edge->kind == EDGE_LIBRARY ? edge->value : 0);
		if (fnmatch(path_base(pattern), path_base(path), 0) == 0)
			TRY(closure_add(closure, path, module_of(hunt), err));
	}
	return 0;
}

int closure_add_named_modules(struct closure *closure, struct step at, const struct edge *edge,
			      struct error *err)
{
	struct hunt hunt = { closure, at };
	const char *text = closure->members[at.member].outline->texts + edge->value;
	AUTO(free) char *key = xasprintf("%u:%s", at.member, text);
	if (!is_first_time(closure, key))
		return 0;
	if (edge->kind == EDGE_FOLDER)
		return add_folder(&hunt, text, true, err);
	if (strchr(text, '*'))
		return add_pattern(&hunt, text, err);
	/* "/libx.so" is as likely the end of a path that the program puts together. */
	int found = closure_add_library(closure, text, module_of(&hunt), err);
	if (!found && strchr(text, '/'))
		found = closure_add_library(closure, path_base(text), module_of(&hunt), err);
	return found < 0 ? found : 0;
}

/* Its own modules and all that were installed for it, in a virtual environment too. */
static int add_python(struct hunt *hunt, const char *program, struct error *err)
{
	AUTO(free) char *bin = path_parent(program), *prefix = path_parent(bin);
	TEXTS_EACH(part, TEXTS("lib", "lib64", "local/lib", "local/lib64")) {
		AUTO(free) char *parent = path_join(prefix, part);
		AUTO(strv_free) struct strv names = {};
		view_list(hunt->closure->view, parent, NULL, &names);
		STRV_EACH(name, &names) {
			AUTO(free) char *path = path_join(parent, name);
			AUTO(free)
			char *folder = fnmatch("python[23]*", name, 0)
					       ? NULL
					       : view_folder(hunt->closure->view, path);
			if (folder && is_first_time(hunt->closure, folder))
				TRY(add_matching(hunt, folder, "*.so", PYTHON_DEPTH, err));
		}
	}
	return 0;
}

int closure_add_known_modules(struct closure *closure, uint32_t member, struct error *err)
{
	struct hunt hunt = { closure, { member } };
	const struct member *own = &closure->members[member];
	AUTO(free)
	char *folder = path_parent(own->path);
	bool is_module = own->rank && (own->roles & MEMBER_MODULE);
	if (own->loaded && (own->outline->head->traits & OUTLINE_PYTHON))
		STRV_EACH(alias, &closure->aliases)
			TRY(add_python(&hunt, alias, err));
	/* Where one plug-in was loaded from, the others lie. */
	hunt.cause = (struct step){};
	return is_module ? add_folder(&hunt, folder, false, err) : 0;
}
