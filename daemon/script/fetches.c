// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/fetches.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "daemon/probes/arguments.h"

#define WORD_BYTES 8
#define NAME_BYTES 16

#define TOO_FREE                                                                                             \
	"memory is read as the probe fires, so an address must be an argument, a field, retval, kaddr() or " \
	"@map[tid], "                                                                                        \
	"plus a constant, through at most two pointers"

#define refuse(fetcher, node, error, ...) script_refuse((fetcher)->script, (node)->place, error, __VA_ARGS__)

struct route {
	struct kstrobe_fetch fetch;
	gboolean is_kernel;		      /* the memory that its value points at */
	const struct tracepoint_field *array; /* if it stands for a place in this, at the fetch's first offset */
	gboolean is_address;		      /* memory is read through its value */
	guint depth;
};

static gboolean find_kernel_address(const struct fetcher *fetcher, const ScriptNode *node, guint64 *address,
				    GError **error)
{
	const char *name = node->children[0]->text;
	FILE *symbols = fopen("/proc/kallsyms", "re");
	g_autofree char *line = NULL;
	size_t size = 0;

	*address = 0;
	while (symbols && !*address && getline(&line, &size, symbols) > 0) {
		char *rest;
		guint64 found = g_ascii_strtoull(line, &rest, 16);

		rest[strcspn(rest, "\t\n")] = 0;
		if (strlen(rest) > 3 && g_str_equal(rest + 3, name))
			*address = found;
	}
	if (symbols)
		fclose(symbols);
	return *address || refuse(fetcher, node, error, "/proc/kallsyms shows no address for %s", name);
}

/* In the unified hierarchy, a cgroup's id is its folder's inode number. */
static gboolean find_cgroup(const struct fetcher *fetcher, const ScriptNode *node, guint64 *id, GError **error)
{
	const char *path = node->children[0]->text;
	struct statfs file_system;
	struct stat status;

	if (stat(path, &status) || statfs(path, &file_system))
		return refuse(fetcher, node, error, "cannot find the cgroup %s: %s", path, g_strerror(errno));
	*id = status.st_ino;
	return (file_system.f_type == CGROUP2_SUPER_MAGIC && S_ISDIR(status.st_mode)) ||
	       refuse(fetcher, node, error, "%s is no cgroup of version 2", path);
}

gboolean fetches_find_constant(const struct fetcher *fetcher, const ScriptNode *node, guint64 *number, GError **error)
{
	if (node->kind == NODE_CGROUPID)
		return find_cgroup(fetcher, node, number, error);
	if (node->kind == NODE_CPID && !fetcher->child)
		return refuse(fetcher, node, error, "cpid is the pid of the command of -c, and there is none");
	if (node->kind == NODE_KADDR) {
		/* The node remembers, since the list is slow to read. */
		if (!node->number && !find_kernel_address(fetcher, node, &((ScriptNode *)node)->number, error))
			return FALSE;
	} else if (node->kind != NODE_NUMBER && node->kind != NODE_CPID) {
		return FALSE;
	}
	*number = node->kind == NODE_CPID ? (guint64)fetcher->child : node->number;
	return TRUE;
}

static gboolean has_kernel_pointers(const struct script_point *point, const Site *site)
{
	if (point->provider == PROVIDER_TRACEPOINT)
		return !g_str_has_suffix(site ? site->group : point->parts[0], "syscalls");
	return point->provider < PROVIDER_UPROBE;
}

struct store_search {
	guint64 map;
	const ScriptNode *found;
};

static gboolean is_store(const ScriptNode *node, void *data)
{
	struct store_search *search = data;

	search->found = node;
	return node->kind == NODE_ASSIGN && node->children[0]->kind == NODE_MAP &&
	       node->children[0]->number == search->map && node->children[1]->kind != NODE_NUMBER;
}

/* Whose memory the addresses in a map are of, by the first action that puts one there. */
static gboolean holds_kernel_pointers(const Script *script, guint64 map)
{
	struct store_search search = { .map = map };

	for (guint i = 0; i < script->actions->len; i++) {
		const ScriptAction *action = script->actions->pdata[i];
		enum script_node_kind kind;

		if (!script_action_any(action, is_store, &search))
			continue;
		kind = search.found->children[1]->kind;
		return kind == NODE_KPTR ||
		       (kind != NODE_UPTR && has_kernel_pointers(script_point_at(action, 0), NULL));
	}
	return FALSE;
}

static gboolean route_slot(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error)
{
	struct slots *slots = fetcher->slots;
	guint slot = 0;

	if (node->count != 1 || node->children[0]->kind != NODE_TID)
		return refuse(fetcher, node, error, TOO_FREE);
	while (slot < slots->count && slots->maps[slot] != node->number)
		slot++;
	if (slot == KSTROBE_THREAD_SLOTS)
		return refuse(fetcher, node, error, "memory can be read through %d maps", KSTROBE_THREAD_SLOTS);

	slots->maps[slot] = node->number;
	slots->count = MAX(slots->count, slot + 1);
	route->fetch.base = KSTROBE_BASE_SLOT;
	route->fetch.index = slot;
	route->is_kernel = holds_kernel_pointers(fetcher->script, node->number);
	return TRUE;
}

static gboolean route_site(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error)
{
	const struct place *place = fetcher->place;
	enum script_provider provider = place->point->provider;
	gboolean at_return = provider == PROVIDER_KRETPROBE || provider == PROVIDER_URETPROBE;
	g_autoptr(GError) fault = NULL;

	if (node->kind == NODE_FIELD) {
		const struct tracepoint_field *field = tracepoint_format_find(place->format, node->text);

		if (field->count && !field->is_string)
			route->array = field;
		else
			tracepoint_field_fetch(field, 0, &route->fetch, &fault);
	} else if (node->kind == NODE_REGISTER) {
		if (provider <= PROVIDER_TRACEPOINT)
			return refuse(fetcher, node, error, "only probes of functions and usdt have registers");
		site_fetch_register(place->site, node->children[0]->text, &route->fetch, &fault);
	} else if (node->kind == NODE_RETVAL) {
		if (!at_return)
			return refuse(fetcher, node, error, "only kretprobe and uretprobe have retval");
		site_fetch_return_value(place->site, &route->fetch, &fault);
	} else {
		if (at_return || provider <= PROVIDER_TRACEPOINT)
			return refuse(fetcher, node, error, "only kprobe, uprobe and usdt have %s", node->text);
		site_fetch_argument(place->site, node->number, &route->fetch, &fault);
	}
	return !fault || refuse(fetcher, node, error, "%s", fault->message);
}

static gboolean follow(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error);

/* Whether an offset can be added to it. A narrower number would wrap where the script's does not. */
static gboolean is_word(const struct fetcher *fetcher, const struct route *route)
{
	const Site *site = fetcher->place->site;

	return route->fetch.bytes == WORD_BYTES || (route->fetch.bytes == 4 && route->is_address && site &&
						    site->file && site->file->machine == KSTROBE_MACHINE_X86_32);
}

static gboolean route_sum(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error)
{
	gboolean is_swapped = node->sign == OPERATOR_ADD && node->children[0]->kind == NODE_NUMBER;
	const ScriptNode *base = node->children[is_swapped], *step = node->children[!is_swapped];
	struct kstrobe_fetch *fetch = &route->fetch;

	if ((node->sign != OPERATOR_ADD && node->sign != OPERATOR_SUBTRACT) || step->kind != NODE_NUMBER)
		return refuse(fetcher, node, error, TOO_FREE);
	if (!follow(fetcher, base, route, error))
		return FALSE;
	if (!is_word(fetcher, route))
		return refuse(fetcher, node, error, TOO_FREE);

	fetch->offsets[fetch->loads] =
		(gint64)script_operate(node->sign, fetch->offsets[fetch->loads], step->number * node->number, FALSE);
	return TRUE;
}

static void cut(struct kstrobe_fetch *fetch, guint bytes, gboolean is_signed)
{
	fetch->bytes = bytes;
	fetch->flags &= ~KSTROBE_FETCH_SIGNED;
	fetch->flags |= is_signed && bytes < WORD_BYTES ? KSTROBE_FETCH_SIGNED : 0;
}

static gboolean route_cast(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error)
{
	if (!follow(fetcher, node->children[0], route, error))
		return FALSE;
	if (node->number == WORD_BYTES)
		return TRUE;
	if (route->array || node->number > route->fetch.bytes)
		return refuse(fetcher, node, error, TOO_FREE);
	cut(&route->fetch, node->number, node->type.is_signed);
	return TRUE;
}

static gboolean route_element(const struct fetcher *fetcher, const ScriptNode *node, struct route *route,
			      GError **error)
{
	const struct tracepoint_field *array = g_steal_pointer(&route->array);
	guint64 bytes = array->bytes / array->count, offset = route->fetch.offsets[0];
	g_autoptr(GError) fault = NULL;

	if (node->kind != NODE_LOAD || node->number != bytes || offset % bytes || offset >= array->bytes)
		return refuse(fetcher, node, error, "%s is read by an index from 0 to %u", array->name,
			      array->count - 1);
	return tracepoint_field_fetch(array, offset / bytes, &route->fetch, &fault) ||
	       refuse(fetcher, node, error, "%s", fault->message);
}

static guint string_bytes(const struct fetcher *fetcher, const ScriptNode *node)
{
	if (node->kind == NODE_JOIN)
		return KSTROBE_MAX_STRING_BYTES;
	if (node->count > 1 && node->children[1]->kind == NODE_NUMBER)
		return MIN(node->children[1]->number, KSTROBE_MAX_STRING_BYTES - 1) + 1;
	return fetcher->string_bytes;
}

static gboolean route_memory(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error)
{
	struct kstrobe_fetch *fetch = &route->fetch;
	gboolean is_address = route->is_address;

	route->is_address = TRUE;
	if (!follow(fetcher, node->children[0], route, error))
		return FALSE;
	if (route->array)
		return route_element(fetcher, node, route, error);
	if (fetch->type != KSTROBE_VALUE_NUMBER)
		return node->count == 1 || refuse(fetcher, node, error, TOO_FREE);
	if (!is_word(fetcher, route) || (node->kind == NODE_LOAD && fetch->loads == KSTROBE_MAX_LOADS))
		return refuse(fetcher, node, error, TOO_FREE);
	if (fetch->loads && route->is_kernel != !!(fetch->flags & KSTROBE_FETCH_KERNEL))
		return refuse(fetcher, node, error,
			      "one address cannot lead through both the kernel's memory and a process's");

	route->is_address = is_address;
	fetch->flags |= route->is_kernel ? KSTROBE_FETCH_KERNEL : 0;
	if (node->kind == NODE_LOAD) {
		fetch->loads++;
		cut(fetch, node->number, node->type.is_signed);
	} else {
		fetch->type = node->kind == NODE_STR ? KSTROBE_VALUE_STRING : KSTROBE_VALUE_STRINGS;
		fetch->flags &= ~KSTROBE_FETCH_SIGNED;
		fetch->bytes = MAX(2, string_bytes(fetcher, node));
	}
	return TRUE;
}

static gboolean follow(const struct fetcher *fetcher, const ScriptNode *node, struct route *route, GError **error)
{
	static const guint8 bases[] = { [NODE_PID] = KSTROBE_BASE_PID,
					[NODE_TID] = KSTROBE_BASE_TID,
					[NODE_UID] = KSTROBE_BASE_UID,
					[NODE_GID] = KSTROBE_BASE_GID,
					[NODE_CGROUP] = KSTROBE_BASE_CGROUP };
	const struct script_variable *variable;
	guint64 constant = 0;

	if (++route->depth > SCRIPT_MAX_NESTING)
		return refuse(fetcher, node, error, TOO_FREE);
	if (fetches_find_constant(fetcher, node, &constant, error)) {
		route->fetch.offsets[0] = (gint64)constant;
		route->is_kernel |= node->kind == NODE_KADDR;
		return TRUE;
	}

	switch (node->kind) {
	case NODE_PID ... NODE_CGROUP:
		route->fetch.base = bases[node->kind];
		return TRUE;
	case NODE_COMM:
		route->fetch =
			(struct kstrobe_fetch){ KSTROBE_BASE_NAME, .type = KSTROBE_VALUE_STRING, .bytes = NAME_BYTES };
		return TRUE;
	case NODE_ARGUMENT:
	case NODE_RETVAL:
	case NODE_REGISTER:
	case NODE_FIELD:
		return route_site(fetcher, node, route, error);
	case NODE_VARIABLE:
		variable = script_variable_of(fetcher->place->action, node);
		if (variable->assignments > 1)
			return refuse(fetcher, node, error,
				      "memory is read as the probe fires, so %s may be set only once", variable->name);
		return follow(fetcher, variable->value, route, error);
	case NODE_MAP:
		return route_slot(fetcher, node, route, error);
	case NODE_BINARY:
		return route_sum(fetcher, node, route, error);
	case NODE_CAST:
		return route_cast(fetcher, node, route, error);
	case NODE_KPTR:
	case NODE_UPTR:
		if (!follow(fetcher, node->children[0], route, error))
			return FALSE;
		route->is_kernel = node->kind == NODE_KPTR;
		return TRUE;
	case NODE_LOAD ... NODE_JOIN:
		return route_memory(fetcher, node, route, error);
	default:
		return refuse(fetcher, node, error, TOO_FREE);
	}
}

gboolean fetches_compile(const struct fetcher *fetcher, const ScriptNode *node, struct kstrobe_fetch *fetch,
			 GError **error)
{
	struct route route = { .fetch.bytes = WORD_BYTES,
			       .is_kernel = has_kernel_pointers(fetcher->place->point, fetcher->place->site) };

	if (!follow(fetcher, node, &route, error))
		return FALSE;
	*fetch = route.fetch;
	return !route.array ||
	       refuse(fetcher, node, error, "%s is an array, and is read by a constant index", route.array->name);
}
