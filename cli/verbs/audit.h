#pragma once

#include "cli/common.h"

/* `snug audit --log FILE` */
int run_audit_log(const struct invocation *call, struct error *err);
