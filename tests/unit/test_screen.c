#include "tests/unit/unit.h"

#include "injector/redact/relay/screen.h"

static void assert_filters(const char *text, bool may_ask, const char *expected)
{
	AUTO(screen) screen = {0};
	AUTO(buffer) whole = {0};
	AUTO(buffer) bytewise = {0};

	screen_filter(&screen, text, strlen(text), may_ask, &whole);
	for (const char *byte = text; *byte; byte++)
		screen_filter(&screen, byte, 1, may_ask, &bytewise);
	assert_string_equal(buffer_text(&whole), expected);
	assert_string_equal(buffer_text(&bytewise), expected);
}

TEST(drawing_passes)
{
	const char *text =
		"\033[1;38:2::1:2:3m\xc2\xa3\033[2J\033[?25l\033(B\0337\033[2 q\033]0;title\a"
		"\033]8;;https://example.com\033\\link\r\n";
	assert_filters(text, false, text);
}

TEST(what_reaches_beyond_the_screen_is_dropped)
{
	const char *const sequences[] = {
		"\033]52;c;?\a",
		"\033]52;c;ZWNobw==\033\\",
		"\033]052;c;?\a",
		"\033[21t",
		"\005",
		"\033P$qm\033\\",
		"\033_Gt=f;L2V0Yw==\033\\",
		"\033[5i",
		"\033Z",
		"\033]1337;File=\a",
		"\033]4;1;red\a",
		"\033]777;notify\a",
		"\033[1;1;1;1;1;1*y",
		"\xc2\x9b",
	};

	for (size_t i = 0; i < COUNT_OF(sequences); i++) {
		AUTO_FREE char *text = xasprintf("a%sb", sequences[i]);
		assert_filters(text, true, "ab");
	}
}

TEST(a_sequence_cannot_be_hidden_in_another)
{
	assert_filters("\033]0;\033]52;c;?\a", true, "]52;c;?\a");
	assert_filters("\033\033[5i[21t", true, "[21t");
	assert_filters("\033[2\r1t", true, "\r1t");
	assert_filters("\xc2\033[5i\x9b", true, "\x9b");
}

TEST(questions_pass_only_if_the_task_gets_the_answer)
{
	const char *questions = "\033[6n\033[c\033[?u\033]11;?\a\033[?2026$p";

	assert_filters(questions, true, questions);
	assert_filters(questions, false, "");
}

TEST(modes_that_were_left_set_are_undone)
{
	const char *text = "\033[?1049;1000h\033[?25l\033[?2004h\033[?2004l\033[>1u";
	AUTO(screen) screen = {0};
	AUTO(buffer) out = {0};

	screen_filter(&screen, text, strlen(text), false, &out);
	out.len = 0;
	screen_restore(&screen, &out);
	assert_string_equal(out.bytes, "\033[<1u\033[?1049l\033[?25h\033[?1000l");
}

TEST(keyboard_modes_are_undone_only_if_left_set)
{
	static const char *const cases[][2] = {
		{"\033[>4;2m\033=", "\033[>4m\033>"},
		{"\033[>4;2m\033=\033[>1u\033[<u\033>\033[>4;0m", ""},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(screen) screen = {0};
		AUTO(buffer) shown = {0}, undoing = {0};
		screen_filter(&screen, cases[i][0], strlen(cases[i][0]), false, &shown);
		screen_restore(&screen, &undoing);
		assert_string_equal(buffer_text(&undoing), cases[i][1]);
	}
}

TEST(a_sequence_past_the_limit_is_dropped)
{
	AUTO_FREE char *text = xasprintf("a\033]0;%05000d\ab", 0);
	assert_filters(text, true, "ab");
}

RUN_TESTS(cmocka_unit_test(drawing_passes),
	  cmocka_unit_test(what_reaches_beyond_the_screen_is_dropped),
	  cmocka_unit_test(a_sequence_cannot_be_hidden_in_another),
	  cmocka_unit_test(questions_pass_only_if_the_task_gets_the_answer),
	  cmocka_unit_test(modes_that_were_left_set_are_undone),
	  cmocka_unit_test(keyboard_modes_are_undone_only_if_left_set),
	  cmocka_unit_test(a_sequence_past_the_limit_is_dropped))
