// SPDX-License-Identifier: GPL-2.0
/* Nothing can ask the kernel whether it would take a signature, short of loading, so this looks for the key. */
#include <string.h>

#include "daemon/doctor/checks.h"

#define SHIM_GUID   "605dab50-e046-4300-abb6-3dd810dd8b23"
#define ENROLLED    "/sys/firmware/efi/mok-variables/MokListRT"
#define PENDING	    "/sys/firmware/efi/efivars/MokNew-" SHIM_GUID
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

static GBytes *read_bytes(const Host *host, const char *path)
{
	g_autofree char *file = g_build_filename(host->root, path, NULL);
	char *bytes;
	gsize size;

	return g_file_get_contents(file, &bytes, &size, NULL) ? g_bytes_new_take(bytes, size) : NULL;
}

/* shim's lists hold certificates in DER, where serial numbers and names stand as they are. */
static gboolean list_holds(const Host *host, const char *path, const void *needle, gsize size)
{
	g_autoptr(GBytes) list = read_bytes(host, path);

	return list && size && g_bytes_get_size(list) &&
	       memmem(g_bytes_get_data(list, NULL), g_bytes_get_size(list), needle, size);
}

static gboolean list_holds_serial(const Host *host, const char *path)
{
	g_auto(GStrv) pairs = g_strsplit(host->installed->serial ? host->installed->serial : "", ":", -1);
	g_autoptr(GByteArray) serial = g_byte_array_new();

	for (char **pair = pairs; *pair; pair++)
		g_byte_array_append(serial, &(guint8){ g_ascii_strtoull(*pair, NULL, 16) }, 1);
	return list_holds(host, path, serial->data, serial->len);
}

static gboolean key_is_trusted(const Host *host, const char *keys)
{
	const char *signer = host->installed->signer;
	g_autofree char *entry = g_strconcat(" ", signer, ": ", NULL);

	/* All keys that DKMS makes have one name, so only the serial number tells an enrolled one from its successor.
	 */
	if (list_holds(host, ENROLLED, signer, strlen(signer)))
		return list_holds_serial(host, ENROLLED);
	return strstr(keys, entry) != NULL;
}

/* Who insists on signatures, or NULL. An EFI variable is four bytes of attributes and then its value. */
static const char *enforcer(const Host *host, gboolean *secure_boot)
{
	g_autoptr(GBytes) variable = read_bytes(host, SECURE_BOOT);
	const guint8 *value = variable ? g_bytes_get_region(variable, 1, 4, 1) : NULL;
	gboolean locked = host_locked_down(host, "integrity") || host_locked_down(host, "confidentiality");

	*secure_boot = value && *value;
	if (!locked && !host_says(host, "/sys/module/module/parameters/sig_enforce", "Y"))
		return NULL;
	if (*secure_boot)
		return "Secure Boot";
	return locked ? "lockdown" : "module.sig_enforce";
}

static const char *certificate(const Host *host)
{
	static const char ubuntu[] = "/var/lib/shim-signed/mok/MOK.der";

	return host_has(host, "%s", ubuntu) ? ubuntu : "/var/lib/dkms/mok.pub";
}

static struct finding *refuse_key(const Host *host, const char *who, gboolean secure_boot)
{
	struct finding *finding =
		finding_create(VERDICT_OBSTACLE, "%s refuses the module's key, \"%s\"", who, host->installed->signer);

	if (list_holds_serial(host, PENDING))
		return finding_remedy(finding, "it is waiting to be enrolled: reboot, and choose \"Enroll MOK\"");

	return finding_remedy(finding, "%srun `mokutil --import %s`, reboot, and choose \"Enroll MOK\"",
			      secure_boot ? "" : "turn Secure Boot on, ", certificate(host));
}

struct finding *check_signature(const Host *host)
{
	g_autofree char *keys = host_read(host, "/proc/keys");
	gboolean secure_boot;
	const char *who = enforcer(host, &secure_boot);

	if (!host->installed || !who)
		return NULL;

	if (!host->installed->signer)
		return finding_remedy(
			finding_create(VERDICT_OBSTACLE, "%s refuses the module, which is not signed", who),
			"run `apt install openssl && dkms build kstrobe/" KSTROBE_VERSION " --force && " DKMS_INSTALL
			" --force`, then enrol the key with "
			"`mokutil --import %s`",
			certificate(host));

	/* Only root sees the kernel's own keyrings. */
	if (!keys || !strstr(keys, ".builtin_trusted_keys"))
		return finding_create(VERDICT_NOTE, "%s takes only enrolled keys, and only root can list them", who);

	if (!key_is_trusted(host, keys))
		return refuse_key(host, who, secure_boot);
	return finding_create(VERDICT_OK, "the kernel knows the key \"%s\"", host->installed->signer);
}
