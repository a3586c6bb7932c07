# SPDX-License-Identifier: GPL-2.0
# Included by a Kbuild that has set kmod_dir and probed_objects. Each probes/NAME.c that compiles against the kernel's
# headers defines HAVE_NAME in probes.h. always.c must compile, or a broken compiler would pass for an old kernel.
ccflags-y += -I$(kmod_dir) -I$(kmod_dir)/../include -I$(obj)
ccflags-y += -DKSTROBE_VERSION='"$(shell cat $(kmod_dir)/../VERSION)"'
clean-files += probes.h

probes := $(wildcard $(kmod_dir)/compat/probes/*.c)
compile_probe = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(KBUILD_CFLAGS_MODULE) \
	-DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' -fsyntax-only

$(addprefix $(obj)/,$(probed_objects)): $(obj)/probes.h

$(obj)/probes.h: $(probes) $(objtree)/include/generated/autoconf.h
	$(Q)$(compile_probe) $(kmod_dir)/compat/probes/always.c
	$(Q)for probe in $(probes); do \
		if $(compile_probe) $$probe 2>/dev/null; then \
			echo "#define HAVE_$$(basename $$probe .c | tr a-z A-Z) 1"; \
		fi; \
	done >$@
