// Air is grown from the brightest cells, by turns fitting a surface to it and taking in the cells
// that agree with that surface.
#include "survey/air_map.h"

#include "base/memory.h"
#include "survey/quantile.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROUNDS = 12, INDEPENDENT_PATCHES = 30, CELLS = MAX_PROFILES * MAX_CELLS };

// As shares of the sample's shadow: how far air may lie off the surface, how sharply it may bend,
// and how far the search reaches where the surface is in doubt.
static const float ON_SURFACE = 0.01f, KINK = 0.005f, LEAST_REACH = 0.05f, MOST_REACH = 0.25f;
static const float MOST_GROWTH = 20;    // of the unevenness, from what was seen to what is expected
static const float STILL_SWINGS = 2.5f; // times what the steadier cells of air swing by
static const float FAINTEST_SHADOW = 0.003f, DEEPEST_SHADOW = 2;

// Inverse-square fall-off, the heel effect and vignetting are all close to parabolas: their higher
// terms are about this share of their range.
static const double LOW_TERMS = 0.2, HIGH_TERMS_SHARE = 0.1;

// The upper quartile of each cell, as a turning sample uncovers some cells only in a few views.
static void merge_views(const struct thumbnails *thumbnails, struct air_map *map,
                        float *first_view) {
    struct cell_map *air = &map->air;
    float levels[MAX_THUMBNAILS], signals[CELLS] = {0};
    for (int i = 0; i < thumbnails->count; i++) {
        int count = 0;
        for (int profile = 0; profile < air->profiles; profile++)
            for (int cell = 0; cell < air->cells; cell++)
                signals[count++] = thumbnails->signal[i][profile][cell];
        levels[i] = fmaxf(quantile(signals, count, 0.98), FLT_MIN);
    }
    for (int profile = 0; profile < air->profiles; profile++) {
        for (int cell = 0; cell < air->cells; cell++) {
            for (int i = 0; i < thumbnails->count; i++)
                signals[i] = fmaxf(thumbnails->signal[i][profile][cell] / levels[i], 1e-6f);
            first_view[profile * MAX_CELLS + cell] = -logf(signals[0]);
            air->value[profile][cell] = -logf(quantile(signals, thumbnails->count, 0.75));
            map->swing[profile][cell] =
                -logf(quantile(signals, thumbnails->count, 0.25)) - air->value[profile][cell];
        }
    }
}

static float measure_noise(const struct cell_map *air) {
    float noises[MAX_PROFILES];
    for (int profile = 0; profile < air->profiles; profile++)
        noises[profile] =
            plateau_find(air->value[profile], air->cells, (struct view_scale){1, INFINITY}).noise;
    return fmaxf(quantile(noises, air->profiles, 0.3), 1e-4f);
}

// A median of three, so that a bad column does not pass for the sample's rim.
static void drop_lines(struct cell_map *air) {
    for (int profile = 0; profile < air->profiles; profile++) {
        float *values = air->value[profile], before = values[0];
        for (int cell = 1; cell + 1 < air->cells; cell++) {
            float own = values[cell];
            values[cell] = fmaxf(fminf(before, own), fminf(fmaxf(before, own), values[cell + 1]));
            before = own;
        }
    }
}

static void measure_depth(struct air_map *map, const float *view) {
    float shadows[CELLS], least = 10 * map->noise + FAINTEST_SHADOW;
    int count = 0;
    for (int profile = 0; profile < map->air.profiles; profile++) {
        for (int cell = 0; cell < map->air.cells; cell++) {
            float own = view[profile * MAX_CELLS + cell], shadow = own - map->fit[profile][cell];
            // A small sample off the axis leaves each cell in air in most views.
            bool passing = own - map->air.value[profile][cell] > least;
            if (shadow > least && (passing || !map->air.chosen[profile][cell]))
                shadows[count++] = shadow;
        }
    }
    map->has_sample = count > map->air.profiles * map->air.cells / 200;
    map->depth = map->has_sample ? fminf(quantile(shadows, count, 0.6), DEEPEST_SHADOW) : least;
}

static float bend_at(const float *values, int cells, int cell) {
    const float *at = values + clamp_int(cell, 1, cells - 2);
    return at[-1] - 2 * at[0] + at[1];
}

// Two cells at a side have no bend of their own, and count if they are level.
static bool is_smooth(const float *values, int cells, int cell, float kink) {
    return fabsf(bend_at(values, cells, cell)) <= kink ||
           (cell < 2 && fabsf(values[1] - values[0]) <= 2 * kink) ||
           (cell >= cells - 2 && fabsf(values[cells - 1] - values[cells - 2]) <= 2 * kink);
}

// The first stretch from one side that is smooth and no darker than the surface: so neither a
// collimator's shadow nor the inside of a tube. Where the surface is in doubt, as across the
// sample, a shadow may meet it by chance, and only a stretch that ends in a rim counts.
static void choose_stretch(const struct air_map *map, int profile, int step, bool *chosen) {
    const float *values = map->air.value[profile], *fit = map->fit[profile];
    const float *doubt = map->doubt[profile];
    float band = 3 * map->noise + ON_SURFACE * air_map_scale(map);
    float kink = 7 * map->noise + KINK * air_map_scale(map);
    float reach =
        fminf(2 * map->seen + LEAST_REACH * air_map_scale(map), MOST_REACH * air_map_scale(map));
    // A slight bend in level air must not lead to a shadow far away.
    float sure = map->seen - map->noise - KINK * air_map_scale(map);
    float darkest = map->seen > 0 ? map->mean + band + MOST_GROWTH * fmaxf(sure, 0) : INFINITY;
    int cells = map->air.cells, cell = step > 0 ? 0 : cells - 1, length = 0;
    bool smooth = true;
    for (; cell >= 0 && cell < cells; cell += step) {
        smooth = is_smooth(values, cells, cell, kink);
        // A rim bends towards the dark, and the end of a border towards the light.
        bool border =
            min_i64(cell, cells - 1 - cell) < cells / 8 && bend_at(values, cells, cell) < -kink;
        if (smooth &&
            values[cell] - fminf(fit[cell], darkest) <= band + fminf(3 * doubt[cell], reach))
            length++;
        else if (length >= 2 && !border)
            break;
        else
            length = 0;
    }
    // Under noise, the thin edge of the sample passes for air.
    int margin = cell < 0 || cell == cells ? 0 : (length > 3) + (length > 8);
    for (int back = 1 + margin; length >= 2 && back <= length; back++)
        chosen[cell - back * step] |= !smooth || doubt[cell - back * step] < band;
}

// False once the choice has all but settled.
static bool choose_air(struct air_map *map) {
    int changes = 0;
    map->count = 0;
    for (int profile = 0; profile < map->air.profiles; profile++) {
        bool chosen[MAX_CELLS] = {false};
        choose_stretch(map, profile, 1, chosen);
        choose_stretch(map, profile, -1, chosen);
        for (int cell = 0; cell < map->air.cells; cell++) {
            changes += chosen[cell] != map->air.chosen[profile][cell];
            map->count += chosen[cell];
        }
        memcpy(map->air.chosen[profile], chosen, sizeof chosen);
    }
    return changes > map->count / 100;
}

static void fit_surface(struct air_map *map) {
    // A misfit beyond the noise comes in patches, and does not average out over the cells.
    double variance = map->noise * map->noise;
    variance += fmax(map->misfit * map->misfit - variance, 0) * map->count / INDEPENDENT_PATCHES;
    double high = HIGH_TERMS_SHARE * map->range + 1e-5;
    surface_fit(&map->air, sqrt(variance), (double[]){10, LOW_TERMS, LOW_TERMS, high, high},
                &map->surface);
    for (int profile = 0; profile < map->air.profiles; profile++) {
        struct curve curve = surface_curve(&map->surface, place_of(profile, map->air.profiles));
        for (int cell = 0; cell < map->air.cells; cell++) {
            map->fit[profile][cell] = curve_value(&curve, place_of(cell, map->air.cells));
            map->doubt[profile][cell] = curve_deviation(&curve, place_of(cell, map->air.cells));
        }
    }
}

static void sum_up(struct air_map *map) {
    float low = FLT_MAX, high = -FLT_MAX, air_low = FLT_MAX, air_high = -FLT_MAX;
    float sum = 0, squares = 0;
    for (int profile = 0; profile < map->air.profiles; profile++) {
        for (int cell = 0; cell < map->air.cells; cell++) {
            float fit = map->fit[profile][cell], off = map->air.value[profile][cell] - fit;
            low = fit < low ? fit : low;
            high = fit > high ? fit : high;
            if (!map->air.chosen[profile][cell])
                continue;
            air_low = fit < air_low ? fit : air_low;
            air_high = fit > air_high ? fit : air_high;
            sum += fit;
            squares += off * off;
        }
    }
    map->misfit = sqrtf(squares / (float)map->count);
    map->mean = sum / (float)map->count;
    map->seen = air_high - air_low;
    map->brightest = low;
    map->range = high - low;
}

// Where the beam is steep, too few cells are as bright as the brightest, and the start is lowered.
static void choose_first_air(struct air_map *map) {
    choose_air(map);
    for (int bands = 1; map->count < LEAST_MAP_CELLS && bands <= 8; bands *= 2) {
        for (int profile = 0; profile < map->air.profiles; profile++)
            for (int cell = 0; cell < map->air.cells; cell++)
                map->fit[profile][cell] = (float)bands * ON_SURFACE * air_map_scale(map);
        choose_air(map);
    }
}

struct air_map *air_map_make(const struct thumbnails *thumbnails, struct error *error) {
    struct air_map *map = allocate(1, sizeof *map, error);
    if (!map || thumbnails->cells < LEAST_MAP_CELLS)
        return map;
    float first_view[CELLS] = {0};
    map->air.profiles = thumbnails->profiles;
    map->air.cells = thumbnails->cells;
    merge_views(thumbnails, map, first_view);
    map->noise = measure_noise(&map->air);
    drop_lines(&map->air);
    measure_depth(map, first_view);
    choose_first_air(map);
    for (int round = 1; map->count > 0; round++) {
        fit_surface(map);
        sum_up(map);
        measure_depth(map, first_view);
        if (round == MOST_ROUNDS || !choose_air(map))
            break;
    }
    return map;
}

void air_map_keep_still(struct air_map *map) {
    float swings[CELLS];
    int count = 0;
    for (int profile = 0; profile < map->air.profiles; profile++)
        for (int cell = 0; cell < map->air.cells; cell++)
            if (map->air.chosen[profile][cell])
                swings[count++] = map->swing[profile][cell];
    float most = STILL_SWINGS * quantile(swings, count, 0.3) + 1e-3f * air_map_scale(map);
    for (int profile = 0; profile < map->air.profiles; profile++) {
        for (int cell = 0; cell < map->air.cells; cell++) {
            bool moves = map->air.chosen[profile][cell] && map->swing[profile][cell] > most;
            map->air.chosen[profile][cell] &= !moves;
            map->count -= moves;
        }
    }
    // The surface's range steers the next fit.
    for (int round = 0; round < 2 && map->count > 0; round++) {
        fit_surface(map);
        sum_up(map);
    }
}
