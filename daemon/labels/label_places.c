// SPDX-License-Identifier: GPL-2.0
/* The rules are those of "ELF Handling For Thread-Local Storage" and of the two machines' ABIs. */
#include "daemon/labels/label_places.h"

#include <string.h>

#include "daemon/symbolize/elf_exports.h"
#include "uapi/kstrobe_sdk.h"

#define MAX_IMAGE_BYTES	    (1 << 20)
#define MAX_RELOCATIONS	    (1 << 20)
#define RELOCATIONS_AT_ONCE 1024
#define ARM64_CONTROL_BYTES 16
#define CUSTOM_ABI_VERSION  1

struct variable {
	guint64 offset; /* in its file's block */
	guint32 symbol; /* 0 if it has none */
};

struct file {
	const struct elf_exports *exports;
	const Elf64_Phdr *block;
	guint64 bias;
};

static gboolean find_exported(const struct file *file, const char *name, struct variable *variable)
{
	Elf64_Sym symbol = {};

	variable->symbol = elf_exports_find_symbol(file->exports, name, &symbol);
	variable->offset = symbol.st_value;
	return variable->symbol && ELF64_ST_TYPE(symbol.st_info) == STT_TLS;
}

/* It needs no symbol, so the SDK may be linked into a program that is static, or stripped. */
static gboolean find_sdk(const struct file *file, struct variable *variable)
{
	gsize size = file->block->p_filesz < sizeof(struct kstrobe_thread_labels) ? 0 : file->block->p_filesz;
	g_autofree guint8 *image = g_malloc(size = MIN(size, MAX_IMAGE_BYTES));
	const guint64 magic = KSTROBE_SDK_MAGIC;
	const guint8 *found = size && elf_layout_read_memory(file->exports->layout, file->block->p_vaddr, image, size)
				      ? memmem(image, size, &magic, sizeof(magic))
				      : NULL;

	*variable = (struct variable){ .offset = found ? found - image : 0 };
	return found != NULL;
}

static gboolean find_custom(const struct file *file, struct variable *variable)
{
	guint64 address = elf_exports_find(file->exports, "custom_labels_abi_version");
	guint32 version;

	return address && elf_layout_read_memory(file->exports->layout, address, &version, sizeof(version)) &&
	       version == CUSTOM_ABI_VERSION && find_exported(file, "custom_labels_current_set", variable);
}

static gboolean find_otel(const struct file *file, struct variable *variable)
{
	return find_exported(file, "otel_thread_ctx_v1", variable);
}

static gboolean is_executable(const struct elf_exports *exports)
{
	return exports->layout->header.e_type == ET_EXEC || exports->is_pie ||
	       (elf_layout_find_segment(exports->layout, PT_INTERP, 0) && !exports->has_soname);
}

/* An executable's block lies next to the thread pointer: above its control block on arm64, and below it on x86. */
static void place_in_executable(const struct file *file, struct variable variable, struct kstrobe_labels *place)
{
	const Elf64_Phdr *block = file->block;
	guint64 mask = MAX(block->p_align, 1) - 1;
	guint64 start = file->exports->layout->header.e_machine == EM_AARCH64
				? ARM64_CONTROL_BYTES + ((block->p_vaddr - ARM64_CONTROL_BYTES) & mask)
				: -block->p_memsz - ((-block->p_vaddr - block->p_memsz) & mask);

	place->access = KSTROBE_TLS_POINTER;
	place->offset = (gint64)(start + variable.offset);
}

/* A relocation with no symbol is for the file's own block, and any place in that leads to all the others. */
static gboolean place_by_relocation(const struct file *file, const Elf64_Rela *relocation, struct variable variable,
				    struct kstrobe_labels *place)
{
	gboolean is_arm64 = file->exports->layout->header.e_machine == EM_AARCH64;
	guint32 type = ELF64_R_TYPE(relocation->r_info), symbol = ELF64_R_SYM(relocation->r_info);
	guint64 target = (symbol ? variable.offset : 0) + relocation->r_addend;

	if (symbol && symbol != variable.symbol)
		return FALSE;
	if (type == (is_arm64 ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC))
		place->access = KSTROBE_TLS_DESCRIPTOR;
	else if (type == (is_arm64 ? R_AARCH64_TLS_TPREL : R_X86_64_TPOFF64))
		place->access = KSTROBE_TLS_OFFSET;
	else if (type == (is_arm64 ? R_AARCH64_TLS_DTPMOD : R_X86_64_DTPMOD64))
		place->access = KSTROBE_TLS_MODULE;
	else
		return FALSE;

	place->slot = relocation->r_offset + file->bias;
	place->offset = (gint64)(variable.offset - (place->access == KSTROBE_TLS_MODULE ? 0 : target));
	return TRUE;
}

/* The variable's own symbol is best, since another file may have taken the variable's place. */
static gboolean place_in_library(const struct file *file, struct variable variable, struct kstrobe_labels *place)
{
	const struct elf_exports *exports = file->exports;
	Elf64_Rela relocations[RELOCATIONS_AT_ONCE];
	gboolean is_placed = FALSE;

	for (gsize table = 0; table < G_N_ELEMENTS(exports->relocations); table++) {
		guint64 total = exports->relocations[table].bytes / sizeof(*relocations);
		guint64 first = table ? 0 : MIN(exports->relative_count, total),
			end = MIN(total, first + MAX_RELOCATIONS);

		for (guint64 count; first < end; first += count) {
			count = MIN(end - first, RELOCATIONS_AT_ONCE);
			if (!elf_layout_read_memory(exports->layout,
						    exports->relocations[table].address + first * sizeof(*relocations),
						    relocations, count * sizeof(*relocations)))
				break;
			for (const Elf64_Rela *relocation = relocations; relocation < relocations + count;
			     relocation++) {
				if (!place_by_relocation(file, relocation, variable, place))
					continue;
				if (ELF64_R_SYM(relocation->r_info) == variable.symbol)
					return TRUE;
				is_placed = TRUE;
			}
		}
	}
	return is_placed;
}

LabelPlaces *label_places_read(int fd, guint64 offset, guint64 address)
{
	static gboolean (*const finders[])(const struct file *, struct variable *) = {
		[KSTROBE_LABELS_SDK] = find_sdk,
		[KSTROBE_LABELS_CUSTOM] = find_custom,
		[KSTROBE_LABELS_OTEL] = find_otel,
	};
	struct elf_exports exports;
	struct file file = { .exports = &exports };
	struct elf_layout layout;
	LabelPlaces places = {};
	gboolean has_any = FALSE;

	if (!elf_layout_read(fd, &layout) || layout.word_bytes != sizeof(guint64))
		return NULL;
	file.block = elf_layout_find_segment(&layout, PT_TLS, 0);
	if (!file.block || !elf_layout_find_bias(&layout, offset, address, &file.bias))
		return NULL;
	elf_exports_init(&exports, &layout);

	for (guint16 format = 0; format < KSTROBE_LABELS_FORMATS; format++) {
		struct kstrobe_labels place = { .size = sizeof(place), .format = format };
		struct variable variable;

		if (!finders[format](&file, &variable))
			continue;
		if (is_executable(&exports))
			place_in_executable(&file, variable, &place);
		else if (!place_in_library(&file, variable, &place))
			continue;
		places.by_format[format] = place;
		has_any = TRUE;
	}
	return has_any ? g_memdup2(&places, sizeof(places)) : NULL;
}
