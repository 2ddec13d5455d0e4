// Finds the axis and the direction from opposite rays, coarse to fine, and judges what was found.
#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/coverage.h"
#include "survey/arc_check.h"
#include "survey/arc_lag.h"
#include "survey/column_search.h"
#include "survey/direction.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_COLUMNS = 16,
    LEAST_VIEWS = 12,
    LEAST_ROWS_FOR_ROLL = 16,
    COARSE_CELLS = 96,       // at least, where the detector has them
    COARSE_VIEWS = 32,       // compared with their opposites in a search
    MOST_COARSE_ROUNDS = 16, // of forming bands and fitting them
    MOST_FINE_ROUNDS = 6,
    FIT_STEPS = 10,
};

static const double MOST_ROLL_DEG = 20;     // bands run along the rows, more or less
static const double COARSE_ROLL_DEG = 0.3;  // as near as the coarse search need come
static const double LARGE_ROLL_DEG = 2;     // which may have misled the coarse search
static const double VAGUE_ROLL_DEG = 0.008; // a standard error that is worth more reading
static const double PIVOT_SHARE = 0.15;     // of the way from the axis to the detector's edge

static const double EDGE_CELLS = 4, STRANDED_CELLS = 0.08; // coarse ones; see is_stranded()

// Standard errors of a half fan's column, in fine cells.
static const double PRECISE_CELLS = 0.04, VAGUE_CELLS = 0.25;

// A value replaces its start only if it moves the image by more than the sampling of a sharp edge
// can, and by some standard errors more: the second number if that error alone would show.
static const double CLEAR_SHIFT_PX = 0.08, CLEAR_ROLL_DEG = 0.02;
static const double CLEAR_DEVIATIONS = 2, DOUBTFUL_DEVIATIONS = 4;

struct aligner {
    struct surveyor *surveyor;
    bool free_column, free_roll;
    bool doubts_beam;            // see struct trial
    struct column_choice choice; // in the likelier direction
    struct strips strips, coarse_strips;
    struct sinograms fine, coarse;
    struct view_order order;
    struct axis_fit fits[2]; // by direction
};

static struct trial trial_of(const struct aligner *aligner, const struct sinograms *sinograms,
                             struct axis axis, enum direction direction) {
    return (struct trial){.scan = aligner->surveyor->scan,
                          .sinograms = sinograms,
                          .order = &aligner->order,
                          .axis = axis,
                          .direction = direction,
                          .view_stride = 1,
                          .threads = (int)aligner->surveyor->settings->threads.value,
                          .doubts_beam = aligner->doubts_beam,
                          .by_detail = aligner->choice.by_detail};
}

// From the column that the search left in the direction's fit.
static bool fit_direction(void *context, int64_t direction, int worker, struct error *error) {
    (void)worker;
    (void)error;
    struct aligner *aligner = context;
    struct axis_fit *fit = &aligner->fits[direction];
    struct trial trial = trial_of(aligner, &aligner->coarse, fit->axis, (enum direction)direction);
    trial.view_stride = (int)divide_up(aligner->order.count, 3L * COARSE_VIEWS);
    trial.threads = (trial.threads + 1) / 2;
    fit_axis(&trial, aligner->free_roll, FIT_STEPS, fit);
    return true;
}

// Leaves a start in each direction's fit. Both are then fitted alike, so that they can be compared.
static void choose_columns(struct aligner *aligner, struct axis start) {
    struct column_choice choices[2];
    for (int direction = DIRECTION_CW; direction <= DIRECTION_CCW; direction++) {
        struct trial trial = trial_of(aligner, &aligner->coarse, start, (enum direction)direction);
        trial.view_stride = (int)divide_up(aligner->order.count, COARSE_VIEWS);
        choices[direction] = search_column(&trial);
    }
    aligner->choice = choices[choices[1].detail_score > choices[0].detail_score];
    for (int direction = DIRECTION_CW; direction <= DIRECTION_CCW; direction++) {
        bool alike = choices[direction].by_detail == aligner->choice.by_detail;
        aligner->fits[direction].axis.value[AXIS_COLUMN] =
            alike ? choices[direction].column : aligner->choice.column;
    }
}

// Forms the coarse bands and fits from `start`, or if `searching`, from the best of all columns.
static bool fit_coarsely(struct aligner *aligner, struct axis start, bool searching,
                         struct error *error) {
    const struct scan *scan = aligner->surveyor->scan;
    memcpy(aligner->coarse.angle_rad, aligner->fine.angle_rad, sizeof aligner->fine.angle_rad);
    if (!sinograms_form(scan, &aligner->coarse_strips, start, &aligner->coarse, error))
        return false;
    aligner->fits[DIRECTION_CW].axis = aligner->fits[DIRECTION_CCW].axis = start;
    if (searching)
        choose_columns(aligner, start);
    return parallel_for((int)scan->settings.threads.value, COUNT_OF(aligner->fits), fit_direction,
                        aligner, error);
}

static bool review_turn(struct aligner *aligner, struct axis start, struct error *error) {
    struct surveyor *surveyor = aligner->surveyor;
    if (!surveyor->turn.gathered)
        return true;
    double stretch =
        revise_turn(surveyor, arc_from_opposites(surveyor->scan, &aligner->coarse, aligner->fits));
    if (stretch != 1) {
        for (int i = 0; i < aligner->fine.view_count; i++)
            aligner->fine.angle_rad[i] *= stretch;
        aligner->order = order_views(&aligner->fine, 1);
        if (!fit_coarsely(aligner, start, true, error))
            return false;
    }
    return check_arc(surveyor, &aligner->coarse, aligner->fits, error);
}

// Rounded, so that the printed value is the one that is used.
static struct estimate judge_number(double value, double deviation, double start, double least,
                                    double most_deviation, double per_unit) {
    struct estimate estimate = {start, deviation, SUPPORT_NONE};
    double deviations = deviation < most_deviation / 2 ? CLEAR_DEVIATIONS : DOUBTFUL_DEVIATIONS;
    bool clear = fabs(value - start) > least + deviations * deviation;
    if (deviation > (clear ? 4 : 1) * most_deviation)
        return estimate;
    estimate.support = clear ? SUPPORT_CLEAR : SUPPORT_START;
    if (clear)
        estimate.value = round(value * per_unit) / per_unit + 0.0; // never -0
    return estimate;
}

// Stored pixels in a fine cell.
static double stored_per_cell(const struct aligner *aligner) {
    const struct selection *selection = &aligner->surveyor->scan->selection;
    return stored_position(selection, 0, aligner->fine.bin) - stored_position(selection, 0, 0);
}

static void judge_axis(const struct aligner *aligner, const struct axis_fit *fit, struct axis start,
                       struct alignment_found *found) {
    const struct scan *scan = aligner->surveyor->scan;
    double pixel = stored_per_cell(aligner) / aligner->fine.bin;
    double pixel_deg = corner_pixel_deg(scan->views->shape);
    struct estimate roll = judge_number(
        fit->axis.value[AXIS_ROLL], fit->deviation[AXIS_ROLL], start.value[AXIS_ROLL],
        fmax(CLEAR_ROLL_DEG, CLEAR_SHIFT_PX * pixel_deg), aligner->fine.bin * pixel_deg / 2, 1000);
    double rolled_px = roll.support == SUPPORT_CLEAR ? fit->column_per_roll * roll.deviation : 0;
    double column = fit->axis.value[AXIS_COLUMN] +
                    fit->column_per_roll * (roll.value - fit->axis.value[AXIS_ROLL]);
    found->axis_column = judge_number(column, hypot(fit->deviation[AXIS_COLUMN], rolled_px),
                                      start.value[AXIS_COLUMN], CLEAR_SHIFT_PX * pixel,
                                      aligner->fine.bin * pixel / 2, 100);
    if (found->axis_column.support == SUPPORT_NONE)
        return;
    found->roll = roll;
    found->detector_moved = fit->axis.detector_moved;
}

// The direction that the run will have. On a short scan the wrong one moves the best axis, and the
// two together still give the sharpest volume that they can.
static enum direction direction_used(const struct aligner *aligner,
                                     const struct alignment_found *found) {
    const struct choice_setting *stated = &aligner->surveyor->settings->direction;
    return found->direction_clear && !is_settled(stated->origin) ? found->direction
                                                                 : (enum direction)stated->value;
}

static double columns_to_edge(const struct scan *scan, const struct axis_fit *fit) {
    double column = selected_position(&scan->selection, 0, fit->axis.value[AXIS_COLUMN]);
    return fmin(column, (double)scan->views->shape.columns - 1 - column);
}

// Away from the bands' own axis a fit leans on their tilts, which hold only for a small turn about
// their pivots.
static bool has_left_bands(const struct aligner *aligner, const struct sinograms *sinograms,
                           const struct axis_fit *fit, double least_deg) {
    const struct scan *scan = aligner->surveyor->scan;
    const double *formed = sinograms->axis.value, *found = fit->axis.value;
    double column = selected_position(&scan->selection, 0, found[AXIS_COLUMN]);
    double moved = column - selected_position(&scan->selection, 0, formed[AXIS_COLUMN]);
    double turned_deg = fabs(found[AXIS_ROLL] - formed[AXIS_ROLL]);
    double most_deg = fmin(least_deg, tilt_reach_deg(sinograms) / 2);
    return aligner->free_roll && fabs(found[AXIS_ROLL]) < MOST_ROLL_DEG &&
           (fabs(moved) > PIVOT_SHARE * columns_to_edge(scan, fit) || turned_deg > most_deg);
}

// Leaves the coarse fit for the direction that the run will have.
static bool search_coarsely(struct aligner *aligner, struct alignment_found *found,
                            struct axis_fit *fit, struct error *error) {
    int factor = (int)max_i64(aligner->strips.cells / COARSE_CELLS, 1);
    aligner->coarse = aligner->fine;
    if (!strips_coarsened(&aligner->strips, factor, (int)aligner->surveyor->settings->threads.value,
                          &aligner->coarse_strips, error))
        return false;
    double searched_deg = INFINITY;
    for (int round = 0; round < MOST_COARSE_ROUNDS; round++) {
        bool searching = fabs(fit->axis.value[AXIS_ROLL] - searched_deg) > LARGE_ROLL_DEG;
        searched_deg = searching ? fit->axis.value[AXIS_ROLL] : searched_deg;
        if (!fit_coarsely(aligner, fit->axis, searching, error) ||
            (round == 0 && !review_turn(aligner, fit->axis, error)))
            return false;
        judge_direction(aligner->surveyor->scan, &aligner->coarse, aligner->fits, found);
        *fit = aligner->fits[direction_used(aligner, found)];
        if (!has_left_bands(aligner, &aligner->coarse, fit, COARSE_ROLL_DEG))
            break;
    }
    strips_free(&aligner->coarse_strips);
    return true;
}

static bool refine(struct aligner *aligner, enum direction direction, struct axis_fit *fit,
                   struct error *error) {
    for (int round = 0; round < MOST_FINE_ROUNDS; round++) {
        if (!sinograms_form(aligner->surveyor->scan, &aligner->strips, fit->axis, &aligner->fine,
                            error))
            return false;
        struct trial trial = trial_of(aligner, &aligner->fine, fit->axis, direction);
        fit_axis(&trial, aligner->free_roll, FIT_STEPS, fit);
        double settled_deg =
            clamp_double(fit->deviation[AXIS_ROLL] / 2, CLEAR_ROLL_DEG, COARSE_ROLL_DEG);
        if (!has_left_bands(aligner, &aligner->fine, fit, settled_deg))
            break;
    }
    return true;
}

// Detail places a half fan's axis whatever the beam, but only if there is enough of it.
static bool refine_choice(struct aligner *aligner, enum direction direction, struct axis_fit *fit,
                          struct error *error) {
    if (!isnan(aligner->choice.rival_column)) {
        struct axis_fit rival = *fit;
        rival.axis.value[AXIS_COLUMN] = aligner->choice.rival_column;
        aligner->choice.by_detail = true;
        if (!refine(aligner, direction, &rival, error))
            return false;
        if (rival.deviation[AXIS_COLUMN] < PRECISE_CELLS * stored_per_cell(aligner)) {
            *fit = rival;
            return true;
        }
        aligner->choice.by_detail = false;
    }
    return refine(aligner, direction, fit, error);
}

// A half fan is made by moving the axis or the detector. The two differ by a yaw of the detector,
// which shows towards the ends of the overlap.
static bool try_moved_detector(struct aligner *aligner, enum direction direction,
                               struct axis_fit *fit, struct error *error) {
    const struct scan *scan = aligner->surveyor->scan;
    if (scan->settings.principal_point.origin > ORIGIN_DEFAULT ||
        !is_half_fan(offset_of_column(scan, fit->axis.value[AXIS_COLUMN])))
        return true;
    struct axis_fit moved = *fit;
    moved.axis.detector_moved = true;
    if (!refine(aligner, direction, &moved, error))
        return false;
    if (fits_clearly_better(&moved, fit, &aligner->fine))
        *fit = moved;
    return true;
}

// A narrow overlap has few rays in each view, so it is read again from more views. Wide bands are
// the better judges of what moved, but thin ones show the roll more closely unless noise rules.
static bool look_closer(struct aligner *aligner, enum direction direction, struct axis_fit *fit,
                        struct error *error) {
    const struct scan *scan = aligner->surveyor->scan;
    if (!sinograms_plan_overlap(scan, &aligner->fine, &aligner->strips, error) ||
        !strips_read(aligner->surveyor, &aligner->strips, error))
        return false;
    aligner->order = order_views(&aligner->fine, 1);
    if (!refine(aligner, direction, fit, error) ||
        !try_moved_detector(aligner, direction, fit, error))
        return false;
    if (!aligner->free_roll)
        return true;
    sinograms_plan_thin(scan, &aligner->strips, &aligner->fine);
    struct axis_fit thin = *fit;
    if (!refine(aligner, direction, &thin, error))
        return false;
    if (thin.deviation[AXIS_ROLL] < fit->deviation[AXIS_ROLL])
        *fit = thin;
    return true;
}

// An axis nearer to the edge than the coarse search can go leaves a vague fit where that stopped.
static bool is_stranded(const struct aligner *aligner, const struct axis_fit *fit) {
    return columns_to_edge(aligner->surveyor->scan, fit) < EDGE_CELLS * aligner->coarse.bin &&
           fit->deviation[AXIS_COLUMN] > STRANDED_CELLS * aligner->coarse.bin;
}

// It may also leave one further in, where the sample happens to be roughly symmetric. And with no
// detail, a beam that nobody has called even could have put the axis anywhere.
static bool check_half_fan(const struct aligner *aligner, struct axis start, bool has_detail,
                           const struct estimate *column, struct error *error) {
    const struct scan *scan = aligner->surveyor->scan;
    if (is_half_fan(offset_of_column(scan, start.value[AXIS_COLUMN])) ||
        !is_half_fan(offset_of_column(scan, column->value)))
        return true;
    if (!has_detail && open_beam_is_open(scan) && aligner->doubts_beam)
        return FAIL(
            error, STATUS_USAGE,
            "the views look like a half-fan scan with no detail near the axis, which is near "
            "column %.1f only if the beam is even; give --axis-column or --flat, or --i0 if it is",
            column->value);
    if (column->deviation <= VAGUE_CELLS * stored_per_cell(aligner))
        return true;
    return FAIL(error, STATUS_USAGE,
                "the views look like a half-fan scan, but show its axis only vaguely: near column "
                "%.1f, or else at the edge; give --axis-column",
                column->value);
}

static bool search(struct aligner *aligner, struct alignment_found *found, struct error *error) {
    const struct axis start = stated_axis(aligner->surveyor->scan);
    struct axis_fit fit = {.axis = start};
    if (!strips_read(aligner->surveyor, &aligner->strips, error) ||
        !search_coarsely(aligner, found, &fit, error))
        return false;
    if (!aligner->free_column || !opposites_match(&fit.comparison, &aligner->coarse))
        return true;
    bool has_detail = matches_by(&fit.comparison, &aligner->coarse, mismatch_of_detail);
    sinograms_free(&aligner->coarse);
    enum direction direction = direction_used(aligner, found);
    if (!refine_choice(aligner, direction, &fit, error))
        return false;
    bool vague = overlap_is_narrow(&aligner->fine) && fit.deviation[AXIS_ROLL] > VAGUE_ROLL_DEG;
    if (!(vague ? look_closer : try_moved_detector)(aligner, direction, &fit, error))
        return false;
    if (!is_stranded(aligner, &fit))
        judge_axis(aligner, &fit, start, found);
    return check_half_fan(aligner, start, has_detail || aligner->choice.by_detail,
                          &found->axis_column, error);
}

bool measure_alignment(struct surveyor *surveyor, struct alignment_found *found,
                       struct error *error) {
    const struct settings *settings = surveyor->settings;
    struct stack_shape shape = surveyor->scan->views->shape;
    *found = unmeasured_alignment(surveyor->scan);
    if (shape.columns < LEAST_COLUMNS || shape.views < LEAST_VIEWS ||
        fabs(settings->roll_deg.value) > MOST_ROLL_DEG)
        return true;
    struct aligner *aligner = allocate(1, sizeof *aligner, error);
    if (!aligner)
        return false;
    aligner->surveyor = surveyor;
    aligner->doubts_beam = lacks_flat(surveyor);
    aligner->free_column = !is_settled(settings->axis_column.origin);
    aligner->free_roll = aligner->free_column && !is_settled(settings->roll_deg.origin) &&
                         shape.rows >= LEAST_ROWS_FOR_ROLL;
    bool ok = sinograms_plan(surveyor, &aligner->fine, &aligner->strips, error);
    if (ok && aligner->fine.view_count > 1 && aligner->fine.contrast > 0) {
        aligner->order = order_views(&aligner->fine, 1);
        ok = search(aligner, found, error);
    }
    sinograms_free(&aligner->coarse);
    sinograms_free(&aligner->fine);
    strips_free(&aligner->coarse_strips);
    strips_free(&aligner->strips);
    free(aligner);
    return ok;
}

struct alignment_found unmeasured_alignment(const struct scan *scan) {
    struct axis start = stated_axis(scan);
    return (struct alignment_found){
        .axis_column = {start.value[AXIS_COLUMN], INFINITY, SUPPORT_NONE},
        .roll = {start.value[AXIS_ROLL], INFINITY, SUPPORT_NONE},
        .direction = (enum direction)scan->settings.direction.value,
        .direction_ratio = 1};
}
