/* Taking the terminal and giving it back, its title, and putting text into cells. */
#pragma once

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "lib/base/context.h"

enum { KEY_PASTE_BEGIN = KEY_MAX + 1, KEY_PASTE_END };

enum style { PLAIN, FAINT, STRONG, GOOD, WARY, BAD, ACCENT, STYLE_COUNT, CHOSEN = 0x100 };
enum glyph { GLYPH_RULE, GLYPH_BAR, GLYPH_POINTER, GLYPH_CUT, GLYPH_DOT };

CHECKED int terminal_open(struct context *cx);
/* These two may be called twice in a row. */
void terminal_take(void);
void terminal_leave(void);
/* In place of both, after another process has died with the terminal. */
void terminal_reset(void);
bool terminal_is_ours(void);
void terminal_fit(void);
/* Our own words only. */
void terminal_title(const char *title);

/* Anyone's text, made safe and cut to `width` cells with a mark. Returns the next column. A style
 * is an enum style, perhaps with CHOSEN. */
int put(int y, int x, int width, int style, const char *text);
/* The same, ending at the last of those cells. */
void put_right(int y, int x, int width, int style, const char *text);
void put_glyphs(int y, int x, int count, int style, enum glyph glyph);
/* Gives the whole line that style, before anything is put on it. */
void fill_line(int y, int style);
