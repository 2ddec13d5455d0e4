#include "survey/pairs.h"

enum { LEAST_HALF_RAYS = 2, LEAST_HEADINGS = 16, PROBES_A_SIDE = 4 };

static const double NUDGE[AXIS_NUMBERS] = {0.01, 0.001};

// The share of a window's half that must lie on the detector. The rest holds 2% of its weight.
static const double WINDOW_CORE = 0.75;

struct trial_maps trial_maps_of(const struct trial *trial) {
    struct trial_maps maps = {.map = axis_map_of(trial->scan, trial->axis)};
    for (int k = 0; k < AXIS_NUMBERS; k++) {
        struct axis nudged = trial->axis;
        nudged.value[k] += NUDGE[k];
        maps.nudged[k] = axis_map_of(trial->scan, nudged);
    }
    return maps;
}

// A lone band has all the rows there are.
static bool is_measured(const struct trial *trial, const struct axis_map *map,
                        const struct sinogram_band *band, double across) {
    const struct sinograms *sinograms = trial->sinograms;
    struct pixel pixel = axis_map_pixel(map, across, band->along);
    double cell = cell_in_band(sinograms, band, pixel);
    double row = band->pivot.row + band->row_step * (pixel.column - band->pivot.column);
    double half = (double)sinograms->lit_rows.count / 2;
    double middle = (double)sinograms->lit_rows.first + half - 0.5;
    return cell >= sinograms->margin && cell < sinograms->cells - 1 - sinograms->margin &&
           (band == sinograms->bands ||
            fabs(row - middle) + WINDOW_CORE * sinograms->half_rows <= half);
}

static double direction_sign(const struct trial *trial) {
    return trial->direction == DIRECTION_CW ? 1 : -1;
}

static struct ray place_ray(const struct trial *trial, const struct trial_maps *maps,
                            const struct ray_fan *fan, double across) {
    const struct sinograms *sinograms = trial->sinograms;
    const struct sinogram_band *band = &sinograms->bands[fan->band];
    double cell = cell_in_band(sinograms, band, axis_map_pixel(&maps->map, across, band->along));
    struct ray ray = {.cell = (int)cell,
                      .fraction = (float)(cell - floor(cell)),
                      .lag_rad = direction_sign(trial) * atan(across)};
    for (int k = 0; fan->detailed && k < AXIS_NUMBERS; k++) {
        struct pixel moved = axis_map_pixel(&maps->nudged[k], across, band->along);
        ray.cell_rate[k] = (float)((cell_in_band(sinograms, band, moved) - cell) / NUDGE[k]);
    }
    return ray;
}

void spread_fan(const struct trial *trial, const struct trial_maps *maps, int band, bool detailed,
                struct ray_fan *fan) {
    const struct sinograms *sinograms = trial->sinograms;
    const struct sinogram_band *placed = &sinograms->bands[band];
    double step = pixel_tangent(trial->scan, 0) * sinograms->bin;
    int half = 0;
    while (half < MAX_RAYS / 2 && is_measured(trial, &maps->map, placed, 0) &&
           is_measured(trial, &maps->map, placed, (half + 1) * step) &&
           is_measured(trial, &maps->map, placed, -(half + 1) * step))
        half++;
    fan->band = band;
    fan->count = half < LEAST_HALF_RAYS ? 0 : 2 * half + 1;
    fan->tilt_deg = (float)(trial->axis.value[AXIS_ROLL] - sinograms->axis.value[AXIS_ROLL]);
    fan->cone_rad = (float)(direction_sign(trial) * step);
    fan->detailed = detailed;
    for (int i = 0; i < fan->count; i++)
        fan->rays[i] = place_ray(trial, maps, fan, (i - half) * step);
}

// The two sampled views on either side of an angle.
struct bracket {
    double from_rad, gap_rad;
    int place, views[2];
    float share; // of the second
};

// The last place at or before an angle within the turn; -1 if there is none. It is usually
// beside `guess`, the place of the ray before.
static int place_before(const struct view_order *order, double angle_rad, int guess) {
    int low = -1, high = order->count;
    if (guess > 0 && guess + 2 < order->count && order->angle_rad[guess - 1] <= angle_rad &&
        angle_rad < order->angle_rad[guess + 2]) {
        low = guess - 1;
        high = guess + 2;
    }
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(order->angle_rad[middle] <= angle_rad ? &low : &high) = middle;
    }
    return low;
}

static void find_bracket(const struct view_order *order, double angle_rad,
                         struct bracket *bracket) {
    double wrapped = angle_rad >= 0 && angle_rad < 2 * PI ? angle_rad : within_turn(angle_rad);
    int low = bracket->place = place_before(order, wrapped, bracket->place);
    int before = low < 0 ? order->count - 1 : low;
    bracket->from_rad = order->angle_rad[before] - (low < 0 ? 2 * PI : 0) + angle_rad - wrapped;
    bracket->gap_rad = order->gap_rad[before];
    bracket->views[0] = order->sampled[before];
    bracket->views[1] = order->sampled[low + 1 < order->count ? low + 1 : 0];
}

// False if the angle lies in a gap.
static inline bool move_bracket(const struct view_order *order, double angle_rad,
                                struct bracket *bracket) {
    if (!(angle_rad >= bracket->from_rad && angle_rad < bracket->from_rad + bracket->gap_rad))
        find_bracket(order, angle_rad, bracket);
    bracket->share = (float)(angle_rad - bracket->from_rad) / (float)bracket->gap_rad;
    return bracket->gap_rad <= order->widest_gap_rad;
}

static inline bool move_brackets(const struct view_order *order, double heading_rad, double lag_rad,
                                 struct bracket brackets[2]) {
    return move_bracket(order, heading_rad + lag_rad, &brackets[0]) &&
           move_bracket(order, heading_rad + PI - lag_rad, &brackets[1]);
}

void choose_headings(const struct trial *trial, struct headings *headings) {
    const struct view_order *order = trial->order;
    double edge_rad = half_fan_rad(trial->scan);
    double wanted = PI / (order->usual_gap_rad * fmax(trial->view_stride / 2.0, 1));
    int count = (int)clamp_double(round(wanted), LEAST_HEADINGS, MAX_HEADINGS);
    headings->step_rad = PI / count;
    headings->count = 0;
    for (int i = 0; i < count; i++) {
        double heading_rad = i * headings->step_rad - edge_rad;
        struct bracket brackets[2] = {{0}};
        bool opposed = false;
        for (int probe = -PROBES_A_SIDE; !opposed && probe <= PROBES_A_SIDE; probe++)
            opposed = move_brackets(order, heading_rad, edge_rad * probe / PROBES_A_SIDE, brackets);
        if (opposed)
            headings->angle_rad[headings->count++] = (float)heading_rad;
    }
}

// A ray's place in the lines of the two views of its bracket.
struct sight {
    int64_t starts[2];
    float share, fraction;
};

static inline struct sight sight_of(const struct sinograms *sinograms, int band,
                                    const struct bracket *bracket, const struct ray *ray) {
    return (struct sight){{line_start(sinograms, band, bracket->views[0]) + ray->cell,
                           line_start(sinograms, band, bracket->views[1]) + ray->cell},
                          bracket->share,
                          ray->fraction};
}

static inline struct on_line look(const float *lines, struct sight sight) {
    struct on_line a = look_between(lines + sight.starts[0], sight.fraction);
    struct on_line b = look_between(lines + sight.starts[1], sight.fraction);
    return (struct on_line){a.value + sight.share * (b.value - a.value),
                            a.gradient + sight.share * (b.gradient - a.gradient)};
}

struct seen {
    float value, cone, rates[AXIS_NUMBERS];
};

static inline struct seen look_closely(const struct sinograms *sinograms, const struct ray_fan *fan,
                                       const struct bracket *bracket, const struct ray *ray) {
    struct sight sight = sight_of(sinograms, fan->band, bracket, ray);
    struct on_line line = look(sinograms->values, sight);
    float tilt = look(sinograms->tilts, sight).value;
    return (struct seen){line.value + fan->tilt_deg * tilt,
                         look(sinograms->cones, sight).value,
                         {line.gradient * ray->cell_rate[AXIS_COLUMN],
                          line.gradient * ray->cell_rate[AXIS_ROLL] + tilt}};
}

// `cone` is what the cone angle has added up to the place halfway from the ray before.
static inline void add_details(const struct ray_fan *fan, struct seen own, struct seen other,
                               float *cone, struct pairs *pairs) {
    int i = pairs->count;
    float step = fan->cone_rad * (own.cone + other.cone);
    pairs->own[i] = own.value;
    pairs->other[i] = other.value;
    pairs->details[PAIR_DIFFERENCE][i] = own.value - other.value - (*cone + step / 2);
    *cone += step;
    for (int k = 0; k < AXIS_NUMBERS; k++) {
        pairs->details[PAIR_RATES + k][i] = own.rates[k] - other.rates[k];
        pairs->details[PAIR_NOISES + k][i] = own.rates[k] + other.rates[k];
    }
}

bool next_pairs(const struct trial *trial, const struct ray_fan *fan, double heading_rad,
                struct pairs *pairs) {
    const struct sinograms *sinograms = trial->sinograms;
    struct bracket brackets[2] = {{0}};
    float cone = 0;
    int i = pairs->first + pairs->count;
    while (i < fan->count &&
           !move_brackets(trial->order, heading_rad, fan->rays[i].lag_rad, brackets))
        i++;
    pairs->first = i;
    pairs->count = 0;
    for (; i < fan->count; i++, pairs->count++) {
        const struct ray *ray = &fan->rays[i], *opposite = &fan->rays[fan->count - 1 - i];
        if (!move_brackets(trial->order, heading_rad, ray->lag_rad, brackets))
            break;
        if (fan->detailed) {
            add_details(fan, look_closely(sinograms, fan, &brackets[0], ray),
                        look_closely(sinograms, fan, &brackets[1], opposite), &cone, pairs);
            continue;
        }
        pairs->own[pairs->count] =
            look(sinograms->values, sight_of(sinograms, fan->band, &brackets[0], ray)).value;
        pairs->other[pairs->count] =
            look(sinograms->values, sight_of(sinograms, fan->band, &brackets[1], opposite)).value;
    }
    return pairs->count > 0;
}

void mean_pairs(const struct trial *trial, const struct ray_fan *fan, struct pairs *pairs) {
    const struct sinograms *sinograms = trial->sinograms;
    const float *mean = sinograms->values + line_start(sinograms, fan->band, sinograms->view_count);
    pairs->first = 0;
    pairs->count = fan->count;
    for (int i = 0; i < fan->count; i++)
        pairs->own[i] = pairs->other[fan->count - 1 - i] =
            look_between(mean + fan->rays[i].cell, fan->rays[i].fraction).value;
    for (int i = 0; i < fan->count; i++)
        pairs->details[PAIR_DIFFERENCE][i] = pairs->own[i] - pairs->other[i];
}
