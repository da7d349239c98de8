// The thread fills batches of rows in a ring, and sees no values. The batches from `consumed` up to `produced` belong
// to the consumer, and the others to the thread. Strings pass to the consumer with their batch.
#include "stdlib/files/feed.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "stdlib/files/host.h"

enum { RING_BATCHES = 4, MAX_BATCH_BYTES = 1 << 16, NANOSECONDS_PER_SECOND = 1000000000 };

typedef struct {
    Field *fields;
    size_t count, capacity;
    size_t width;    // of a row
    RowStatus after; // what follows its rows
} RowBatch;

struct Feed {
    Input *input;
    TableOptions options;
    RowReader *reader; // NULL for lines
    RowBatch ring[RING_BATCHES];
    RowBatch *current; // the one that rows are being taken from, or NULL
    size_t position;

    bool threaded;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t produced, consumed; // batches, under the lock
    atomic_bool stopping;
    Status status; // of the thread's failure
    char message[TS_MESSAGE_MAX];
};

static void clear_batch(RowBatch *batch) {
    ts_fields_release(batch->fields, batch->count);
    batch->count = 0;
}

static bool make_room(RowBatch *batch, size_t width) {
    batch->width = width;
    return ts_reserve(&batch->fields, &batch->capacity, batch->count + width, sizeof(Field));
}

static RowStatus add_line(Input *input, RowBatch *batch, int wait_ms) {
    size_t length, taken;
    if (!ts_input_line(input, wait_ms, &length, &taken))
        return TS_ROW_FAILED;
    if (taken == 0)
        return input->ended ? TS_ROW_END : TS_ROW_NOT_YET;
    if (!make_room(batch, 1))
        return TS_ROW_FAILED;
    String *line = ts_string_new(input->data, length);
    if (!line)
        return TS_ROW_FAILED;
    ts_input_consume(input, taken);
    batch->fields[batch->count++] = (Field){TS_STR, .as.string = line};
    return TS_ROW_READY;
}

static RowStatus add_row(Feed *feed, RowBatch *batch, int wait_ms) {
    if (!feed->reader)
        return add_line(feed->input, batch, wait_ms);
    RowStatus status = ts_rows_next(feed->reader, wait_ms);
    if (status != TS_ROW_READY)
        return status;
    if (!make_room(batch, ts_rows_width(feed->reader)))
        return TS_ROW_FAILED;
    if (!ts_rows_fields(feed->reader, batch->fields + batch->count))
        return TS_ROW_FAILED;
    batch->count += batch->width;
    return TS_ROW_READY;
}

static bool is_last(const RowBatch *batch) {
    return batch->after == TS_ROW_END || batch->after == TS_ROW_FAILED;
}

// A batch is handed over as soon as the input pauses, so that a slow producer is not kept waiting.
static void fill_batch(Feed *feed, RowBatch *batch) {
    assert(batch->count == 0);
    int64_t start = feed->input->offset;
    for (;;) {
        batch->after = add_row(feed, batch, batch->count > 0 ? 0 : TS_WAIT_SLICE_MS);
        bool full = batch->after == TS_ROW_READY && feed->input->offset - start >= MAX_BATCH_BYTES;
        bool paused = batch->after == TS_ROW_NOT_YET && batch->count > 0;
        if (full || paused || is_last(batch) || feed->stopping)
            break;
    }
    if (batch->after == TS_ROW_FAILED) {
        feed->status = ts_error_status();
        snprintf(feed->message, sizeof feed->message, "%s", ts_error_message());
    }
}

static void *produce(void *context) {
    Feed *feed = context;
    for (;;) {
        RowBatch *batch = &feed->ring[feed->produced % RING_BATCHES];
        fill_batch(feed, batch);
        bool last = is_last(batch);
        pthread_mutex_lock(&feed->lock);
        feed->produced++;
        pthread_cond_signal(&feed->changed);
        while (!last && !feed->stopping && feed->produced - feed->consumed == RING_BATCHES)
            pthread_cond_wait(&feed->changed, &feed->lock);
        pthread_mutex_unlock(&feed->lock);
        if (last || feed->stopping)
            return NULL;
    }
}

// Signals stay with the main thread. If no thread can be started, rows are read on demand.
static void start_thread(Feed *feed) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    reader_move_to_thread(feed->input);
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
        feed->reader = ts_rows_new(input, &feed->options);
        if (!feed->reader) {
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
        ts_input_abandon(feed->input);
        pthread_mutex_lock(&feed->lock);
        feed->stopping = true;
        pthread_cond_signal(&feed->changed);
        pthread_mutex_unlock(&feed->lock);
        pthread_join(feed->thread, NULL);
    }
    for (RowBatch *batch = feed->ring; batch < feed->ring + RING_BATCHES; batch++) {
        clear_batch(batch);
        ts_free(batch->fields);
    }
    ts_rows_free(feed->reader);
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
    ts_free(feed);
}

static struct timespec time_from_now(int milliseconds) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_nsec += (long)milliseconds * (NANOSECONDS_PER_SECOND / 1000);
    time.tv_sec += time.tv_nsec / NANOSECONDS_PER_SECOND;
    time.tv_nsec %= NANOSECONDS_PER_SECOND;
    return time;
}

// Gives the thread back the batch that is used up, and takes its next one if that is ready in time.
static void exchange_batch(Feed *feed, int wait_ms) {
    pthread_mutex_lock(&feed->lock);
    if (feed->current) {
        feed->current = NULL;
        feed->consumed++;
        pthread_cond_signal(&feed->changed);
    }
    if (feed->consumed == feed->produced && wait_ms > 0) {
        struct timespec until = time_from_now(wait_ms);
        pthread_cond_timedwait(&feed->changed, &feed->lock, &until);
    }
    if (feed->consumed < feed->produced)
        feed->current = &feed->ring[feed->consumed % RING_BATCHES];
    pthread_mutex_unlock(&feed->lock);
}

// Replaces the batch that is used up, and says whether another came in time. Without a thread, a batch is one row.
static bool take_next_batch(Feed *feed, int wait_ms) {
    if (feed->current)
        clear_batch(feed->current);
    feed->position = 0;
    if (feed->threaded) {
        exchange_batch(feed, wait_ms);
        return feed->current != NULL;
    }
    feed->current = &feed->ring[0];
    feed->current->after = add_row(feed, feed->current, wait_ms);
    return feed->current->after != TS_ROW_NOT_YET;
}

RowStatus feed_next(Feed *feed, int wait_ms, const Field **fields, size_t *count) {
    while (!feed->current || feed->position == feed->current->count) {
        if (feed->current && is_last(feed->current)) {
            // An error is recorded only for the thread that met it.
            if (feed->threaded && feed->current->after == TS_ROW_FAILED)
                ts_error_set(feed->status, "%s", feed->message);
            return feed->current->after;
        }
        if (!take_next_batch(feed, wait_ms))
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
