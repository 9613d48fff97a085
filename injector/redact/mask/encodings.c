/* The decoder undoes one layer of escapes and wrapping, so those need no patterns here. */
#include <ctype.h>
#include <sodium.h>
#include <string.h>

#include "injector/redact/mask/forms.h"
#include "injector/redact/masker.h"

static void add(const struct forms *forms, const char *bytes, size_t len)
{
	matcher_add(forms->matcher, forms->name, bytes, len);
}

/* Each appends what one byte becomes. */
typedef void speller(struct buffer *out, unsigned char byte);

static void spell_in_form(struct buffer *out, unsigned char byte)
{
	buffer_append(out, byte == ' ' ? "+" : (char *)&byte, 1);
}

static void spell_in_url(struct buffer *out, unsigned char byte)
{
	if (isalnum(byte) || (byte && strchr("-._~", byte)))
		buffer_append(out, &byte, 1);
	else
		buffer_printf(out, "%%%02X", byte);
}

static void spell_in_json(struct buffer *out, unsigned char byte)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *found = byte ? strchr(special, byte) : NULL;

	if (found)
		buffer_printf(out, "\\%c", letters[found - special]);
	else
		buffer_append(out, &byte, 1);
}

void forms_add_text(const struct forms *forms, const char *text, size_t len)
{
	static speller *const spellers[] = {spell_in_form, spell_in_url, spell_in_json};
	size_t plain = 0;

	if (len < MASK_MIN_LENGTH)
		return;
	add(forms, text, len);
	while (plain < len && (isalnum((unsigned char)text[plain]) || text[plain] == '-'))
		plain++;
	for (size_t i = 0; i < COUNT_OF(spellers) && plain < len; i++) {
		AUTO(buffer) spelled = {0};
		for (size_t at = 0; at < len; at++)
			spellers[i](&spelled, (unsigned char)text[at]);
		if (spelled.len != len || memcmp(spelled.bytes, text, len) != 0)
			add(forms, arena_copy(forms->arena, spelled.bytes, spelled.len),
			    spelled.len);
	}
}

/* `digits` encodes `lead` unknown bytes, then the secret. A digit may depend on both. */
static void add_base64_digits(const struct forms *forms, const char *digits, size_t lead,
			      size_t len)
{
	size_t first = (lead * 8 + 5) / 6, certain = (lead + len) * 8 / 6 - first;

	add(forms, digits + first, certain);
	/* Where nothing follows the secret, its last digit and the padding go too. */
	if ((lead + len) % 3 != 0) {
		add(forms, digits + first, certain + 1);
		add(forms, digits + first, strlen(digits + first));
	}
}

static void add_base64(const struct forms *forms, const char *bytes, size_t len, size_t lead)
{
	size_t size = sodium_base64_ENCODED_LEN(lead + len, sodium_base64_VARIANT_ORIGINAL);
	char *digits = arena_alloc(forms->arena, 2, size), *url_safe = digits + size;
	/* The second half serves as scratch space first. */
	unsigned char *shifted = (unsigned char *)url_safe;

	memcpy(shifted + lead, bytes, len);
	sodium_bin2base64(digits, size, shifted, lead + len, sodium_base64_VARIANT_ORIGINAL);
	add_base64_digits(forms, digits, lead, len);
	if (!strpbrk(digits, "+/"))
		return;
	for (size_t i = 0; i < size; i++)
		url_safe[i] = (char)(digits[i] == '+' ? '-' : digits[i] == '/' ? '_' : digits[i]);
	add_base64_digits(forms, url_safe, lead, len);
}

static void add_hex(const struct forms *forms, const char *bytes, size_t len)
{
	size_t size = 2 * len + 1;
	char *lower = arena_alloc(forms->arena, 2, size), *upper = lower + size;

	sodium_bin2hex(lower, size, (const unsigned char *)bytes, len);
	for (size_t i = 0; i < size; i++)
		upper[i] = (char)toupper((unsigned char)lower[i]);
	add(forms, lower, 2 * len);
	add(forms, upper, 2 * len);
}

void forms_add_encoded(const struct forms *forms, const char *bytes, size_t len)
{
	if (len < MASK_MIN_LENGTH)
		return;
	for (size_t lead = 0; lead < 3; lead++)
		add_base64(forms, bytes, len, lead);
	add_hex(forms, bytes, len);
}
