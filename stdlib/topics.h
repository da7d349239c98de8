// The whole library, for session_new and for help.
#ifndef STDLIB_TOPICS_H
#define STDLIB_TOPICS_H

#include "interpreter/library/library.h"

#define TOPIC(name) extern const LibraryTopic name##_topic;
#include "stdlib/topics.inc"
#undef TOPIC

// In the manual's order, up to a NULL.
extern const LibraryTopic *const stdlib_topics[];

#endif
