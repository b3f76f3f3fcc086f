/* A program that meets one of the sandbox's rules knows only an errno. This names the rule. */
#pragma once

#include "sandbox/answer.h"

/* Adds a note for each rule whose usual complaint is in a failed result. */
void causes_note(const struct outcome *outcome, struct tool_result *result);
