// SPDX-License-Identifier: GPL-2.0
/*
 * Both ends of a TLS connection in memory: 5 steps of a handshake, and then 4 writes and 4 reads. It then
 * prints a line, and lasts until its input ends.
 */
#include <openssl/ssl.h>

int main(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());
	BIO *client_end, *server_end;
	SSL *client, *server;
	char byte;

	/* With no certificate. */
	SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_cipher_list(context, "AECDH-AES128-SHA:@SECLEVEL=0");
	client = SSL_new(context);
	server = SSL_new(context);
	BIO_new_bio_pair(&client_end, 0, &server_end, 0);
	SSL_set_bio(client, client_end, client_end);
	SSL_set_bio(server, server_end, server_end);
	SSL_set_connect_state(client);
	SSL_set_accept_state(server);

	for (int i = 0; i < 5; i++)
		SSL_do_handshake(i % 2 ? server : client);
	for (int i = 0; i < 4; i++)
		if (SSL_write(client, "x", 1) != 1 || SSL_read(server, &byte, 1) != 1)
			return 1;

	puts("done");
	fflush(stdout);
	return getchar() != EOF;
}
