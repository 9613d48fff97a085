/* libpq, loaded on demand: with what it links, it would double the cost of every start. */
#pragma once

#include <libpq-fe.h>

#include "base/error.h"

#define LIBPQ_FUNCTIONS(each)                                                                     \
	each(clear) each(cmdTuples) each(connectPoll) each(connectStartParams) each(conninfoFree) \
		each(conninfoParse) each(consumeInput) each(db) each(enterPipelineMode) each(     \
			errorMessage) each(finish) each(flush) each(freemem) each(getResult)      \
			each(getisnull) each(getlength) each(getvalue) each(host) each(isBusy)    \
				each(notifies) each(ntuples) each(ftype) each(pipelineSync)       \
					each(resultErrorField) each(resultStatus)                 \
						each(sendPrepare) each(sendQueryPrepared)         \
							each(setNoticeProcessor)                  \
								each(setnonblocking) each(socket) \
									each(status)

/* pq.clear is PQclear, and so on. */
#define LIBPQ_POINTER(name) __typeof__(PQ##name) *name;
extern struct libpq {
	LIBPQ_FUNCTIONS(LIBPQ_POINTER)
} pq;

int libpq_load(struct error *err);
