/*
 * The static libelf of elfutils 0.192, which Debian 13 has, calls four helpers that were left out
 * of it. They keep a tsearch() tree, whose root leads their argument; the tracer needs no lock.
 */
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if _ELFUTILS_VERSION == 192

#define STAND_IN __attribute__((weak))

STAND_IN void eu_search_tree_init(void **root);
STAND_IN void eu_search_tree_fini(void **root, __free_fn_t release);
STAND_IN void *eu_tsearch(const void *key, void **root, __compar_fn_t order);
STAND_IN void *eu_tdelete(const void *key, void **root, __compar_fn_t order);

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, __free_fn_t release)
{
	tdestroy(*root, release);
	*root = NULL;
}

void *eu_tsearch(const void *key, void **root, __compar_fn_t order)
{
	return tsearch(key, root, order);
}

void *eu_tdelete(const void *key, void **root, __compar_fn_t order)
{
	return tdelete(key, root, order);
}

#endif
