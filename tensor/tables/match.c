// The right rows are sorted by group. Each chunk of left rows counts its pairs, which tells it where to write them.
#include "tensor/tables/match.h"

#include "tensor/tables/segments.h"
#include "tensor/tables/shares.h"

typedef struct {
    const int32_t *left_ids;
    const int32_t *right_rows; // by group
    int32_t *starts;           // of the groups among those
    bool keeps_unmatched;
    int64_t *before; // the pairs of earlier chunks
    RowPairs *pairs;
} MatchJob;

static void count_chunk(void *context, int64_t first, int64_t end) {
    const MatchJob *job = context;
    int64_t count = 0;
    for (int64_t row = first; row < end; row++) {
        const int32_t *bounds = job->starts + job->left_ids[row];
        count += ts_max(bounds[1] - bounds[0], job->keeps_unmatched);
    }
    job->before[first / TS_ROWS_PER_TASK + 1] = count;
}

static void pair_chunk(void *context, int64_t first, int64_t end) {
    MatchJob job = *(const MatchJob *)context;
    int32_t *left = ts_i32_elements(job.pairs->left);
    int32_t *right = ts_i32_elements(job.pairs->right);
    int64_t next = job.before[first / TS_ROWS_PER_TASK];
    int64_t limit = job.before[first / TS_ROWS_PER_TASK + 1];
    for (int64_t row = first; row < end && next < limit && !ts_interrupt_requested(); row++) {
        const int32_t *bounds = job.starts + job.left_ids[row];
        int32_t partners = bounds[1] - bounds[0];
        // The first pair is written even if there is none, for the next row to overwrite: that takes no branch.
        left[next] = (int32_t)row;
        right[next] = bounds[0] | -(int32_t)(partners == 0);
        for (int32_t i = 1; i < partners; i++) {
            left[next + i] = (int32_t)row;
            right[next + i] = bounds[0] + i;
        }
        next += ts_max(partners, job.keeps_unmatched);
    }
    for (int64_t pair = job.before[first / TS_ROWS_PER_TASK]; pair < next; pair++)
        if (right[pair] >= 0)
            right[pair] = job.right_rows[right[pair]];
}

static bool list_pairs(MatchJob *job, int64_t rows) {
    if (!ts_each_chunk(rows, TS_ROWS_PER_TASK, count_chunk, job))
        return false;
    int64_t chunks = ts_pieces(rows, TS_ROWS_PER_TASK);
    for (int64_t i = 0; i < chunks; i++)
        job->before[i + 1] += job->before[i];
    if (!ts_check_row_count(job->before[chunks]))
        return false;
    job->pairs->left = ts_new_i32(job->before[chunks]);
    job->pairs->right = ts_new_i32(job->before[chunks]);
    if (!job->pairs->left || !job->pairs->right)
        return false;
    return ts_each_chunk(rows, TS_ROWS_PER_TASK, pair_chunk, job) && ts_keep_going();
}

bool ts_match_rows(const Tensor *left_ids, const Tensor *right_ids, int64_t count, bool keeps_unmatched,
                   RowPairs *pairs) {
    *pairs = (RowPairs){0};
    MatchJob job = {ts_i32_elements(left_ids), .keeps_unmatched = keeps_unmatched, .pairs = pairs};
    job.starts = ts_alloc_array((size_t)count + 1, sizeof *job.starts);
    job.before = ts_alloc_zeroed((size_t)ts_pieces(left_ids->size, TS_ROWS_PER_TASK) + 1, sizeof *job.before);
    Tensor *right_rows = job.starts && job.before ? ts_rows_by_group(right_ids, count, job.starts) : NULL;
    if (right_rows)
        job.right_rows = ts_i32_elements(right_rows);
    bool ok = right_rows && list_pairs(&job, left_ids->size);
    ts_release(right_rows);
    ts_free(job.starts);
    ts_free(job.before);
    return ok;
}
