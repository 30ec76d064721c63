#include "useradm/session/terminal.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "lib/os/file.h"

enum { LONGEST_LINE = 4 * KIB };

int terminal_find(void)
{
	static const int order[] = {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO};

	for (size_t i = 0; i < COUNT(order); i++)
		if (isatty(order[i]))
			return order[i];
	return -1;
}

/* In a pipeline, other programs print to the outer terminal too, and need its line ends. */
static bool owns_screen(const struct terminals *terminals)
{
	return terminals->has_keyboard && terminals->outer == STDOUT_FILENO;
}

int terminals_open(struct context *cx, uid_t owner, struct terminals *out)
{
	struct termios modes;

	*out = (struct terminals){.outer = terminal_find(),
				  .inner = -1,
				  .has_keyboard = isatty(STDIN_FILENO),
				  .master =
					  posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
	if (out->master < 0 && errno == ENOSPC)
		return fail(cx, ENOSPC,
			    "the project has no terminal left; close some, or end its processes "
			    "with 'sudo useradm stop'");
	if (out->master < 0 || unlockpt(out->master) < 0 ||
	    (out->inner = ioctl(out->master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    fchown(out->inner, owner, owner) < 0 || fchmod(out->inner, 0600) < 0 ||
	    tcgetattr(out->outer, &modes) < 0)
		return fail_errno(cx, "cannot open a new terminal");
	if (!owns_screen(out))
		modes.c_oflag &= ~(tcflag_t)OPOST;
	if (tcsetattr(out->inner, TCSANOW, &modes) < 0)
		return fail_errno(cx, "cannot set up the new terminal");
	terminals_copy_size(out);
	return 0;
}

static bool make_raw(const struct terminals *terminals)
{
	struct termios raw = terminals->usual;

	cfmakeraw(&raw);
	if (!owns_screen(terminals))
		raw.c_oflag = terminals->usual.c_oflag;
	return tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

/* Raw mode would turn a Ctrl-D that is waiting into a NUL. */
static size_t read_waiting_lines(const struct termios *modes, char *typed, size_t room)
{
	struct pollfd keyboard = {.fd = STDIN_FILENO, .events = POLLIN};
	size_t length = 0;

	while ((modes->c_lflag & ICANON) && room - length > LONGEST_LINE &&
	       poll(&keyboard, 1, 0) > 0 && keyboard.revents == POLLIN) {
		ssize_t line = read(STDIN_FILENO, typed + length, LONGEST_LINE);

		if (line < 0)
			break;
		length += (size_t)line;
		if (line == 0 || typed[length - 1] != '\n')
			typed[length++] = (char)modes->c_cc[VEOF];
	}
	return length;
}

size_t terminals_claim(struct terminals *terminals, char *typed, size_t room)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	if (!terminals->has_keyboard || terminals->is_raw ||
	    (foreground > 0 && foreground != getpgrp()) ||
	    tcgetattr(STDIN_FILENO, &terminals->usual) < 0)
		return 0;

	size_t length = read_waiting_lines(&terminals->usual, typed, room);

	terminals->is_raw = make_raw(terminals);
	return length;
}

void terminals_claim_again(struct terminals *terminals)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	if (terminals->is_raw && foreground > 0)
		terminals->is_raw = foreground == getpgrp() && make_raw(terminals);
}

/* Unread input is dropped: it may be the terminal's answer to something that the project printed,
 * and the owner's shell would take it for typing. A terminal that fails here has hung up. */
void terminals_release(struct terminals *terminals)
{
	if (terminals->is_raw)
		(void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminals->usual);
	terminals->is_raw = false;
}

void terminals_copy_size(const struct terminals *terminals)
{
	struct winsize size;

	if (ioctl(terminals->outer, TIOCGWINSZ, &size) == 0)
		(void)ioctl(terminals->master, TIOCSWINSZ, &size);
}

void terminals_close(struct terminals *terminals)
{
	terminals_release(terminals);
	close_fd(&terminals->inner);
	close_fd(&terminals->master);
}
