#include "useradm/dashboard/screen/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "useradm/dashboard/screen/safe_text.h"

/* xterm's sequences, for which terminfo has no common names. A terminal that keeps no stack of
 * titles goes back to its default on an empty one. */
#define PUSH_TITLE "\033[22;0t"
#define POP_TITLE "\033]2;\007\033[23;0t"
#define MARK_PASTES "\033[?2004h"
#define UNMARK_PASTES "\033[?2004l"

enum { ESCAPE_MS = 50 };

static const struct {
	attr_t attributes;
	short colour;
} styles[STYLE_COUNT] = {
	[FAINT] = {.attributes = A_DIM},  [STRONG] = {.attributes = A_BOLD},
	[GOOD] = {A_NORMAL, COLOR_GREEN}, [WARY] = {A_BOLD, COLOR_YELLOW},
	[BAD] = {A_BOLD, COLOR_RED},	  [ACCENT] = {A_BOLD, COLOR_CYAN},
};

static const struct {
	const wchar_t *unicode;
	const wchar_t *ascii;
} glyphs[] = {
	[GLYPH_RULE] = {L"\u2500", L"-"},    [GLYPH_BAR] = {L"\u2502", L"|"},
	[GLYPH_POINTER] = {L"\u25b8", L">"}, [GLYPH_CUT] = {L"\u2026", L">"},
	[GLYPH_DOT] = {L"\u00b7", L"-"},
};

static bool has_unicode;
static bool has_colour;
static bool has_title;
static bool is_ansi;
static bool is_ours;
static char shown_title[80];

/* ncurses has flushed its own output by then. A failure means a hang-up, which poll() reports. */
static void send_sequence(const char *sequence)
{
	(void)!write(STDOUT_FILENO, sequence, strlen(sequence));
}

int terminal_open(struct context *cx)
{
	const char *name = getenv("TERM");
	const char *refusal = getenv("NO_COLOR");

	has_unicode = setlocale(LC_CTYPE, "") && same(nl_langinfo(CODESET), "UTF-8");

	const char *move = name && newterm(name, stdout, stdin) ? tigetstr("cup") : NULL;

	if (!move)
		return fail(cx, ENOTTY,
			    "TERM is '%.40s', which is no terminal that this machine can draw on; "
			    "try: sudo TERM=xterm-256color useradm dashboard",
			    name ? name : "");
	is_ansi = starts_with(move, "\033[");
	has_title = tigetflag("XT") > 0 || starts_with(name, "tmux") ||
		    starts_with(name, "screen") || starts_with(name, "xterm") ||
		    starts_with(name, "rxvt");
	has_colour = !(refusal && *refusal) && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	for (short style = 0; has_colour && style < STYLE_COUNT; style++)
		if (styles[style].colour)
			(void)init_pair(style, styles[style].colour, -1);
	if (cbreak() == ERR || noecho() == ERR || nonl() == ERR || keypad(stdscr, true) == ERR ||
	    nodelay(stdscr, true) == ERR || set_escdelay(ESCAPE_MS) == ERR ||
	    define_key("\033[200~", KEY_PASTE_BEGIN) == ERR ||
	    define_key("\033[201~", KEY_PASTE_END) == ERR)
		return fail(cx, EIO, "cannot set up the terminal");
	/* Or a drawing would be put off while keys wait, and count as seen all the same. */
	(void)typeahead(-1);
	(void)curs_set(0);
	return 0;
}

void terminal_fit(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		(void)resize_term(size.ws_row, size.ws_col);
	(void)clearok(curscr, true);
}

void terminal_take(void)
{
	(void)erase();
	terminal_fit();
	(void)refresh();
	(void)flushinp();
	if (is_ansi)
		send_sequence(MARK_PASTES);
	if (has_title && !is_ours)
		send_sequence(PUSH_TITLE);
	*shown_title = '\0';
	is_ours = true;
}

void terminal_leave(void)
{
	if (!is_ours)
		return;
	(void)endwin();
	if (is_ansi)
		send_sequence(UNMARK_PASTES);
	if (has_title)
		send_sequence(POP_TITLE);
	is_ours = false;
}

void terminal_reset(void)
{
	(void)refresh();
	is_ours = true;
	terminal_leave();
}

bool terminal_is_ours(void)
{
	return is_ours;
}

void terminal_title(const char *title)
{
	if (!has_title || same(title, shown_title))
		return;
	(void)snprintf(shown_title, sizeof(shown_title), "%s", title);
	send_sequence("\033]2;");
	send_sequence(shown_title);
	send_sequence("\007");
}

/* On the chosen line, colours would become patches of background. */
static void use_style(int style)
{
	if (style & CHOSEN)
		(void)attr_set(A_REVERSE, 0, NULL);
	else if (has_colour && styles[style].colour)
		(void)attr_set(styles[style].attributes, (short)style, NULL);
	else
		(void)attr_set(styles[style].attributes, 0, NULL);
}

void put_glyphs(int y, int x, int count, int style, enum glyph glyph)
{
	use_style(style);
	for (int i = 0; i < count && x + i < COLS; i++)
		(void)mvaddwstr(y, x + i,
				has_unicode ? glyphs[glyph].unicode : glyphs[glyph].ascii);
}

void fill_line(int y, int style)
{
	use_style(style);
	for (int x = 0; x < COLS; x++)
		(void)mvaddch(y, x, ' ');
}

int put(int y, int x, int width, int style, const char *text)
{
	SCOPED_CONTEXT cx = {0};
	const char *safe = text ? safe_text(&cx, text) : NULL;

	if (!safe)
		safe = "(out of memory)";
	width = MIN(width, COLS - x);
	if (width <= 0)
		return x;

	int length = (int)strnlen(safe, (size_t)width + 1);

	use_style(style);
	(void)mvaddnstr(y, x, safe, MIN(length, width));
	if (length > width)
		put_glyphs(y, x + width - 1, 1, style, GLYPH_CUT);
	return x + MIN(length, width);
}

void put_right(int y, int x, int width, int style, const char *text)
{
	int length = text ? (int)strnlen(text, (size_t)width) : width;

	(void)put(y, x + width - length, length, style, text);
}
