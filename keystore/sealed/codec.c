#include "keystore/sealed/codec.h"

void codec_write(codec_layout *layout, const void *fields, struct buffer *out)
{
	layout(&(struct codec){.out = out}, (void *)fields);
}

bool codec_read(codec_layout *layout, struct span input, struct arena *arena, void *fields)
{
	struct codec codec = {.in = wire_of(input.bytes, input.len), .arena = arena};

	layout(&codec, fields);
	return wire_ended(&codec.in);
}

void codec_number(struct codec *codec, int64_t *number)
{
	if (codec->out)
		wire_put_number(codec->out, *number);
	else
		*number = wire_number(&codec->in);
}

void codec_int(struct codec *codec, int *number)
{
	if (codec->out)
		wire_put_number(codec->out, *number);
	else
		*number = (int)wire_number(&codec->in);
}

void codec_flag(struct codec *codec, bool *flag)
{
	if (codec->out)
		wire_put_number(codec->out, *flag);
	else
		*flag = wire_number(&codec->in) != 0;
}

void codec_amount(struct codec *codec, struct amount *amount)
{
	codec_flag(codec, &amount->set);
	codec_number(codec, &amount->value);
}

void codec_text(struct codec *codec, const char **text)
{
	if (codec->out)
		wire_put_text(codec->out, *text ? *text : "");
	else
		*text = wire_text(&codec->in);
}

void codec_optional_text(struct codec *codec, const char **text)
{
	if (codec->out)
		wire_put_text(codec->out, *text);
	else
		*text = wire_optional_text(&codec->in);
}

void codec_strings(struct codec *codec, struct strings *list)
{
	if (codec->out)
		wire_put_strings(codec->out, list);
	else
		*list = wire_strings(&codec->in, codec->arena);
}

void codec_span(struct codec *codec, struct span *span)
{
	if (codec->out)
		wire_put_bytes(codec->out, span->bytes, span->len);
	else
		span->bytes = wire_bytes(&codec->in, &span->len);
}

void codec_array(struct codec *codec, unsigned char *bytes, size_t len)
{
	struct span span = {bytes, len};

	codec_span(codec, &span);
	codec->in.malformed |= span.len != len;
	if (!codec->out && span.len == len)
		memcpy(bytes, span.bytes, len);
}

void codec_count(struct codec *codec, size_t *count)
{
	if (codec->out) {
		wire_put_number(codec->out, (int64_t)*count);
		return;
	}
	uint64_t claimed = (uint64_t)wire_number(&codec->in);
	codec->in.malformed |= claimed > codec->in.left / sizeof(int64_t);
	*count = codec->in.malformed ? 0 : claimed;
}

void number_layout(struct codec *codec, void *number)
{
	codec_number(codec, number);
}

const char *options_encode(const struct option_spec *table, const void *fields, struct arena *arena)
{
	json_auto_t *object = options_to_json(table, fields);
	AUTO(buffer) text = {0};

	json_append(&text, object);
	return arena_copy(arena, text.bytes, text.len);
}

int options_decode(const struct option_spec *table, const char *text, struct arena *arena,
		   void *fields, struct error *err)
{
	json_auto_t *object = NULL;

	if (json_parse(text, strlen(text), &object, err) < 0 ||
	    options_from_json(table, fields, object, arena, err) < 0)
		return fail_within(err, "the store holds options that need a newer vault");
	return 0;
}
