// SPDX-License-Identifier: GPL-2.0
#include "tools/server/peer.h"

#include <netinet/in.h>
#include <stdio.h>

#include "lib/error.h"

/* A listing can skip a socket while others come and go. */
#define ATTEMPTS 3

/* Of a line, after the two ends: the state, the queues, the timer, retransmissions, the user, probes and the inode. */
#define FIELD_USER  4
#define FIELD_INODE 6

union end {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* As the kernel lists it: the address as words in the machine's order, and the port. */
static void append_end(GString *text, const union end *end, gboolean as_v6)
{
	struct in6_addr address = end->v6.sin6_addr;

	if (end->any.sa_family == AF_INET)
		address = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), end->v4.sin_addr.s_addr } };
	for (int word = as_v6 ? 0 : 3; word < 4; word++)
		g_string_append_printf(text, "%08X", address.s6_addr32[word]);
	g_string_append_printf(text, ":%04X ", ntohs(end->v4.sin_port));
}

/* A socket that its process has closed is listed as root's, with no inode. */
static gboolean read_user(const char *rest, uid_t *user)
{
	g_auto(GStrv) fields = g_regex_split_simple(" +", rest, 0, 0);

	if (g_strv_length(fields) <= FIELD_INODE || g_str_equal(fields[FIELD_INODE], "0"))
		return FALSE;
	*user = g_ascii_strtoull(fields[FIELD_USER], NULL, 10);
	return TRUE;
}

static gboolean search(const union end *peer, const union end *own, gboolean as_v6, uid_t *user)
{
	FILE *table = fopen(as_v6 ? "/proc/self/net/tcp6" : "/proc/self/net/tcp", "re");
	g_autoptr(GString) ends = g_string_new(": ");
	gboolean is_found = FALSE;
	char line[256];

	if (!table)
		return FALSE;
	append_end(ends, peer, as_v6);
	append_end(ends, own, as_v6);
	while (!is_found && fgets(line, sizeof(line), table)) {
		const char *at = strstr(line, ends->str);

		is_found = at && read_user(at + ends->len, user);
	}
	fclose(table);
	return is_found;
}

gboolean peer_find_user(int fd, uid_t *user, GError **error)
{
	union end peer = { 0 }, own = { 0 };

	if (getpeername(fd, &peer.any, &(socklen_t){ sizeof(peer) }) ||
	    getsockname(fd, &own.any, &(socklen_t){ sizeof(own) }))
		return error_errno(error, "cannot tell who is asking");

	/* A socket of IPv6 can be connected to an address of IPv4. */
	for (int attempt = 0; attempt < ATTEMPTS; attempt++)
		if ((peer.any.sa_family == AF_INET && search(&peer, &own, FALSE, user)) ||
		    search(&peer, &own, TRUE, user))
			return TRUE;
	return error_failed(error, "cannot tell who is asking, since /proc/self/net/tcp does not list the connection");
}
