#include "geometry/rows.h"

#include "base/memory.h"
#include "math/neighbourhood.h"

// The bounds are tabulated, since the plan asks for them far more often than it could afford to
// visit every view. A table costs about this many visits.
enum { TABLE_VISITS = 200000, LEAST_KNOTS = 16 };

// Covers the back ends' rounding in float.
static const double SLACK_ROWS = 0.02;

// A row as a ratio of two linear functions of an index. It is monotonic, so its values at two knots
// bound those between.
struct ratio {
    double top, top_step, bottom, bottom_step;
};

static int64_t knot_count(const struct row_bounds *bounds, int64_t indices) {
    return divide_up(indices - 1, bounds->stride) + 1;
}

static bool bounds_begin(struct row_bounds *bounds, int64_t indices, int64_t views,
                         struct error *error) {
    bounds->stride = divide_up(indices, max_i64(TABLE_VISITS / views, LEAST_KNOTS));
    int64_t knots = knot_count(bounds, indices);
    if (!(bounds->low_high = allocate(knots, sizeof *bounds->low_high, error)))
        return false;
    for (int64_t knot = 0; knot < knots; knot++) {
        bounds->low_high[knot][0] = INFINITY;
        bounds->low_high[knot][1] = -INFINITY;
    }
    return true;
}

static void bounds_include(struct row_bounds *bounds, int64_t indices, struct ratio ratio) {
    for (int64_t knot = 0, knots = knot_count(bounds, indices); knot < knots; knot++) {
        double index = (double)min_i64(knot * bounds->stride, indices - 1);
        float row = (float)((ratio.top + ratio.top_step * index) /
                            (ratio.bottom + ratio.bottom_step * index));
        bounds->low_high[knot][0] = lesser(bounds->low_high[knot][0], row);
        bounds->low_high[knot][1] = greater(bounds->low_high[knot][1], row);
    }
}

static void bounds_over(const struct row_bounds *bounds, struct range indices, double *low,
                        double *high) {
    const float *first = bounds->low_high[indices.first / bounds->stride];
    const float *last = bounds->low_high[divide_up(range_end(indices) - 1, bounds->stride)];
    *low = lesser(first[0], last[0]);
    *high = greater(first[1], last[1]);
}

static bool tabulate_slices(struct geometry *geometry, struct error *error) {
    const int64_t *size = geometry->volume.size;
    if (!bounds_begin(&geometry->rows_by_slice, size[2], geometry->selected.views, error))
        return false;
    for (int64_t view = 0; view < geometry->selected.views; view++) {
        const double *row = geometry->views[view].matrix[1], *w = geometry->views[view].matrix[2];
        for (int corner = 0; corner < 4; corner++) {
            double i = corner % 2 ? (double)size[0] - 1 : 0;
            double j = corner / 2 ? (double)size[1] - 1 : 0;
            bounds_include(&geometry->rows_by_slice, size[2],
                           (struct ratio){row[0] * i + row[1] * j + row[3], row[2],
                                          w[0] * i + w[1] * j + w[3], w[2]});
        }
    }
    return true;
}

static bool moves_rows_differently(const struct view *view, const struct view *other) {
    for (int i = 3; i < 9; i++)
        if (view->to_selected[i] != other->to_selected[i])
            return true;
    return false;
}

static bool tabulate_working_rows(struct geometry *geometry, struct error *error) {
    const struct working_detector *detector = &geometry->detector;
    const struct view *views = geometry->views;
    int64_t distinct = 1;
    for (int64_t view = 1; view < geometry->selected.views; view++)
        distinct += moves_rows_differently(&views[view], views);
    if (!bounds_begin(&geometry->rows_by_working, detector->rows, distinct, error))
        return false;
    for (int64_t view = 0; view < geometry->selected.views; view++) {
        if (view > 0 && !moves_rows_differently(&views[view], views))
            continue;
        const float *h = views[view].to_selected;
        for (int end = 0; end < 2; end++) {
            double column = detector->first_measured + end * (detector->measured - 1);
            bounds_include(&geometry->rows_by_working, detector->rows,
                           (struct ratio){h[3] * column + h[5], h[4], h[6] * column + h[8], h[7]});
        }
    }
    return true;
}

bool row_bounds_make(struct geometry *geometry, struct error *error) {
    return (geometry->circular || tabulate_slices(geometry, error)) &&
           (!geometry->detector.resampled || tabulate_working_rows(geometry, error));
}

double orbit_reach(const struct geometry *geometry) {
    const struct orbit *orbit = &geometry->orbit;
    double furthest[2];
    for (int d = 0; d < 2; d++) {
        double last = orbit->first[d] + orbit->step[d] * (double)(geometry->volume.size[d] - 1);
        furthest[d] = fmax(fabs(orbit->first[d]), fabs(last));
    }
    return hypot(furthest[0], furthest[1]);
}

static void circular_rows(const struct geometry *geometry, struct range slices, double *low,
                          double *high) {
    const struct orbit *orbit = &geometry->orbit;
    double reach = orbit_reach(geometry);
    double radii_per_voxel = hypot(geometry->mask.across[0][0], geometry->mask.across[1][0]);
    if (radii_per_voxel > 0)
        reach = fmin(reach, orbit->step[0] / radii_per_voxel);
    double top = orbit->first[2] + orbit->step[2] * (double)slices.first;
    double bottom = top + orbit->step[2] * (double)(slices.count - 1);
    *low = orbit->row_centre + orbit->row_scale * top / (top < 0 ? 1 - reach : 1 + reach);
    *high = orbit->row_centre + orbit->row_scale * bottom / (bottom > 0 ? 1 - reach : 1 + reach);
}

bool lies_outside_the_rays(const struct geometry *geometry) {
    const int64_t *size = geometry->volume.size;
    const struct orbit *orbit = &geometry->orbit;
    int nearest[2]; // to the axis
    for (int d = 0; d < 2; d++)
        nearest[d] =
            (int)clamp_double(round(-orbit->first[d] / orbit->step[d]), 0, (double)size[d] - 1);
    double low, high;
    circular_rows(geometry, (struct range){0, size[2]}, &low, &high);
    return !mask_keeps(&geometry->mask, nearest[0], nearest[1], 0) || high <= -1 ||
           low >= geometry->detector.rows;
}

// The rows that a kernel of this radius reads for places from `low` to `high`.
static struct range rows_around(double low, double high, int radius, int64_t rows) {
    double last_row = (double)rows - 1;
    int64_t first = (int64_t)clamp_double(floor(low - SLACK_ROWS) - (radius - 1), 0, last_row);
    int64_t last = (int64_t)clamp_double(floor(high + SLACK_ROWS) + radius, 0, last_row);
    return (struct range){first, max_i64(last - first + 1, 1)};
}

struct range working_rows_needed(const struct geometry *geometry, struct range slices) {
    double low, high;
    if (geometry->circular)
        circular_rows(geometry, slices, &low, &high);
    else
        bounds_over(&geometry->rows_by_slice, slices, &low, &high);
    return rows_around(low, high, 2, geometry->detector.rows);
}

struct range selected_rows_needed(const struct geometry *geometry, struct range working_rows) {
    if (!geometry->detector.resampled)
        return working_rows;
    double low, high;
    bounds_over(&geometry->rows_by_working, working_rows, &low, &high);
    return rows_around(low, high, RESAMPLE_RADIUS, geometry->selected.rows);
}
