// A sloping beam makes a smooth sample look symmetric about another column. So where no flat field
// has evened the beam, detail decides, unless only a half fan explains how lopsided the views are.
#include "survey/column_search.h"

#include "base/parallel.h"
#include "geometry/coverage.h"
#include "survey/opposites.h"

enum { MAX_CANDIDATES = 2 * MAX_LINE_CELLS };

static const double STEEPEST_BEAM = 0.3; // in line integrals, across the detector
static const double SURE_MISMATCH = 0.1, FAIR_MISMATCH = 0.3; // of detail; see best_mismatch()
static const double NEAR_EDGE = 0.42; // an offset whose overlap has too few cells to lose its trend

struct candidate {
    double column;
    double score, detail_score;
    double detail_mismatch;
    double offset;  // see offset_of_column()
    bool too_steep; // for a beam to explain
};

struct column_search {
    struct trial trial;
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
        candidate->too_steep |= fabs(band->trend.slope) * sinograms->cells > STEEPEST_BEAM;
    }
    candidate->detail_mismatch = best_mismatch(&comparison, sinograms, mismatch_of_detail);
    candidate->offset = offset_of_column(trial.scan, candidate->column);
    return true;
}

static void score_columns(struct column_search *search) {
    const struct trial *trial = &search->trial;
    double last = trial->sinograms->cells - 1, cell = 0;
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

static struct column_choice choose(const struct candidate *candidate, bool by_detail) {
    return (struct column_choice){candidate->column, by_detail, candidate->detail_score};
}

struct column_choice search_column(const struct trial *trial) {
    struct column_search search = {.trial = *trial};
    score_columns(&search);
    const struct candidate *start = search.candidates;
    const struct candidate *plain = start, *detailed = start, *central = start;
    for (const struct candidate *next = start; next < start + search.count; next++) {
        if (next->score > plain->score)
            plain = next;
        if (!next->too_steep && next->detail_score > detailed->detail_score)
            detailed = next;
        if (!next->too_steep && next->detail_score > central->detail_score &&
            !is_half_fan(next->offset))
            central = next;
    }
    bool at_edge = fabs(plain->offset) > NEAR_EDGE && is_half_fan(detailed->offset);
    if (!trial->doubts_beam || at_edge)
        return choose(plain, false);
    if (detailed->detail_mismatch < SURE_MISMATCH && !detailed->too_steep &&
        detailed->detail_score >= plain->detail_score)
        return choose(detailed, true);
    if (start->too_steep || (is_half_fan(plain->offset) && plain->detail_mismatch < FAIR_MISMATCH))
        return choose(plain, false);
    return choose(central, true);
}
