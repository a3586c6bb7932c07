/* SPDX-License-Identifier: GPL-2.0 */
/* A kstrobe.v1.Batch message whose ids can be followed, for readers that need no Profile of it. */
#pragma once

#include "kstrobe/v1/batch.pb-c.h"
#include "lib/profile.h"
#include "lib/protobuf.h"

typedef Kstrobe__V1__Batch BatchMessage;

/*
 * Takes the message without its length. In the result all tables are present, their columns are of one length unless
 * left out, each id is in range and a caller precedes its callee. Its texts are UTF-8, its kinds of frame are known,
 * and no amount is above SUM_MAX. Unlike a profile's, its tables may hold a thing twice.
 */
BatchMessage *batch_unpack(MessagePool *pool, const guint8 *data, gsize size, GError **error);

static inline char *batch_string(const BatchMessage *batch, guint32 id)
{
	return id ? batch->strings[id - 1] : "";
}

static inline guint32 batch_caller(const BatchMessage *batch, guint32 stack)
{
	guint32 distance = batch->stacks->caller_distance[stack - 1];

	return distance ? stack - distance : 0;
}

static inline guint32 batch_start_line(const Kstrobe__V1__Lines *lines, guint32 line)
{
	return lines->n_start_line ? lines->start_line[line - 1] : 0;
}

Profile *batch_to_profile(const BatchMessage *batch);
