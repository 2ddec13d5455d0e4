#include "survey/sinograms.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <string.h>

enum { LINE_KINDS = 3 }; // values, tilts and cones

static const double NUDGE_DEG = 0.01;

// Over a shorter angle, the change from view to view would be mostly noise.
static const double LEAST_SPAN_DEG = 1.2;

static int64_t stored_bytes(const struct sinograms *sinograms) {
    return LINE_KINDS * line_start(sinograms, sinograms->band_count, 0) * (int64_t)sizeof(float);
}

static bool reserve(struct sinograms *sinograms, struct error *error) {
    if (!sinograms->values)
        sinograms->values = allocate_pages(stored_bytes(sinograms), error);
    if (!sinograms->values)
        return false;
    sinograms->tilts = sinograms->values + line_start(sinograms, sinograms->band_count, 0);
    sinograms->cones = sinograms->tilts + line_start(sinograms, sinograms->band_count, 0);
    return true;
}

void sinograms_free(struct sinograms *sinograms) {
    if (sinograms->values)
        free_pages(sinograms->values, stored_bytes(sinograms));
    sinograms->values = NULL;
}

static struct sinogram_band placed_band(const struct scan *scan, struct axis axis, double along) {
    struct axis_map map = axis_map_of(scan, axis);
    struct pixel pivot = axis_map_pixel(&map, 0, along);
    struct pixel beside = axis_map_pixel(&map, pixel_tangent(scan, 0), along);
    struct pixel below = axis_map_pixel(&map, 0, along + pixel_tangent(scan, 1));
    return (struct sinogram_band){.along = along,
                                  .pivot = pivot,
                                  .row_step =
                                      (beside.row - pivot.row) / (beside.column - pivot.column),
                                  .lean = (below.column - pivot.column) / (below.row - pivot.row)};
}

// A moved detector sees a height in another row than a moved axis does. A band keeps its row, so
// that the two fits compare the same part of the sample.
static struct sinogram_band band_in_its_row(const struct scan *scan, struct axis axis,
                                            double along) {
    if (!axis.detector_moved)
        return placed_band(scan, axis, along);
    struct axis unmoved = axis;
    unmoved.detector_moved = false;
    double rows =
        placed_band(scan, unmoved, along).pivot.row - placed_band(scan, axis, along).pivot.row;
    return placed_band(scan, axis, along + rows * pixel_tangent(scan, 1));
}

struct forming {
    const struct scan *scan;
    const struct strips *strips;
    struct sinograms *sinograms;
    struct view_order order;
};

// The window (1 - x^2)^2 at a distance from the band's middle, scaled to an integral of 1.
struct window {
    double rows;     // the distance, no further than the window reaches
    double weight;   // per row
    double integral; // from the middle
};

static struct window window_at(double rows, double half_rows) {
    double x = clamp_double(rows / half_rows, -1, 1), square = x * x;
    return (struct window){x * half_rows, 15.0 / 16 * (1 - square) * (1 - square) / half_rows,
                           x * (15 - square * (10 - 3 * square)) / 16};
}

// What one strip adds to each cell of a band's lines. A tilt also takes from its gradient.
struct strip_weights {
    int first, end; // the cells that it adds to
    double shift_cells;
    float value[MAX_LINE_CELLS], cone[MAX_LINE_CELLS];
    float tilt[MAX_LINE_CELLS], tilt_by_gradient[MAX_LINE_CELLS];
};

// The first and last strips stand for the rows beyond them too. `turned` is a nudge further rolled.
static void weigh_strip(const struct forming *job, const struct sinogram_band *band,
                        const struct sinogram_band *turned, int strip,
                        struct strip_weights *weights) {
    const struct sinograms *sinograms = job->sinograms;
    struct range rows = strip_rows(job->strips, strip);
    double first_row = (double)rows.first - 0.5 - band->pivot.row, height = (double)rows.count;
    double top = strip > 0 ? first_row : -INFINITY;
    double bottom = strip + 1 < job->strips->count ? first_row + height : INFINITY;
    double from_plane = band->along / pixel_tangent(job->scan, 1);
    double slant = band->along * band->along; // undoes the longer path of a sloping ray
    weights->shift_cells = band->lean * (first_row + height / 2) / sinograms->bin;
    weights->first = sinograms->cells;
    weights->end = 0;
    for (int cell = 0; cell < sinograms->cells; cell++) {
        double columns = (cell - cell_of_column(sinograms, band->pivot.column)) * sinograms->bin /
                         (1 - band->lean * band->row_step);
        struct window a = window_at(top - band->row_step * columns, sinograms->half_rows);
        struct window b = window_at(bottom - band->row_step * columns, sinograms->half_rows);
        double share = b.integral - a.integral;
        weights->value[cell] = (float)share;
        weights->cone[cell] = (float)((from_plane + b.rows) * b.weight -
                                      (from_plane + a.rows) * a.weight + share * slant);
        weights->tilt[cell] = (float)((a.weight - b.weight) * columns *
                                      (turned->row_step - band->row_step) / NUDGE_DEG);
        weights->tilt_by_gradient[cell] = (float)(share * (a.rows + b.rows) / 2 / sinograms->bin *
                                                  (turned->lean - band->lean) / NUDGE_DEG);
        if (share > 0) {
            weights->first = cell < weights->first ? cell : weights->first;
            weights->end = cell + 1;
        }
    }
}

// Copies `count` cells from cell `first` on. The line's end cells stand for those beyond them.
static void copy_cells(const float *line, int cells, int first, int count, float *copy) {
    int inside = clamp_int(-first, 0, count), outside = clamp_int(cells - first, inside, count);
    for (int i = 0; i < inside; i++)
        copy[i] = line[0];
    if (outside > inside)
        memcpy(copy + inside, line + (first + inside), (size_t)(outside - inside) * sizeof *line);
    for (int i = outside; i < count; i++)
        copy[i] = line[cells - 1];
}

// `moved` is a workspace.
static void add_strip(const struct sinograms *sinograms, const struct strip_weights *weights,
                      const float *strip, int64_t start, float *moved) {
    int cells = sinograms->cells, first = clamp_int(weights->first, 0, cells), end = weights->end;
    int whole = (int)floor(clamp_double(weights->shift_cells, -cells, cells));
    float fraction = (float)(weights->shift_cells - floor(weights->shift_cells));
    copy_cells(strip, cells, whole - 1, cells + 3, moved);
    float *values = sinograms->values + start, *tilts = sinograms->tilts + start;
    float *cones = sinograms->cones + start;
#pragma omp simd
    for (int cell = first; cell < end; cell++) {
        struct on_line seen = look_between(moved + cell + 1, fraction);
        values[cell] += weights->value[cell] * seen.value;
        cones[cell] += weights->cone[cell] * seen.value;
        tilts[cell] +=
            weights->tilt[cell] * seen.value + weights->tilt_by_gradient[cell] * seen.gradient;
    }
}

// The place LEAST_SPAN_DEG before or after this one, or the last before a gap. Adds to the span.
static int place_beside(const struct view_order *order, int place, int step, double *span_rad) {
    double covered_rad = 0;
    while (covered_rad < to_radians(LEAST_SPAN_DEG)) {
        int next = (place + step + order->count) % order->count;
        double gap_rad = order->gap_rad[step > 0 ? place : next];
        if (gap_rad > order->widest_gap_rad)
            break;
        covered_rad += gap_rad;
        place = next;
    }
    *span_rad += covered_rad;
    return place;
}

// Replaces each line by its change per radian.
static void differentiate_views(const struct view_order *order, int cells, float *lines) {
    int before[MAX_SAMPLED], after[MAX_SAMPLED];
    float per_rad[MAX_SAMPLED], track[MAX_SAMPLED];
    for (int place = 0; place < order->count; place++) {
        int view = order->sampled[place];
        double span_rad = 0;
        before[view] = order->sampled[place_beside(order, place, -1, &span_rad)];
        after[view] = order->sampled[place_beside(order, place, 1, &span_rad)];
        per_rad[view] = span_rad > 0 ? (float)(1 / span_rad) : 0;
    }
    for (int cell = 0; cell < cells; cell++) {
        for (int view = 0; view < order->count; view++)
            track[view] = lines[view * cells + cell];
        for (int view = 0; view < order->count; view++)
            lines[view * cells + cell] = (track[after[view]] - track[before[view]]) * per_rad[view];
    }
}

// Into the line after them. Each view counts by its share of the turn.
static void average_views(const struct view_order *order, int64_t cells, float *lines) {
    float *mean = lines + order->count * cells;
    for (int place = 0; place < order->count; place++) {
        const float *line = lines + order->sampled[place] * cells;
        double span_rad =
            order->gap_rad[place] + order->gap_rad[(place + order->count - 1) % order->count];
        float share = order->closed ? (float)(span_rad / (4 * PI)) : 1 / (float)order->count;
#pragma omp simd
        for (int64_t cell = 0; cell < cells; cell++)
            mean[cell] += share * line[cell];
    }
}

static bool form_band(void *context, int64_t index, int worker, struct error *error) {
    (void)worker;
    (void)error;
    const struct forming *job = context;
    const struct sinograms *sinograms = job->sinograms;
    int band = (int)index;
    int64_t start = line_start(sinograms, band, 0);
    for (int kind = 0; kind < LINE_KINDS; kind++)
        memset(sinograms->values + line_start(sinograms, kind * sinograms->band_count + band, 0), 0,
               (size_t)line_start(sinograms, 1, 0) * sizeof(float));
    struct axis nudged = sinograms->axis;
    nudged.value[AXIS_ROLL] += NUDGE_DEG;
    struct sinogram_band turned = placed_band(job->scan, nudged, sinograms->bands[band].along);
    float line[MAX_LINE_CELLS] = {0}, moved[MAX_LINE_CELLS + 3] = {0};
    for (int strip = 0; strip < job->strips->count; strip++) {
        struct strip_weights weights;
        weigh_strip(job, &sinograms->bands[band], &turned, strip, &weights);
        for (int view = 0; weights.first < weights.end && view < sinograms->view_count; view++) {
            strip_unpack(job->strips, view, strip, line);
            add_strip(sinograms, &weights, line, line_start(sinograms, band, view), moved);
        }
    }
    differentiate_views(&job->order, sinograms->cells, sinograms->cones + start);
    average_views(&job->order, sinograms->cells, sinograms->values + start);
    return true;
}

bool sinograms_form(const struct scan *scan, const struct strips *strips, struct axis axis,
                    struct sinograms *sinograms, struct error *error) {
    sinograms->axis = axis;
    sinograms->cells = strips->cells;
    sinograms->bin = strips->bin;
    sinograms->first_column = strips->columns.first;
    for (int b = 0; b < sinograms->band_count; b++)
        sinograms->bands[b] = band_in_its_row(scan, axis, sinograms->planned_along[b]);
    sinograms->margin = 1 + strips->most_shift_cells +
                        fabs(sinograms->bands[0].lean) * sinograms->half_rows / sinograms->bin;
    struct forming job = {scan, strips, sinograms, order_views(sinograms, 1)};
    return reserve(sinograms, error) && parallel_for((int)scan->settings.threads.value,
                                                     sinograms->band_count, form_band, &job, error);
}
