#include "base/file.h"
#include "base/text.h"
#include "image/tools.h"

#include <fcntl.h>

int read_file(const struct request *request, struct buf *output, struct error *err)
{
	const char *path = buf_text(&request->args[0]);
	TRY(file_read(path, TOOL_OUTPUT_LIMIT, output, err));
	for (size_t at = 0, step; at < output->length; at += step)
		if (!(step = text_utf8_length(output->data + at, output->length - at)))
			return error_set(err, -EILSEQ, "%s: not UTF-8 text at byte %zu", path, at);
	return 0;
}

int write_file(const struct request *request, struct buf *output, struct error *err)
{
	const char *path = buf_text(&request->args[0]);
	AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0 || fd_write_all(fd, request->args[1].data, request->args[1].length) < 0)
		return error_errno(err, "%s", path);
	buf_printf(output, "wrote %zu bytes to %s", request->args[1].length, path);
	return 0;
}
