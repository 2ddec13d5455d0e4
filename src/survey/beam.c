// A beam is level, slopes, or is brightest towards the middle. The shadow of a wide sample *sags*:
// it is darkest towards the middle.
#include "survey/beam.h"

#include "survey/air_map.h"
#include "survey/quantile.h"

#include <stdlib.h>
#include <string.h>

// As shares of the sample's shadow. An error in the beam gives the volume one of about that share.
static const float WORTH_FITTING = 0.02f, MOST_DOUBT = 0.035f, HARMFUL = 0.2f, LEAST_SEEN = 0.01f;
// A detector's glare darkens the air beside a sample, which then seems to sag by up to the second.
static const float LEAST_SAG = 0.025f, GLARE_SAG = 0.1f;

// Over the profiles that have air.
struct sag {
    float least, median;  // the first is less its doubt
    float in_half;        // the median of the most that either half of a profile has
    int profiles, across; // the second have air in their middle too
    int flanked;          // have air in both outer thirds
};

static float sag_between(const float *fit, int first, int last) {
    return fit[(first + last) / 2] - (fit[first] + fit[last]) / 2;
}

static struct sag measure_sag(const struct air_map *map) {
    struct sag sag = {.least = FLT_MAX};
    float sags[MAX_PROFILES], halves[MAX_PROFILES];
    int last = map->air.cells - 1, middle = last / 2;
    for (int profile = 0; profile < map->air.profiles; profile++) {
        const float *fit = map->fit[profile];
        if (!memchr(map->air.chosen[profile], true, (size_t)map->air.cells))
            continue;
        float own = sag_between(fit, 0, last);
        sag.least = fminf(sag.least, own - 3 * map->doubt[profile][middle]);
        halves[sag.profiles] = fmaxf(sag_between(fit, 0, middle), sag_between(fit, middle, last));
        sags[sag.profiles++] = own;
        const bool *chosen = map->air.chosen[profile];
        size_t third = (size_t)map->air.cells / 3;
        sag.flanked +=
            memchr(chosen, true, third) && memchr(chosen + map->air.cells - third, true, third);
        sag.across += map->air.chosen[profile][middle];
    }
    sag.median = quantile(sags, sag.profiles, 0.5);
    sag.in_half = quantile(halves, sag.profiles, 0.5);
    return sag;
}

// Whether these views stop brightening short of the sides, where the surface goes on.
static bool levels_off(const struct air_map *map, const struct thumbnails *thumbnails,
                       struct range views) {
    int last = map->air.cells - 1;
    float shortfall[MAX_CELLS] = {0}, ends = 0;
    // Of the surface's rise. An off-centre sample shifts it from view to view.
    float expected = views.count > 1 ? 0.8f : 0.5f;
    // Only the brightest ends would give the level. There may be air in a corner alone.
    float dimmest = FLT_MAX;
    for (int end = 0; end < 2 * map->air.profiles; end++)
        if (map->air.chosen[end / 2][end % 2 * last])
            dimmest = fminf(dimmest, map->air.value[end / 2][end % 2 * last]);
    dimmest += 6 * map->noise + LEAST_SAG * air_map_scale(map);
    for (int end = 0; end < 2 * map->air.profiles; end++) {
        int profile = end / 2, side = end % 2 * last;
        if (!map->air.chosen[profile][side] || map->air.value[profile][side] > dimmest)
            continue;
        ends++;
        for (int inward = 1; inward <= last / 4; inward++) {
            int cell = abs(side - inward);
            float outer = FLT_MIN, inner = FLT_MIN;
            for (int64_t i = views.first; i < range_end(views); i++) {
                outer += thumbnails->signal[i][profile][side];
                inner += thumbnails->signal[i][profile][cell];
            }
            shortfall[inward] += expected * (map->fit[profile][cell] - map->fit[profile][side]) -
                                 logf(outer / inner);
        }
    }
    // One view is over twice as noisy as the map, and the detector's pattern is the same in all.
    float noise = map->noise * sqrtf(2 * ends * (6 / (float)views.count + 1));
    bool level = 4 * ends < (float)map->air.profiles;
    for (int inward = 1; inward <= last / 4; inward++)
        level |= shortfall[inward] > 3 * noise;
    return level;
}

static bool is_shadow(const struct air_map *map, const struct thumbnails *thumbnails,
                      struct sag sag) {
    // A lone profile may be part air and part the top of the sample.
    bool tall = sag.profiles >= 4 || 2 * sag.profiles > map->air.profiles;
    float least = (sag.across > 0 ? LEAST_SAG : GLARE_SAG) * air_map_scale(map);
    // Where a rim hides the middle, noise must not hide a margin of air around a faint holder.
    float margin_noise = map->noise * sqrtf(2 / (float)sag.profiles);
    bool plain = sag.across == sag.profiles || sag.least > 6 * margin_noise;
    bool shadow = tall && plain && sag.least > least &&
                  (sag.across > 0 || map->seen > least / 4 + 4 * map->noise) &&
                  !levels_off(map, thumbnails, (struct range){0, thumbnails->count});
    for (int i = 0; shadow && i < thumbnails->count; i++)
        shadow = !levels_off(map, thumbnails, (struct range){i, 1});
    return shadow;
}

// Root mean squares over the cells that are not air.
struct behind {
    float change, doubt; // of the surface from its mean in air
};

static struct behind look_behind(const struct air_map *map) {
    float changes = 0, doubts = 0;
    for (int profile = 0; profile < map->air.profiles; profile++) {
        for (int cell = 0; cell < map->air.cells; cell++) {
            if (map->air.chosen[profile][cell])
                continue;
            float change = map->fit[profile][cell] - map->mean, doubt = map->doubt[profile][cell];
            changes += change * change;
            doubts += doubt * doubt;
        }
    }
    float count = (float)max_i64(map->air.profiles * map->air.cells - map->count, 1);
    return (struct behind){sqrtf(changes / count), sqrtf(doubts / count)};
}

static enum beam_kind judge(struct air_map *map, const struct thumbnails *thumbnails) {
    if (map->count < LEAST_MAP_CELLS)
        return BEAM_EVEN;
    struct sag sag = measure_sag(map);
    // A sag within the noise may come from a sample that covers the middle in some views.
    bool faint = sag.least < 3 * map->noise;
    if (!faint && is_shadow(map, thumbnails, sag))
        return BEAM_HIDDEN;
    if (sag.least > GLARE_SAG) // no beam does that, so the map has run into the sample
        return BEAM_EVEN;
    air_map_keep_still(map);
    if (map->count < LEAST_MAP_CELLS)
        return BEAM_EVEN;
    sag = measure_sag(map);
    if (faint && is_shadow(map, thumbnails, sag))
        return BEAM_HIDDEN;
    struct behind behind = look_behind(map);
    // Air that sags has some of the sample in it, such as foam or a rim that is lost in the noise.
    bool clear = map->seen > 3 * fmaxf(map->noise, map->misfit) + LEAST_SEEN * map->depth &&
                 sag.median < (map->has_sample ? map->seen / 4 : 0) && sag.in_half < map->seen / 12;
    float uneven = fmaxf(map->seen, behind.change - 2 * behind.doubt);
    if (!clear || uneven < WORTH_FITTING * map->depth)
        return BEAM_EVEN;
    // From one side alone, a slope cannot be told from the detector's glare, nor continued.
    if (map->has_sample && 4 * sag.flanked >= map->air.profiles &&
        behind.doubt < MOST_DOUBT * map->depth)
        return BEAM_FITTED;
    return map->seen - 3 * map->noise > HARMFUL * map->depth ? BEAM_UNKNOWN : BEAM_EVEN;
}

bool beam_find(const struct thumbnails *thumbnails, struct beam *beam, struct error *error) {
    struct air_map *map = air_map_make(thumbnails, error);
    if (!map)
        return false;
    enum beam_kind kind = judge(map, thumbnails);
    *beam = (struct beam){kind, map->surface, 1 - expf(-map->seen)};
    beam->shape.weight[0] -= map->brightest;
    free(map);
    return true;
}
