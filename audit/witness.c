#include "audit/witness.h"

#include <fcntl.h>
#include <stdio.h>

#include "audit/verify.h"
#include "base/io.h"
#include "base/sql/file_lock.h"
#include "base/units.h"

/* Locks the file until it is closed. The head is zero if there is none. */
static struct audit_head read_head(int fd)
{
	struct audit_head head = {0};
	AUTO(buffer) text = {0};
	struct error ignored;

	if (fd >= 0 && file_lock(fd, SECOND) == 0 && read_all(fd, 256, &text) == 0)
		audit_head_parse(buffer_text(&text), &head, &ignored);
	return head;
}

/* A head that was pruned away can no longer be told from another. */
static int passes_through(struct sql *db, const struct audit_head *head, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;

	TRY(sql_query(
		db,
		"SELECT 1 FROM events WHERE sequence = $1 AND hash = $2"
		" UNION ALL SELECT 1 WHERE (SELECT min(sequence) FROM events) > $1",
		SQL_VALUES(SQL_NUMBER(head->sequence), SQL_BYTES(head->hash, sizeof head->hash)),
		&rows, err));
	return sql_next(rows, err);
}

struct audit_head audit_witness_read(const char *path)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);

	return read_head(fd);
}

int audit_witness_check(const struct audit_chain *chain, const struct audit_head *kept,
			const char *path, struct error *err)
{
	if (kept->sequence == 0)
		return 0;
	int passes =
		kept->sequence <= chain->head.sequence ? passes_through(chain->db, kept, err) : 0;

	if (passes != 0)
		return passes;
	return fail(err, EBADMSG,
		    "%s has lost changes that this machine made, so a revocation may have been "
		    "undone; if it was restored on purpose, remove %s",
		    sql_name(chain->db), path);
}

void audit_witness_keep(const struct audit_head *head, const char *path)
{
	AUTO_FD fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	/* A later head is never shorter, so it covers the one before. */
	if (fd >= 0 && read_head(fd).sequence < head->sequence && lseek(fd, 0, SEEK_SET) == 0)
		dprintf(fd, "%s\n", audit_head_format(head).text);
}
