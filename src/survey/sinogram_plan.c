// Which views and rows the alignment search reads, and where its bands lie.
#include "base/memory.h"
#include "geometry/pose.h"
#include "geometry/stops.h"
#include "survey/quantile.h"
#include "survey/sinograms.h"

#include <stdlib.h>

enum { SPARE_CELLS = 4 };  // beside an overlap, so that the axis may still move
enum { NARROW_PARTS = 3 }; // a narrow overlap goes into the width so many times

static const double WIDEST_GAP_DEG = 24, LEAST_HALF_ROWS = 3;
static const float SHADOW_SHARE = 0.05f; // of the contrast, and in line integrals at most

struct view_order order_views(const struct sinograms *sinograms, double stretch) {
    struct view_order order = {.count = sinograms->view_count};
    struct stop sorted[MAX_SAMPLED];
    for (int i = 0; i < order.count; i++)
        sorted[i] = (struct stop){within_turn(stretch * sinograms->angle_rad[i]), 0, i};
    stops_sort(sorted, order.count);
    float gaps[MAX_SAMPLED];
    for (int i = 0; i < order.count; i++) {
        order.sampled[i] = (int)sorted[i].view;
        order.angle_rad[i] = sorted[i].angle_rad;
        order.gap_rad[i] = sorted[i].gap_rad;
        gaps[i] = (float)sorted[i].gap_rad;
    }
    order.usual_gap_rad = quantile(gaps, order.count, 0.8);
    order.widest_gap_rad = fmin(2.5 * order.usual_gap_rad, to_radians(WIDEST_GAP_DEG));
    order.closed = quantile(gaps, order.count, 1) <= order.widest_gap_rad;
    return order;
}

// The same for both directions, so that the result does not depend on which is tried first.
static double clockwise_angle_rad(const struct scan *scan, int64_t view) {
    const struct settings *settings = &scan->settings;
    int64_t views = scan->selection.stored.views;
    double angle =
        view_angle_rad(settings, &scan->trajectory, views, stored_view(&scan->selection, view)) -
        view_angle_rad(settings, &scan->trajectory, views, 0);
    return settings->direction.value == DIRECTION_CCW ? -angle : angle;
}

// Keeps those that have rays in common with others: in a short scan, the ones at its two ends.
static int64_t keep_opposed(struct stop *sorted, int64_t count, double fan_rad) {
    int64_t widest = 0, kept = 0;
    for (int64_t i = 1; i < count; i++)
        widest = sorted[i].gap_rad > sorted[widest].gap_rad ? i : widest;
    double gap_start = sorted[widest].angle_rad, gap = sorted[widest].gap_rad;
    double reach = fan_rad + 4 * PI / (double)count;
    for (int64_t i = 0; i < count; i++) {
        double into_gap = within_turn(sorted[i].angle_rad + PI - gap_start);
        if (into_gap <= reach || into_gap >= gap - reach)
            sorted[kept++] = sorted[i];
    }
    return kept;
}

static bool choose_views(const struct scan *scan, int most, struct sinograms *sinograms,
                         struct error *error) {
    struct stack_shape shape = scan->views->shape;
    struct stop *sorted = allocate(shape.views, sizeof *sorted, error);
    if (!sorted)
        return false;
    for (int64_t view = 0; view < shape.views; view++)
        sorted[view] = (struct stop){within_turn(clockwise_angle_rad(scan, view)), 0, view};
    stops_sort(sorted, shape.views);
    int64_t kept = keep_opposed(sorted, shape.views, 2 * half_fan_rad(scan));
    sinograms->view_count = (int)min_i64(kept, most);
    for (int i = 0; i < sinograms->view_count; i++) {
        sinograms->views[i] = sorted[even_part(kept, sinograms->view_count, i).first].view;
        sinograms->angle_rad[i] = clockwise_angle_rad(scan, sinograms->views[i]);
    }
    free(sorted);
    return true;
}

// How much each profile changes from side to side. Products of differences over one and three cells
// share no cell, so noise adds nothing.
static void measure_detail(const struct thumbnails *thumbnails, const struct correction *correction,
                           double *detail) {
    for (int profile = 0; profile < thumbnails->profiles; profile++) {
        for (int i = 0; i < thumbnails->count; i++) {
            float p[MAX_CELLS];
            profile_integrals(correction, thumbnails->signal[i][profile], thumbnails->cells, 1, p);
            for (int cell = 3; cell < thumbnails->cells; cell++)
                detail[profile] += (double)(p[cell - 1] - p[cell - 2]) * (p[cell] - p[cell - 3]);
        }
    }
}

// The mean line integral at whichever side of a profile is the brighter.
static float side_level(const struct thumbnails *thumbnails, const struct correction *correction,
                        int profile) {
    float sides[2] = {0};
    for (int i = 0; i < thumbnails->count; i++) {
        const float *signal = thumbnails->signal[i][profile];
        sides[0] += signal_integral(correction, signal[0], 1);
        sides[1] += signal_integral(correction, signal[thumbnails->cells - 1], 1);
    }
    return fminf(sides[0], sides[1]) / (float)thumbnails->count;
}

// The profiles without those at the top and bottom that are dark from side to side. A collimator's
// edge lies along the rows whatever the axis does, and would hold the roll at 0.
static struct range lit_profiles(const struct thumbnails *thumbnails,
                                 const struct correction *correction, float contrast) {
    float levels[MAX_PROFILES] = {0}, sorted[MAX_PROFILES];
    int profiles = thumbnails->profiles, first = 0, last = profiles - 1;
    for (int profile = 0; profile < profiles; profile++)
        levels[profile] = sorted[profile] = side_level(thumbnails, correction, profile);
    float dark = quantile(sorted, profiles, 0.5) + SHADOW_SHARE * fminf(contrast, 1);
    while (4 * (first + 1) <= profiles && levels[first] > dark)
        first++;
    while (4 * (profiles - last) <= profiles && levels[last] > dark)
        last--;
    return (struct range){first, last - first + 1};
}

// Those from the first to the last that show something, and one more at each end, so that the
// sample's top and bottom lie inside the bands.
static struct range shown_profiles(const struct thumbnails *thumbnails,
                                   const struct correction *correction, struct range lit) {
    double detail[MAX_PROFILES] = {0}, most = 0;
    measure_detail(thumbnails, correction, detail);
    int64_t first = lit.first, last = range_end(lit) - 1;
    for (int64_t profile = first; profile <= last; profile++)
        most = fmax(most, detail[profile]);
    while (first < last && detail[first] < most / 50)
        first++;
    while (first < last && detail[last] < most / 50)
        last--;
    first = max_i64(first - 1, lit.first);
    return (struct range){first, min_i64(last + 2, range_end(lit)) - first};
}

static struct range rows_of(const struct scan *scan, const struct thumbnails *thumbnails,
                            struct range profiles) {
    int64_t rows = scan->views->shape.rows;
    int64_t first = even_part(rows, thumbnails->profiles, profiles.first).first;
    return (struct range){first,
                          even_part(rows, thumbnails->profiles, range_end(profiles)).first - first};
}

// Each band reaches to the middle of the next. Opposite rays coincide only in the source's plane,
// so the bands are counted from there if the rows hold it.
static void choose_bands(const struct scan *scan, struct range rows, int most,
                         struct sinograms *sinograms) {
    double half = fmax((double)rows.count / (most + 1), LEAST_HALF_ROWS);
    double plane = circular_scan_of(&scan->settings, &scan->selection).principal_point[1];
    double middle = (double)rows.first + (double)(rows.count - 1) / 2;
    double reach = fmax((double)rows.count / 2 - 0.8 * half, 0.5);
    double nearest = clamp_double(plane, middle - reach, middle + reach);
    sinograms->half_rows = half;
    sinograms->band_count = 0;
    for (int i = 0; i <= 2 * most && sinograms->band_count < most; i++) {
        int away = i % 2 ? (i + 1) / 2 : -i / 2;
        double row = nearest + away * half;
        if (i == 0 || fabs(row - middle) <= reach)
            sinograms->planned_along[sinograms->band_count++] =
                (row - plane) * pixel_tangent(scan, 1);
    }
}

bool sinograms_plan(struct surveyor *surveyor, struct sinograms *sinograms, struct strips *strips,
                    struct error *error) {
    int64_t columns = surveyor->scan->views->shape.columns;
    int bin = (int)divide_up(columns, MAX_LINE_CELLS);
    *sinograms = (struct sinograms){0};
    const struct thumbnails *thumbnails = spread_thumbnails(surveyor, error);
    if (!thumbnails || !choose_views(surveyor->scan, MAX_WHOLE_SAMPLED, sinograms, error))
        return false;
    const struct correction *correction = &surveyor->survey->correction;
    sinograms->contrast = thumbnails_scale(thumbnails, correction).contrast;
    struct range lit = lit_profiles(thumbnails, correction, sinograms->contrast);
    struct range rows =
        rows_of(surveyor->scan, thumbnails, shown_profiles(thumbnails, correction, lit));
    sinograms->lit_rows = rows_of(surveyor->scan, thumbnails, lit);
    choose_bands(surveyor->scan, rows, MAX_WIDE_BANDS, sinograms);
    *strips = (struct strips){.count = (int)min_i64(rows.count, MAX_WHOLE_STRIPS),
                              .view_count = sinograms->view_count,
                              .cells = (int)(columns / bin),
                              .bin = bin,
                              .columns = {0, columns},
                              .rows = rows,
                              .views = sinograms->views};
    return true;
}

static struct range overlap_columns(const struct sinograms *sinograms) {
    double first = INFINITY, last = -INFINITY, end = sinograms->cells - 1;
    for (int b = 0; b < sinograms->band_count; b++) {
        double axis =
            clamp_double(cell_of_column(sinograms, sinograms->bands[b].pivot.column), 0, end);
        double half = fmin(axis, end - axis) + sinograms->margin + SPARE_CELLS;
        first = fmin(first, fmax(floor(axis - half), 0));
        last = fmax(last, fmin(ceil(axis + half), end));
    }
    return (struct range){sinograms->first_column + (int64_t)first * sinograms->bin,
                          (int64_t)(last - first + 1) * sinograms->bin};
}

bool overlap_is_narrow(const struct sinograms *sinograms) {
    return NARROW_PARTS * overlap_columns(sinograms).count <=
           (int64_t)sinograms->cells * sinograms->bin;
}

bool sinograms_plan_overlap(const struct scan *scan, struct sinograms *sinograms,
                            struct strips *strips, struct error *error) {
    struct range columns = overlap_columns(sinograms);
    int64_t views = strips->view_count * strips->columns.count * MAX_WHOLE_STRIPS /
                    (columns.count * MAX_STRIPS);
    sinograms_free(sinograms);
    strips_free(strips);
    if (!choose_views(scan, (int)min_i64(views, MAX_SAMPLED), sinograms, error))
        return false;
    strips->count = (int)min_i64(strips->rows.count, MAX_STRIPS);
    strips->view_count = sinograms->view_count;
    strips->columns = columns;
    strips->cells = (int)(columns.count / strips->bin);
    return true;
}

void sinograms_plan_thin(const struct scan *scan, const struct strips *strips,
                         struct sinograms *sinograms) {
    sinograms_free(sinograms);
    choose_bands(scan, strips->rows, MAX_BANDS, sinograms);
}
