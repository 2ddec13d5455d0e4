#include "survey/arc_ends.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

// The views that are read, in their order around the turn. A NEAR one is a few degrees from its
// end, or one step, and an OUTER one is the next beyond that.
enum { OUTER_BEFORE, NEAR_BEFORE, LAST, FIRST, NEAR_AFTER, OUTER_AFTER, END_VIEWS, NO_VIEW };

// What may have changed between the two ends, beside the beam's level.
enum { DRIFT_ACROSS, DRIFT_ALONG, DRIFT_RAMP, DRIFT_SCALE };

enum { NEAR_SHARE = 120, FEW_VIEWS = 36, FIT_STEPS = 3 };

// Changes under this share of a view's variance, or under this variance, say nothing.
static const double NEGLIGIBLE_SHARE = 1e-3, NEGLIGIBLE = 1e-8;

static const double LEAST_GROWTH = 1.2; // of the change, from one step to two
static const double MOST_DRIFT = 3;     // times the usual
static const double DETAIL_SHARE = 0.3; // of the width: how far from the axis detail lies

struct ends {
    int64_t views, near; // in the scan, and from an end to its NEAR view
    int profiles, cells;
    double usual[DRIFTS];
    float integrals[END_VIEWS][MAX_PROFILES][MAX_CELLS];
    struct ray_pair pairs[MAX_PROFILES * MAX_CELLS];
};

// Thumbnails leave --shifts in, so those count as drift.
static double drift_px(const struct scan *scan) {
    double(*shifts)[2] = scan->trajectory.shifts_px;
    int64_t last = scan->selection.stored.views - 1;
    return usual_drift_px(scan) +
           (shifts ? hypot(shifts[last][0] - shifts[0][0], shifts[last][1] - shifts[0][1]) : 0);
}

static bool read_ends(const struct surveyor *surveyor, struct ends *ends, struct error *error) {
    const struct scan *scan = surveyor->scan;
    int64_t views = scan->selection.stored.views, near = max_i64(views / NEAR_SHARE, 1);
    const int64_t inset[END_VIEWS / 2] = {0, near, near + 1};
    int64_t chosen[END_VIEWS];
    for (int i = 0; i < END_VIEWS / 2; i++) {
        chosen[FIRST + i] = inset[i];
        chosen[LAST - i] = views - 1 - inset[i];
    }
    struct sampler every_view = surveyor->sampler;
    every_view.views = scan->all_views;
    struct thumbnails *thumbnails = thumbnails_read(&every_view, chosen, END_VIEWS, error);
    if (!thumbnails)
        return false;
    ends->views = views;
    ends->near = near;
    ends->profiles = thumbnails->profiles;
    ends->cells = thumbnails->cells;
    ends->usual[DRIFT_ACROSS] = drift_px(scan) * ends->cells / (double)every_view.columns;
    ends->usual[DRIFT_ALONG] = drift_px(scan) * ends->profiles / (double)every_view.rows;
    for (int view = 0; view < END_VIEWS; view++)
        for (int profile = 0; profile < ends->profiles; profile++)
            profile_integrals(&surveyor->survey->correction, thumbnails->signal[view][profile],
                              ends->cells, 1, ends->integrals[view][profile]);
    free(thumbnails);
    return true;
}

// By a triangle, so that detail changes linearly across the views that are compared.
static void smooth_ends(struct ends *ends, int half) {
    for (int line = 0; line < END_VIEWS * ends->profiles; line++) {
        float *values = ends->integrals[line % END_VIEWS][line / END_VIEWS], sums[MAX_CELLS];
        for (int cell = 0; cell < ends->cells; cell++) {
            float sum = 0, weights = 0;
            for (int i = clamp_int(cell - half, 0, cell); i < cell + half && i < ends->cells; i++) {
                sum += (float)(half - abs(i - cell)) * values[i];
                weights += (float)(half - abs(i - cell));
            }
            sums[cell] = sum / weights;
        }
        for (int cell = 0; cell < ends->cells; cell++)
            values[cell] = sums[cell];
    }
}

// How the mean of two views would change with each drift.
static void drift_rates(const struct ends *ends, int view, int other, int profile, int cell,
                        float *rates) {
    int left = clamp_int(cell - 1, 0, cell), right = clamp_int(cell + 1, 0, ends->cells - 1);
    int up = clamp_int(profile - 1, 0, profile),
        down = clamp_int(profile + 1, 0, ends->profiles - 1);
    const float(*a)[MAX_CELLS] = ends->integrals[view], (*b)[MAX_CELLS] = ends->integrals[other];
    rates[DRIFT_ACROSS] =
        (a[profile][right] - a[profile][left] + b[profile][right] - b[profile][left]) / 4;
    rates[DRIFT_ALONG] = (a[down][cell] - a[up][cell] + b[down][cell] - b[up][cell]) / 4;
    rates[DRIFT_RAMP] = (float)cell / (float)ends->cells;
    rates[DRIFT_SCALE] = (a[profile][cell] + b[profile][cell]) / 2;
}

// The timing is the gap from the last view to the first, in steps. The OUTER views give the probes.
static struct ray_pair pair_at(const struct ends *ends, int profile, int cell, double gap) {
    float p[END_VIEWS], near = (float)ends->near;
    for (int view = 0; view < END_VIEWS; view++)
        p[view] = ends->integrals[view][profile][cell];
    float rate = (p[NEAR_AFTER] - p[FIRST] + p[LAST] - p[NEAR_BEFORE]) / (2 * near);
    int second_part = ends->profiles < PARTS ? cell * 2 * PARTS / ends->cells % PARTS
                                             : profile * PARTS / ends->profiles;
    struct ray_pair pair = {.parts = {cell * PARTS / ends->cells, second_part},
                            .difference = p[LAST] - p[FIRST] + (float)gap * rate};
    drift_rates(ends, LAST, FIRST, profile, cell, pair.rate);
    drift_rates(ends, OUTER_BEFORE, OUTER_AFTER, profile, cell, pair.probe);
    pair.rate[TIMING] = rate;
    pair.probe[TIMING] = (p[OUTER_AFTER] - p[OUTER_BEFORE]) / (2 * near + 3);
    return pair;
}

// The variance of one view less another.
static double change(const struct ends *ends, int view, int other) {
    double sum = 0, squares = 0, count = ends->profiles * ends->cells;
    for (int profile = 0; profile < ends->profiles; profile++) {
        for (int cell = 0; cell < ends->cells; cell++) {
            double difference = ends->integrals[view][profile][cell] -
                                (other == NO_VIEW ? 0 : ends->integrals[other][profile][cell]);
            sum += difference;
            squares += difference * difference;
        }
    }
    return fmax(squares - sum * sum / count, 0) / count;
}

static double variance(const struct ends *ends) {
    return change(ends, FIRST, NO_VIEW);
}

static struct pair_sums compare_ends(struct ends *ends, const struct timing_fit *fit) {
    int count = ends->profiles * ends->cells;
    for (int i = 0; i < count; i++)
        ends->pairs[i] = pair_at(ends, i / ends->cells, i % ends->cells, fit->unknowns[TIMING]);
    struct pair_sums sums = {0};
    add_ray_pairs(fit, ends->pairs, count, &sums);
    return sums;
}

// The part of the change from the last view to the first that a likely drift explains.
static double drifted(const struct ends *ends, int drift) {
    double count = ends->profiles * ends->cells, rates = 0, squares = DBL_MIN, pull = 0,
           differences = 0;
    for (int i = 0; i < count; i++) {
        struct ray_pair pair = pair_at(ends, i / ends->cells, i % ends->cells, 0);
        rates += pair.rate[drift];
        differences += pair.difference;
        squares += (double)pair.rate[drift] * pair.rate[drift];
        pull += (double)pair.rate[drift] * pair.difference;
    }
    squares = fmax(squares - rates * rates / count, DBL_MIN);
    double size =
        fmin(fabs(pull - rates * differences / count) / squares, MOST_DRIFT * ends->usual[drift]);
    return size * size * squares / count;
}

// How much more the ends differ than views a few degrees apart may.
static double excess_change(const struct ends *ends) {
    double nearby = fmax(change(ends, FIRST, NEAR_AFTER), change(ends, LAST, NEAR_BEFORE));
    double margin =
        (ends->views < FEW_VIEWS ? 3.6 : 1.8) + 5 * sqrt(2.0 / (ends->profiles * ends->cells));
    return change(ends, LAST, FIRST) - margin * nearby - NEGLIGIBLE;
}

// A drift counts twice, as its rates are only rough.
static bool ends_differ(const struct ends *ends) {
    double excused = NEGLIGIBLE_SHARE * variance(ends);
    for (int drift = 0; drift < DRIFTS; drift++)
        excused += 2 * drifted(ends, drift);
    return excess_change(ends) > excused;
}

// If the ends are far more alike than neighbours, how many steps apart they can still be; otherwise
// infinite. This needs no detail that changes linearly from view to view. Detail that turns back
// between the ends all but stands still there, with no repeat.
static double error_of_repeat(const struct ends *ends) {
    double nearby = fmin(change(ends, FIRST, NEAR_AFTER), change(ends, LAST, NEAR_BEFORE));
    if (nearby <= NEGLIGIBLE_SHARE / 100 * variance(ends) + NEGLIGIBLE)
        return INFINITY;
    bool turning = change(ends, NEAR_BEFORE, NEAR_AFTER) < nearby / 2;
    double steps = (double)ends->near * sqrt(change(ends, LAST, FIRST) / nearby);
    double most = ends->profiles * ends->cells < 32 ? 0.03 : turning ? 0.1 : 0.5;
    return steps < most ? hypot(0.7 * steps, 0.05) : INFINITY;
}

static struct arc arc_with_gap(const struct ends *ends, double gap, double deviation) {
    double views = (double)ends->views;
    if (!isfinite(deviation) || fabs(gap) > views / 4)
        return (struct arc){360, INFINITY};
    return (struct arc){360 * views / (views - 1 + gap), 360 / views * deviation};
}

// The error of the gap that no scatter shows. Detail that changes faster at one end than at the
// other may stand still in between, none changes quite linearly, and faint detail turns a slight
// wobble into a large angle.
static double hidden_deviation(const struct ends *ends, const struct pair_sums *sums, double gap) {
    double before = 0, after = 0;
    for (int i = 0; i < ends->profiles * ends->cells; i++) {
        int profile = i / ends->cells, cell = i % ends->cells;
        double probe = ends->pairs[i].probe[TIMING];
        before += probe * (ends->integrals[LAST][profile][cell] -
                           ends->integrals[NEAR_BEFORE][profile][cell]);
        after += probe * (ends->integrals[NEAR_AFTER][profile][cell] -
                          ends->integrals[FIRST][profile][cell]);
    }
    double uneven = 0.25 * (after - before) / (fabs(after) + fabs(before));
    double curved = 0.1 * (fabs(gap) + 0.5);
    double wobble =
        0.01 *
        sqrt(fabs(sums->stiffness[DRIFT_ACROSS][DRIFT_ACROSS] / sums->stiffness[TIMING][TIMING]));
    return sqrt(uneven * uneven + curved * curved + wobble * wobble);
}

static struct arc measure_gap(struct ends *ends) {
    double views = (double)ends->views, reach_rad = ((double)ends->near + 1.5) * 2 * PI / views;
    int half = (int)ceil(DETAIL_SHARE * reach_rad * ends->cells);
    smooth_ends(ends, half);
    // A fine gear looks the same again after a few steps, so it cannot count them.
    if (ends->near == 1 &&
        change(ends, FIRST, OUTER_AFTER) + change(ends, LAST, OUTER_BEFORE) <
            LEAST_GROWTH * (change(ends, FIRST, NEAR_AFTER) + change(ends, LAST, NEAR_BEFORE)))
        return arc_with_gap(ends, 1, INFINITY);
    struct timing_fit fit = {.alike = 1.5 * half, .most_samples = INFINITY};
    memcpy(fit.usual, ends->usual, sizeof fit.usual);
    struct pair_sums sums;
    for (int step = 0; step < FIT_STEPS; step++) {
        sums = compare_ends(ends, &fit);
        step_timing(&sums, INFINITY, &fit);
    }
    double gap = fit.unknowns[TIMING];
    double deviation = hypot(fit.deviation, hidden_deviation(ends, &sums, gap));
    if (ends->profiles == 1) // which cannot show a drift along the axis
        deviation *= 1.5;
    return arc_with_gap(ends, gap, deviation);
}

bool arc_from_ends(const struct surveyor *surveyor, struct turn_evidence *evidence,
                   struct error *error) {
    struct ends *ends = allocate(1, sizeof *ends, error);
    bool ok = ends && read_ends(surveyor, ends, error);
    if (ok) {
        ends->usual[DRIFT_RAMP] = 0.03 * sqrt(variance(ends));
        ends->usual[DRIFT_SCALE] = 0.01;
        evidence->ends_apart = excess_change(ends) > 0;
        evidence->ends_differ = ends_differ(ends);
        double repeat_error = error_of_repeat(ends);
        evidence->by_ends =
            isfinite(repeat_error) ? arc_with_gap(ends, 0, repeat_error) : measure_gap(ends);
    }
    free(ends);
    return ok;
}
