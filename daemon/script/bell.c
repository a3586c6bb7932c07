// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/bell.h"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/maps/procfs.h"
#include "lib/error.h"
#include "uapi/kstrobe.h"

#define SELF "/proc/self/exe"

#ifdef __aarch64__
#define OWN_MACHINE KSTROBE_MACHINE_ARM64
#else
#define OWN_MACHINE KSTROBE_MACHINE_X86_64
#endif

G_GNUC_NO_INLINE void bell_ring(guint64 number)
{
	__asm__ volatile("nop" : : "r"(number) : "memory");
}

Site *bell_find(GError **error)
{
	g_autoptr(AddressSpace) space = procfs_read_address_space(getpid());
	const struct mapping *mapping = space ? address_space_find(space, (guintptr)bell_ring) : NULL;
	int fd = mapping ? open(SELF, O_RDONLY | O_CLOEXEC) : -1;
	g_autoptr(ProbedFile) file = NULL;
	Site *site;

	if (fd < 0) {
		error_errno(error, "cannot find our own program in /proc");
		return NULL;
	}

	file = probed_file_create(SELF, fd);
	file->machine = OWN_MACHINE;
	site = site_create(SITE_USER, file, "", "bell_ring", "bell_ring");
	site->offset = (guintptr)bell_ring - mapping->start + mapping->offset;
	return site;
}
