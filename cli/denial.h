/* How a denial is shown, by audit and by record. */
#pragma once

#include "cli/output.h"
#include "profile/denial.h"

struct json_object *denials_to_json(const struct denials *denials);

/* If it has a remedy and `advice` is not NULL, that and the allow entry follow. */
void print_denial(const struct denial *denial, const char *advice);

void print_stack(const struct sighting *sighting, size_t most);
