#pragma once

/* Where a tool finds its files, and a case its fixture. */
#define WORK_PATH "/work"
