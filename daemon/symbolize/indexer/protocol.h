/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kstrobe and its indexer say to each other, over sockets that keep messages apart.
 *
 * kstrobe runs its own executable again as the indexer, which gives up its privileges once and then forks a worker for
 * each job. kstrobe hands the indexer a new socket, and gets the worker's wait status back. On that socket it sends a
 * struct job with the binary's descriptor, and answers the worker's requests until the worker has ended.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "daemon/symbolize/identity.h"

#define INDEXER_ARGUMENT "--internal-indexer"
#define INDEXER_SOCKET	 3

#define JOB_MAX_TEXT_BYTES	(PATH_MAX - 1)
#define WORKER_MAX_MEMORY_BYTES (2ULL << 30)
#define WORKER_MAX_DWARF_BYTES	(1ULL << 30)
#define FETCH_TIMEOUT_SECONDS	3  /* for a server's first answer */
#define FETCH_PATIENT_SECONDS	30 /* the same, where a job names the servers, since no batch then waits */
#define FETCH_MAX_SECONDS	60 /* for a whole download */

enum job_kind {
	JOB_QUICK, /* postpones DWARF over the limit, and debuginfod */
	JOB_FULL,
	JOB_FETCH,     /* downloads a file by the identity's build id, and parses nothing */
	JOB_FUNCTIONS, /* these three list what matches the pattern, for probes */
	JOB_EXITS,     /* functions, with their exits */
	JOB_USDTS,
};

enum fetched_file {
	FETCH_DEBUG_FILE,
	FETCH_EXECUTABLE,
	FETCH_SOURCE,
};

/* Of a worker that gives no result. */
enum worker_status {
	WORKER_FAILED = 1,
	WORKER_UNCONFINED,
	WORKER_FILE_CHANGED,
	WORKER_NOT_ON_SERVER,
	WORKER_NO_CLIENT,
};

struct job {
	enum job_kind kind;
	guint32 cpu_seconds;
	guint64 dwarf_limit_bytes;
	gboolean can_fetch;
	struct identity identity;
	char folder[PATH_MAX];	/* of the binary */
	char roots[PATH_MAX];	/* folders of debug files, with colons between */
	char servers[PATH_MAX]; /* of debuginfod, with spaces between; empty for those of the environment */
	enum fetched_file fetched;
	char source[PATH_MAX]; /* the absolute path of FETCH_SOURCE */
	char pattern[PATH_MAX];
};

enum row_kind {
	ROW_SITE,
	ROW_PART,
	ROW_NEEDED, /* a library's name, with the run path as its group */
	ROW_GO,	    /* the file has Go's runtime */

	/* Of the site before them. */
	ROW_REFUSAL,	    /* its name says why the exits are in doubt */
	ROW_EXITS,	    /* the rest are all its exits; its name says what stays inexact, or is empty */
	ROW_DEPARTS_FROM_C, /* it has a departure, and its file no sign of exceptions */
	ROW_ARRIVAL,	    /* this and the rest are as in enum exit_kind */
	ROW_JUMP,
	ROW_RETURN,
	ROW_CALLEE,
	ROW_DEPARTURE,
};

enum {
	TEXT_GROUP,
	TEXT_NAME,
	TEXT_SYMBOL,
	TEXT_ARGUMENTS,
	SITE_TEXTS
};

/* A list of sites is a run of these, each followed by those texts with their zeros. Offsets are in the file. */
struct site_row {
	guint64 kind, offset, semaphore;
};

/* All but a result are answered with one byte, and a descriptor if there is such a file. */
enum request_kind {
	REQUEST_PATH,
	REQUEST_CONTAINER_PATH, /* in the root of the binary's process, if that is not ours */
	REQUEST_CATALOGUE,	/* the nth file with this name or build id, in the folders of --symbols */
	REQUEST_FETCH,		/* by build id, from debuginfod */
	REQUEST_RESULT,
};

struct request {
	guint32 kind;
	guint32 nth;
	char text[PATH_MAX];
};

/* These are safe in a signal handler. A descriptor of -1 is none. A message of another size is a failure. */
gboolean protocol_send(int socket, const void *message, gsize size, int fd);
gboolean protocol_receive(int socket, void *message, gsize size, int *fd);

/* The worker's side of a request. Returns a descriptor, or -1. */
int protocol_ask(int socket, enum request_kind kind, guint32 nth, const char *text);
