// SPDX-License-Identifier: GPL-2.0
#include "lib/script/format.h"

#include <string.h>
#include <time.h>

#include "lib/error.h"

#define MAX_WIDTH      1000
#define MAX_TIME_BYTES 256

static gint read_width(const char **at)
{
	gint width = 0;

	for (; g_ascii_isdigit(**at); ++*at)
		width = MIN(MAX_WIDTH + 1, 10 * width + (**at - '0'));
	return width;
}

/* From after the %. Returns its end, or NULL. */
static const char *read_conversion(const char *at, struct script_conversion *conversion)
{
	for (; *at && strchr("-0#+ ", *at); at++) {
		conversion->is_left |= *at == '-';
		conversion->pads_with_zeros |= *at == '0';
		conversion->is_alternate |= *at == '#';
		if (*at == '+' || (*at == ' ' && !conversion->plus))
			conversion->plus = *at;
	}
	conversion->width = read_width(&at);
	if (*at == '.') {
		at++;
		conversion->precision = read_width(&at);
	}
	for (guint letters = 0; letters < 2 && *at && strchr("hlzjt", *at); letters++, at++)
		conversion->bytes = *at == 'h' ? conversion->bytes / 2 : 8;

	conversion->letter = *at;
	if (*at == 'p')
		conversion->bytes = 8;
	return *at && strchr("diuoxXpcs", *at) && MAX(conversion->width, conversion->precision) <= MAX_WIDTH ? at + 1
													     : NULL;
}

static void clear_conversion(void *conversion)
{
	g_free(((struct script_conversion *)conversion)->before);
}

GArray *script_format_parse(const char *text, GError **error)
{
	g_autoptr(GArray) format = g_array_new(FALSE, FALSE, sizeof(struct script_conversion));
	g_autoptr(GString) before = g_string_new(NULL);

	g_array_set_clear_func(format, clear_conversion);
	while (*text) {
		struct script_conversion conversion = { .bytes = 4, .precision = -1 };

		if (*text != '%' || text[1] == '%') {
			g_string_append_c(before, *text);
			text += 1 + (*text == '%');
			continue;
		}
		text = read_conversion(text + 1, &conversion);
		if (!text) {
			error_usage(
				error,
				"a %% must lead to one of d, i, u, o, x, X, p, c, s and %%, with a width of at most %d",
				MAX_WIDTH);
			return NULL;
		}
		conversion.before = g_strdup(before->str);
		g_array_append_val(format, conversion);
		g_string_truncate(before, 0);
	}
	g_array_append_vals(format, &(struct script_conversion){ .before = g_strdup(before->str) }, 1);
	return g_steal_pointer(&format);
}

static void repeat(GString *out, char character, gssize count)
{
	while (count-- > 0)
		g_string_append_c(out, character);
}

static void pad(GString *out, const struct script_conversion *conversion, const char *prefix, gssize zeros,
		const char *text, gssize length)
{
	gssize spaces = conversion->width - (gssize)strlen(prefix) - MAX(0, zeros) - length;

	repeat(out, ' ', conversion->is_left ? 0 : spaces);
	g_string_append(out, prefix);
	repeat(out, '0', zeros);
	g_string_append_len(out, text, length);
	repeat(out, ' ', conversion->is_left ? spaces : 0);
}

void script_format_text(GString *out, const struct script_conversion *conversion, const char *text)
{
	gsize length = conversion->precision < 0 ? strlen(text) : strnlen(text, conversion->precision);

	/* No character is cut in two. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	pad(out, conversion, "", 0, text, length);
}

static const char *prefix_of(const struct script_conversion *conversion, guint64 number, gboolean is_negative)
{
	if (conversion->letter == 'd' || conversion->letter == 'i')
		return is_negative ? "-" : !conversion->plus ? "" : conversion->plus == '+' ? "+" : " ";
	if (!number || conversion->letter == 'u' || (!conversion->is_alternate && conversion->letter != 'p'))
		return "";
	return conversion->letter == 'o' ? "0" : conversion->letter == 'X' ? "0X" : "0x";
}

void script_format_number(GString *out, const struct script_conversion *conversion, guint64 number)
{
	const char *digits = conversion->letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef", *prefix;
	guint base = conversion->letter == 'o' ? 8 : strchr("xXp", conversion->letter) ? 16 : 10;
	guint64 mask = G_MAXUINT64 >> (64 - 8 * conversion->bytes);
	gboolean is_negative = strchr("di", conversion->letter) && (number & mask) > mask / 2;
	char text[24], *end = text + sizeof(text), *start = end;
	gssize wanted = conversion->precision < 0 ? 1 : conversion->precision;

	if (conversion->letter == 'p' && !number) {
		pad(out, conversion, "(nil)", 0, "", 0);
		return;
	}

	number = (is_negative ? -number : number) & mask;
	prefix = prefix_of(conversion, number, is_negative);
	for (; number; number /= base)
		*--start = digits[number % base];
	if (conversion->pads_with_zeros && !conversion->is_left && conversion->precision < 0)
		wanted = MAX(1, conversion->width - (gssize)strlen(prefix));
	pad(out, conversion, prefix, wanted - (end - start), start, end - start);
}

char *script_format_time(const char *format, gint64 unix_ns)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	time_t seconds = unix_ns / 1000000000;
	char text[MAX_TIME_BYTES];
	struct tm local;

	for (const char *at = format; *at; at++) {
		if (at[0] == '%' && at[1] == 'f')
			g_string_append_printf(plain, "%06d", (int)(unix_ns % 1000000000 / 1000));
		else
			g_string_append_len(plain, at, at[0] == '%' && at[1] ? 2 : 1);
		at += at[0] == '%' && at[1];
	}
	return g_strndup(text, localtime_r(&seconds, &local) ? strftime(text, sizeof(text), plain->str, &local) : 0);
}
