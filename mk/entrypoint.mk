# The builtin entrypoint. A static glibc brings much that it never runs, and each tool's profile
# would allow the syscalls of all that. So these parts are linked to stand-ins. A name that some
# version of glibc lacks does no harm.

# The loader, and the character sets that it would load
LEFT_UNDONE = __libc_dlopen_mode _dl_init_paths _dl_open _dl_close _dl_mcount _dl_map_object \
	_dl_printf _dl_dprintf _dl_debug_printf _dl_debug_printf_c _dl_error_printf \
	__gconv_load_conf __gconv_get_path
LEFT_FAILING = __gconv_find_transform
# Options of posix_spawn() and of mutexes
LEFT_FAILING += __fchdir __getuid __getgid __getpgid __tcsetpgrp \
	__pthread_tpp_change_priority __pthread_current_priority
# Streams, and the size of the machine
LEFT_FAILING += __lseek __lseek64 __pread64_nocancel __tcgetattr __sysconf __get_nprocs \
	__get_nprocs_sched
# glibc's last words
LEFT_ABORTING = __libc_message __libc_message_impl __libc_fatal _dl_fatal_printf

# Left to choose them, GCC may add all that threads need to a static program.
OWN_LIBC = -nodefaultlibs -Wl,--start-group -lc -lgcc -lgcc_eh -Wl,--end-group

stand_in = $(foreach name,$(2),-Wl,--wrap=$(name) -Wl,--defsym=__wrap_$(name)=$(1))

$(BUILD)/bin/entrypoint: $(call guest,$(wildcard image/*.c)) $(BUILD)/guest/libbase.a
$(BUILD)/guest/image/stand_ins.o: mk/entrypoint.mk
$(BUILD)/bin/entrypoint: GUEST_LIBS = -ljson-c $(OWN_LIBC) \
	$(call stand_in,stand_in_undone,$(LEFT_UNDONE)) \
	$(call stand_in,stand_in_failing,$(LEFT_FAILING)) $(call stand_in,abort,$(LEFT_ABORTING))
