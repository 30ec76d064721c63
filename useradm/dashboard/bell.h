/* The bell, while a task or a pager has the terminal and the program that draws is stopped. */
#pragma once

#include <sys/types.h>

/* Starts a process that rings for each new request. Gives -1, and no bell, if it cannot. */
pid_t bell_start(void);
void bell_end(pid_t pid);
