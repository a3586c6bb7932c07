// SPDX-License-Identifier: GPL-2.0
#include "lib/query/known_keys.h"

#include "lib/query/match.h"

/* Of the labels that a message lists. */
#define MAX_LISTED 100

enum holdings {
	HOLDS_TEXT = 1 << 0,
	HOLDS_NUMBERS = 1 << 1,
};

struct checker {
	Query *query;
	Profile *profile;
	gboolean more_follows;
	gboolean only_notes;
	guint8 *holdings; /* by a key's string id */
	GString *list;	  /* of all keys */
};

static void survey(struct checker *checker)
{
	const Profile *profile = checker->profile;
	guint listed = 0;

	for (int field = FIELD_FUNCTION; field <= FIELD_KIND; field++)
		g_string_append_printf(checker->list, "%s%s", checker->list->len ? ", " : "", query_field_name(field));
	if (profile->start_unix_ns || profile_find_string(profile, LABEL_TIME))
		g_string_append_printf(checker->list, ", %s", query_field_name(FIELD_TIME));

	for (guint32 id = 1; id <= intern_count(profile->label_sets); id++) {
		gsize count;
		const struct label *labels = profile_label_set(profile, id, &count);

		for (gsize i = 0; i < count; i++) {
			const char *key = profile_string(profile, labels[i].key);

			if (!checker->holdings[labels[i].key] && !g_str_equal(key, LABEL_TIME) && listed++ < MAX_LISTED)
				g_string_append_printf(checker->list, ", %s", key);
			checker->holdings[labels[i].key] |=
				labels[i].text == LABEL_IS_NUMBER ? HOLDS_NUMBERS : HOLDS_TEXT;
		}
	}
	if (listed > MAX_LISTED)
		g_string_append_printf(checker->list, " and %u more", listed - MAX_LISTED);
}

static guint holdings_of(const struct checker *checker, const char *key)
{
	guint32 id = profile_find_string(checker->profile, key);

	return id ? checker->holdings[id] : 0;
}

static G_GNUC_PRINTF(4, 5) gboolean
	complain(const struct checker *checker, struct query_span span, GError **error, const char *format, ...)
{
	g_autofree char *message = NULL, *placed = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!checker->only_notes)
		return query_fail(checker->query, span, error, "%s", message);

	placed = g_strdup_printf("%s: %s", span.source->name, message);
	profile_add_notice(checker->profile, placed);
	return TRUE;
}

static gboolean check_presence(const struct checker *checker, enum query_field field, struct query_word key,
			       gboolean may_lack, GError **error)
{
	g_autofree char *message = NULL;

	if (field >= FIELD_FUNCTION || holdings_of(checker, field == FIELD_TIME ? LABEL_TIME : key.text))
		return TRUE;

	if (field == FIELD_TIME)
		message = g_strdup_printf("the input states no time; its keys are %s", checker->list->str);
	else
		message = g_strdup_printf("no sample has a label '%s'; the keys here are %s", key.text,
					  checker->list->str);
	if (checker->only_notes || (!may_lack && !checker->more_follows))
		return complain(checker, key.span, error, "%s", message);
	profile_add_notice(checker->profile, message);
	return TRUE;
}

static gboolean check_comparison(const struct checker *checker, const struct query_comparison *comparison,
				 GError **error)
{
	struct query_word key = comparison->key;
	guint holdings = comparison->field == FIELD_LABEL ? holdings_of(checker, key.text) : 0;

	if (holdings == HOLDS_TEXT && comparison->test >= TEST_LESS)
		return complain(checker, key.span, error, "%s is text; compare it with ==, !=, =~ or !~", key.text);
	if (holdings == HOLDS_NUMBERS && comparison->test == TEST_EQUAL && !comparison->has_number)
		return complain(checker, comparison->value.span, error,
				"%s is a whole number; compare it with one, such as 12, 1.5ms or 4KiB", key.text);
	return check_presence(checker, comparison->field, key, comparison->test == TEST_EXISTS, error);
}

static gboolean check_key(const struct checker *checker, const struct query_key *key, GError **error)
{
	if (key->field == FIELD_LABEL && key->width && holdings_of(checker, key->key.text) == HOLDS_TEXT)
		return complain(checker, key->key.span, error, "%s is text, which has no buckets; leave out the width",
				key->key.text);
	return check_presence(checker, key->field, key->key, FALSE, error);
}

static gboolean has_source_files(const Profile *profile)
{
	for (guint32 id = 1; id <= intern_count(profile->functions); id++)
		if (profile_function(profile, id)->file)
			return TRUE;
	return FALSE;
}

static gboolean had_samples(const Profile *profile)
{
	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		if (series->entries->len || series->left_out.weight || series->left_out.samples)
			return TRUE;
	}
	return FALSE;
}

static gboolean check_labels(struct checker checker, GError **error)
{
	g_autofree guint8 *holdings = g_new0(guint8, intern_count(checker.profile->strings) + 1);
	g_autoptr(GString) list = g_string_new(NULL);
	const Query *query = checker.query;

	if (!query_uses(query, FIELD_LABEL, FIELD_TIME))
		return TRUE;

	checker.holdings = holdings;
	checker.list = list;
	survey(&checker);
	for (guint i = 0; i < query->comparisons->len; i++)
		if (!check_comparison(&checker, query->comparisons->pdata[i], error))
			return FALSE;
	for (guint i = 0; i < query->keys->len; i++)
		if (!check_key(&checker, &g_array_index(query->keys, struct query_key, i), error))
			return FALSE;
	return TRUE;
}

gboolean known_keys_check(Query *query, Profile *profile, gboolean more_follows, GError **error)
{
	if (!had_samples(profile))
		return TRUE;
	if (query_uses(query, FIELD_FILE, FIELD_LINE) && !has_source_files(profile))
		profile_add_notice(profile, "no frame here has a file or line; they come from debug information, and "
					    "folded stacks have none");
	if (query_uses(query, FIELD_BINARY, FIELD_BINARY) && !intern_count(profile->binaries))
		profile_add_notice(profile, "no frame here has a binary; folded stacks name none");
	return check_labels((struct checker){ .query = query, .profile = profile, .more_follows = more_follows },
			    error);
}

void known_keys_note(Query *query, Profile *profile)
{
	if (had_samples(profile))
		check_labels((struct checker){ .query = query, .profile = profile, .only_notes = TRUE }, NULL);
}
