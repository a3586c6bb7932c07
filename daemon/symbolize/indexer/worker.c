// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/worker.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/symbolize/indexer/debug_search.h"
#include "daemon/symbolize/indexer/dwarf_units.h"
#include "daemon/symbolize/indexer/elf_plt.h"
#include "daemon/symbolize/indexer/elf_symbols.h"
#include "daemon/symbolize/indexer/fetch.h"
#include "daemon/symbolize/indexer/go_symbols.h"
#include "daemon/symbolize/indexer/module_symbols.h"
#include "daemon/symbolize/indexer/sandbox.h"
#include "daemon/symbolize/indexer/site_list.h"

struct worker {
	int socket;
	struct job job;
	IndexWriter *writer;
	GArray *code;
};

/* Reads all of it into memory, if the job allows that much. */
static Dwarf *load_dwarf(const struct worker *worker, Elf *elf)
{
	guint64 bytes = elf_file_dwarf_bytes(elf);
	Dwarf *dwarf = NULL;

	if (bytes > WORKER_MAX_DWARF_BYTES)
		index_writer_complain(worker->writer, "its DWARF is over the limit of %llu MiB, so it has no lines",
				      WORKER_MAX_DWARF_BYTES >> 20);
	else if (bytes > worker->job.dwarf_limit_bytes)
		index_writer_header(worker->writer)->flags |= INDEX_POSTPONED;
	else if (bytes && !(dwarf = elf_file_dwarf(elf)))
		index_writer_complain(worker->writer, "its DWARF cannot be read (%s), so it has no lines",
				      dwarf_errmsg(-1));
	return dwarf;
}

/* dwz moves what several files share into one more. libdw would take that by its name alone. */
static gboolean attach_shared_dwarf(const struct worker *worker, Dwarf *dwarf, const char *folder)
{
	struct debug_link link = { .folder = folder };
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link.name, &id);
	g_autofree char *build_id = id_size > 0 ? elf_file_hex(id, id_size) : NULL;
	struct debug_file file;
	Dwarf *shared;

	if (!build_id)
		return TRUE;
	link.build_id = build_id;
	file = debug_search(worker->socket, &worker->job, &link, worker->writer);
	shared = file.elf ? elf_file_dwarf(file.elf) : NULL;
	if (!shared) {
		index_writer_complain(worker->writer, "its DWARF needs %s, which is missing or cannot be read",
				      link.name);
		return FALSE;
	}
	elf_file_release(file.elf, file.fd);
	dwarf_setalt(dwarf, shared);
	return TRUE;
}

static void read_dwarf(const struct worker *worker, Dwarf *dwarf, const char *folder)
{
	if (dwarf && attach_shared_dwarf(worker, dwarf, folder) &&
	    dwarf_units_read(worker->writer, worker->code, dwarf))
		index_writer_header(worker->writer)->flags |= INDEX_WHOLE;
}

static void read_debug_file(const struct worker *worker, const struct debug_link *link)
{
	struct debug_file file = debug_search(worker->socket, &worker->job, link, worker->writer);
	Dwarf *dwarf;

	if (!file.elf)
		return;
	elf_symbols_read(worker->writer, worker->code, file.elf);
	dwarf = load_dwarf(worker, file.elf);
	elf_file_release(file.elf, file.fd);
	read_dwarf(worker, dwarf, file.folder);
}

/* The binary is closed before the slow part, so that its file system can be unmounted. FALSE if it has changed. */
static gboolean read_binary(struct worker *worker, Elf *elf, int fd)
{
	struct debug_link link = { .folder = worker->job.folder };
	gboolean has_dwarf = elf_file_dwarf_bytes(elf) > 0;
	struct identity identity;
	GElf_Shdr header;
	Dwarf *dwarf;

	link.code = worker->code = elf_file_code(elf);
	link.build_id = elf ? elf_file_build_id(elf) : NULL;
	link.name = elf ? dwelf_elf_gnu_debuglink(elf, &link.crc) : NULL;
	if (elf_file_section(elf, ".note.go.buildid", &header))
		index_writer_expect_go(worker->writer);
	elf_symbols_read(worker->writer, worker->code, elf);
	elf_symbols_read_embedded(worker->writer, worker->code, elf);
	if (!elf_file_section(elf, ".symtab", &header))
		go_symbols_read(worker->writer, worker->code, elf);
	elf_plt_read(worker->writer, worker->code, elf);
	dwarf = load_dwarf(worker, elf);

	if (!identity_read(fd, &identity) || !g_str_equal(identity.file_id, worker->job.identity.file_id))
		return FALSE;
	elf_file_release(elf, fd);

	if (has_dwarf)
		read_dwarf(worker, dwarf, worker->job.folder);
	else
		read_debug_file(worker, &link);
	return TRUE;
}

static int write_result(int result, GBytes *bytes)
{
	gsize size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	return bytes && write(result, data, size) == (ssize_t)size ? 0 : WORKER_FAILED;
}

static int make_index(struct worker *worker, Elf *elf, int binary, int result)
{
	GElf_Ehdr header;

	worker->writer = index_writer_create();
	if (gelf_getehdr(elf, &header) && header.e_type == ET_REL)
		module_symbols_read(worker->writer, elf);
	else if (!read_binary(worker, elf, binary))
		return WORKER_FILE_CHANGED;
	return write_result(result, index_writer_finish(worker->writer));
}

static int parse(struct worker *worker, int binary, int *result)
{
	Elf *elf;

	*result = memfd_create("kstrobe-index", MFD_ALLOW_SEALING);
	if (!sandbox_seal(worker->socket, &worker->job))
		return WORKER_UNCONFINED;

	elf = elf_file_open(binary);
	if (worker->job.kind >= JOB_FUNCTIONS)
		return write_result(*result, elf ? site_list_make(worker->socket, &worker->job, elf, binary) : NULL);
	return make_index(worker, elf, binary, *result);
}

int worker_run(int socket)
{
	static const struct request done = { .kind = REQUEST_RESULT };
	struct worker worker = { .socket = socket };
	int binary, result = -1, status;

	if (!protocol_receive(socket, &worker.job, sizeof(worker.job), &binary) || !sandbox_limit(&worker.job))
		return WORKER_UNCONFINED;

	if (worker.job.kind == JOB_FETCH)
		status = fetch_file(&worker.job, &result);
	else
		status = parse(&worker, binary, &result);
	return status ?: protocol_send(socket, &done, sizeof(done), result) ? 0 : WORKER_FAILED;
}
