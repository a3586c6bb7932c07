// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/programs.h"

#include <sys/ioctl.h>

struct programs {
	GMutex lock;
	int fd; /* -1 once detached */
};

Programs *programs_create(int device_fd)
{
	Programs *programs = g_atomic_rc_box_new0(Programs);

	g_mutex_init(&programs->lock);
	programs->fd = device_fd;
	return programs;
}

void programs_detach(Programs *programs)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&programs->lock);

	programs->fd = -1;
}

Programs *programs_ref(Programs *programs)
{
	return g_atomic_rc_box_acquire(programs);
}

static void clear_programs(void *data)
{
	Programs *programs = data;

	g_mutex_clear(&programs->lock);
}

void programs_unref(Programs *programs)
{
	g_atomic_rc_box_release_full(programs, clear_programs);
}

static int ask(Programs *programs, unsigned long command, const void *request)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&programs->lock);

	return ioctl(programs->fd, command, request);
}

int programs_open(Programs *programs, guint32 program_id, guint32 flags)
{
	struct kstrobe_program request = { .size = sizeof(request), .flags = flags, .program_id = program_id };

	return ask(programs, KSTROBE_IOC_OPEN_PROGRAM, &request);
}

/* After a failure the process has native frames alone, which makes the unwinder ask again. */
void programs_add_python(Programs *programs, const struct kstrobe_python *python)
{
	ask(programs, KSTROBE_IOC_ADD_PYTHON, python);
}

/* After a failure the process has no labels until the label finder's next look. */
void programs_add_labels(Programs *programs, const struct kstrobe_labels *labels)
{
	ask(programs, KSTROBE_IOC_ADD_LABELS, labels);
}
