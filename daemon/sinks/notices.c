// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/notices.h"

#include "lib/error.h"

#define MAX_PRINTED 10

static void gather(struct sink *sink, const Profile *profile, GBytes *encoded G_GNUC_UNUSED)
{
	for (guint i = 0; i < profile->notices->len; i++)
		profile_add_notice(((NoticeSink *)sink)->gathered, profile->notices->pdata[i]);
}

NoticeSink *notice_sink_create(void)
{
	NoticeSink *notices = g_new(NoticeSink, 1);

	*notices = (NoticeSink){ { gather }, profile_create() };
	return notices;
}

void notice_sink_destroy(NoticeSink *notices)
{
	profile_destroy(notices->gathered);
	g_free(notices);
}

void notice_sink_print(const NoticeSink *notices)
{
	const GPtrArray *all = notices->gathered->notices;

	for (guint i = 0; i < MIN(all->len, MAX_PRINTED); i++)
		notice("%s", (const char *)all->pdata[i]);
	if (all->len > MAX_PRINTED)
		notice("`kstrobe report` shows %u more notices", all->len - MAX_PRINTED);
}
