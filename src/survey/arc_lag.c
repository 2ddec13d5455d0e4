// With views taken to be 360 / n degrees apart, a ray's opposite comes (pi - 2 g) (1 + t) after it
// if the true arc is 360 / (1 + t). Each band finds that timing t, for each direction.
#include "survey/arc_lag.h"

#include "base/parallel.h"
#include "survey/band_gain.h"

// What the sample's place and the beam's level change by in half a turn, and the axis's error.
enum { DRIFT_X, DRIFT_Y, DRIFT_LEVEL, DRIFT_COLUMN };

enum { MOST_STEPS = 8, MOST_HALF_RAYS = 24, LEAST_PAIRS = 8 };

// Close views are smoothed over this angle, or their differences would be mostly noise.
static const double SMOOTHING_DEG = 5.6;
enum { HALF_WINDOW = 3, WINDOW = 2 * HALF_WINDOW + 1 };

static const double LONGEST_STEP = 0.04, MOST_TIMING = 0.13;
static const double CLEAR_DIRECTION = 1.3; // ratios of mismatches

struct band_fit {
    struct arc arc;
    double mismatch;
};

struct lag_search {
    const struct scan *scan;
    const struct sinograms *sinograms;
    const struct axis_fit *fits;
    struct view_order order;                 // in which the views were taken
    float window[WINDOW][MAX_WHOLE_SAMPLED]; // the weights of each view's neighbours
    int view_stride;                         // smoothed views are alike, so only some are compared
    float cosine[MAX_WHOLE_SAMPLED], sine[MAX_WHOLE_SAMPLED];
    struct band_fit bands[2][MAX_BANDS]; // by direction
};

// One ray in all the views.
struct track {
    float value[MAX_WHOLE_SAMPLED], gradient[MAX_WHOLE_SAMPLED]; // per cell
};

// `raw` has HALF_WINDOW zeros before and after the views.
static void smooth_track(const struct lag_search *search, const float *raw, float *smooth) {
#pragma omp simd
    for (int i = 0; i < search->order.count; i++) {
        float sum = 0;
        for (int tap = 0; tap < WINDOW; tap++)
            sum += search->window[tap][i] * raw[i + tap];
        smooth[i] = sum;
    }
}

static void follow_ray(const struct lag_search *search, int band, double cell,
                       struct track *track) {
    const struct sinograms *sinograms = search->sinograms;
    float f = (float)(cell - floor(cell));
    float values[MAX_WHOLE_SAMPLED + WINDOW] = {0}, gradients[MAX_WHOLE_SAMPLED + WINDOW] = {0};
    for (int i = 0; i < search->order.count; i++) {
        const float *v =
            sinograms->values + line_start(sinograms, band, search->order.sampled[i]) + (int)cell;
        struct on_line seen = look_between(v, f);
        values[HALF_WINDOW + i] = seen.value;
        gradients[HALF_WINDOW + i] = seen.gradient;
    }
    smooth_track(search, values, track->value);
    smooth_track(search, gradients, track->gradient);
}

// The pairs whose opposite comes `turn_rad` later, or earlier if that is negative. The rates are
// those of the opposite ray, and the probes come from the neighbours of the ray itself.
static int gather_pairs(const struct lag_search *search, const struct timing_fit *fit,
                        const struct track *own, const struct track *other, double turn_rad,
                        int zone, struct ray_pair *pairs) {
    const struct view_order *order = &search->order;
    const double *angles = order->angle_rad;
    float sign = turn_rad > 0 ? 1 : -1;
    int count = 0, j = 0;
    for (int i = 1; i + 1 < order->count; i += search->view_stride) {
        double angle = angles[i] + turn_rad * (1 + fit->unknowns[TIMING]);
        while (j + 2 < order->count && angles[j + 1] <= angle)
            j++;
        double gap = angles[j + 1] - angles[j], span = angles[i + 1] - angles[i - 1];
        if (angle < angles[j] || angle > angles[j + 1] ||
            fmax(gap, span / 2) > order->widest_gap_rad)
            continue;
        float share = (float)((angle - angles[j]) / gap);
        float change = other->value[j + 1] - other->value[j];
        float gradient = other->gradient[j] + share * (other->gradient[j + 1] - other->gradient[j]);
        float x = sign * search->cosine[i], y = sign * search->sine[i], probe = -own->gradient[i];
        // The tracks have already moved by the column's error.
        float moved = 2 * gradient * (float)fit->unknowns[DRIFT_COLUMN];
        pairs[count++] = (struct ray_pair){
            .parts = {(int)(angles[i] * (PARTS / PI)) % PARTS, zone},
            .difference = other->value[j] + share * change - own->value[i] - moved,
            .rate = {x * gradient, y * gradient, sign, 2 * gradient,
                     change * (float)(turn_rad / gap)},
            .probe = {x * probe, y * probe, sign, 2 * probe,
                      (own->value[i + 1] - own->value[i - 1]) * (float)(turn_rad / span)}};
    }
    return count;
}

// Each ray is added by itself, which leaves out the detector's fixed pattern.
static struct pair_sums compare_band(const struct lag_search *search, int band,
                                     enum direction direction, const struct timing_fit *fit) {
    const struct sinograms *sinograms = search->sinograms;
    struct axis_map map = axis_map_of(search->scan, search->fits[direction].axis);
    const struct sinogram_band *line = &sinograms->bands[band];
    double along = line->along, last = sinograms->cells - 1;
    double middle = cell_in_band(sinograms, line, axis_map_pixel(&map, 0, along));
    double reach = fmin(middle, last - middle), apart = fmax(reach / MOST_HALF_RAYS, 1.5);
    struct pair_sums sums = {0};
    for (int ray = 0; ray < reach / apart; ray++) {
        double across = (ray + 0.5) * apart * sinograms->bin * pixel_tangent(search->scan, 0);
        struct track tracks[2];
        for (int side = 0; side < 2; side++) {
            struct pixel pixel = axis_map_pixel(&map, side ? -across : across, along);
            double cell = cell_in_band(sinograms, line, pixel) + fit->unknowns[DRIFT_COLUMN];
            if (!(cell >= sinograms->margin && cell < last - sinograms->margin))
                return sums;
            follow_ray(search, band, cell, &tracks[side]);
        }
        for (int side = 0; side < 2; side++) {
            double turn_rad = PI + (side == (direction == DIRECTION_CW) ? 2 : -2) * atan(across);
            struct ray_pair pairs[2 * MAX_WHOLE_SAMPLED];
            int count = 0;
            for (int earlier = 0; earlier < 2; earlier++)
                count += gather_pairs(search, fit, &tracks[side], &tracks[!side],
                                      turn_rad - 2 * PI * earlier, ray / 2 % PARTS, pairs + count);
            if (count >= LEAST_PAIRS)
                add_ray_pairs(fit, pairs, count, &sums);
        }
    }
    return sums;
}

// The error of the timing that no scatter shows. Off the source's plane, or in a band that was
// formed at the wrong roll, opposite rays cut a leaning feature at different places. Sharp detail
// is not linear between views, and a feature near the axis turns a slight wobble into a large
// angle.
static double hidden_deviation(const struct lag_search *search, int band, enum direction direction,
                               const struct pair_sums *sums) {
    double roll_deg =
        search->fits[direction].axis.value[AXIS_ROLL] - search->sinograms->axis.value[AXIS_ROLL];
    double leaning =
        hypot(0.15 * search->sinograms->bands[band].along, 0.08 * to_radians(roll_deg));
    double sampling = 0.03 / search->order.count;
    double outline = sums->stiffness[DRIFT_X][DRIFT_X] + sums->stiffness[DRIFT_Y][DRIFT_Y];
    double wobble = 0.012 * sqrt(fabs(outline / sums->stiffness[TIMING][TIMING]));
    return sqrt(leaning * leaning + sampling * sampling + wobble * wobble);
}

static bool fit_band(void *context, int64_t index, int worker, struct error *error) {
    (void)worker;
    (void)error;
    struct lag_search *search = context;
    const struct sinograms *sinograms = search->sinograms;
    int band = (int)(index / 2);
    enum direction direction = (enum direction)(index % 2);
    double drift = usual_drift_px(search->scan) / sinograms->bin / 2;
    struct timing_fit fit = {.usual = {drift, drift, 0.03 * sinograms->contrast, 1},
                             .alike = 4,
                             .most_samples = 3.0 * search->order.count / search->view_stride};
    struct pair_sums sums = {0};
    for (int step = 0; step < MOST_STEPS && !fit.settled; step++) {
        sums = compare_band(search, band, direction, &fit);
        step_timing(&sums, LONGEST_STEP, &fit);
    }
    double timing = fit.unknowns[TIMING];
    struct band_fit *found = &search->bands[direction][band];
    *found =
        (struct band_fit){{360, INFINITY}, sums.squares / sums.pairs + least_mismatch(sinograms)};
    if (isfinite(fit.deviation) && fabs(timing) < MOST_TIMING)
        found->arc = (struct arc){
            360 / (1 + timing),
            360 * hypot(fit.deviation, hidden_deviation(search, band, direction, &sums))};
    return true;
}

// Bands see much the same sample, so together they are little surer than the best of them.
static struct arc combine_bands(const struct band_fit *bands, int count) {
    struct arc arcs[MAX_BANDS];
    double least_deg = INFINITY;
    for (int band = 0; band < count; band++) {
        arcs[band] = bands[band].arc;
        least_deg = fmin(least_deg, arcs[band].deviation_deg);
    }
    struct arc arc = combine_arcs(arcs, count);
    arc.deviation_deg = fmax(arc.deviation_deg, 0.8 * least_deg);
    return arc;
}

// A smoothed view lies at the mean angle of its window.
static void order_as_taken(struct lag_search *search) {
    const struct selection *selection = &search->scan->selection;
    struct view_order *order = &search->order;
    *order = order_views(search->sinograms, 0.5); // so that no view wraps around
    order->widest_gap_rad = order_views(search->sinograms, 1).widest_gap_rad;
    double taken_deg[MAX_WHOLE_SAMPLED];
    for (int i = 0; i < order->count; i++) {
        int64_t view = stored_view(selection, search->sinograms->views[order->sampled[i]]);
        taken_deg[i] = 360 * (double)view / (double)selection->stored.views;
    }
    for (int i = 0; i < order->count; i++) {
        double total = 0, moment = 0;
        for (int j = clamp_int(i - HALF_WINDOW, 0, i); j <= i + HALF_WINDOW && j < order->count;
             j++) {
            double weight = fmax(SMOOTHING_DEG - fabs(taken_deg[j] - taken_deg[i]), 0);
            search->window[HALF_WINDOW + j - i][i] = (float)weight;
            total += weight;
            moment += weight * taken_deg[j];
        }
        for (int tap = 0; tap < WINDOW; tap++)
            search->window[tap][i] /= (float)total;
        order->angle_rad[i] = to_radians(moment / total);
        search->cosine[i] = (float)cos(order->angle_rad[i]);
        search->sine[i] = (float)sin(order->angle_rad[i]);
    }
    search->view_stride = order->count > MAX_WHOLE_SAMPLED * 3 / 4 ? 3
                          : order->count > MAX_WHOLE_SAMPLED / 2   ? 2
                                                                   : 1;
}

// See struct band_gain. A fit that measured nothing wins nothing.
static double log_gain(const struct band_fit *fit, const struct band_fit *other, int count) {
    struct band_gain gain = {0};
    for (int band = 0; band < count; band++) {
        double ratio = log(other[band].mismatch / fit[band].mismatch);
        if (isfinite((ratio > 0 ? fit : other)[band].arc.deviation_deg))
            band_gain_add(&gain, ratio);
    }
    return band_gain_net(gain);
}

struct arc arc_from_opposites(const struct scan *scan, const struct sinograms *sinograms,
                              const struct axis_fit fits[2]) {
    struct lag_search search = {.scan = scan, .sinograms = sinograms, .fits = fits};
    order_as_taken(&search);
    int count = sinograms->band_count;
    struct error never;
    parallel_for((int)scan->settings.threads.value, 2L * count, fit_band, &search, &never);
    double gain = log_gain(search.bands[0], search.bands[1], count);
    struct arc arc = combine_bands(search.bands[gain < 0], count);
    struct arc other = combine_bands(search.bands[gain >= 0], count);
    if (fabs(gain) < log(CLEAR_DIRECTION))
        arc.deviation_deg = hypot(arc.deviation_deg, (arc.deg - other.deg) / 2);
    if (!order_views(sinograms, 1).closed) // part of a turn has too few parts to show its errors
        arc.deviation_deg *= 2;
    return arc;
}
