// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/control_client.h"

#include <sys/socket.h>

#include "daemon/server.h"
#include "lib/batch.h"
#include "lib/error.h"

#define STATUS_TIMEOUT_S 5

Input *control_client_open(const char *path, const Kstrobe__V1__Request *request, int timeout_s, int *fd,
			   GError **error)
{
	g_autoptr(GBytes) bytes = message_pack_delimited(&request->base);
	struct timeval timeout = { .tv_sec = timeout_s };

	*fd = unix_socket_connect(path, error);
	if (*fd < 0)
		return NULL;
	/* If either fails, so does reading, which says more. */
	setsockopt(*fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	send(*fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), MSG_NOSIGNAL);
	return input_from_socket(*fd, path);
}

const Kstrobe__V1__Response *control_client_read(Input *input, MessagePool *pool, GError **error)
{
	const Kstrobe__V1__Response *response = NULL;
	gsize available;
	const guint8 *bytes = input_peek_delimited(input, BATCH_MAX_BYTES, &available);
	guint64 length = 0;
	gsize prefix = varint_read(bytes, available, &length);

	if (prefix && length <= available - prefix)
		response = message_pool_unpack(pool, &kstrobe__v1__response__descriptor, bytes + prefix, length, NULL);

	if (!response) {
		error_failed(error,
			     "%s gave no answer, or broke off; is kstrobed stopped or at its limit of %d clients, "
			     "or is that another socket?",
			     input_name(input), SERVER_MAX_CLIENTS);
		return NULL;
	}
	input_skip(input, prefix + length);
	if (response->kind_case != KSTROBE__V1__RESPONSE__KIND_ERROR)
		return response;
	error_failed(error, "%s", response->error);
	return NULL;
}

const Kstrobe__V1__Status *control_client_status(const char *path, MessagePool *pool, GError **error)
{
	Kstrobe__V1__StatusRequest question = KSTROBE__V1__STATUS_REQUEST__INIT;
	Kstrobe__V1__Request request = KSTROBE__V1__REQUEST__INIT;
	const Kstrobe__V1__Response *response;
	g_autoptr(Input) input = NULL;
	int fd;

	request.kind_case = KSTROBE__V1__REQUEST__KIND_STATUS;
	request.status = &question;
	input = control_client_open(path, &request, STATUS_TIMEOUT_S, &fd, error);
	response = input ? control_client_read(input, pool, error) : NULL;
	if (response && response->kind_case == KSTROBE__V1__RESPONSE__KIND_STATUS)
		return response->status;
	if (response)
		error_failed(error, "%s gave no status; is that another socket?", path);
	return NULL;
}
