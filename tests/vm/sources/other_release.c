// SPDX-License-Identifier: GPL-2.0
/* A library to preload, which makes the module seem to be of another release: the environment edits its greeting. */
#include <dlfcn.h>
#include <stdlib.h>

#include "../../../include/uapi/kstrobe.h"

static long long number_in(const char *variable)
{
	return strtoll(getenv(variable) ?: "0", NULL, 0);
}

int ioctl(int fd, unsigned long request, void *argument)
{
	int (*real)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
	struct kstrobe_hello *hello = argument;
	int result = real(fd, request, argument);

	if (request == KSTROBE_IOC_HELLO && !result) {
		hello->features ^= number_in("OTHER_FEATURES");
		hello->api_major += number_in("LATER_MAJOR");
		hello->api_minor += number_in("LATER_MINOR");
		hello->record_version += number_in("LATER_RECORDS");
	}
	return result;
}
