// A sloping beam makes a smooth sample look symmetric about another column. So where no flat field
// has evened the beam, detail decides. A half fan's overlap may have too little of that.
#include "survey/column_search.h"

#include "base/parallel.h"
#include "geometry/coverage.h"
#include "survey/opposites.h"

enum { MAX_CANDIDATES = 2 * MAX_LINE_CELLS };

static const double USUAL_SLOPE = 0.12, STEEPEST_SLOPE = 0.3; // of a beam
static const double SURE_MISMATCH = 0.2, FAIR_MISMATCH = 0.4; // of detail; see best_mismatch()
static const double CONTRADICTED_SHARE = 0.25;                // of the best score by detail
static const double NEAR_EDGE = 0.42; // an offset whose overlap is too narrow to lose its trend

struct candidate {
    double column;
    double score, detail_score;
    double detail_mismatch;
    double slope;  // that the beam would need, in line integrals across the uncropped images
    double offset; // from the middle of the selected columns, as a share of their width
};

struct column_search {
    struct trial trial;
    double uncropped_cells;
    int count;
    struct candidate candidates[MAX_CANDIDATES];
};

// A narrow overlap matches more easily by chance, so it counts for less.
static bool score_column(void *context, int64_t index, int worker, struct error *error) {
    (void)worker;
    (void)error;
    struct column_search *search = context;
    struct candidate *candidate = &search->candidates[index];
    struct trial trial = search->trial;
    const struct sinograms *sinograms = trial.sinograms;
    trial.axis.value[AXIS_COLUMN] = candidate->column;
    trial.threads = 1;
    struct comparison comparison;
    compare_opposites(&trial, false, &comparison);
    for (int b = 0; b < sinograms->band_count; b++) {
        const struct band_sums *band = &comparison.bands[b];
        candidate->score -= sqrt(band->overlap) * log(relative_mismatch(band, sinograms));
        candidate->detail_score -= sqrt(band->overlap) * log(mismatch_of_detail(band, sinograms));
        candidate->slope =
            fmax(candidate->slope, fabs(band->trend.slope) * search->uncropped_cells);
    }
    candidate->detail_mismatch = best_mismatch(&comparison, sinograms, mismatch_of_detail);
    candidate->offset = offset_in(&trial.scan->selection, candidate->column);
    return true;
}

static void score_columns(struct column_search *search) {
    const struct trial *trial = &search->trial;
    double last = trial->sinograms->cells - 1, cell = 0;
    search->uncropped_cells = 1 / (offset_of_column(trial->scan, stored_column(trial, 1)) -
                                   offset_of_column(trial->scan, stored_column(trial, 0)));
    // The start is often right, and then a fit ends at once.
    search->candidates[search->count++].column = trial->axis.value[AXIS_COLUMN];
    // A wide overlap has a wide minimum, which longer steps still find.
    while (cell < last) {
        search->candidates[search->count++].column = stored_column(trial, cell);
        cell += fmax(fmin(cell, last - cell) / 32, 0.5);
    }
    struct error never;
    parallel_for(trial->threads, search->count, score_column, search, &never);
}

// The columns with the highest scores: of all; by detail; and by detail of those that are no half
// fan.
struct leaders {
    const struct candidate *plain, *detailed, *central;
};

static struct leaders leaders_of(const struct column_search *search) {
    const struct candidate *start = search->candidates;
    struct leaders best = {start, start, start};
    for (const struct candidate *next = start; next < start + search->count; next++) {
        if (next->score > best.plain->score)
            best.plain = next;
        if (next->slope > STEEPEST_SLOPE)
            continue;
        if (next->detail_score > best.detailed->detail_score)
            best.detailed = next;
        if (next->detail_score > best.central->detail_score && !is_half_fan(next->offset))
            best.central = next;
    }
    return best;
}

static struct column_choice choice_of(const struct candidate *candidate, bool by_detail) {
    return (struct column_choice){candidate->column, by_detail, candidate->detail_score, NAN};
}

// Once detail matches somewhere.
static struct column_choice weigh_detail(struct leaders best) {
    bool contradicts = best.plain->detail_score < CONTRADICTED_SHARE * best.detailed->detail_score;
    if (contradicts || !is_half_fan(best.plain->offset) || !is_half_fan(best.detailed->offset))
        return choice_of(best.detailed, true);
    struct column_choice choice = choice_of(best.plain, false);
    if (fabs(best.plain->offset) < NEAR_EDGE)
        choice.rival_column = best.detailed->column;
    return choice;
}

struct column_choice search_column(const struct trial *trial) {
    struct column_search search = {.trial = *trial};
    score_columns(&search);
    struct leaders best = leaders_of(&search);
    if (!trial->doubts_beam)
        return choice_of(best.plain, false);
    if (best.detailed->detail_mismatch < SURE_MISMATCH && best.detailed->slope <= STEEPEST_SLOPE &&
        best.detailed->detail_score >= best.plain->detail_score)
        return weigh_detail(best);
    // With no detail, the start stands if a usual beam would explain it.
    bool suits =
        best.central->detail_mismatch < FAIR_MISMATCH || search.candidates->slope < USUAL_SLOPE;
    bool rivals = best.plain->detail_mismatch < FAIR_MISMATCH &&
                  best.plain->detail_score > best.central->detail_score;
    bool central = suits && !rivals && !is_half_fan(best.plain->offset);
    return choice_of(central ? best.central : best.plain, central);
}
