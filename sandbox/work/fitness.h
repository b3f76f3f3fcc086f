/* Which folders may never be given to a tool. Paths are absolute and resolved. */
#pragma once

/* What kind of folder it is, if it must never be a work directory; else NULL. */
const char *workdir_objection(const char *path);

/* The same for the gate, which passes nothing beneath a dot folder but ~/.local/state. */
const char *workdir_objection_in_use(const char *path);

/* The same for the folders that this snug depends on: its project, its cache and its scratch. */
const char *workdir_conflict(const char *path, const char *project_dir);
