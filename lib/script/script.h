/* SPDX-License-Identifier: GPL-2.0 */
/* A script in bpftrace's language, as a tree. Parsing makes it, and checking gives it types. */
#pragma once

#include <glib.h>

#define SCRIPT_MAX_BYTES     (1U << 20)
#define SCRIPT_MAX_NESTING   200
#define SCRIPT_MAX_MAPS	     256
#define SCRIPT_MAX_VARIABLES 256 /* of one action */
#define SCRIPT_MAX_KEYS	     16	 /* between one pair of brackets */
#define SCRIPT_MAX_BUCKETS   1000
#define SCRIPT_MAX_UNROLL    100

/* Both count from 1, and columns count characters. */
struct script_place {
	guint32 line, column;
};

enum script_kind {
	KIND_UNKNOWN,
	KIND_NONE,
	KIND_NUMBER,
	KIND_STRING,
	KIND_STACK,
};

struct script_type {
	guint8 kind;
	guint8 is_signed;
	guint8 is_foreign;	  /* a string that the script's author may not have written */
	guint8 pointee_bytes;	  /* 0 unless it is a pointer */
	guint8 pointee_is_signed; /* of a pointer */
};

/* Its type says which. A stack is a number that the host can put into words. */
union script_value {
	guint64 number;
	const char *text;
};

enum script_operator {
	OPERATOR_ADD,
	OPERATOR_SUBTRACT,
	OPERATOR_MULTIPLY,
	OPERATOR_DIVIDE,
	OPERATOR_REMAINDER,
	OPERATOR_AND,
	OPERATOR_OR,
	OPERATOR_XOR,
	OPERATOR_LEFT,
	OPERATOR_RIGHT,
	OPERATOR_EQUAL, /* from here on, they compare */
	OPERATOR_UNEQUAL,
	OPERATOR_LESS,
	OPERATOR_AT_MOST,
	OPERATOR_GREATER,
	OPERATOR_AT_LEAST,
};

/* The comments list a node's children. */
enum script_node_kind {
	NODE_NUMBER,
	NODE_STRING,
	NODE_WORD, /* a parameter that is no number, which only str() takes */
	NODE_VARIABLE,
	NODE_MAP,    /* keys */
	NODE_BINARY, /* left, right; the number scales the right, for a pointer */
	NODE_BOTH,
	NODE_EITHER,
	NODE_CHOICE, /* condition, then, else */
	NODE_CAST,   /* operand; the number is its bytes */
	NODE_UPDATE, /* target, operand; the number is 1 if it yields the old value */
	NODE_ASSIGN, /* target, value or aggregation */
	NODE_BLOCK,
	NODE_IF,     /* condition, then, [else] */
	NODE_WHILE,  /* condition, body */
	NODE_UNROLL, /* count, body */
	NODE_BREAK,
	NODE_CONTINUE,
	NODE_RETURN,

	/* Inputs, whose values come with each hit */
	NODE_PID,
	NODE_TID,
	NODE_UID,
	NODE_GID,
	NODE_CGROUP,
	NODE_COMM,
	NODE_CPU,
	NODE_CPID,
	NODE_NSECS,
	NODE_ELAPSED,
	NODE_FUNC,
	NODE_PROBE,
	NODE_ARGUMENT, /* the number says which */
	NODE_RETVAL,
	NODE_REGISTER,
	NODE_FIELD,
	NODE_KSTACK,
	NODE_USTACK,
	NODE_KADDR,
	NODE_CGROUPID,
	NODE_LOAD, /* address; the number is its bytes. It and the next two read memory */
	NODE_STR,
	NODE_JOIN,

	NODE_COUNT,
	NODE_SUM,
	NODE_MIN,
	NODE_MAX,
	NODE_AVG,
	NODE_STATS,
	NODE_HIST,
	NODE_LHIST,

	NODE_RAND,
	NODE_KSYM,
	NODE_USYM,
	NODE_KPTR,
	NODE_UPTR,
	NODE_STRNCMP,
	NODE_STRFTIME,
	NODE_PRINTF,
	NODE_PRINT,
	NODE_TIME,
	NODE_CLEAR,
	NODE_ZERO,
	NODE_DELETE,
	NODE_EXIT,
};

typedef struct script_node {
	enum script_node_kind kind;
	enum script_operator sign;
	struct script_type type;
	gboolean works_signed; /* of an operator */
	guint count;
	struct script_node **children;
	guint64 number; /* also the index of a variable or a map */
	const char *text;
	struct script_place place;
	guint height, descendants;

	/*
	 * An input's index among its action's, or SCRIPT_NO_INPUT. What reads memory has the next index too, for the
	 * address that was read. If it is guarded, it counts only where the script arrives at that same address.
	 */
	guint input;
	gboolean is_guarded;
	GArray *format; /* of a printf */
} ScriptNode;

#define SCRIPT_NO_INPUT G_MAXUINT

struct script_variable {
	const char *name;
	struct script_type type;
	guint assignments;
	const ScriptNode *value; /* of the last plain one */
};

struct script_map {
	const char *name;
	struct script_place place;	   /* of its first use */
	enum script_node_kind aggregation; /* or NODE_ASSIGN for plain values */
	struct script_type type;
	gint key_count; /* -1 until it is known */
	struct script_type keys[SCRIPT_MAX_KEYS];
	gint64 low, high, step; /* of an lhist */
};

enum script_provider {
	PROVIDER_BEGIN,
	PROVIDER_END,
	PROVIDER_INTERVAL,
	PROVIDER_PROFILE, /* from here on, hits come from the kernel */
	PROVIDER_SOFTWARE,
	PROVIDER_HARDWARE,
	PROVIDER_TRACEPOINT, /* from here on, they are the module's probes */
	PROVIDER_KPROBE,
	PROVIDER_KRETPROBE,
	PROVIDER_UPROBE,
	PROVIDER_URETPROBE,
	PROVIDER_USDT,
};

/* Such as uprobe:libc:malloc. */
struct script_point {
	enum script_provider provider;
	struct script_place place;
	char *name;	/* with the provider in full */
	GStrv parts;	/* after the provider, without quotes */
	guint64 period; /* nanoseconds, or events; 0 for an event's default */
};

typedef struct script_action {
	GArray *points;
	ScriptNode *predicate; /* or NULL */
	ScriptNode *body;
	GArray *variables;
	GPtrArray *inputs; /* their nodes, by index; NULL for an address */
	/* Of each kind from `pid` to `elapsed`, the first node. The others share its input. */
	const ScriptNode *firsts[NODE_ELAPSED - NODE_PID + 1];
} ScriptAction;

typedef struct script {
	char *name;
	GPtrArray *actions;
	GArray *maps;
	GPtrArray *nodes;
	GStringChunk *strings;
} Script;

/* Messages call it @name. @parameters, which may be NULL, are $1 and so on. */
Script *script_parse(const char *name, const char *text, const char *const *parameters, GError **error);
void script_destroy(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_destroy)

/* Sets a usage error that begins with "NAME:LINE:COLUMN: ", unless one is set, and returns FALSE. */
gboolean script_refuse(const Script *script, struct script_place place, GError **error, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* Division by zero gives zero, and a remainder by zero the dividend. */
guint64 script_operate(enum script_operator sign, guint64 left, guint64 right, gboolean is_signed);
guint64 script_cast(guint64 number, guint bytes, gboolean is_signed);

/* Whether @test holds for @node, which may be NULL, or for any node below it. */
gboolean script_node_any(const ScriptNode *node, gboolean (*test)(const ScriptNode *node, void *data), void *data);
gboolean script_action_any(const ScriptAction *action, gboolean (*test)(const ScriptNode *node, void *data),
			   void *data);
gboolean script_action_has(const ScriptAction *action, enum script_node_kind kind);

static inline gboolean script_node_aggregates(const ScriptNode *node)
{
	return node->kind >= NODE_COUNT && node->kind <= NODE_LHIST;
}

static inline struct script_map *script_map_of(const Script *script, const ScriptNode *node)
{
	return &g_array_index(script->maps, struct script_map, node->number);
}

static inline struct script_variable *script_variable_of(const ScriptAction *action, const ScriptNode *node)
{
	return &g_array_index(action->variables, struct script_variable, node->number);
}

static inline const struct script_point *script_point_at(const ScriptAction *action, guint index)
{
	return &g_array_index(action->points, struct script_point, index);
}
