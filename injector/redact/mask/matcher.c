/*
 * An Aho-Corasick automaton behind a sieve. The automaton grows only where text leads it, so
 * unused patterns cost almost nothing. The sieve lets the search skip nearly all of the text.
 */
#include "injector/redact/mask/matcher.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "injector/redact/mask/binary.h"
#include "injector/redact/mask/sieve.h"
#include "injector/redact/masker.h"

/* Entries and nodes are named by index. Neither entry 0 nor the root is anybody's successor. */
enum { NONE = 0, ROOT = 0 };

/* The sieve takes over again, and looks at these bytes anew, once no more than this is begun. */
enum { SHALLOW = 3 };

struct entry {
	struct pattern pattern;
	uint32_t next; /* among those that wait at one node */
};

/* Stands for the first `depth` bytes of the entry `example`. */
struct node {
	uint32_t depth, example;
	uint32_t waiting; /* longer entries that have not been handed to children yet */
	uint32_t child, sibling;
	uint32_t fallback; /* the node for the longest proper suffix */
	uint32_t match;    /* the longest entry that ends here */
	unsigned char byte;
	bool linked; /* fallback and match are known */
};

struct matcher {
	struct buffer entries, nodes, unlinked;
	uint32_t first_nodes[256];
	size_t shortest;
	bool is_ascii;
	struct sieve sieve;
	size_t edition; /* the number of entries that nodes and sieve were made for */
};

static struct entry *entry_at(const struct matcher *matcher, size_t index)
{
	return (struct entry *)matcher->entries.bytes + index;
}

static struct node *node_at(const struct matcher *matcher, uint32_t index)
{
	return (struct node *)matcher->nodes.bytes + index;
}

struct matcher *matcher_new(void)
{
	struct matcher *matcher = xzalloc(sizeof *matcher);

	buffer_append(&matcher->entries, &(struct entry){0}, sizeof(struct entry));
	matcher->shortest = SIZE_MAX;
	matcher->is_ascii = true;
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	if (!matcher)
		return;
	buffer_cleanup(&matcher->entries);
	buffer_cleanup(&matcher->nodes);
	buffer_cleanup(&matcher->unlinked);
	sieve_cleanup(&matcher->sieve);
	wipe_and_free(matcher);
}

void matcher_add(struct matcher *matcher, const char *name, const void *bytes, size_t len)
{
	struct entry entry = {.pattern = {.bytes = bytes, .len = len, .name = name}};

	if (len < MASK_MIN_LENGTH)
		return;
	buffer_append(&matcher->entries, &entry, sizeof entry);
	matcher->shortest = MIN(matcher->shortest, len);
	matcher->is_ascii = matcher->is_ascii && ascii_prefix(bytes, len) == len;
}

size_t matcher_ascii_minimum(const struct matcher *matcher)
{
	return matcher->is_ascii ? matcher->shortest : 0;
}

static uint32_t find_child(const struct matcher *matcher, uint32_t parent, unsigned char byte)
{
	if (parent == ROOT)
		return matcher->first_nodes[byte];
	uint32_t child = node_at(matcher, parent)->child;
	while (child != NONE && node_at(matcher, child)->byte != byte)
		child = node_at(matcher, child)->sibling;
	return child;
}

static void hand_down(struct matcher *matcher, uint32_t parent, uint32_t index)
{
	struct entry *entry = entry_at(matcher, index);
	uint32_t depth = node_at(matcher, parent)->depth;
	unsigned char byte = entry->pattern.bytes[depth];
	uint32_t child = find_child(matcher, parent, byte);

	if (child == NONE) {
		struct node fresh = {.depth = depth + 1, .example = index, .byte = byte};
		child = (uint32_t)(matcher->nodes.len / sizeof fresh);
		fresh.sibling = node_at(matcher, parent)->child;
		node_at(matcher, parent)->child = child;
		if (parent == ROOT)
			matcher->first_nodes[byte] = child;
		buffer_append(&matcher->nodes, &fresh, sizeof fresh);
	}
	struct node *node = node_at(matcher, child);
	if (entry->pattern.len > node->depth) {
		entry->next = node->waiting;
		node->waiting = index;
	} else if (node->match == NONE || index < node->match) {
		node->match = index;
	}
}

static uint32_t child_of(struct matcher *matcher, uint32_t parent, unsigned char byte)
{
	for (uint32_t index; (index = node_at(matcher, parent)->waiting) != NONE;) {
		node_at(matcher, parent)->waiting = entry_at(matcher, index)->next;
		hand_down(matcher, parent, index);
	}
	return find_child(matcher, parent, byte);
}

/* Nodes that are met for the first time each fall back to the next one met. */
static uint32_t step(struct matcher *matcher, uint32_t from, unsigned char byte)
{
	struct buffer *unlinked = &matcher->unlinked;
	uint32_t to = ROOT;

	for (;; from = node_at(matcher, from)->fallback) {
		uint32_t child = child_of(matcher, from, byte);
		if (child != NONE && node_at(matcher, child)->linked) {
			to = child;
			break;
		}
		if (child != NONE)
			buffer_append(unlinked, &child, sizeof child);
		if (from == ROOT)
			break;
	}
	for (; unlinked->len; unlinked->len -= sizeof to) {
		uint32_t index = ((uint32_t *)(unlinked->bytes + unlinked->len))[-1];
		struct node *node = node_at(matcher, index);
		node->fallback = to;
		node->linked = true;
		if (node->match == NONE)
			node->match = node_at(matcher, to)->match;
		to = index;
	}
	return to;
}

static void rebuild(struct matcher *matcher, size_t count)
{
	sieve_reset(&matcher->sieve, count, matcher->shortest);
	memset(matcher->first_nodes, 0, sizeof matcher->first_nodes);
	matcher->nodes.len = 0;
	buffer_append(&matcher->nodes, &(struct node){0}, sizeof(struct node));
	for (uint32_t i = 1; i < count; i++) {
		sieve_add(&matcher->sieve, entry_at(matcher, i)->pattern.bytes);
		hand_down(matcher, ROOT, i);
	}
	matcher->edition = count;
}

static uint32_t resume(struct matcher *matcher, const struct search *search)
{
	size_t count = matcher->entries.len / sizeof(struct entry);
	uint32_t node = ROOT;

	if (matcher->edition != count)
		rebuild(matcher, count);
	if (search->edition == count)
		return search->node;
	for (size_t i = 0; i < search->begun; i++)
		node = step(matcher, node, search->hoped.bytes[i]);
	return node;
}

static void pause_at(const struct matcher *matcher, uint32_t index, struct search *search)
{
	const struct node *node = node_at(matcher, index);

	while (index != ROOT && node->waiting == NONE && node->child == NONE) {
		index = node->fallback;
		node = node_at(matcher, index);
	}
	search->node = index;
	search->begun = node->depth;
	search->hoped = entry_at(matcher, node->example)->pattern;
	search->edition = matcher->edition;
}

void matcher_search(struct matcher *matcher, struct search *search, const void *bytes, size_t len,
		    match_handler *found, void *context)
{
	const unsigned char *text = bytes;
	uint32_t index = resume(matcher, search);

	/* Every pattern that could start before `cleared` is the automaton's to find. */
	for (size_t at = 0, cleared = 0; at < len;) {
		size_t depth = node_at(matcher, index)->depth;
		if (depth <= SHALLOW && at >= cleared + depth) {
			at = sieve_skip(&matcher->sieve, text, at - depth, len);
			cleared = at + matcher->sieve.stride;
			index = ROOT;
		}
		index = step(matcher, index, text[at++]);
		uint32_t match = node_at(matcher, index)->match;
		if (match != NONE)
			found(context, &entry_at(matcher, match)->pattern, search->position + at);
	}
	search->position += len;
	pause_at(matcher, index, search);
}
