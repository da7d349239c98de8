#include "tests/unit/interpreter/memory_host.h"

#include "stdlib/topics.h"
#include "tests/unit/test.h"

static Input *open_input(void *context) {
    const MemoryHost *memory = context;
    return ts_input_of_memory(memory->input, strlen(memory->input), "the input");
}

MemoryHost *memory_host_new(void) {
    MemoryHost *memory = ts_alloc_zeroed(1, sizeof *memory);
    ASSERT_OK(memory);
    ASSERT_OK(console_open(&memory->console, (Outlet){.sink = &memory->output}, (Outlet){.sink = &memory->messages}));
    memory->input = "";
    memory->host = (SessionHost){.console = &memory->console, .open_input = open_input, .context = memory};
    memory->vm = session_new(stdlib_topics, &memory->host);
    ASSERT_OK(memory->vm);
    return memory;
}

void memory_host_free(MemoryHost *memory) {
    session_free(memory->vm);
    console_close(&memory->console);
    ts_sink_free(&memory->output);
    ts_sink_free(&memory->messages);
    ts_free(memory);
}

const char *memory_host_take(Sink *sink) {
    const char *text = ts_sink_cstring(sink);
    ASSERT_OK(text);
    sink->length = 0;
    return text;
}
