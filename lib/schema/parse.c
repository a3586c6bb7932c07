// SPDX-License-Identifier: GPL-2.0
/* A rule is cut into clauses at its keywords, and the query language reads the conditions in them. */
#include <string.h>

#include "lib/error.h"
#include "lib/schema/schema.h"

#define QUOTED "\"(?:[^\"\\\\]|\\\\.)*+\"|'(?:[^'\\\\]|\\\\.)*+'"
#define WORD   "[^\\s\"'()=]++"

#define PLACE_SUFFIX ".at"

/* Of a line that is no rule. */
#define SHOWN_CHARACTERS 40

/* The first are the roles. */
enum clause {
	CLAUSE_WHERE = ROLE_COUNT,
	CLAUSE_TO,
	CLAUSE_HEAD, /* what follows the action */
	CLAUSE_COUNT
};

static const char *const keywords[] = { "at", "called-by", "under", "calling", "above", "where", "to", NULL };
static const char *const actions[] = { "tag", "remove", "fold", "rename", NULL };

struct rule_text {
	const char *place; /* such as "my.schema:3" */
	int action;
	char *clauses[CLAUSE_COUNT];
};

static int find_word(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (!g_ascii_strcasecmp(words[i], word))
			return i;
	return -1;
}

static gboolean split(struct rule_text *rule, const char *text, GError **error)
{
	g_autoptr(GRegex) tokens = g_regex_new(QUOTED "|[()]|" WORD, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int clause = CLAUSE_HEAD, depth = 0, first, start = -1, end = 0;
	g_autofree char *action =
		g_regex_match(tokens, text, 0, &match) ? g_match_info_fetch(match, 0) : g_strdup(text);

	rule->action = g_str_has_prefix(text, action) ? find_word(actions, action) : -1;
	if (rule->action < 0) {
		g_autofree char *shown = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), SHOWN_CHARACTERS));

		return error_usage(error, "%s: a rule begins with tag, remove, fold or rename, not '%s'", rule->place,
				   shown);
	}

	for (first = (int)strlen(action); g_match_info_next(match, NULL);) {
		g_autofree char *token = g_match_info_fetch(match, 0);
		int next = depth ? -1 : find_word(keywords, token);

		depth += (*token == '(') - (*token == ')');
		if (depth < 0)
			return error_usage(error, "%s: a ')' closes no '('; remove it", rule->place);
		if (next < 0)
			continue;
		if (next == clause || rule->clauses[next])
			return error_usage(error, "%s: '%s' comes twice; as a name, it needs quotes", rule->place,
					   token);

		g_match_info_fetch_pos(match, 0, &start, &end);
		rule->clauses[clause] = g_strstrip(g_strndup(text + first, start - first));
		clause = next;
		first = end;
	}
	rule->clauses[clause] = g_strstrip(g_strdup(text + first));
	return TRUE;
}

static char *unquote(const char *word)
{
	GString *text = g_string_new(NULL);
	char quote = *word == '"' || *word == '\'' ? *word++ : '\0';

	for (; *word != quote; word++) {
		word += quote && *word == '\\' && (word[1] == '\\' || word[1] == quote);
		g_string_append_c(text, *word);
	}
	return g_string_free(text, FALSE);
}

static GStrv find_groups(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

/* Whether a query that names @key means the label. */
static gboolean is_label_key(const char *key)
{
	g_autoptr(Query) query = query_create();

	return query_add_keys(query, "", key, NULL) &&
	       g_array_index(query->keys, struct query_key, 0).field == FIELD_LABEL;
}

static gboolean read_tag(const struct rule_text *text, struct schema_rule *rule, GError **error)
{
	g_auto(GStrv) parts = find_groups("^([\\w.-]+)\\s*=\\s*(" QUOTED "|" WORD ")$", text->clauses[CLAUSE_HEAD]);

	if (!parts || (!text->clauses[ROLE_SELF] && !text->clauses[CLAUSE_WHERE]))
		return error_usage(error, "%s: write `tag KEY = VALUE where CONDITION` or `tag KEY = VALUE at FRAME`",
				   text->place);
	if (!is_label_key(parts[1]))
		return error_usage(error, "%s: %s is a word of the query language; give the tag another key",
				   text->place, parts[1]);
	rule->key = g_strdup(parts[1]);
	rule->place_key = text->clauses[ROLE_SELF] ? g_strconcat(rule->key, PLACE_SUFFIX, NULL) : NULL;
	rule->text = unquote(parts[2]);
	return TRUE;
}

static gboolean read_new_name(const struct rule_text *text, struct schema_rule *rule, GError **error)
{
	g_auto(GStrv) parts = find_groups("^(?:" QUOTED "|" WORD ")$", text->clauses[CLAUSE_TO] ?: "");

	rule->text = parts ? unquote(parts[0]) : NULL;
	return (rule->text && *rule->text) ||
	       error_usage(error, "%s: write `rename FRAME to NAME`, with quotes if the name has spaces or signs",
			   text->place);
}

static gboolean read_condition(const char *place, const char *text, gboolean is_frame, Query **query, GError **error)
{
	g_autofree char *whole = is_frame ? g_strdup_printf("frame(%s)", text) : g_strdup(text);

	*query = query_create();
	if (!query_add_where(*query, place, whole, error))
		return FALSE;
	if (is_frame && ((*query)->where->kind != QUERY_STACK || (*query)->where->children->len != 1))
		return error_usage(error, "%s: '%s' is not a condition on one frame", place, text);
	return !query_uses(*query, FIELD_TIME, FIELD_TIME) ||
	       error_usage(error, "%s: a schema cannot test time", place);
}

static gboolean read_rule(struct rule_text *text, struct schema_rule *rule, GError **error)
{
	rule->action = text->action;
	if (rule->action != RULE_RENAME && text->clauses[CLAUSE_TO])
		return error_usage(error, "%s: only rename takes 'to'; as a name, it needs quotes", text->place);
	if (rule->action != RULE_TAG && text->clauses[ROLE_SELF])
		return error_usage(error, "%s: only tag takes 'at'; as a name, it needs quotes", text->place);
	if ((rule->action == RULE_TAG && !read_tag(text, rule, error)) ||
	    (rule->action == RULE_RENAME && !read_new_name(text, rule, error)))
		return FALSE;
	if (rule->action != RULE_TAG)
		text->clauses[ROLE_SELF] = g_steal_pointer(&text->clauses[CLAUSE_HEAD]);

	for (int role = 0; role < ROLE_COUNT; role++) {
		if (text->clauses[role] && !text->clauses[ROLE_SELF])
			return error_usage(error, "%s: '%s' needs a frame, named with 'at'", text->place,
					   keywords[role]);
		if (text->clauses[role] &&
		    !read_condition(text->place, text->clauses[role], TRUE, &rule->frames[role], error))
			return FALSE;
	}
	return !text->clauses[CLAUSE_WHERE] ||
	       read_condition(text->place, text->clauses[CLAUSE_WHERE], FALSE, &rule->where, error);
}

static gboolean add_rule(Schema *schema, const char *name, guint line, const char *text, GError **error)
{
	g_autofree char *place = g_strdup_printf("%s:%u", name, line);
	struct rule_text parts = { .place = place };
	gboolean is_read;

	if (schema->rules->len == SCHEMA_MAX_RULES)
		return error_usage(error, "%s: a schema may have at most %d rules", place, SCHEMA_MAX_RULES);
	if (strlen(text) > QUERY_MAX_BYTES)
		return error_usage(error, "%s: a rule may have at most %d bytes", place, QUERY_MAX_BYTES);

	g_array_set_size(schema->rules, schema->rules->len + 1);
	is_read = split(&parts, text, error) &&
		  read_rule(&parts, &g_array_index(schema->rules, struct schema_rule, schema->rules->len - 1), error);
	for (int i = 0; i < CLAUSE_COUNT; i++)
		g_free(parts.clauses[i]);
	return is_read;
}

static void clear_rule(void *data)
{
	struct schema_rule *rule = data;

	for (int role = 0; role < ROLE_COUNT; role++)
		g_clear_pointer(&rule->frames[role], query_destroy);
	g_clear_pointer(&rule->where, query_destroy);
	g_free(rule->key);
	g_free(rule->place_key);
	g_free(rule->text);
}

static char *without_comment(const char *line)
{
	g_auto(GStrv) parts = find_groups("^((?:" QUOTED "|[^#]|(?<=\\S)#)*+)", line);

	return g_strstrip(g_strdup(parts ? parts[0] : line));
}

static gboolean begins_rule(const char *line)
{
	g_autofree char *word = g_strndup(line, strcspn(line, " \t"));

	return find_word(actions, word) >= 0;
}

Schema *schema_parse(const char *name, const char *text, GError **error)
{
	g_autoptr(Schema) schema = g_new(Schema, 1);
	g_auto(GStrv) lines = g_regex_split_simple("\r\n|[\r\n]", text, G_REGEX_RAW, 0);
	g_autoptr(GString) rule = g_string_new(NULL);
	guint first_line = 0;

	schema->name = g_strdup(name);
	schema->text = g_strdup(text);
	schema->rules = g_array_new(FALSE, TRUE, sizeof(struct schema_rule));
	g_array_set_clear_func(schema->rules, clear_rule);
	if (!g_utf8_validate(text, -1, NULL)) {
		error_usage(error, "%s is not UTF-8", name);
		return NULL;
	}

	for (guint i = 0; lines[i]; i++) {
		g_autofree char *line = without_comment(lines[i]);

		if (!*line)
			continue;
		/* An indented line goes on with the rule before it. */
		if (rule->len && (!g_ascii_isspace(*lines[i]) || begins_rule(line))) {
			if (!add_rule(schema, name, first_line, rule->str, error))
				return NULL;
			g_string_truncate(rule, 0);
		}
		first_line = rule->len ? first_line : i + 1;
		g_string_append_printf(rule, "%s%s", rule->len ? " " : "", line);
	}
	return !rule->len || add_rule(schema, name, first_line, rule->str, error) ? g_steal_pointer(&schema) : NULL;
}

void schema_destroy(Schema *schema)
{
	g_array_unref(schema->rules);
	g_free(schema->name);
	g_free(schema->text);
	g_free(schema);
}
