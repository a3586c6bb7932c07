// SPDX-License-Identifier: GPL-2.0
#include "daemon/control.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "kstrobe/v1/control.pb-c.h"
#include "lib/protobuf.h"

static GBytes *refuse(const char *reason)
{
	Kstrobe__V1__Response response = KSTROBE__V1__RESPONSE__INIT;

	response.kind_case = KSTROBE__V1__RESPONSE__KIND_ERROR;
	response.error = (char *)reason;
	return message_pack_delimited(&response.base);
}

static void describe_run(Pipeline *pipeline, Kstrobe__V1__Run *run)
{
	struct pipeline_totals totals = pipeline_totals(pipeline);

	run->description = (char *)pipeline_describe(pipeline);
	run->duration_ns = totals.duration_ns;
	run->samples = totals.samples;
	run->lost = totals.lost;
	run->throttled = totals.throttled;
	run->module_cost_ns = totals.cost_ns;
	run->batches = totals.batches;
}

static GBytes *tell_status(const struct control *control)
{
	Kstrobe__V1__Response response = KSTROBE__V1__RESPONSE__INIT;
	Kstrobe__V1__Status status = KSTROBE__V1__STATUS__INIT;
	Kstrobe__V1__Run run = KSTROBE__V1__RUN__INIT, *runs[] = { &run };
	g_autofree char *folder = g_utf8_make_valid(control->folder_path, -1);
	struct timespec cpu;
	struct rusage usage;

	describe_run(control->pipeline, &run);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	getrusage(RUSAGE_SELF, &usage);

	status.version = KSTROBE_VERSION;
	status.pid = getpid();
	status.runs = runs;
	status.n_runs = G_N_ELEMENTS(runs);
	status.cpu_ns = cpu.tv_sec * NS_PER_SECOND + cpu.tv_nsec;
	status.peak_memory_bytes = (guint64)usage.ru_maxrss << 10;
	status.folder = folder;
	status.folder_bytes = folder_sink_bytes(control->folder);
	status.unwritten_batches = folder_sink_unwritten(control->folder);
	status.stream_readers = server_client_count(control->stream);
	status.dropped_readers = server_dropped_count(control->stream);

	response.kind_case = KSTROBE__V1__RESPONSE__KIND_STATUS;
	response.status = &status;
	return message_pack_delimited(&response.base);
}

GBytes *control_answer(void *data, const guint8 *bytes, gsize size)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Request *request;
	guint64 length;
	gsize prefix = varint_read(bytes, size, &length);

	if (prefix ? length > SERVER_MAX_REQUEST_BYTES - prefix : size >= VARINT_MAX_BYTES)
		return refuse("a request may have at most 64 KiB");
	if (!prefix || size - prefix < length)
		return NULL;

	request = message_pool_unpack(pool, &kstrobe__v1__request__descriptor, bytes + prefix, length, NULL);
	if (!request)
		return refuse("that is not a kstrobe.v1.Request");
	if (request->kind_case == KSTROBE__V1__REQUEST__KIND_STATUS)
		return tell_status(data);
	return refuse("kstrobed " KSTROBE_VERSION " does not know this request; restart it if it has been upgraded");
}
