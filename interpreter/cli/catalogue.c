#include "interpreter/cli/catalogue.h"

bool catalogue_next_row(RowCursor *cursor) {
    while (cursor->topics[cursor->topic]) {
        const LibraryTopic *topic = cursor->topics[cursor->topic];
        bool wanted = !cursor->title || strcmp(topic->title, cursor->title) == 0;
        while (wanted && cursor->next < topic->count) {
            cursor->row = &topic->rows[cursor->next++];
            if (cursor->row->signature[0] != '_')
                return true;
        }
        cursor->topic++;
        cursor->next = 0;
    }
    return false;
}

bool catalogue_next_title(TitleCursor *cursor) {
    while (cursor->topics[cursor->next_topic]) {
        size_t topic = cursor->next_topic++;
        cursor->title = cursor->topics[topic]->title;
        // A title counts at the topic that has its first row.
        RowCursor first = {.topics = cursor->topics, .title = cursor->title};
        if (catalogue_next_row(&first) && first.topic == topic)
            return true;
    }
    return false;
}

size_t catalogue_namespace_length(const LibraryRow *row) {
    const char *dot = memchr(row->signature, '.', library_name_length(row));
    return dot ? (size_t)(dot + 1 - row->signature) : 0;
}

void catalogue_write_signature(Sink *out, const LibraryRow *row) {
    ts_sink_text(out, row->signature);
    if (row->effect == EFFECT_ACTION)
        ts_sink_byte(out, '!');
}
