/* SPDX-License-Identifier: GPL-2.0 */
/* What a collector is asked to sum, so that a selection gives the same result on that sum as on all its batches. */
#pragma once

#include "kstrobe/v1/query.pb-c.h"
#include "lib/presenter.h"
#include "lib/protobuf.h"
#include "lib/query/time_range.h"

/* proto/kstrobe/v1/query.proto says what the fields mean. The caller may change them. */
typedef Kstrobe__V1__Wish Wish;

/* It lies in @pool, and points into @selection, whose offsets of time now count from the start of @range. */
Wish *wish_of_selection(MessagePool *pool, Selection *selection, struct time_range range, const char *run);

/* The same for all that a prepared presenter shows; but for a survey that drops frames, see wish_of_frames(). */
Wish *wish_of_presenter(MessagePool *pool, const Presenter *presenter, struct time_range range, const char *run);

/* The frames of the samples that @wish, a survey's, is about, with no more labels than choosing those takes. */
Wish *wish_of_frames(MessagePool *pool, const Wish *wish);

void wish_add_key(MessagePool *pool, Wish *wish, const char *key);

/* For schemas that will apply to the sum. Frames that they need are no longer dropped. @schemas may be NULL. */
void wish_add_schemas(MessagePool *pool, Wish *wish, const GPtrArray *schemas);

gboolean wish_keeps(const Wish *wish, const char *key);
gboolean wish_only_tests(const Wish *wish, const char *key);
gboolean wish_tags(const Wish *wish, const char *key);

/* Whether it names a series of snapshots, or their profiler. Only then are they read, since no rollup has them. */
gboolean wish_takes_snapshots(const Wish *wish);

/* Whether samples with these labels `run` and `started_by` count. */
gboolean wish_takes_run(const Wish *wish, const char *run, const char *started_by);

/* Leaves @sum, which was made for @wish, as selection_read_files() would. */
void wish_finish(const Wish *wish, Selection *selection, Profile *sum);

/* Why @sum has no series. */
const char *wish_explain_nothing(const Wish *wish, const Profile *sum);

/* A Sum message. */
GBytes *wish_pack_sum(const Profile *sum);
Profile *wish_unpack_sum(GBytes *bytes, GError **error);
