/* The sandbox's real limits, in words for a model. The caller frees the texts. */
#pragma once

#include "project/project.h"

/* For the server as a whole. */
RETURNS_NONNULL char *briefing_instructions(const struct project *project);

/* The manifest's description of a tool, and what holds for a call of it. */
RETURNS_NONNULL char *briefing_description(const struct project *project, const struct tool *tool);

/* What a model's answers are cut to. */
uint64_t briefing_answer_limit(const struct project *project);
