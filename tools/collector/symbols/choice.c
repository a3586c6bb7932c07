// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/choice.h"

GHashTable *company_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

/* By build id, an array of file ids. */
void company_add(GHashTable *company, const struct identity *identity)
{
	GPtrArray *files = g_hash_table_lookup(company, identity->build_id);

	if (!*identity->build_id)
		return;
	if (!files) {
		files = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(company, g_strdup(identity->build_id), files);
	}
	g_ptr_array_add(files, g_strdup(identity->file_id));
}

/* A host chooses its file's build id, so that file speaks for itself alone. */
static gboolean may_lend(const struct stored_file *file)
{
	return file->source != FROM_HOST && file->grade != GRADE_SUPPLEMENT;
}

static gboolean differ(const struct stored_file *a, const struct stored_file *b)
{
	return a->extent != b->extent || (a->code_hash && b->code_hash && a->code_hash != b->code_hash);
}

/* Whether @candidate could as well be of the file with @other_id, and not of the one that is sampled. */
static gboolean is_rival(const Build *build, const struct identity *sampled, const struct stored_file *own,
			 const struct stored_file *candidate, const char *other_id)
{
	const struct stored_file *other;

	if (!*sampled->file_id || !*other_id || g_str_equal(other_id, sampled->file_id))
		return FALSE;
	other = own ? build_find_file(build, other_id) : NULL;
	return !other || (differ(other, own) && !differ(other, candidate));
}

static gboolean is_beyond_doubt(const Build *build, const struct identity *sampled, const struct stored_file *own,
				const struct stored_file *candidate, const GPtrArray *company)
{
	if (own && own->code_hash && own->code_hash == candidate->code_hash)
		return TRUE;

	for (guint i = 0; i < build->files->len; i++) {
		const struct stored_file *other = &g_array_index(build->files, struct stored_file, i);

		if (may_lend(other) &&
		    (own ? differ(other, own) && !differ(other, candidate) : differ(other, candidate)))
			return FALSE;
	}
	for (guint i = 0; i < build->sightings->len; i++)
		if (is_rival(build, sampled, own, candidate,
			     g_array_index(build->sightings, struct sighting, i).identity.file_id))
			return FALSE;
	for (guint i = 0; company && i < company->len; i++)
		if (is_rival(build, sampled, own, candidate, company->pdata[i]))
			return FALSE;
	return TRUE;
}

gboolean choice_is_better(const struct stored_file *a, const struct stored_file *b)
{
	return a->grade != b->grade ? a->grade > b->grade : a->symbol_bytes > b->symbol_bytes;
}

static const struct stored_file *find_lender(const Build *build, const struct identity *sampled,
					     const GPtrArray *company, struct choice *choice)
{
	const struct stored_file *own = choice->own, *best = NULL;

	for (guint i = 0; i < build->files->len; i++) {
		const struct stored_file *file = &g_array_index(build->files, struct stored_file, i);

		if (file == own || !may_lend(file) || file->grade < GRADE_SYMBOLS || (own && differ(file, own)) ||
		    (best && !choice_is_better(file, best)))
			continue;
		if (is_beyond_doubt(build, sampled, own, file, company))
			best = file;
		else
			choice->is_ambiguous = TRUE;
	}
	return best;
}

/* A debug file lacks the names of the PLT, so a binary's own index is of use beside it. */
struct choice choice_make(const Build *build, const struct identity *sampled, GHashTable *company)
{
	struct choice choice = { .own = build_find_file(build, sampled->file_id) };
	const struct stored_file *own = choice.own && choice.own->grade >= GRADE_SYMBOLS ? choice.own : NULL;
	const struct stored_file *lender = NULL;
	gboolean own_leads;

	if (!own || own->grade < GRADE_COMPLETE)
		lender = find_lender(build, sampled, company ? g_hash_table_lookup(company, sampled->build_id) : NULL,
				     &choice);
	own_leads = own && (!lender || own->grade >= lender->grade);
	choice.files[0] = own_leads ? own : lender;
	choice.files[1] = own_leads ? lender : own;
	return choice;
}

gboolean choice_is_complete(const struct choice *choice)
{
	return choice->files[0] && choice->files[0]->grade == GRADE_COMPLETE;
}

gboolean choice_trusts_code(const struct choice *choice, const struct identity *sampled, const struct stored_file *file)
{
	if (g_str_equal(file->identity.file_id, sampled->file_id))
		return TRUE;
	return choice->files[0] && may_lend(file) && g_str_equal(file->identity.build_id, sampled->build_id) &&
	       !differ(file, choice->files[0]) && !(choice->own && differ(file, choice->own));
}

const char *choice_problem(const struct choice *choice)
{
	const struct stored_file *file = choice->files[0] ?: choice->own;

	if (choice->is_ambiguous && !choice_is_complete(choice))
		return "other files have the same build id; upload each of them";
	return file ? file->problem : "";
}
