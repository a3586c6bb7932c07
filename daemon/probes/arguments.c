// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/arguments.h"

#include <string.h>

#include "lib/error.h"

#ifdef __x86_64__
#define KERNEL_MACHINE KSTROBE_MACHINE_X86_64
#else
#define KERNEL_MACHINE KSTROBE_MACHINE_ARM64
#endif

#define MAX_ARGUMENTS 32
#define ARM64_SP      31

/* Registers are DWARF numbers. */
static const struct convention {
	guint8 registers[8], register_count;
	guint8 stack_pointer, word_bytes;
	guint8 first_offset; /* of the arguments on the stack */
} conventions[] = {
	[KSTROBE_MACHINE_X86_64] = { { 5, 4, 1, 2, 8, 9 }, 6, 7, 8, 8 },
	[KSTROBE_MACHINE_X86_32] = { {}, 0, 4, 4, 4 },
	[KSTROBE_MACHINE_ARM64] = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, ARM64_SP, 8, 0 },
};

/* The names of 64, 32, 16 and 8 bits. */
static const struct {
	const char *names[4];
	guint8 number_64, number_32;
} x86_registers[] = {
	{ { "rax", "eax", "ax", "al" }, 0, 0 },	 { { "rdx", "edx", "dx", "dl" }, 1, 2 },
	{ { "rcx", "ecx", "cx", "cl" }, 2, 1 },	 { { "rbx", "ebx", "bx", "bl" }, 3, 3 },
	{ { "rsi", "esi", "si", "sil" }, 4, 6 }, { { "rdi", "edi", "di", "dil" }, 5, 7 },
	{ { "rbp", "ebp", "bp", "bpl" }, 6, 5 }, { { "rsp", "esp", "sp", "spl" }, 7, 4 },
};

static guint machine_of(const Site *site)
{
	return site->file ? site->file->machine : KERNEL_MACHINE;
}

static struct kstrobe_fetch from_register(const Site *site, guint number)
{
	return (struct kstrobe_fetch){ .base = KSTROBE_BASE_REGISTER,
				       .index = number,
				       .bytes = conventions[machine_of(site)].word_bytes };
}

/* Of a name such as r8d or x30: one of @prefixes, a number in the range, and at most one of @suffixes. */
static int find_numbered(const char *name, const char *prefixes, guint first, guint last, const char *suffixes)
{
	guint64 number;
	char *end;

	if (!*name || !strchr(prefixes, *name) || !g_ascii_isdigit(name[1]))
		return -1;
	number = g_ascii_strtoull(name + 1, &end, 10);
	return number >= first && number <= last && (!*end || (!end[1] && strchr(suffixes, *end))) ? (int)number : -1;
}

static int find_register(guint machine, const char *name)
{
	if (machine == KSTROBE_MACHINE_ARM64)
		return g_str_equal(name, "sp") ? ARM64_SP : find_numbered(name, "xwr", 0, 30, "");

	for (gsize i = 0; i < G_N_ELEMENTS(x86_registers); i++)
		for (gsize j = 0; j < G_N_ELEMENTS(x86_registers[i].names); j++)
			if (g_str_equal(name, x86_registers[i].names[j]))
				return machine == KSTROBE_MACHINE_X86_64 ? x86_registers[i].number_64
									 : x86_registers[i].number_32;
	return machine == KSTROBE_MACHINE_X86_64 ? find_numbered(name, "r", 8, 15, "dwb") : -1;
}

gboolean site_fetch_register(const Site *site, const char *name, struct kstrobe_fetch *fetch, GError **error)
{
	int number = find_register(machine_of(site), name);

	if (site->kind == SITE_TRACEPOINT)
		return error_usage(error, "a tracepoint has no registers");
	if (g_strv_contains((const char *const[]){ "ip", "rip", "pc", NULL }, name))
		*fetch = (struct kstrobe_fetch){ .base = KSTROBE_BASE_ADDRESS, .bytes = 8 };
	else if (number >= 0)
		*fetch = from_register(site, number);
	else
		return error_usage(error, "there is no register '%s'", name);
	return TRUE;
}

/* Each is SIZE@OPERAND. Spaces are between them, and on arm64 within brackets too. */
static GStrv split_arguments(const Site *site)
{
	g_autofree char *text = g_strstrip(g_strdup(site->arguments ?: ""));

	return *text ? g_regex_split_simple("(?<!,) +", text, G_REGEX_RAW, 0) : g_new0(char *, 1);
}

guint site_count_arguments(const Site *site)
{
	g_auto(GStrv) arguments = split_arguments(site);

	return g_strv_length(arguments);
}

static gboolean parse_number(const char *text, __s64 *number)
{
	char *end;

	*number = (__s64)g_ascii_strtoull(text, &end, 0);
	return !*end;
}

/* In memory: OFFSET(%REGISTER) or [REGISTER, OFFSET]. An offset from %rip is the indexer's, from the probed address. */
static gboolean parse_operand(const Site *site, char *text, struct kstrobe_fetch *fetch)
{
	char *rest = text, *name, *offset;

	if (*text == '$' || (!strchr(text, '(') && (g_ascii_isdigit(*text) || *text == '-')))
		return parse_number(text + (*text == '$'), &fetch->offsets[0]);
	if (g_str_equal(text, "xzr") || g_str_equal(text, "wzr"))
		return TRUE;
	if (!strpbrk(text, "(["))
		return site_fetch_register(site, text + (*text == '%'), fetch, NULL);

	offset = strsep(&rest, "([");
	name = strsep(&rest, ")]");
	if (!rest || *rest)
		return FALSE;
	if (machine_of(site) == KSTROBE_MACHINE_ARM64) {
		offset = name;
		name = strsep(&offset, ",");
	}
	if (!site_fetch_register(site, name + (*name == '%'), fetch, NULL))
		return FALSE;
	fetch->loads = 1;
	return !offset || parse_number(offset, &fetch->offsets[0]);
}

static gboolean fetch_of_usdt(const Site *site, guint index, struct kstrobe_fetch *fetch, GError **error)
{
	g_auto(GStrv) arguments = split_arguments(site);
	g_autofree char *operand = NULL;
	gint64 size;
	char *end;

	if (index >= g_strv_length(arguments))
		return error_usage(error, "%s:%s has %u arguments, and so no arg%u", site->group, site->name,
				   g_strv_length(arguments), index);
	size = g_ascii_strtoll(arguments[index], &end, 10);
	operand = g_strdup(end + (*end == '@'));
	*fetch = (struct kstrobe_fetch){};
	if (*end != '@' || size < -8 || size > 8 || __builtin_popcountll(ABS(size)) != 1 ||
	    !parse_operand(site, operand, fetch))
		return error_usage(error, "arg%u of %s:%s is at '%s', which kstrobe cannot fetch", index, site->group,
				   site->name, arguments[index]);
	fetch->bytes = ABS(size);
	fetch->flags = size < 0 ? KSTROBE_FETCH_SIGNED : 0;
	return TRUE;
}

gboolean site_fetch_argument(const Site *site, guint index, struct kstrobe_fetch *fetch, GError **error)
{
	const struct convention *convention = &conventions[machine_of(site)];

	if (site->kind == SITE_TRACEPOINT)
		return error_usage(error, "a tracepoint has named fields, and no arg%u", index);
	if (site->kind == SITE_USDT)
		return fetch_of_usdt(site, index, fetch, error);
	if (index >= MAX_ARGUMENTS)
		return error_usage(error, "arguments go up to arg%d", MAX_ARGUMENTS - 1);
	if (index < convention->register_count) {
		*fetch = from_register(site, convention->registers[index]);
		return TRUE;
	}

	*fetch = from_register(site, convention->stack_pointer);
	fetch->flags = site->file ? 0 : KSTROBE_FETCH_KERNEL;
	fetch->loads = 1;
	fetch->offsets[0] = convention->first_offset + (index - convention->register_count) * convention->word_bytes;
	return TRUE;
}

gboolean site_fetch_return_value(const Site *site, struct kstrobe_fetch *fetch, GError **error)
{
	if (site->kind != SITE_KERNEL && site->kind != SITE_USER)
		return error_usage(error, "only a function has a return value");
	*fetch = from_register(site, 0);
	return TRUE;
}
