/* A deny entry holds or is refused. */
#pragma once

#include "profile/policy_input.h"

/* Refuses what no container can do without. The error starts with the entry's key. */
MUST_CHECK int deny_check_entry(const struct access_entry *entry, struct error *err);

/*
 * Refuses an entry that the input's profile would not keep. `own_mounts` says that snug decides
 * what the workload may write.
 */
MUST_CHECK int deny_check(const struct policy_input *input, bool own_mounts, struct error *err);
