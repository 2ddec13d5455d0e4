// The open-beam level of each view, from the air in a few of its rows.
#include "base/memory.h"
#include "base/parallel.h"
#include "survey/plateau.h"
#include "survey/quantile.h"
#include "survey/steps.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    AIR_ROWS = 8,
    ENOUGH_CELLS = 12,
    AIR_MARGIN_CELLS = 2,
    LEAST_MEAN_CELLS = 4,
    // Where any row costs a whole image, scans of more pixels have only some views measured.
    MOST_DECODED_PIXELS = 256 << 20,
    LEAST_DECODED_VIEWS = 96,
};

// Levels are kept as line integrals against a gain of 1, so a lower one is brighter.
struct reading {
    float level, deviation;
    float shadow; // the profile's mean line integral against that level
    int cells;    // of air; 0 if the level is not to be trusted
};

struct air_search {
    const struct selection *selection;
    const struct correction *correction;
    struct range rows;
    int cells;
    struct view_scale scale;
    int64_t views, measured;
    struct reading *readings; // for each view
};

// What the thumbnails show in one profile.
struct candidate {
    int views_with_air, least_cells;
    bool open;
};

struct plateaus {
    const struct thumbnails *thumbnails;
    const struct air_search *search;
    struct plateau of[MAX_THUMBNAILS][MAX_PROFILES];
    float brightest[MAX_THUMBNAILS]; // of their levels
};

static bool find_plateaus(void *context, int64_t index, int worker, struct error *error) {
    (void)worker;
    (void)error;
    struct plateaus *found = context;
    const struct air_search *search = found->search;
    float brightest = FLT_MAX, integrals[MAX_CELLS];
    for (int profile = 0; profile < found->thumbnails->profiles; profile++) {
        profile_integrals(search->correction, found->thumbnails->signal[index][profile],
                          search->cells, 1, integrals);
        found->of[index][profile] = plateau_find(integrals, search->cells, search->scale);
        brightest = fminf(brightest, found->of[index][profile].level);
    }
    found->brightest[index] = brightest;
    return true;
}

static struct candidate examine_profile(const struct plateaus *found, int profile) {
    const struct thumbnails *thumbnails = found->thumbnails;
    struct candidate candidate = {.least_cells = ENOUGH_CELLS};
    bool certain = false;
    for (int i = 0; i < thumbnails->count; i++) {
        struct plateau plateau = found->of[i][profile];
        if (!plateau.is_air || plateau.level > found->brightest[i] + plateau.tolerance)
            continue;
        candidate.views_with_air++;
        candidate.least_cells = (int)min_i64(candidate.least_cells, plateau.cells);
        candidate.open |= plateau.open_sides > 0;
        certain |= plateau.cells >= 3 && plateau.sharpness > 0.75f;
    }
    // Noise can make a ramp pass in a view or two.
    if (!certain && 3 * candidate.views_with_air < thumbnails->count)
        candidate = (struct candidate){0};
    return candidate;
}

// The profile with air in the most views, and among those the nearest to the middle, since the beam
// is seldom even. Light that is walled in on both sides may be the inside of a tube, so it counts
// only if the same level reaches a side somewhere. -1 if there is no air.
static int choose_profile(const struct thumbnails *thumbnails, const struct air_search *search,
                          int threads) {
    struct plateaus found = {.thumbnails = thumbnails, .search = search};
    struct error never;
    parallel_for(threads, thumbnails->count, find_plateaus, &found, &never);
    int best = -1, best_score = 0;
    bool open = false;
    for (int profile = 0; profile < thumbnails->profiles; profile++) {
        struct candidate candidate = examine_profile(&found, profile);
        int rank = candidate.views_with_air * (ENOUGH_CELLS + 1) + candidate.least_cells;
        int score = rank * MAX_PROFILES - abs(2 * profile + 1 - thumbnails->profiles);
        open |= candidate.open;
        if (candidate.views_with_air > 0 && score > best_score) {
            best = profile;
            best_score = score;
        }
    }
    return open ? best : -1;
}

// Sums the intensities, as the mean of their logarithms is biased under noise. It keeps `margin`
// cells from the sample, whose thin rim passes for air under noise. Returns the count of cells.
static int sum_air(const float *signal, const float *integrals, int cells,
                   const struct plateau *plateau, int margin, double *sum) {
    int count = 0;
    *sum = 0;
    for (int cell = 0; cell < cells; cell++) {
        bool in_air = true;
        for (int i = cell - margin; in_air && i <= cell + margin; i++)
            in_air =
                fabsf(integrals[clamp_int(i, 0, cells - 1)] - plateau->level) <= plateau->reach;
        *sum += in_air ? signal[cell] : 0;
        count += in_air;
    }
    return count;
}

static bool read_level(void *context, int64_t index, struct cursor *cursor, struct error *error) {
    const struct air_search *search = context;
    int64_t view = index * (search->views - 1) / max_i64(search->measured - 1, 1);
    float signal[MAX_CELLS], integrals[MAX_CELLS];
    struct blemishes unused = {0};
    if (!profile_read(cursor, view, search->rows, search->rows, signal, &unused, error))
        return false;
    if (signal[0] == 0) // bad pixels are bridged, so the whole profile is
        return FAIL(error, STATUS_INPUT,
                    "view %" PRId64 " is blank where other views show air; replace it, or remove "
                    "it and give --angles",
                    stored_view(search->selection, view));
    profile_integrals(search->correction, signal, search->cells, 1, integrals);
    struct plateau plateau = plateau_find(integrals, search->cells, search->scale);
    double air = 0, all = 0;
    int count = 0;
    for (int margin = AIR_MARGIN_CELLS; margin >= 0 && count < LEAST_MEAN_CELLS; margin--)
        count = sum_air(signal, integrals, search->cells, &plateau, margin, &air);
    if (!plateau.is_air || !(air > 0))
        return true;
    for (int cell = 0; cell < search->cells; cell++)
        all += integrals[cell];
    float level = (float)-log(air / count);
    search->readings[view] = (struct reading){level, plateau.noise / (float)sqrt(count),
                                              (float)(all / search->cells) - level, plateau.cells};
    return true;
}

// An even holder that covers the air looks like a dimmer beam. But a dimmer beam leaves the
// sample's shadow as deep as it was, while against the holder it becomes shallower.
static void distrust_covered(struct reading *readings, int64_t views, int64_t start, int step) {
    const float least_drop = 0.01f;
    struct reading last = readings[start];
    for (int64_t view = start + step; view >= 0 && view < views; view += step) {
        struct reading *reading = &readings[view];
        float drop = reading->level - last.level;
        float noise = hypotf(reading->deviation, last.deviation);
        if (drop > least_drop + 4 * noise && last.shadow - reading->shadow > drop / 3)
            reading->cells = 0;
        if (reading->cells > 0)
            last = *reading;
    }
}

// False if no view can be trusted. `scratch` has a place for each view.
static bool distrust_doubtful(struct reading *readings, int64_t views, float *scratch) {
    int64_t trusted = 0, brightest = -1;
    for (int64_t view = 0; view < views; view++)
        if (readings[view].cells > 0)
            scratch[trusted++] = (float)readings[view].cells;
    float least_cells = fminf(quantile(scratch, trusted, 0.5) / 4, ENOUGH_CELLS / 2.0f);
    for (int64_t view = 0; view < views; view++) {
        if ((float)readings[view].cells < least_cells)
            readings[view].cells = 0;
        if (readings[view].cells > 0 &&
            (brightest < 0 || readings[view].level < readings[brightest].level))
            brightest = view;
    }
    if (brightest < 0)
        return false;
    distrust_covered(readings, views, brightest, 1);
    distrust_covered(readings, views, brightest, -1);
    return true;
}

// Views between trusted ones follow the line through them; those outside take the nearest.
static void fill_gains(const struct reading *readings, int64_t views, float *gains) {
    for (int64_t before = -1, after = 0; after <= views; after++) {
        if (after < views && readings[after].cells == 0)
            continue;
        double first = readings[before >= 0 ? before : after].level;
        double last = readings[after < views ? after : before].level;
        for (int64_t view = before + 1; view <= min_i64(after, views - 1); view++) {
            double share = (double)(view - before) / (double)(after - before);
            gains[view] = (float)exp(first + share * (last - first));
        }
        before = after;
    }
}

static int64_t views_to_measure(const struct reader *reader) {
    struct stack_shape shape = reader->shape;
    int64_t affordable = MOST_DECODED_PIXELS / (shape.columns * shape.rows);
    return reader->whole_images ? min_i64(shape.views, max_i64(affordable, LEAST_DECODED_VIEWS))
                                : shape.views;
}

bool measure_air(struct surveyor *surveyor, bool *visible, struct error *error) {
    const struct thumbnails *thumbnails = spread_thumbnails(surveyor, error);
    if (!thumbnails)
        return false;
    const struct sampler *sampler = &surveyor->sampler;
    // A blank row must never pass for the brightest.
    struct correction correction = {.intensities = true, .opaque = -logf(FLT_MIN)};
    struct air_search search = {.selection = &surveyor->scan->selection,
                                .correction = &correction,
                                .cells = thumbnails->cells,
                                .scale = thumbnails_scale(thumbnails, &correction),
                                .views = sampler->views->shape.views,
                                .measured = views_to_measure(sampler->views)};
    int profile = choose_profile(thumbnails, &search, sampler->threads);
    *visible = false;
    if (profile < 0)
        return true;
    search.rows = even_part(sampler->rows, thumbnails->profiles, profile);
    search.rows.first += max_i64(search.rows.count - AIR_ROWS, 0) / 2;
    search.rows.count = min_i64(search.rows.count, AIR_ROWS);
    search.readings = allocate(search.views, sizeof *search.readings, error);
    float *scratch = search.readings ? allocate(search.views, sizeof *scratch, error) : NULL;
    bool ok = scratch && sampler_for(sampler, search.measured, read_level, &search, error);
    *visible = ok && distrust_doubtful(search.readings, search.views, scratch);
    if (*visible)
        fill_gains(search.readings, search.views, surveyor->survey->view_gains);
    free(scratch);
    free(search.readings);
    return ok;
}
