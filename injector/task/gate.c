#include "injector/task/gate.h"

#include <sys/mman.h>

#include "base/io.h"
#include "base/text.h"
#include "injector/task/report.h"

/* Masking can lengthen output, but not by this much. */
#define COLLECTED_MAX ((size_t)32 * CAPTURED_OUTPUT_MAX)

struct output {
	struct buffer out;
	struct buffer errors;
};

static void output_cleanup(struct output *output)
{
	buffer_cleanup(&output->out);
	buffer_cleanup(&output->errors);
}

static int read_back(int fd, struct buffer *out, struct error *err)
{
	const int result =
		lseek(fd, 0, SEEK_SET) < 0 ? negative(errno) : read_all(fd, COLLECTED_MAX, out);

	return result < 0 ? fail(err, -result, "cannot collect the output: %s", strerror(-result))
			  : 0;
}

static int run_collected(const struct task_request *request, json_t **report, struct output *output,
			 struct error *err)
{
	AUTO_FD out = memfd_create("vault-stdout", MFD_CLOEXEC);
	AUTO_FD errors = memfd_create("vault-stderr", MFD_CLOEXEC);
	struct task_request captured = *request;

	if (out < 0 || errors < 0)
		return fail(err, errno, "cannot collect the output: %m");
	captured.streams[STDOUT_FILENO] = out;
	captured.streams[STDERR_FILENO] = errors;
	captured.is_captured = true;
	TRY(task_run(&captured, report, err));
	TRY(read_back(out, &output->out, err));
	return read_back(errors, &output->errors, err);
}

/* Returns true if the report now says why stdout is held back. */
static bool hold_back(json_t *report, const struct buffer *out)
{
	/* The start of a number is a number too, so output that was cut never passes. */
	if (!equal(json_text_at(report, "reason"), "exit"))
		return true;

	const size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
	json_error_t problem;
	json_auto_t *value = json_loadb(buffer_text(out), out->len, flags, &problem);
	if (value && !memchr(buffer_text(out), '\0', out->len))
		return false;
	json_object_set_new(report, "reason", json_string("not-json"));
	json_object_set_new(report, "message",
			    json_sprintf("the output is withheld: it is not a single JSON value "
					 "(line %d of %zu bytes)",
					 value ? 1 : problem.line, out->len));
	if (report_status(report) == 0)
		json_object_set_new(report, "status", json_integer(STATUS_REFUSED));
	return true;
}

static json_t *as_text(const struct buffer *bytes)
{
	AUTO(buffer) text = {0};

	text_repair(&text, bytes->bytes, bytes->len);
	return json_stringn(buffer_text(&text), text.len);
}

json_t *gate_run(const struct task_request *request, bool expect_json)
{
	AUTO(output) output = {0};
	json_auto_t *report = NULL;
	struct error err;

	if (run_collected(request, &report, &output, &err) < 0)
		return report_refused(&err);
	if (!expect_json || !hold_back(report, &output.out)) {
		json_object_set_new(report, "stdout", as_text(&output.out));
		json_object_set_new(report, "stderr", as_text(&output.errors));
	}
	return TAKE(report);
}
