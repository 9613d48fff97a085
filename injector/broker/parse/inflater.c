#include "injector/broker/parse/inflater.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	PIECE_SIZE = 64 * 1024,
	GZIP_OR_ZLIB = MAX_WBITS + 32,
	ZSTD_WINDOW_BITS = 23, /* the most that HTTP allows */
};

struct inflater {
	ZSTD_DCtx *zstd; /* NULL if zlib does the work */
	z_stream zlib;
	bool midway;
};

int inflater_open(const struct http_head *head, struct inflater **out, struct error *err)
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
	struct inflater *inflater = *out = xzalloc(sizeof *inflater);
	if (header_is(name, "zstd") ? !(inflater->zstd = ZSTD_createDCtx())
				    : inflateInit2(&inflater->zlib, GZIP_OR_ZLIB) != Z_OK)
		out_of_memory();
	if (inflater->zstd)
		ZSTD_DCtx_setParameter(inflater->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS);
	return 0;
}

void inflater_free(struct inflater *inflater)
{
	if (inflater && inflater->zstd)
		ZSTD_freeDCtx(inflater->zstd);
	else if (inflater)
		inflateEnd(&inflater->zlib);
	free(inflater);
}

/* Both return 1 at the end of a frame, 0 within one, or a negative errno. */
static int run_zstd(struct inflater *inflater, ZSTD_inBuffer *from, ZSTD_outBuffer *to)
{
	size_t result = ZSTD_decompressStream(inflater->zstd, to, from);

	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		return -E2BIG;
	return ZSTD_isError(result) ? -EILSEQ : result == 0;
}

static int run_zlib(struct inflater *inflater, ZSTD_inBuffer *from, ZSTD_outBuffer *to)
{
	z_stream *stream = &inflater->zlib;

	stream->next_in = from->src;
	stream->avail_in = (uInt)from->size;
	stream->next_out = to->dst;
	stream->avail_out = (uInt)to->size;
	int result = inflate(stream, Z_SYNC_FLUSH);
	from->pos = from->size - stream->avail_in;
	to->pos = to->size - stream->avail_out;
	if (result == Z_STREAM_END)
		return inflateReset(stream) == Z_OK ? 1 : -EILSEQ;
	return result == Z_OK || result == Z_BUF_ERROR ? 0 : -EILSEQ;
}

int inflater_run(struct inflater *inflater, struct wire *input, struct buffer *out,
		 struct error *err)
{
	ZSTD_inBuffer from = {input->next ?: "",
			      input->left < PIECE_SIZE ? input->left : PIECE_SIZE, 0};
	ZSTD_outBuffer to = {buffer_reserve(out, PIECE_SIZE), PIECE_SIZE, 0};
	int ended =
		inflater->zstd ? run_zstd(inflater, &from, &to) : run_zlib(inflater, &from, &to);

	buffer_extend(out, to.pos);
	if (ended == -E2BIG)
		return fail(err, E2BIG, "its zstd window is over 8 MiB; compress at a lower level");
	if (ended < 0)
		return fail(err, EILSEQ, "its compressed body is damaged");
	*input = wire_of((const char *)from.src + from.pos, input->left - from.pos);
	if (from.pos > 0 || to.pos > 0)
		inflater->midway = !ended;
	return input->left > 0 || to.pos == PIECE_SIZE;
}

int inflater_finish(const struct inflater *inflater, struct error *err)
{
	return inflater->midway ? fail(err, EILSEQ, "its compressed body is cut short") : 0;
}
