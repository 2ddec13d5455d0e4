#include "survey/axis_fit.h"

static const double SETTLED_CELLS = 0.003; // a shorter step ends a fit
static const double LEAST_CLEAN = 0.15;    // the share of a stiffness that is not noise
static const double ALIKE_PAIRS = 4;       // that share their noise, as lines are smoothed

// The ways to divide the pairs into parts whose errors might be independent.
enum { BY_BAND, BY_BLOCK, BY_ZONE, DIVISIONS, MAX_PARTS = MAX_BANDS };

struct totals {
    double stiffness[AXIS_NUMBERS][AXIS_NUMBERS], noise[AXIS_NUMBERS][AXIS_NUMBERS];
    double pull[DIVISIONS][MAX_PARTS][AXIS_NUMBERS];
};

static void add_band(const struct equations *equations, int band, struct totals *totals) {
    _Static_assert((int)BLOCKS <= MAX_PARTS && (int)FAN_ZONES <= MAX_PARTS,
                   "every part needs a place");
    for (int k = 0; k < AXIS_NUMBERS; k++) {
        for (int l = 0; l < AXIS_NUMBERS; l++) {
            totals->stiffness[k][l] += equations->stiffness[k][l];
            totals->noise[k][l] += equations->noise[k][l];
        }
        for (int block = 0; block < BLOCKS; block++) {
            for (int zone = 0; zone < FAN_ZONES; zone++) {
                double pull = equations->pull[block][zone][k];
                totals->pull[BY_BAND][band][k] += pull;
                totals->pull[BY_BLOCK][block][k] += pull;
                totals->pull[BY_ZONE][zone][k] += pull;
            }
        }
    }
}

static double along_way(const double *values, const double *way) {
    return values[AXIS_COLUMN] * way[AXIS_COLUMN] + values[AXIS_ROLL] * way[AXIS_ROLL];
}

static double square_along_way(const double matrix[AXIS_NUMBERS][AXIS_NUMBERS], const double *way) {
    return along_way(matrix[AXIS_COLUMN], way) * way[AXIS_COLUMN] +
           along_way(matrix[AXIS_ROLL], way) * way[AXIS_ROLL];
}

// The step to the least mismatch in units of `way`, and its error: the largest of what noise alone
// gives and of the scatter of the parts in each division.
static double step_along(const struct totals *totals, const double *way, double *deviation) {
    double stiffness = square_along_way(totals->stiffness, way), pull = 0;
    double variance = ALIKE_PAIRS * stiffness;
    *deviation = INFINITY;
    if (!(stiffness > 0))
        return 0;
    for (int division = 0; division < DIVISIONS; division++) {
        double scatter = 0;
        pull = 0;
        for (int part = 0; part < MAX_PARTS; part++) {
            pull += along_way(totals->pull[division][part], way);
            scatter += pow(along_way(totals->pull[division][part], way), 2);
        }
        variance = fmax(variance, scatter);
    }
    // Noise adds a stiffness that pulls nowhere, which shortens the steps and hides errors.
    double clean = 1 - square_along_way(totals->noise, way) / stiffness;
    *deviation = sqrt(variance) / stiffness / fmax(clean, 0.02);
    // Following a pull that is all noise would make the fit wander off.
    bool idle = clean < LEAST_CLEAN && pull * pull < 4 * ALIKE_PAIRS * stiffness;
    return idle ? 0 : -pull / stiffness / fmax(clean, 0.5);
}

static double roll_step_within_reach(const struct trial *trial, double step_deg) {
    double reach_deg = tilt_reach_deg(trial->sinograms);
    double tilt_deg = trial->axis.value[AXIS_ROLL] - trial->sinograms->axis.value[AXIS_ROLL];
    return clamp_double(tilt_deg + step_deg, -reach_deg, reach_deg) - tilt_deg;
}

// Moves the trial's axis, and returns by how many cells it is still unsettled. The roll turns the
// axis about the height at which the column is known best, so that the two steps are independent.
static double take_step(struct trial *trial, bool free_roll, struct axis_fit *fit) {
    const struct sinograms *sinograms = trial->sinograms;
    struct totals totals = {0};
    for (int band = 0; band < sinograms->band_count; band++)
        add_band(&fit->comparison.bands[band].equations, band, &totals);
    const double *row = totals.stiffness[AXIS_COLUMN];
    fit->column_per_roll =
        free_roll && row[AXIS_COLUMN] > 0 ? -row[AXIS_ROLL] / row[AXIS_COLUMN] : 0;
    const double ways[AXIS_NUMBERS][AXIS_NUMBERS] = {{1, 0}, {fit->column_per_roll, free_roll}};
    // What moves the image by one cell, about as far as a derivative holds.
    struct stack_shape shape = trial->scan->views->shape;
    double side = (double)max_i64(shape.rows, shape.columns), cells = 0;
    const double cell[AXIS_NUMBERS] = {stored_column(trial, 1) - stored_column(trial, 0),
                                       to_degrees(2 * sinograms->bin / side)};
    for (int k = 0; k < AXIS_NUMBERS; k++) {
        double step = step_along(&totals, ways[k], &fit->deviation[k]);
        if (k == AXIS_ROLL && free_roll)
            step = roll_step_within_reach(trial, step);
        for (int l = 0; l < AXIS_NUMBERS; l++)
            trial->axis.value[l] += clamp_double(step, -cell[k], cell[k]) * ways[k][l];
        cells = fmax(cells, (fabs(step) - fit->deviation[k] / 8) / cell[k]);
    }
    return cells;
}

void fit_axis(const struct trial *start, bool free_roll, int steps, struct axis_fit *fit) {
    struct trial trial = *start;
    for (double cells = 1; steps > 0 && cells > SETTLED_CELLS; steps--) {
        compare_opposites(&trial, true, &fit->comparison);
        cells = take_step(&trial, free_roll, fit);
    }
    fit->axis = trial.axis;
}

bool fits_clearly_better(const struct axis_fit *fit, const struct axis_fit *other,
                         const struct sinograms *sinograms) {
    static const double LEAST_SCATTER = 0.05, DEVIATIONS = 0.5;
    static const double USUAL_GAIN = 0.1; // a larger one counts for less, so that no band rules
    double sum = 0, squares = LEAST_SCATTER * LEAST_SCATTER, count = 0;
    for (int band = 0; band < sinograms->band_count; band++) {
        const struct equations *a = &fit->comparison.bands[band].equations;
        const struct equations *b = &other->comparison.bands[band].equations;
        if (a->terms == 0 || b->terms == 0)
            continue;
        double gain =
            USUAL_GAIN * asinh((b->misfit / b->terms - a->misfit / a->terms) / USUAL_GAIN);
        sum += gain;
        squares += gain * gain;
        count++;
    }
    if (count == 0)
        return false;
    double deviation = sqrt((squares - sum * sum / count) / count / fmax(count - 1, 1));
    // The noise in a few rays depends on their number, which the two fits need not share.
    double rays = fmax(fit->comparison.bands[0].overlap * sinograms->cells, 1);
    return sum / count > 0.003 + 0.2 / rays + DEVIATIONS * deviation;
}
