/* The probe. Beyond what it is asked to try, it needs only write and exit_group. */
#include "base/bare/system.h"
#include "verifier/guest/limits.h"

#include <dirent.h>
#include <fcntl.h>

static struct {
	struct reply reply;
	char text[256 * 1024];
} output;

static void parse_numbers(const char *text, long *numbers, size_t count)
{
	for (size_t i = 0; i < count && *text; text++) {
		if (*text == ',')
			i++;
		else
			numbers[i] =
				(long)((unsigned long)numbers[i] << 4 |
				       (unsigned long)(*text - (*text > '9' ? 'a' - 10 : '0')));
	}
}

static void probe_call(const long numbers[8], struct reply *reply)
{
	long pid = numbers[0] & CALL_IN_CHILD ? system_fork() : 0;
	if (pid < 0)
		system_exit(1);
	if (pid == 0) {
		reply->result = (numbers[0] & CALL_I386 ? system_call_i386
							: system_call)(numbers[1], numbers + 2);
		if (numbers[0] & CALL_IN_CHILD)
			system_exit(reply->result < 0 ? (int)-reply->result : 0);
		return;
	}
	int status = system_wait(pid);
	reply->signal = status & 0x7f;
	reply->result = -(status >> 8 & 0xff);
}

static long list_devices(const char *path)
{
	static alignas(struct dirent64) char entries[4096];
	long fd = SYS(openat, AT_FDCWD, (long)path, O_RDONLY | O_DIRECTORY), size = fd;
	size_t length = 0;
	while (size >= 0 && length < sizeof(output.text) - sizeof(entries) &&
	       (size = SYS(getdents64, fd, (long)entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
			const struct dirent64 *entry = (struct dirent64 *)(entries + at);
			if (entry->d_type != DT_CHR && entry->d_type != DT_BLK)
				continue;
			for (const char *c = entry->d_name; *c; c++)
				output.text[length++] = *c;
			output.text[length++] = '\n';
		}
	}
	return size < 0 ? size : (long)length;
}

static void perform(char operation, const char *operand, struct reply *reply)
{
	long numbers[8] = {}, text = 0;
	parse_numbers(operand, numbers, *operand == '/' ? 0 : 8);
	switch (operation) {
	case OP_CALL:
		probe_call(numbers, reply);
		break;
	case OP_READ:
		reply->result = text = system_read_file(operand, output.text, sizeof(output.text));
		break;
	case OP_OPEN:
		reply->result =
			SYS(openat, AT_FDCWD, (long)operand, O_RDONLY | O_NONBLOCK | O_NOCTTY);
		break;
	case OP_EXISTS:
		reply->result = SYS(faccessat, AT_FDCWD, (long)operand);
		break;
	case OP_LINK:
		reply->result = text =
			SYS(readlinkat, AT_FDCWD, (long)operand, (long)output.text, 256);
		break;
	case OP_DEVICES:
		reply->result = text = list_devices(operand);
		break;
	case OP_TMP:
		probe_tmp(numbers[0], reply);
		break;
	case OP_FORK:
		probe_fork(numbers[0], reply);
		break;
	case OP_MEMORY:
		probe_memory(numbers[0], reply);
		break;
	case OP_CPU:
		probe_cpu(numbers[0], reply);
		break;
	default:
		break;
	}
	reply->text_length = text > 0 ? (uint32_t)text : 0;
}

void bare_main(long *stack)
{
	for (char **argument = (char **)stack + 2; *argument; argument++) {
		output.reply = (struct reply){};
		perform(**argument, *argument + 1, &output.reply);
		long length = (long)sizeof(output.reply) + output.reply.text_length;
		for (long done = 0, count; done < length; done += count)
			if ((count = SYS(write, 1, (long)&output + done, length - done)) <= 0)
				system_exit(1);
	}
	system_exit(0);
}
