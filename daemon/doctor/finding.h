/* SPDX-License-Identifier: GPL-2.0 */
/* What one check has to say. */
#pragma once

#include <glib.h>

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,	  /* it shapes what a profile can hold */
	VERDICT_WARNING,  /* it is wrong, but is not what keeps the module from being used */
	VERDICT_OBSTACLE, /* it keeps the module from being used */
};

struct finding {
	const char *subject;
	enum verdict verdict;
	char *text;   /* one line, which stands alone as the start of an error */
	char *remedy; /* one line; warnings and obstacles always have it */
};

struct finding *finding_create(enum verdict verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_destroy(struct finding *finding);

/* Sets the remedy, and returns @finding. */
struct finding *finding_remedy(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
