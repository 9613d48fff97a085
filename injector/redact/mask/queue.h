/* First in, first out, in constant time on average. Starts as {0}. */
#pragma once

#include "base/buffer.h"

struct queue {
	struct buffer buffer;
	size_t dropped;
};

static inline void *queue_front(const struct queue *queue)
{
	return (char *)buffer_text(&queue->buffer) + queue->dropped;
}

/* In bytes, as all lengths here are. */
static inline size_t queue_len(const struct queue *queue)
{
	return queue->buffer.len - queue->dropped;
}

static inline void queue_drop(struct queue *queue, size_t len)
{
	queue->dropped += len;
	if (queue->dropped >= queue_len(queue)) {
		buffer_consume(&queue->buffer, queue->dropped);
		queue->dropped = 0;
	}
}
