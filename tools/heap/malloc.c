// SPDX-License-Identifier: MIT
/*
 * The malloc family, in front of whichever allocator comes next. Unless a block is sampled, each function is one test
 * and a jump. Nothing here takes a lock or changes errno, and without a tracer nothing is remembered.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <time.h>

#include "tools/heap/blocks.h"
#include "tools/heap/growth.h"
#include "tools/heap/rate_cap.h"
#include "tools/heap/sampler.h"
#include "tools/heap/usdt.h"

#define EXPORTED __attribute__((visibility("default")))
#define RARE	 __attribute__((noinline))

USDT_SEMAPHORE(allocated);
USDT_SEMAPHORE(freed);

static void *first_malloc(size_t size);
static void *first_calloc(size_t count, size_t size);
static void *first_realloc(void *block, size_t size);
static void first_free(void *block);

/* Other libraries' constructors allocate before ours has run, so the first call looks these up. */
static struct {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *block, size_t size);
	void (*free)(void *block);
	void *(*memalign)(size_t alignment, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	int (*posix_memalign)(void **block, size_t alignment, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size);
} next = { .malloc = first_malloc, .calloc = first_calloc, .realloc = first_realloc, .free = first_free };

/* False within dlsym(), which in some C libraries asks for memory, and does without. */
static RARE bool find_next(void)
{
	static THREAD_LOCAL volatile bool is_finding;

	if (is_finding)
		return false;
	is_finding = true;
#define FIND(name) (next.name = dlsym(RTLD_NEXT, #name))
	FIND(malloc);
	FIND(calloc);
	FIND(realloc);
	FIND(free);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	FIND(valloc);
	FIND(pvalloc);
	is_finding = false;
	return true;
}

#define HAS_NEXT(name) (next.name || (find_next() && next.name))

static void *first_malloc(size_t size)
{
	return find_next() ? next.malloc(size) : NULL;
}

static void *first_calloc(size_t count, size_t size)
{
	return find_next() ? next.calloc(count, size) : NULL;
}

static void *first_realloc(void *block, size_t size)
{
	return find_next() ? next.realloc(block, size) : NULL;
}

static void first_free(void *block)
{
	if (find_next())
		next.free(block);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Returns @block, or NULL if there is no room. A large block is no growth, since chance has no say in its weight. */
static void *remember(void *block, size_t size, size_t weight)
{
	size_t growth = size < sampler_period() ? weight : 0;

	if (!blocks_add(block, growth))
		return NULL;
	growth_add(growth, sampler_period());
	return block;
}

/* Returns @block. */
static RARE void *announce(void *block, size_t size, size_t usual_weight)
{
	size_t weight = block && usual_weight && USDT_IS_HEARD(allocated) ? rate_cap_apply(usual_weight, now_ns()) : 0;

	if (weight) {
		void *address = remember(block, size, weight);

		USDT(allocated, "8@%0 8@%1 8@%2 8@%3", "r"(address), "r"(size), "r"(weight), "r"(usual_weight));
	}
	return block;
}

/* Before the allocator has the block back, since another thread may then get the same address. */
static RARE void forget(void *block)
{
	size_t growth;

	if (!blocks_remove(block, &growth))
		return;
	growth_remove(growth);
	if (USDT_IS_HEARD(freed))
		USDT(freed, "8@%0", "r"(block));
}

static size_t weigh(size_t size)
{
	return sampler_is_due(size) ? sampler_weigh(size) : 0;
}

static RARE void *malloc_when_due(size_t size)
{
	size_t weight = sampler_weigh(size);

	return weight ? announce(next.malloc(size), size, weight) : next.malloc(size);
}

EXPORTED void *malloc(size_t size)
{
	return sampler_is_due(size) ? malloc_when_due(size) : next.malloc(size);
}

static RARE void *calloc_when_due(size_t count, size_t size)
{
	size_t weight = sampler_weigh(count * size);

	return announce(next.calloc(count, size), count * size, weight);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return sampler_is_due(count * size) ? calloc_when_due(count, size) : next.calloc(count, size);
}

static RARE void *realloc_with_care(void *block, size_t size)
{
	size_t weight = weigh(size);

	forget(block);
	return announce(next.realloc(block, size), size, weight);
}

static RARE void *realloc_when_due(void *block, size_t size)
{
	size_t weight = sampler_weigh(size);

	return announce(next.realloc(block, size), size, weight);
}

/* It counts as a free and an allocation. */
EXPORTED void *realloc(void *block, size_t size)
{
	if (blocks_may_have(block))
		return realloc_with_care(block, size);
	return sampler_is_due(size) ? realloc_when_due(block, size) : next.realloc(block, size);
}

static RARE void free_with_care(void *block)
{
	forget(block);
	next.free(block);
}

EXPORTED void free(void *block)
{
	if (blocks_may_have(block))
		free_with_care(block);
	else
		next.free(block);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	size_t weight = weigh(size);

	return announce(HAS_NEXT(memalign) ? next.memalign(alignment, size) : NULL, size, weight);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	size_t weight = weigh(size);

	return announce(HAS_NEXT(aligned_alloc) ? next.aligned_alloc(alignment, size) : NULL, size, weight);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	size_t weight = weigh(size);
	int code = HAS_NEXT(posix_memalign) ? next.posix_memalign(block, alignment, size) : ENOMEM;

	if (!code)
		announce(*block, size, weight);
	return code;
}

EXPORTED void *valloc(size_t size)
{
	size_t weight = weigh(size);

	return announce(HAS_NEXT(valloc) ? next.valloc(size) : NULL, size, weight);
}

EXPORTED void *pvalloc(size_t size)
{
	size_t weight = weigh(size);

	return announce(HAS_NEXT(pvalloc) ? next.pvalloc(size) : NULL, size, weight);
}
