// The thread fills batches of rows in a ring, and sees no values. Strings pass to the consumer with their batch.
#include "stdlib/files/feed.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "stdlib/files/host.h"
#include "tensor/formats/io/gzip.h"

enum { RING_BATCHES = 4, BATCH_BYTES = 1 << 16, NANOSECONDS = 1000000000 };

typedef struct {
    Field *fields;
    size_t count, capacity;
    size_t width;    // of a row
    RowStatus after; // what follows its rows
} Batch;

struct Feed {
    Input *input;
    TableOptions options;
    RowReader *reader; // NULL for lines
    Batch ring[RING_BATCHES];
    Batch *current; // the one that rows are being taken from, or NULL
    size_t position;

    bool threaded;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t produced, consumed; // batches, under the lock
    atomic_bool stopping;
    Status status; // of the thread's failure
    char message[1024];
};

static void clear_batch(Batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->fields[i].dtype == TS_STR)
            ts_string_release(batch->fields[i].as.string);
    batch->count = 0;
}

static bool make_room(Batch *batch, size_t width) {
    batch->width = width;
    return ts_reserve(&batch->fields, &batch->capacity, batch->count + width, sizeof(Field));
}

static RowStatus add_line(Input *input, Batch *batch, int wait_ms) {
    size_t length, taken;
    if (!ts_input_line(input, wait_ms, &length, &taken))
        return TS_ROW_FAILED;
    if (taken == 0)
        return input->ended ? TS_ROW_END : TS_ROW_NOT_YET;
    String *line = make_room(batch, 1) ? ts_decode_string(input->data, length) : NULL;
    if (!line)
        return TS_ROW_FAILED;
    ts_input_consume(input, taken);
    batch->fields[batch->count++] = (Field){TS_STR, .as.string = line};
    return TS_ROW_READY;
}

static RowStatus add_row(Feed *feed, Batch *batch, int wait_ms) {
    if (!feed->reader)
        return add_line(feed->input, batch, wait_ms);
    RowStatus status = ts_rows_next(feed->reader, wait_ms);
    if (status != TS_ROW_READY)
        return status;
    if (!make_room(batch, ts_rows_width(feed->reader)) || !ts_rows_fields(feed->reader, batch->fields + batch->count))
        return TS_ROW_FAILED;
    batch->count += batch->width;
    return TS_ROW_READY;
}

// A batch is handed over as soon as the input pauses, so that a slow producer is not kept waiting.
static void fill_batch(Feed *feed, Batch *batch) {
    int64_t start = feed->input->offset;
    do
        batch->after = add_row(feed, batch, batch->count > 0 ? 0 : TS_WAIT_SLICE_MS);
    while (!feed->stopping && (batch->after == TS_ROW_READY ? feed->input->offset - start < BATCH_BYTES
                                                            : batch->after == TS_ROW_NOT_YET && batch->count == 0));
    if (batch->after == TS_ROW_FAILED) {
        feed->status = ts_error_status();
        snprintf(feed->message, sizeof feed->message, "%s", ts_error_message());
    }
}

static bool is_last(const Batch *batch) {
    return batch->after == TS_ROW_END || batch->after == TS_ROW_FAILED;
}

static void *produce(void *context) {
    Feed *feed = context;
    for (bool more = true; more;) {
        Batch *batch = &feed->ring[feed->produced % RING_BATCHES];
        fill_batch(feed, batch);
        more = !is_last(batch);
        pthread_mutex_lock(&feed->lock);
        feed->produced++;
        pthread_cond_signal(&feed->changed);
        while (more && !feed->stopping && feed->produced - feed->consumed == RING_BATCHES)
            pthread_cond_wait(&feed->changed, &feed->lock);
        pthread_mutex_unlock(&feed->lock);
        more &= !feed->stopping;
    }
    return NULL;
}

// Signals stay with the main thread. If no thread can be started, rows are read on demand.
static void start_thread(Feed *feed) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    feed->input->host = &read_ahead_host;
    feed->threaded = pthread_create(&feed->thread, NULL, produce, feed) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Feed *feed_new(Input *input, const TableOptions *options, bool read_ahead) {
    Feed *feed = ts_alloc(sizeof *feed);
    if (!feed)
        return NULL;
    *feed = (Feed){.input = input, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (options) {
        feed->options = *options;
        if (!(feed->reader = ts_rows_new(input, &feed->options))) {
            ts_free(feed);
            return NULL;
        }
    }
    if (read_ahead)
        start_thread(feed);
    return feed;
}

void feed_free(Feed *feed) {
    if (!feed)
        return;
    if (feed->threaded) {
        pthread_mutex_lock(&feed->lock);
        feed->stopping = true;
        pthread_cond_signal(&feed->changed);
        pthread_mutex_unlock(&feed->lock);
        pthread_join(feed->thread, NULL);
    }
    for (Batch *batch = feed->ring; batch < feed->ring + RING_BATCHES; batch++) {
        clear_batch(batch);
        ts_free(batch->fields);
    }
    ts_rows_free(feed->reader);
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
    ts_free(feed);
}

// Gives the thread back the batch that is used up, and takes its next one if that is ready in time.
static Batch *exchange_batch(Feed *feed, int wait_ms) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += (long)wait_ms * (NANOSECONDS / 1000);
    until.tv_sec += until.tv_nsec / NANOSECONDS;
    until.tv_nsec %= NANOSECONDS;
    pthread_mutex_lock(&feed->lock);
    if (feed->current) {
        feed->consumed++;
        pthread_cond_signal(&feed->changed);
    }
    if (feed->consumed == feed->produced && wait_ms > 0)
        pthread_cond_timedwait(&feed->changed, &feed->lock, &until);
    Batch *batch = feed->consumed < feed->produced ? &feed->ring[feed->consumed % RING_BATCHES] : NULL;
    pthread_mutex_unlock(&feed->lock);
    return batch;
}

RowStatus feed_next(Feed *feed, int wait_ms, const Field **fields, size_t *count) {
    while (!feed->current || feed->position == feed->current->count) {
        Batch *used = feed->current;
        if (used && is_last(used)) {
            if (feed->threaded && used->after == TS_ROW_FAILED)
                ts_error_set(feed->status, "%s", feed->message);
            return used->after;
        }
        if (used)
            clear_batch(used);
        feed->position = 0;
        feed->current = feed->threaded ? exchange_batch(feed, wait_ms) : feed->ring;
        if (!feed->current ||
            (!feed->threaded && (feed->ring->after = add_row(feed, feed->ring, wait_ms)) == TS_ROW_NOT_YET))
            return TS_ROW_NOT_YET;
    }
    *fields = feed->current->fields + feed->position;
    *count = feed->current->width;
    feed->position += *count;
    return TS_ROW_READY;
}

String *feed_name(const Feed *feed, size_t column) {
    return feed->reader ? ts_rows_name(feed->reader, column) : NULL;
}
