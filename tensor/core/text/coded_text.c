#include "tensor/core/text/coded_text.h"

#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 1 << 16 };

void ts_coding_release(TextCoding *coding) {
    ts_release(coding->dictionary);
    ts_release(coding->codes);
    *coding = (TextCoding){0};
}

static void release_nothing(DataSource *source) {
    (void)source;
}

// The source of every buffer whose elements are still to be written from its coding.
static DataSource undecoded = {.release = release_nothing};

// Takes over the coding, also if it fails.
static bool attach_coding(Buffer *buffer, TextCoding coding) {
    assert(!buffer->coding && ts_is_on_host(coding.dictionary) && ts_is_on_host(coding.codes));
    assert(coding.codes->dtype == TS_I32 && (size_t)coding.codes->size * sizeof(String *) == buffer->bytes);
    buffer->coding = ts_alloc(sizeof coding);
    if (!buffer->coding) {
        ts_coding_release(&coding);
        return false;
    }
    *buffer->coding = coding;
    return true;
}

Tensor *ts_coded_text(TextCoding coding) {
    Tensor *text = NULL;
    if (coding.dictionary && coding.codes)
        text = ts_from_source(ts_strong(TS_STR), &coding.codes->shape, &undecoded);
    if (!text) {
        ts_coding_release(&coding);
        return NULL;
    }
    text->buffer->strings = false;
    if (attach_coding(text->buffer, coding))
        return text;
    ts_release(text);
    return NULL;
}

bool ts_buffer_read_coding(Buffer *buffer) {
    DataSource *source = buffer->source;
    if (!source || !source->read_coding)
        return true;
    TextCoding coding = {0};
    if (!source->read_coding(source, &coding)) {
        ts_coding_release(&coding);
        return false;
    }
    if (!coding.codes)
        return true;
    if (!attach_coding(buffer, coding))
        return false;
    source->release(source);
    buffer->source = &undecoded;
    buffer->strings = false;
    return true;
}

static void decode_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Buffer *buffer = context;
    String *const *dictionary = (String *const *)(void *)buffer->coding->dictionary->data;
    const int32_t *codes = (const int32_t *)(void *)buffer->coding->codes->data;
    String **elements = (String **)(void *)buffer->data;
    int64_t end = ts_min((index + 1) * TASK_ELEMENTS, buffer->coding->codes->size);
    for (int64_t i = index * TASK_ELEMENTS; i < end; i++)
        elements[i] = dictionary[codes[i]];
}

bool ts_buffer_decode(Buffer *buffer) {
    assert(buffer->source == &undecoded && !buffer->strings);
    return ts_parallel(ts_pieces(buffer->coding->codes->size, TASK_ELEMENTS), decode_task, buffer);
}

bool ts_find_coding(const Tensor *text, TextCoding *coding) {
    assert(text->dtype == TS_STR && ts_is_computed(text));
    *coding = (TextCoding){0};
    if (ts_rank(text) != 1 || !text->contiguous)
        return true;
    if (!ts_buffer_read_coding(text->buffer))
        return false;
    const TextCoding *whole = text->buffer->coding;
    if (!whole || !ts_coding_repays(whole->dictionary, text->size))
        return true;
    coding->codes = ts_header(ts_strong(TS_I32), &text->shape);
    if (!coding->codes)
        return false;
    ts_share(coding->codes, whole->codes, text->offset / (int64_t)sizeof(String *));
    coding->dictionary = ts_retain(whole->dictionary);
    return true;
}

bool ts_keep_coding(const Tensor *text, const TextCoding *coding) {
    assert(ts_is_on_host(text) && text->contiguous && coding->dictionary && coding->codes);
    Buffer *buffer = text->buffer;
    if (buffer->coding || buffer->growing || ts_bytes(text) != buffer->bytes)
        return true;
    return attach_coding(buffer, (TextCoding){ts_retain(coding->dictionary), ts_retain(coding->codes)});
}
