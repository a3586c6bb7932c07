// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/image.h"

#include <string.h>

#include "daemon/maps/mapped_file.h"
#include "daemon/symbolize/jit/jit_reader.h"

Image *image_create(guint64 started_ns)
{
	Image *image = g_atomic_rc_box_new0(Image);

	image->started_ns = started_ns;
	return image;
}

Image *image_fork(const Image *parent, guint64 time_ns)
{
	Image *image = image_create(time_ns);

	image->executable = parent->executable ? g_ref_string_acquire(parent->executable) : NULL;
	if (parent->jit || parent->parent_jit)
		image->parent_jit = jit_watch_ref(parent->jit ?: parent->parent_jit);
	return image;
}

Image *image_ref(Image *image)
{
	return g_atomic_rc_box_acquire(image);
}

static void clear_image(void *data)
{
	Image *image = data;

	g_clear_pointer(&image->executable, g_ref_string_release);
	g_clear_pointer(&image->otel_keys, otel_keys_destroy);
	g_clear_pointer(&image->jit, jit_watch_unref);
	g_clear_pointer(&image->parent_jit, jit_watch_unref);
}

void image_unref(Image *image)
{
	g_atomic_rc_box_release_full(image, clear_image);
}

void image_set_executable(Image *image, const char *path)
{
	gsize length = strlen(path) - (g_str_has_suffix(path, PATH_DELETED) ? strlen(PATH_DELETED) : 0);

	image->awaits_executable = FALSE;
	if (!image->executable)
		g_atomic_pointer_set(&image->executable, g_ref_string_new_len(path, (gssize)length));
}
