#include "injector/broker/parse/decoder.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
	PIECE_SIZE = 64 * 1024,
	GZIP_OR_ZLIB = MAX_WBITS + 32,
	ZSTD_WINDOW_BITS = 23, /* the most that HTTP allows */
};

struct decoder {
	ZSTD_DCtx *zstd; /* NULL if zlib does the work */
	z_stream zlib;
	bool midway;
};

int decoder_open(const struct http_head *head, struct decoder **out, struct error *err)
{
	static const char *const known[] = {"gzip",     "x-gzip", "deflate", "zstd",
					    "identity", "",       NULL};
	const char *name = http_header(head, "content-encoding") ?: "";

	if (http_header_count(head, "content-encoding") > 1 || !header_is_any(name, known))
		return fail(err, ENOTSUP,
			    "vault reads no Content-Encoding but gzip, deflate and zstd");
	*out = NULL;
	if (!*name || header_is(name, "identity"))
		return 0;
	struct decoder *decoder = *out = xzalloc(sizeof *decoder);
	if (header_is(name, "zstd") ? !(decoder->zstd = ZSTD_createDCtx())
				    : inflateInit2(&decoder->zlib, GZIP_OR_ZLIB) != Z_OK)
		out_of_memory();
	if (decoder->zstd)
		ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS);
	return 0;
}

void decoder_free(struct decoder *decoder)
{
	if (decoder && decoder->zstd)
		ZSTD_freeDCtx(decoder->zstd);
	else if (decoder)
		inflateEnd(&decoder->zlib);
	free(decoder);
}

/* Both return 1 at the end of a frame, 0 within one, and -1 for damage. */
static int run_zstd(struct decoder *decoder, ZSTD_inBuffer *from, ZSTD_outBuffer *to)
{
	size_t result = ZSTD_decompressStream(decoder->zstd, to, from);
	return ZSTD_isError(result) ? -1 : result == 0;
}

static int run_zlib(struct decoder *decoder, ZSTD_inBuffer *from, ZSTD_outBuffer *to)
{
	z_stream *stream = &decoder->zlib;

	stream->next_in = from->src;
	stream->avail_in = (uInt)from->size;
	stream->next_out = to->dst;
	stream->avail_out = (uInt)to->size;
	int result = inflate(stream, Z_SYNC_FLUSH);
	from->pos = from->size - stream->avail_in;
	to->pos = to->size - stream->avail_out;
	if (result == Z_STREAM_END)
		return inflateReset(stream) == Z_OK ? 1 : -1;
	return result == Z_OK || result == Z_BUF_ERROR ? 0 : -1;
}

int decoder_run(struct decoder *decoder, struct wire *input, struct buffer *out, struct error *err)
{
	ZSTD_inBuffer from = {input->next ?: "",
			      input->left < PIECE_SIZE ? input->left : PIECE_SIZE, 0};
	ZSTD_outBuffer to = {buffer_reserve(out, PIECE_SIZE), PIECE_SIZE, 0};
	int ended = decoder->zstd ? run_zstd(decoder, &from, &to) : run_zlib(decoder, &from, &to);

	buffer_extend(out, to.pos);
	if (ended < 0)
		return fail(err, EILSEQ, "its compressed body is damaged");
	*input = wire_of((const char *)from.src + from.pos, input->left - from.pos);
	if (from.pos > 0 || to.pos > 0)
		decoder->midway = !ended;
	return input->left > 0 || to.pos == PIECE_SIZE;
}

int decoder_finish(const struct decoder *decoder, struct error *err)
{
	return decoder->midway ? fail(err, EILSEQ, "its compressed body is cut short") : 0;
}
