// SPDX-License-Identifier: GPL-2.0
#include "lib/script/builtin.h"

#include <string.h>

#include "lib/script/parser.h"

static const struct script_builtin builtins[] = {
	{ "pid", NODE_PID, KIND_NUMBER, "", NULL },
	{ "tid", NODE_TID, KIND_NUMBER, "", NULL },
	{ "uid", NODE_UID, KIND_NUMBER, "", NULL },
	{ "gid", NODE_GID, KIND_NUMBER, "", NULL },
	{ "cgroup", NODE_CGROUP, KIND_NUMBER, "", NULL },
	{ "comm", NODE_COMM, KIND_STRING, "", NULL },
	{ "cpu", NODE_CPU, KIND_NUMBER, "", NULL },
	{ "cpid", NODE_CPID, KIND_NUMBER, "", NULL },
	{ "nsecs", NODE_NSECS, KIND_NUMBER, "", NULL },
	{ "elapsed", NODE_ELAPSED, KIND_NUMBER, "", NULL },
	{ "func", NODE_FUNC, KIND_STRING, "", NULL },
	{ "probe", NODE_PROBE, KIND_STRING, "", NULL },
	{ "arg0", NODE_ARGUMENT, KIND_NUMBER, "", NULL },
	{ "retval", NODE_RETVAL, KIND_NUMBER, "", NULL },
	{ "rand", NODE_RAND, KIND_NUMBER, "", NULL },
	{ "kstack", NODE_KSTACK, KIND_STACK, "|N", "[FRAMES]" },
	{ "ustack", NODE_USTACK, KIND_STACK, "|N", "[FRAMES]" },
	{ "kaddr", NODE_KADDR, KIND_NUMBER, "S", "\"SYMBOL\"" },
	{ "cgroupid", NODE_CGROUPID, KIND_NUMBER, "S", "\"PATH\"" },
	{ "reg", NODE_REGISTER, KIND_NUMBER, "S", "\"NAME\"" },
	{ "str", NODE_STR, KIND_STRING, "v|n", "ADDRESS[, LENGTH]" },
	{ "join", NODE_JOIN, KIND_NONE, "n|S", "ADDRESS[, \"SEPARATOR\"]" },
	{ "count", NODE_COUNT, KIND_NONE, "", "" },
	{ "sum", NODE_SUM, KIND_NONE, "n", "NUMBER" },
	{ "min", NODE_MIN, KIND_NONE, "n", "NUMBER" },
	{ "max", NODE_MAX, KIND_NONE, "n", "NUMBER" },
	{ "avg", NODE_AVG, KIND_NONE, "n", "NUMBER" },
	{ "stats", NODE_STATS, KIND_NONE, "n", "NUMBER" },
	{ "hist", NODE_HIST, KIND_NONE, "n", "NUMBER" },
	{ "lhist", NODE_LHIST, KIND_NONE, "nNNN", "NUMBER, MIN, MAX, STEP" },
	{ "ksym", NODE_KSYM, KIND_STRING, "n", "ADDRESS" },
	{ "usym", NODE_USYM, KIND_STRING, "n", "ADDRESS" },
	{ "kptr", NODE_KPTR, KIND_NUMBER, "n", "ADDRESS" },
	{ "uptr", NODE_UPTR, KIND_NUMBER, "n", "ADDRESS" },
	{ "strncmp", NODE_STRNCMP, KIND_NUMBER, "ssn", "STRING, STRING, LENGTH" },
	{ "strftime", NODE_STRFTIME, KIND_STRING, "Sn", "\"FORMAT\", NSECS" },
	{ "printf", NODE_PRINTF, KIND_NONE, "S|*", "\"FORMAT\", VALUE..." },
	{ "print", NODE_PRINT, KIND_NONE, "v|NN", "VALUE) or print(@MAP[, TOP[, DIVISOR]]" },
	{ "time", NODE_TIME, KIND_NONE, "|S", "[\"FORMAT\"]" },
	{ "clear", NODE_CLEAR, KIND_NONE, "m", "@MAP" },
	{ "zero", NODE_ZERO, KIND_NONE, "m", "@MAP" },
	{ "delete", NODE_DELETE, KIND_NONE, "e", "@MAP[KEY]" },
	{ "exit", NODE_EXIT, KIND_NONE, "", "" },
};

const struct script_builtin *script_builtin_find(const char *name)
{
	for (gsize i = 0; i < G_N_ELEMENTS(builtins); i++)
		if (g_str_equal(builtins[i].name, name))
			return &builtins[i];
	return NULL;
}

const struct script_builtin *script_builtin_of(enum script_node_kind kind)
{
	for (gsize i = 0; i < G_N_ELEMENTS(builtins); i++)
		if (builtins[i].kind == kind)
			return &builtins[i];
	return NULL;
}

char script_builtin_letter(const struct script_builtin *builtin, guint index)
{
	for (const char *at = builtin->takes; *at; at++) {
		if (*at == '*')
			return 'v';
		if (*at != '|' && !index--)
			return *at;
	}
	return 0;
}

gboolean script_builtin_takes(const struct script_builtin *builtin, guint count)
{
	return count >= strcspn(builtin->takes, "|") && (!count || script_builtin_letter(builtin, count - 1));
}

const char *script_builtin_explain(const char *name)
{
	static const char *const writers[] = { "system", "signal", "override", "skboutput", "unwatch", NULL };
	static const char *const structures[] = { "curtask", "ctx", "sizeof", "offsetof", "path", NULL };
	static const char *const others[] = { "buf",	 "cat",	     "cgroup_path", "ntop",	"pton",
					      "macaddr", "uaddr",    "username",    "numaid",	"bswap",
					      "sarg0",	 "strerror", "perf",	    "bpftrace", NULL };
	g_autofree char *lower = g_ascii_strdown(name, -1);

	if (g_strv_contains(writers, name))
		return "would act on the system, and kstrobe's scripts only read";
	if (g_strv_contains(structures, name))
		return "cannot be used, since " SCRIPT_NO_STRUCTS;
	if (g_strv_contains(others, name))
		return "is a part of bpftrace that kstrobe does not have";
	if (script_builtin_find(lower))
		return "is written in lower case";
	return "is unknown; variables begin with $, and maps with @";
}
