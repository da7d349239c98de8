// Writing to the standard streams, for the functions that print.
#ifndef STDLIB_SYSTEM_WORLD_H
#define STDLIB_SYSTEM_WORLD_H

#include "interpreter/display/show.h"

// Long values are elided only on a terminal.
ShowLength world_show_length(int descriptor);

// Writes what a sink in memory holds to standard output or standard error, at once.
bool world_write(int descriptor, Sink *text);

#endif
