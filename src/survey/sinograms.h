// What the alignment search compares: overlapping bands, square to the axis, each averaged from the
// strips under a smooth window into one line for each sampled view.
#ifndef FDK_SURVEY_SINOGRAMS_H
#define FDK_SURVEY_SINOGRAMS_H

#include "survey/axis_map.h"
#include "survey/strips.h"

enum { MAX_WIDE_BANDS = 11, MAX_BANDS = 2 * MAX_WIDE_BANDS + 1 }; // the second are half as high

// Its line is sheared so that the axis stands upright in it; see cell_in_band().
struct sinogram_band {
    double along;       // see struct axis_map
    struct pixel pivot; // where its middle crosses the axis
    double row_step;    // of its middle, per column
    double lean;        // of the axis, in columns per row
};

// The sampled views in the order of their angles, for a clockwise scan.
struct view_order {
    int count;
    int sampled[MAX_SAMPLED];      // a place in `views`
    double angle_rad[MAX_SAMPLED]; // rising, within one turn
    double gap_rad[MAX_SAMPLED];   // to the next one around
    double usual_gap_rad;
    double widest_gap_rad; // across which views may be interpolated
    bool closed;           // no gap is wider
};

struct sinograms {
    int band_count, view_count, cells;
    struct sinogram_band bands[MAX_BANDS]; // the first is nearest to the source's plane
    double planned_along[MAX_BANDS];       // where they lie unless the detector has moved
    double half_rows;                      // of each band's window
    struct range lit_rows;                 // those outside are in a collimator's shadow
    struct axis axis;                      // that the bands are square to
    int64_t views[MAX_SAMPLED];
    double angle_rad[MAX_SAMPLED]; // of each of them, from the first stored view's
    int bin;                       // columns in a cell
    int64_t first_column;          // of the first cell
    double margin;                 // the cells at each end that are not to be trusted
    float contrast;
    float *values; // by band, view and cell, as are the other two
    float *tilts;  // what a value gains per degree as its band turns about the pivot
    float *cones;  // dV/db; see pairs.h
};

// Chooses the views, and rows where the thumbnails show something.
bool sinograms_plan(struct surveyor *surveyor, struct sinograms *sinograms, struct strips *strips,
                    struct error *error);

// Whether so few columns have opposites, as the bands were last formed, that they can be read more
// closely in the same memory.
bool overlap_is_narrow(const struct sinograms *sinograms);

// Frees both, and plans them again for those columns alone.
bool sinograms_plan_overlap(const struct scan *scan, struct sinograms *sinograms,
                            struct strips *strips, struct error *error);

// Frees the bands, and plans thinner ones in the strips of an overlap.
void sinograms_plan_thin(const struct scan *scan, const struct strips *strips,
                         struct sinograms *sinograms);

// Forms the bands square to this axis. It may be called again with the same strips. Call
// sinograms_free either way.
bool sinograms_form(const struct scan *scan, const struct strips *strips, struct axis axis,
                    struct sinograms *sinograms, struct error *error);

void sinograms_free(struct sinograms *sinograms);

// The order if the angles were `stretch` times what the settings say.
struct view_order order_views(const struct sinograms *sinograms, double stretch);

// After its views, each band has the mean of their values, as view `view_count`.
static inline int64_t line_start(const struct sinograms *sinograms, int band, int view) {
    return ((int64_t)band * (sinograms->view_count + 1) + view) * sinograms->cells;
}

// How far the tilts hold: the bands' ends must stay well inside their windows.
static inline double tilt_reach_deg(const struct sinograms *sinograms) {
    return fmin(to_degrees(sinograms->half_rows / (sinograms->cells * sinograms->bin)), 1.5);
}

struct on_line {
    float value, gradient; // the second per cell
};

// A fraction past this cell, which needs one cell before it and two after. A cubic B-spline blurs
// every fraction alike, so that no axis is favoured by where its rays fall.
static inline struct on_line look_between(const float *cell, float fraction) {
    float rest = 1 - fraction, step = cell[1] - cell[0];
    float bend_before = rest * rest * (step - (cell[0] - cell[-1]));
    float bend_after = fraction * fraction * (cell[2] - cell[1] - step);
    return (struct on_line){cell[0] + fraction * step +
                                (rest * bend_before + fraction * bend_after) * (1.0f / 6),
                            step + 0.5f * (bend_after - bend_before)};
}

static inline double cell_of_column(const struct sinograms *sinograms, double column) {
    return (column - (double)sinograms->first_column + 0.5) / sinograms->bin - 0.5;
}

static inline double column_of_cell(const struct sinograms *sinograms, double cell) {
    return (double)sinograms->first_column + (cell + 0.5) * sinograms->bin - 0.5;
}

static inline double cell_in_band(const struct sinograms *sinograms,
                                  const struct sinogram_band *band, struct pixel pixel) {
    return cell_of_column(sinograms, pixel.column - band->lean * (pixel.row - band->pivot.row));
}

#endif
