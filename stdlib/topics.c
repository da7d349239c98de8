#include "stdlib/topics.h"

const LibraryTopic *const stdlib_topics[] = {
#define TOPIC(name) &name##_topic,
#include "stdlib/topics.inc"
#undef TOPIC
    NULL,
};
