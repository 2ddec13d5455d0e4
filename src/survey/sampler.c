#include "survey/sampler.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { PIECE_PIXELS = 128 * 1024 }; // as floats, they stay in a core's own cache

// Two shared rows stand in for a missing dark or gain image.
enum { ZEROS_ROW, ONES_ROW, SHARED_ROWS };

static int64_t cursor_floats(const struct sampler *sampler) {
    return round_up((sampler->piece_rows + 1) * sampler->columns + sampler->workspace_floats, 16);
}

static float *shared_row(const struct sampler *sampler, int row) {
    return sampler->memory + sampler->threads * cursor_floats(sampler) + row * sampler->columns;
}

// A third of what the images that the scan and the survey hold leave of the cap. Without a cap,
// what a lab's machine will not miss.
static int64_t spare_bytes(const struct scan *scan, int64_t image_bytes) {
    int64_t cap = scan->settings.memory_bytes.value;
    int64_t images = (scan->flat != NULL) + (scan->dark != NULL) + (scan->flat || scan->dark) +
                     2 * (scan->settings.rings.value > 0);
    return cap > 0 ? (cap - images * image_bytes) / 3 : GIB / 2;
}

bool sampler_open(const struct scan *scan, const struct correction *correction,
                  int64_t workspace_floats, struct sampler *sampler, struct error *error) {
    struct reader *views = scan->views;
    int64_t columns = views->shape.columns, rows = views->shape.rows;
    int64_t image_bytes = columns * rows * (int64_t)sizeof(float);
    int64_t spare = spare_bytes(scan, image_bytes);
    bool whole = views->whole_images && image_bytes + views->scratch_bytes <= spare;
    *sampler = (struct sampler){
        .views = views,
        .correction = correction,
        .columns = columns,
        .rows = rows,
        .piece_rows = whole ? rows : min_i64(rows, divide_up(PIECE_PIXELS, columns)),
        .workspace_floats = workspace_floats,
        .spare_bytes = spare,
    };
    int64_t cursor_bytes = cursor_floats(sampler) * (int64_t)sizeof(float);
    int64_t affordable = spare / (cursor_bytes + views->scratch_bytes);
    sampler->threads = (int)max_i64(min_i64(scan->settings.threads.value, affordable), 1);
    sampler->bytes =
        SHARED_ROWS * columns * (int64_t)sizeof(float) + sampler->threads * cursor_bytes;
    sampler->memory = allocate_pages(sampler->bytes, error);
    for (int64_t column = 0; sampler->memory && column < columns; column++)
        shared_row(sampler, ONES_ROW)[column] = 1;
    return sampler->memory != NULL;
}

void sampler_close(struct sampler *sampler) {
    if (sampler->memory)
        free_pages(sampler->memory, sampler->bytes);
    sampler->memory = NULL;
}

struct sampling {
    const struct sampler *sampler;
    sampler_step *step;
    void *context;
};

static bool run_step(void *context, int64_t index, int worker, struct error *error) {
    const struct sampling *sampling = context;
    const struct sampler *sampler = sampling->sampler;
    struct cursor cursor = {.sampler = sampler};
    cursor.workspace = sampler->memory + worker * cursor_floats(sampler);
    cursor.signal = cursor.workspace + sampler->workspace_floats;
    cursor.piece = cursor.signal + sampler->columns;
    return sampling->step(sampling->context, index, &cursor, error);
}

bool sampler_for(const struct sampler *sampler, int64_t count, sampler_step *step, void *context,
                 struct error *error) {
    struct sampling sampling = {sampler, step, context};
    return parallel_for(sampler->threads, count, run_step, &sampling, error);
}

static inline bool usable(float signal, float least) {
    return (signal >= least) & (signal <= FLT_MAX);
}

// A saturated pixel among others is bright air, but one alone is stuck. False if there is none.
static bool spoil_stuck_pixels(const float *values, int64_t columns, float saturation,
                               float *signal) {
    bool found = false;
    for (int64_t i = 0; i < columns; i++) {
        if (values[i] >= saturation && (i == 0 || values[i - 1] < 0.9f * saturation) &&
            (i + 1 == columns || values[i + 1] < 0.9f * saturation)) {
            signal[i] = NAN;
            found = true;
        }
    }
    return found;
}

// Inside a row, a long run of live pixels that read nothing is the shadow of something opaque. It
// counts as half a count, as in the reconstruction.
static void fill_shadows(const float *gain, int64_t columns, bool counts, float *signal) {
    float most = 0;
    for (int64_t i = 0; !counts && i < columns; i++)
        most = signal[i] > most && signal[i] <= FLT_MAX ? signal[i] : most;
    for (int64_t first = 0, end = 0; first < columns; first = ++end) {
        while (end < columns && signal[end] <= 0 && gain[end] != 0)
            end++;
        if (first == 0 || end == columns || end - first <= WIDEST_UNSURE_DEFECT)
            continue;
        for (int64_t i = first; i < end; i++)
            signal[i] = 0.5f * (counts ? gain[i] : most / FLOAT_COUNTS);
    }
}

// Each run of bad pixels takes the mean of the good ones at its ends, so that it moves no edge.
// False if there is no good one.
static bool bridge_bad_pixels(float *signal, int64_t columns, float least) {
    bool blank = false;
    for (int64_t first = 0; first < columns; first++) {
        int64_t end = first;
        while (end < columns && !usable(signal[end], least))
            end++;
        if (end == first)
            continue;
        blank = end - first == columns;
        float before = first > 0 ? signal[first - 1] : end < columns ? signal[end] : 0;
        float after = end < columns ? signal[end] : before;
        for (; first < end; first++)
            signal[first] = 0.5f * before + 0.5f * after;
    }
    return !blank;
}

static bool hold_row(struct cursor *cursor, int64_t view, int64_t row, struct range wanted,
                     struct error *error) {
    if (view == cursor->view && row >= cursor->held.first && row < range_end(cursor->held))
        return true;
    const struct sampler *sampler = cursor->sampler;
    if (wanted.count > sampler->piece_rows)
        wanted = (struct range){row, min_i64(range_end(wanted) - row, sampler->piece_rows)};
    cursor->view = view;
    cursor->held = wanted;
    return reader_read_floats(sampler->views, view, wanted, cursor->piece, error);
}

const float *signal_row(struct cursor *cursor, int64_t view, int64_t row, struct range wanted,
                        struct error *error) {
    if (!hold_row(cursor, view, row, wanted, error))
        return NULL;
    const struct sampler *sampler = cursor->sampler;
    const struct correction *correction = sampler->correction;
    int64_t columns = sampler->columns;
    const float *values = cursor->piece + (row - cursor->held.first) * columns;
    const float *dark =
        correction->dark ? correction->dark + row * columns : shared_row(sampler, ZEROS_ROW);
    const float *gain =
        correction->gain ? correction->gain + row * columns : shared_row(sampler, ONES_ROW);
    float *signal = cursor->signal, least = correction->intensities ? FLT_MIN : -FLT_MAX;
    float saturation = correction->saturation;
    int good = 0, unsaturated = 0;
#pragma omp simd reduction(+ : good, unsaturated)
    for (int64_t column = 0; column < columns; column++) {
        signal[column] = transmission(values[column], dark[column], gain[column], 1);
        good += usable(signal[column], least);
        unsaturated += values[column] < saturation;
    }
    bool stuck = unsaturated < columns && spoil_stuck_pixels(values, columns, saturation, signal);
    if (good < columns - WIDEST_UNSURE_DEFECT && correction->intensities)
        fill_shadows(gain, columns, isfinite(sampler->views->saturation), signal);
    cursor->blank = (good < columns || stuck) && !bridge_bad_pixels(signal, columns, least);
    return signal;
}
