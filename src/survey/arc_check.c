#include "survey/arc_check.h"

#include "base/parallel.h"
#include "survey/band_gain.h"

enum { SHORTEST_DEG = 184, STEP_DEG = 4, SHORT_ARCS = 42, ARCS = SHORT_ARCS + 1, COMPARED = 32 };

enum { LEAST_VIEWS = 18 }; // in a turn; fewer are too far apart to interpolate between

static const double CLEARLY_BETTER = 8; // a ratio of mismatches

// Unrelated views differ by twice their spread. By more, they alternate as a fine gear's teeth do,
// and suit many arcs.
static const double ALTERNATING = 2.5;

static const double SURE_EXCESS_DEG = 20;

// Shares of the mismatch from a usual drift. A drifting round sample seems to have less than both.
static const double FAINT_DETAIL = 0.015, CLEAR_DETAIL = 0.25;

static const double GENTLE_SHARE = 0.3; // of a view's mean squared slope

struct arc_search {
    const struct scan *scan;
    const struct sinograms *sinograms;
    const struct axis_fit *fits;
    double excused[MAX_BANDS]; // the relative mismatch that a drift would give
    double before[MAX_BANDS];  // the relative mismatch with a full turn
    double gains[ARCS + 1];    // the last of the other kind of full turn
};

// Two full turns close as well as one does.
static double arc_deg(int64_t arc) {
    return arc < SHORT_ARCS ? SHORTEST_DEG + STEP_DEG * (double)arc : 720;
}

// Of each band, in whichever direction suits it.
static void least_mismatches(const struct axis_fit fits[2], const struct sinograms *sinograms,
                             double *mismatches) {
    for (int band = 0; band < sinograms->band_count; band++)
        mismatches[band] = fmin(relative_mismatch(&fits[0].comparison.bands[band], sinograms),
                                relative_mismatch(&fits[1].comparison.bands[band], sinograms));
}

// The mean square by which a wobble or a drift of the usual size changes a band's rays, and their
// variance.
static double drift_mismatch(const struct scan *scan, const struct sinograms *sinograms, int band,
                             double *variance) {
    const float *values = sinograms->values + line_start(sinograms, band, 0);
    double count = (double)sinograms->view_count * (sinograms->cells - 1), sum = 0, squares = 0,
           steps = 0;
    for (int view = 0; view < sinograms->view_count; view++, values += sinograms->cells) {
        for (int cell = 1; cell < sinograms->cells; cell++) {
            sum += values[cell];
            squares += (double)values[cell] * values[cell];
            steps += pow(values[cell] - values[cell - 1], 2);
        }
    }
    *variance = squares / count - pow(sum / count, 2) + least_mismatch(sinograms);
    return steps / count * pow(usual_drift_px(scan) / sinograms->bin, 2);
}

static void fit_stretched(const struct arc_search *search, double stretch, double *mismatches) {
    struct view_order order = order_views(search->sinograms, stretch);
    struct axis_fit fits[2];
    for (int direction = DIRECTION_CW; direction <= DIRECTION_CCW; direction++) {
        struct trial trial = {.scan = search->scan,
                              .sinograms = search->sinograms,
                              .order = &order,
                              .axis = search->fits[direction].axis,
                              .direction = (enum direction)direction,
                              .view_stride = (int)divide_up(order.count, COMPARED),
                              .threads = 1};
        fit_axis(&trial, false, 3, &fits[direction]);
    }
    least_mismatches(fits, search->sinograms, mismatches);
}

// Over a full turn; see struct band_gain.
static double gain_from(const struct arc_search *search, const double *after) {
    struct band_gain gain = {0};
    for (int band = 0; band < search->sinograms->band_count; band++) {
        double excused = search->excused[band];
        band_gain_add(&gain, log((search->before[band] + excused) / (after[band] + excused)));
    }
    return band_gain_net(gain);
}

static bool try_arc(void *context, int64_t arc, int worker, struct error *error) {
    (void)worker;
    (void)error;
    struct arc_search *search = context;
    double after[MAX_BANDS] = {0};
    double views = (double)search->scan->selection.stored.views;
    double other_turn = turn_is_open(search->scan) ? views / (views - 1) : (views - 1) / views;
    fit_stretched(search, arc < ARCS ? arc_deg(arc) / 360 : other_turn, after);
    // Little more than half a turn has few pairs, which may match by chance.
    search->gains[arc] = gain_from(search, after) * fmin((arc_deg(arc) - 180) / SURE_EXCESS_DEG, 1);
    if (arc == SHORT_ARCS) // two turns are one guess and not many, so half the gain will do
        search->gains[arc] += log(2);
    return true;
}

// The arc in the list that is clearly better than both kinds of full turn, or 0. `measured` says
// that opposite rays have shown one.
static double better_arc_deg(const struct scan *scan, const struct sinograms *sinograms,
                             const struct axis_fit fits[2], bool measured) {
    struct arc_search search = {.scan = scan, .sinograms = sinograms, .fits = fits};
    least_mismatches(fits, sinograms, search.before);
    for (int band = 0; band < sinograms->band_count; band++) {
        double variance, mismatch = drift_mismatch(scan, sinograms, band, &variance);
        search.excused[band] = mismatch / (2 * variance);
    }
    // The list is slow, and an arc that suits a symmetric sample by chance spoils every band.
    if (measured && search.before[0] < CLEARLY_BETTER * search.excused[0])
        return 0;
    struct error never;
    parallel_for((int)scan->settings.threads.value, ARCS + 1, try_arc, &search, &never);
    int best = 0;
    for (int arc = 1; arc < ARCS; arc++)
        best = search.gains[arc] > search.gains[best] ? arc : best;
    return search.gains[best] - fmax(search.gains[ARCS], 0) > log(CLEARLY_BETTER) ? arc_deg(best)
                                                                                  : 0;
}

static double mean_square_between(const struct sinograms *sinograms, int view, int other) {
    const float *a = sinograms->values + line_start(sinograms, 0, view);
    const float *b = sinograms->values + line_start(sinograms, 0, other);
    double squares = 0;
    for (int cell = 0; cell < sinograms->cells; cell++)
        squares += (double)(a[cell] - b[cell]) * (a[cell] - b[cell]);
    return squares / sinograms->cells;
}

// Mean squares in the first band: between a view and the mean of all, and between neighbours.
struct changes {
    double spread, step;
};

static struct changes changes_of(const struct sinograms *sinograms) {
    struct changes changes = {0};
    int views = sinograms->view_count;
    for (int view = 1; view < views; view++) {
        changes.spread += mean_square_between(sinograms, view, views) / views;
        changes.step += mean_square_between(sinograms, view, view - 1) / views;
    }
    return changes;
}

// The mean square between the first band's opposite rays, in whichever direction suits it.
static double opposite_mismatch(const struct axis_fit fits[2]) {
    double least = INFINITY;
    for (int direction = DIRECTION_CW; direction <= DIRECTION_CCW; direction++) {
        const struct block_sums *blocks = fits[direction].comparison.bands[0].blocks;
        double squares = 0, pairs = 0;
        for (int block = 0; block < VIEW_BLOCKS; block++) {
            squares += blocks[block].squares;
            pairs += blocks[block].pairs;
        }
        // What the detector's fixed pattern adds says nothing of the arc.
        least = fmin(least, squares / fmax(pairs, 1) -
                                blocks[MEAN_BLOCK].squares / fmax(blocks[MEAN_BLOCK].pairs, 1));
    }
    return least;
}

static void remove_pattern(const double *pattern, const double *weights, int cells, double *line) {
    double pull = 0, squares = DBL_MIN;
    for (int cell = 0; cell < cells; cell++) {
        pull += weights[cell] * pattern[cell] * line[cell];
        squares += weights[cell] * pattern[cell] * pattern[cell];
    }
    for (int cell = 0; cell < cells; cell++)
        line[cell] -= pull / squares * pattern[cell];
}

// The mean square of the detail that turns with the sample, in the first band. A round sample has
// none, wherever it stands or drifts. Each view loses the mean view, and what a shift of that or a
// change in the beam explains; what is left counts if the next view shares it, as noise does not.
static double turning_detail(const struct sinograms *sinograms) {
    enum { LEVEL, RAMP, SHIFT, PATTERNS };
    int cells = sinograms->cells, views = sinograms->view_count;
    const float *mean = sinograms->values + line_start(sinograms, 0, views);
    double patterns[PATTERNS][MAX_LINE_CELLS], weights[MAX_LINE_CELLS], steepness = DBL_MIN;
    for (int cell = 0; cell < cells; cell++) {
        patterns[LEVEL][cell] = 1;
        patterns[RAMP][cell] = cell;
        patterns[SHIFT][cell] =
            mean[clamp_int(cell + 1, 0, cells - 1)] - mean[clamp_int(cell - 1, 0, cell)];
        steepness += pow(patterns[SHIFT][cell], 2) / cells;
    }
    // An outline is too sharp to shift linearly, so the cells around it count for little.
    double total = 0, shared = 0, lines[2][MAX_LINE_CELLS] = {{0}};
    for (int cell = 0; cell < cells; cell++) {
        double steepest = 0;
        for (int i = clamp_int(cell - 1, 0, cell); i <= cell + 1 && i < cells; i++)
            steepest = fmax(steepest, pow(patterns[SHIFT][i], 2));
        weights[cell] = 1 / (steepest / steepness + GENTLE_SHARE);
        total += weights[cell];
    }
    for (int k = 1; k < PATTERNS; k++)
        for (int earlier = 0; earlier < k; earlier++)
            remove_pattern(patterns[earlier], weights, cells, patterns[k]);
    for (int view = 0; view < views; view++) {
        const float *values = sinograms->values + line_start(sinograms, 0, view);
        for (int cell = 0; cell < cells; cell++)
            lines[view % 2][cell] = values[cell] - mean[cell];
        for (int k = 0; k < PATTERNS; k++)
            remove_pattern(patterns[k], weights, cells, lines[view % 2]);
        for (int cell = 0; cell < cells; cell++)
            shared += weights[cell] * lines[0][cell] * lines[1][cell];
    }
    return shared / (total * views);
}

// For opposite rays that measure no full turn: whether there is enough in them that they should.
static bool opposites_disagree(const struct surveyor *surveyor, const struct sinograms *sinograms,
                               const struct axis_fit fits[2], struct changes changes) {
    double variance, drifted = drift_mismatch(surveyor->scan, sinograms, 0, &variance);
    double mismatch = opposite_mismatch(fits);
    // In the source's plane they are as unlike as unrelated views, though neighbours are alike.
    double least = 2 * changes.step + 4 * drifted + 100 * least_mismatch(sinograms);
    if (sinograms->bands[0].along == 0 && changes.spread > least &&
        mismatch > fmax(changes.spread / 2, least))
        return true;
    // A nearly centred cylinder's outline matches at any arc, or passes for a drift. Its pores do
    // not. Faint ones need more proof.
    const struct turn_evidence *turn = &surveyor->turn;
    if (mismatch <= changes.step || shows_full_turn(surveyor, turn->by_ends))
        return false;
    double detail = turning_detail(sinograms) / (drifted + least_mismatch(sinograms));
    if (detail > CLEAR_DETAIL)
        return turn->ends_apart || mismatch > 2 * changes.step;
    return detail > FAINT_DETAIL && turn->ends_apart && mismatch > 3 * changes.step;
}

bool check_arc(const struct surveyor *surveyor, const struct sinograms *sinograms,
               const struct axis_fit fits[2], struct error *error) {
    const struct scan *scan = surveyor->scan;
    struct changes changes = changes_of(sinograms);
    if (scan->selection.stored.views < LEAST_VIEWS * scan->selection.view_stride ||
        changes.step > ALTERNATING * changes.spread)
        return true;
    bool measured = shows_full_turn(surveyor, surveyor->turn.by_opposites);
    double better_deg = better_arc_deg(scan, sinograms, fits, measured);
    if (fabs(better_deg - surveyor->turn.by_opposites.deg) < STEP_DEG &&
        !check_turn(surveyor, error))
        return false; // with the more exact figure
    if (better_deg > 0)
        return FAIL(error, STATUS_USAGE,
                    "the views are not one full turn: opposite rays match best with an arc of "
                    "roughly %.0f degrees; give --arc, --angle-step or --angles",
                    better_deg);
    if (!opposites_allow_full_turn(surveyor) &&
        opposites_disagree(surveyor, sinograms, fits, changes))
        return FAIL(error, STATUS_USAGE,
                    "the views do not look like one full turn, as opposite rays do not match; give "
                    "--arc, --angle-step or --angles%s",
                    lacks_flat(surveyor) ? ", or --flat if the detector is uneven" : "");
    return true;
}
