#pragma once

#include "cli/flags.h"

/* `snug audit --log FILE` */
int run_audit_log(const struct invocation *invocation, struct error *err);
