#include "survey/strips.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "math/logarithm.h"
#include "survey/axis_map.h"

#include <string.h>

// The half-width, in cells, of the triangle that smooths a line. It keeps interpolated noise from
// pulling the axis to half-pixels.
enum { SMOOTHING_CELLS = 2 };

// A line is held in 16 bits over its own range, so that the search fits beside a small --memory.
struct packed_line {
    float low, step;
    uint16_t steps[];
};

static int64_t packed_bytes(const struct strips *strips) {
    return (int64_t)sizeof(struct packed_line) +
           round_up(strips->cells, 2) * (int64_t)sizeof(uint16_t);
}

static struct packed_line *packed_at(const struct strips *strips, int view, int strip) {
    return (void *)(strips->lines + ((int64_t)view * strips->count + strip) * packed_bytes(strips));
}

static void pack_strip(const struct strips *strips, int view, int strip, const float *line) {
    float low = FLT_MAX, high = -FLT_MAX;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int cell = 0; cell < strips->cells; cell++) {
        low = line[cell] < low ? line[cell] : low;
        high = line[cell] > high ? line[cell] : high;
    }
    struct packed_line *packed = packed_at(strips, view, strip);
    packed->low = low;
    packed->step = (high - low) / UINT16_MAX;
    float per_step = 1 / packed->step;
#pragma omp simd
    for (int cell = 0; cell < strips->cells; cell++) {
        float steps = (line[cell] - low) * per_step + 0.5f;
        packed->steps[cell] = (uint16_t)(steps < UINT16_MAX ? steps : UINT16_MAX); // also NaN
    }
}

void strip_unpack(const struct strips *strips, int view, int strip, float *line) {
    const struct packed_line *packed = packed_at(strips, view, strip);
    float low = packed->low, step = packed->step;
#pragma omp simd
    for (int cell = 0; cell < strips->cells; cell++)
        line[cell] = low + step * packed->steps[cell];
}

// Past its ends a line is point-mirrored, which keeps its slope.
static inline float continued(const float *line, int length, int place) {
    if (place >= 0 && place < length)
        return line[place];
    int end = place < 0 ? 0 : length - 1;
    return 2 * line[end] - line[clamp_int(2 * end - place, 0, length - 1)];
}

// Smooths the line, moved by `shift` places, into cells of `bin` places.
static void reduce_line(const float *line, int length, int bin, double shift, float *cells) {
    int half = SMOOTHING_CELLS * bin, count = length / bin;
    double middle = (bin - 1) / 2.0 - clamp_double(shift, -length, length);
    int below = (int)floor(middle);
    float fraction = (float)(middle - below), scale = 1 / (float)(half * half);
    int first = clamp_int((half - below) / bin + 1, 0, count);
    int end = clamp_int((length - half - below) / bin - 1, first, count);
    memset(cells, 0, (size_t)count * sizeof *cells);
    for (int tap = 1 - half; tap <= half; tap++) {
        float weight = scale * ((float)half - fabsf((float)tap - fraction));
        for (int cell = 0; cell < first; cell++)
            cells[cell] += weight * continued(line, length, cell * bin + below + tap);
#pragma omp simd
        for (int cell = first; cell < end; cell++)
            cells[cell] += weight * line[cell * bin + below + tap];
        for (int cell = end; cell < count; cell++)
            cells[cell] += weight * continued(line, length, cell * bin + below + tap);
    }
}

// In selected pixels.
static struct pixel view_shift(const struct scan *scan, int64_t view) {
    if (!scan->trajectory.shifts_px)
        return (struct pixel){0, 0};
    const struct selection *selection = &scan->selection;
    const double *stored = scan->trajectory.shifts_px[stored_view(selection, view)];
    double shift[2] = {stored[0] / (double)selection->bin_columns,
                       stored[1] / (double)selection->bin_rows};
    return (struct pixel){shift[selection->transposed], shift[!selection->transposed]};
}

static int64_t nearest_row(const struct sampler *sampler, int64_t row) {
    return min_i64(max_i64(row, 0), sampler->rows - 1);
}

// The rows of the image that move into these.
static struct range stored_rows(const struct sampler *sampler, struct range rows, double shift) {
    int64_t first = nearest_row(sampler, rows.first - (int64_t)ceil(shift));
    int64_t last = nearest_row(sampler, range_end(rows) - 1 - (int64_t)floor(shift));
    return (struct range){first, last - first + 1};
}

// Leaves the sum of the rows' signals in the workspace, and how many of them were not blank.
static bool sum_rows(struct cursor *cursor, int64_t view, struct range rows, double shift,
                     struct range wanted, struct range columns, float *count, struct error *error) {
    float *sums = memset(cursor->workspace, 0, (size_t)columns.count * sizeof *sums);
    double top = (double)rows.first - shift, bottom = (double)range_end(rows) - shift;
    *count = 0;
    for (int64_t row = (int64_t)floor(top); (double)row < bottom; row++) {
        const float *signal =
            signal_row(cursor, view, nearest_row(cursor->sampler, row), wanted, error);
        if (!signal)
            return false;
        float share = (float)(fmin((double)row + 1, bottom) - fmax((double)row, top));
        *count += cursor->blank ? 0 : share;
#pragma omp simd
        for (int64_t column = 0; column < columns.count; column++)
            sums[column] += share * signal[columns.first + column];
    }
    return true;
}

static void take_integrals(float *sums, int columns, bool intensities, float factor) {
#pragma omp simd
    for (int column = 0; column < columns; column++)
        sums[column] *= factor;
    if (!intensities)
        return;
#pragma omp simd
    for (int column = 0; column < columns; column++)
        sums[column] = -logarithm(sums[column] + FLT_MIN);
}

struct reading {
    const struct surveyor *surveyor;
    const struct strips *strips;
};

static bool read_view(void *context, int64_t index, struct cursor *cursor, struct error *error) {
    const struct reading *reading = context;
    const struct survey *survey = reading->surveyor->survey;
    const struct strips *strips = reading->strips;
    int64_t view = strips->views[index];
    int columns = (int)strips->columns.count, filled = 0;
    struct pixel shift = view_shift(reading->surveyor->scan, view);
    shift.row = clamp_double(shift.row, -survey->correction.rows, survey->correction.rows);
    struct range wanted = stored_rows(cursor->sampler, strips->rows, shift.row);
    float line[MAX_LINE_CELLS] = {0};
    for (int strip = 0; strip < strips->count; strip++) {
        float count;
        if (!sum_rows(cursor, view, strip_rows(strips, strip), shift.row, wanted, strips->columns,
                      &count, error))
            return false;
        if (count > 0) {
            take_integrals(cursor->workspace, columns, survey->correction.intensities,
                           survey->view_gains[view] / count);
            reduce_line(cursor->workspace, columns, strips->bin, shift.column, line);
        }
        // A blank strip repeats the one before it, or else the first that is not blank.
        for (; (count > 0 || filled > 0) && filled <= strip; filled++)
            pack_strip(strips, (int)index, filled, line);
    }
    return true;
}

static int64_t stored_bytes(const struct strips *strips) {
    return (int64_t)strips->view_count * strips->count * packed_bytes(strips);
}

bool strips_read(const struct surveyor *surveyor, struct strips *strips, struct error *error) {
    strips->most_shift_cells = 0;
    for (int i = 0; i < strips->view_count; i++)
        strips->most_shift_cells =
            fmax(strips->most_shift_cells,
                 fabs(view_shift(surveyor->scan, strips->views[i]).column) / strips->bin);
    strips->lines = allocate_pages(stored_bytes(strips), error);
    struct reading reading = {surveyor, strips};
    return strips->lines &&
           sampler_for(&surveyor->sampler, strips->view_count, read_view, &reading, error);
}

struct coarsening {
    const struct strips *fine, *coarse;
};

static bool coarsen_view(void *context, int64_t view, int worker, struct error *error) {
    (void)worker;
    (void)error;
    const struct coarsening *job = context;
    float fine[MAX_LINE_CELLS] = {0}, coarse[MAX_LINE_CELLS] = {0};
    for (int strip = 0; strip < job->fine->count; strip++) {
        strip_unpack(job->fine, (int)view, strip, fine);
        reduce_line(fine, job->fine->cells, job->coarse->bin / job->fine->bin, 0, coarse);
        pack_strip(job->coarse, (int)view, strip, coarse);
    }
    return true;
}

bool strips_coarsened(const struct strips *fine, int factor, int threads, struct strips *coarse,
                      struct error *error) {
    *coarse = *fine;
    coarse->cells /= factor;
    coarse->bin *= factor;
    coarse->most_shift_cells /= factor;
    coarse->lines = allocate_pages(stored_bytes(coarse), error);
    struct coarsening job = {fine, coarse};
    return coarse->lines && parallel_for(threads, fine->view_count, coarsen_view, &job, error);
}

void strips_free(struct strips *strips) {
    if (strips->lines)
        free_pages(strips->lines, stored_bytes(strips));
    strips->lines = NULL;
}
