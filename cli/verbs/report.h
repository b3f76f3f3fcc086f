#pragma once

#include "base/json.h"

/* Appends the report's data, as cli/report.c builds it, as one page that needs nothing else. */
void report_page(struct json_object *report, struct buf *page);
