// SPDX-License-Identifier: GPL-2.0
/* labelled SCENE SECONDS: uses the SDK. With -DPLUGIN it is a library, whose main() load_plugin.c calls. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kstrobe/sdk.h>

#include "work.h"

static double seconds;

#define WORK(name)                                                               \
	static FRAME void name(void)                                             \
	{                                                                        \
		for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) \
			spin(ROUND);                                             \
	}

WORK(warm_up)
WORK(first)
WORK(second)
WORK(bare)
WORK(other_thread)
WORK(child)

static void *run_other_thread(void *unused)
{
	kstrobe_label("stage", "other");
	other_thread();
	return unused;
}

static void plain(void)
{
	pthread_t thread;

	warm_up();
	kstrobe_label("stage", "one");
	kstrobe_label_number("user", -5);
	kstrobe_label("pid", "forged");
	first();

	pthread_create(&thread, NULL, run_other_thread, NULL);
	kstrobe_label("stage", "zwölf");
	kstrobe_label("user", NULL);
	second();
	pthread_join(thread, NULL);

	if (!fork()) {
		child();
		_exit(0);
	}
	wait(NULL);
	kstrobe_unset_all();
	bare();
}

/* Each text is one letter, as many times as the letter says. Each number has eight equal bytes. */
static FRAME void flicker(void)
{
	int text = kstrobe_key("text"), number = kstrobe_key("number");
	char letters[62][62];

	for (int i = 0; i < 62; i++)
		memset(letters[i], '0' + i, 62);
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
		for (int i = 0; i < 62 * 500; i++) {
			kstrobe_set_text(text, letters[i * 7 % 62], i * 7 % 62 + 1);
			kstrobe_set_number(number, 0x0101010101010101 * (i % 101));
		}
	}
}

static void *finish_request(void *request)
{
	kstrobe_request_resume((struct kstrobe_request *)request);
	second();
	kstrobe_span_end();
	return NULL;
}

static void spans(void)
{
	struct kstrobe_request request;
	pthread_t thread;

	kstrobe_span_end();
	kstrobe_span_begin("warm", 0);
	warm_up();
	kstrobe_span_end();

	kstrobe_span_begin("moved", 7);
	for (int depth = 0; depth < 20; depth++)
		kstrobe_span_begin("deep", 0);
	first();
	kstrobe_request_suspend(&request);
	bare();
	pthread_create(&thread, NULL, finish_request, &request);
	pthread_join(thread, NULL);

	kstrobe_span_begin("parent", 8);
	if (!fork()) {
		kstrobe_span_begin("forked", 9);
		child();
		kstrobe_span_end();
		_exit(0);
	}
	wait(NULL);
	kstrobe_span_end();

	kstrobe_span_begin("endless", 10);
	other_thread();
}

static void flood(void)
{
	kstrobe_span_begin("warm", 0);
	warm_up();
	kstrobe_span_end();
	for (int i = 0; i < 200000; i++) {
		kstrobe_span_begin("flood", 0);
		kstrobe_span_end();
	}
}

#ifdef PLUGIN
#define main plugin_main
#endif

int main(int argc, char **argv)
{
	seconds = argument(argc, argv, 2);
	if (!strcmp(argv[1], "plain"))
		plain();
	else if (!strcmp(argv[1], "flicker"))
		flicker();
	else if (!strcmp(argv[1], "spans"))
		spans();
	else
		flood();
	return 0;
}
