/*
 * Keys are nearly always ASCII, and so is every escape. Compressed data seldom has as many ASCII
 * bytes in a row as a key takes, so most of it needs neither decoding nor searching.
 */
#pragma once

#include <stddef.h>

/* Shorter runs of ASCII are met too often by chance. */
enum { BINARY_RUN_MIN = 12 };

/* How many bytes at the start of the text are ASCII. */
size_t ascii_prefix(const unsigned char *text, size_t len);

/* The longest start of the text that ends outside ASCII and has no `run` ASCII bytes in a row. */
size_t binary_prefix(const unsigned char *text, size_t len, size_t run);
