/* A 32-bit program that opens a Unix socket through socketcall, and exits 0 if that worked. */
	.globl _start
	.type _start, @function
_start:
	push $0
	push $1		/* SOCK_STREAM */
	push $1		/* AF_UNIX */
	mov $102, %eax	/* socketcall here, and getuid on x86-64 */
	mov $1, %ebx	/* SYS_SOCKET */
	mov %esp, %ecx
	int $0x80
	shr $31, %eax
	mov %eax, %ebx
	mov $1, %eax	/* exit */
	int $0x80
	.size _start, . - _start
	.section .note.GNU-stack, "", @progbits
