// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/quiet_functions.h"

#include <string.h>

/* Each name stands between spaces. */
static const char working[] =
	" malloc calloc realloc free cfree posix_memalign aligned_alloc mmap mmap64 munmap mprotect madvise"
	" memcpy memmove mempcpy memset memcmp bcmp memchr memrchr rawmemchr __memcpy_chk __memmove_chk __memset_chk"
	" strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strcpy stpcpy strncpy strcat strchr strchrnul"
	" strrchr strstr strspn strcspn strpbrk strdup strndup strtol strtoll strtoul strtoull strtod strerror"
	" wcslen wmemcpy wmemmove wmemset wmemcmp snprintf vsnprintf __snprintf_chk __vsnprintf_chk getenv"
	" sqrt exp exp2 log log2 log10 pow sin cos tan atan atan2 fmod floor ceil round"
	" sqrtf expf logf powf sinf cosf tanf atan2f fmodf floorf ceilf roundf"
	" pthread_mutex_init pthread_mutex_destroy pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock"
	" pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock pthread_spin_lock pthread_spin_unlock"
	" pthread_cond_signal pthread_cond_broadcast pthread_cond_destroy pthread_getspecific pthread_setspecific"
	" pthread_self sem_post sched_yield clock_gettime gettimeofday time getpid getppid"
	" stat stat64 fstat fstat64 lseek lseek64 access unlink rename ioctl ";

static const char waiting[] =
	" sleep usleep nanosleep clock_nanosleep poll ppoll select epoll_wait pthread_cond_wait pthread_cond_timedwait"
	" pthread_join sem_wait waitpid open open64 openat close read write pread pread64 pwrite pwrite64 readv writev"
	" fsync fdatasync accept accept4 connect send sendto sendmsg recv recvfrom recvmsg"
	" puts putchar printf __printf_chk ";

gboolean function_is_quiet(const char *symbol, gboolean may_cancel)
{
	g_autofree char *word = g_strconcat(" ", symbol, " ", NULL);

	/* operator delete, and delete[] */
	if (g_str_has_prefix(symbol, "_ZdlPv") || g_str_has_prefix(symbol, "_ZdaPv"))
		return TRUE;
	return strstr(working, word) || (!may_cancel && strstr(waiting, word));
}
