// SPDX-License-Identifier: GPL-2.0
#include "tools/server/listings.h"

#include "daemon/annotate/annotation.h"
#include "daemon/annotate/function_choice.h"
#include "daemon/annotate/listing_json.h"
#include "lib/error.h"
#include "lib/format/json.h"
#include "lib/frame.h"

#define CONTEXT_LINES 12

/* The sum is made, so what fails from here on would fail again. */
static gboolean refuse(const GError *fault, GError **error)
{
	return http_fail(error, error_is_usage(fault) ? 400 : 404, "%s", fault->message);
}

static json_t *list_candidates(const Profile *profile, const char *typed)
{
	g_autoptr(GPtrArray) names = function_candidates(profile, typed);
	json_t *candidates = json_array();

	for (guint i = 0; i < names->len; i++)
		json_array_append_new(candidates, json_sprintf("%s%s", (const char *)names->pdata[i],
							       function_is_marked(typed) ? KERNEL_MARK_TEXT : ""));
	return candidates;
}

/* Only one binary is read, since a fleet may run many builds. A new time range may not have the one that is wanted. */
static json_t *describe(const GPtrArray *listings, const char *wanted, Profile *profile, Materials *materials)
{
	json_t *binaries = json_array();
	Listing *chosen = listings->pdata[0];

	for (guint i = 0; i < listings->len; i++) {
		json_t *head = listing_json_head(listings->pdata[i], profile);

		if (!g_strcmp0(json_string_value(json_object_get(head, "id")), wanted))
			chosen = listings->pdata[i];
		json_array_append_new(binaries, head);
	}
	annotation_fill(chosen, profile, materials, CONTEXT_LINES);
	return json_pack("{so so}", "binaries", binaries, "listing", listing_json(chosen, profile));
}

static gboolean annotate(const Presenter *presenter, Profile *profile, Materials *materials, Request *request,
			 GError **error)
{
	const char *typed = presenter->function;
	g_autoptr(GPtrArray) listings = NULL;
	g_autoptr(GError) fault = NULL;
	json_auto_t *candidates = NULL;
	const struct series *series;
	json_t *reply;

	annotation_name(profile, typed, materials);
	series = presenter_select_series(presenter, profile, &fault);
	if (!series)
		return refuse(fault, error);

	candidates = list_candidates(profile, typed);
	if (json_array_size(candidates) > 1)
		reply = json_pack("{s[] sn}", "binaries", "listing");
	else if ((listings = annotation_create(profile, series, presenter->measure, typed, &fault)))
		reply = describe(listings, request_parameter(request, "binary"), profile, materials);
	else
		return refuse(fault, error);

	json_object_set(reply, "candidates", candidates);
	json_object_update_new(reply, json_of_summary(profile, series));
	return request_reply_json(request, reply);
}

gboolean listings_serve(const Archive *archive, Request *request, GError **error)
{
	const char *function = request_parameter(request, "function");
	g_autoptr(Turn) turn = NULL;
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Materials) materials = NULL;

	if (!function || !*function)
		return error_usage(error, "function must name a function; /v1/query lists them");

	turn = turnstile_enter(archive->annotating);
	profile = reports_fetch(archive, request, &presenter, error);
	materials = profile ? archive->open_materials(archive, error) : NULL;
	return materials && annotate(&presenter, profile, materials, request, error);
}
