#include "base/interrupt.h"
#include "cli/cli.h"
#include "cli/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* With one of the three closed, the next file opened would take its place. */
static void fill_stdio(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static int dispatch(const struct invocation *invocation, struct error *err)
{
	if (flag_value(invocation, "version")) {
		out("snug %s\n", SNUG_VERSION);
		return STATUS_FINE;
	}
	if (invocation->verb && !flag_value(invocation, "help"))
		return invocation->verb->run(invocation, err);
	help_print(invocation->verb);
	return flag_value(invocation, "help") ? STATUS_FINE : STATUS_FAILED;
}

int main(int argc, char **argv)
{
	fill_stdio();
	signal(SIGCHLD, SIG_DFL);

	struct error err = {};
	AUTO(invocation_free) struct invocation invocation = {};
	int status = invocation_parse(argc, argv, &invocation, &err);
	if (status == 0)
		status = dispatch(&invocation, &err);
	out_progress_end();

	int interruption = interrupt_pending();
	if (status < 0) {
		if (interruption)
			error_format(&err, "interrupted");
		out_error(&err, invocation.json);
		status = STATUS_FAILED;
	}
	if (fflush(stdout) != 0 || ferror(stdout)) {
		out_note("cannot write the result to stdout");
		status = STATUS_FAILED;
	}
	/* Dying by the signal tells a calling shell to stop too. */
	if (interruption) {
		signal(interruption, SIG_DFL);
		raise(interruption);
	}
	return status;
}
