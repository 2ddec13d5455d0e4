// What intensities are divided by: a flat field, one stated level, or the level in air.
#include "base/memory.h"
#include "survey/beam.h"
#include "survey/steps.h"

// A pixel is dead if it responds this much less than the detector, or than both of its neighbours.
static const float DEAD_IN_IMAGE = 1e-3f, DEAD_AMONG_NEIGHBOURS = 0.1f;

// Air overrules a scanner's white level that is this line integral away. Air that is darker by the
// second is more likely an even part of a sample that fills the view.
static const double LEAST_DRIFT = 0.002, MOST_DRIFT = 0.25;

static float response_at(const struct scan *scan, int64_t pixel) {
    float open = scan->flat ? scan->flat[pixel] : (float)scan->settings.i0.value;
    float response = scan->dark ? open - scan->dark[pixel] : open;
    return isfinite(response) ? response : 0;
}

static float neighbours_response(const struct scan *scan, int64_t pixel, int64_t step,
                                 int64_t place, int64_t places) {
    if (places == 1)
        return 0;
    float before = response_at(scan, place > 0 ? pixel - step : pixel + step);
    float after = response_at(scan, place + 1 < places ? pixel + step : pixel - step);
    return before < after ? before : after;
}

static void fill_gain(const struct scan *scan, float mean_response, float *gain) {
    int64_t columns = scan->views->shape.columns, rows = scan->views->shape.rows;
    for (int64_t row = 0, pixel = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++, pixel++) {
            float response = response_at(scan, pixel);
            bool alive = response > DEAD_IN_IMAGE * mean_response;
            if (alive && response < mean_response / 2) {
                float around = fmaxf(neighbours_response(scan, pixel, 1, column, columns),
                                     neighbours_response(scan, pixel, columns, row, rows));
                alive = response > DEAD_AMONG_NEIGHBOURS * around;
            }
            gain[pixel] = alive ? 1 / response : 0;
        }
    }
}

// From the flat field, or else from --i0 and the dark field.
static bool make_gain(struct surveyor *surveyor, double *level, struct error *error) {
    const struct scan *scan = surveyor->scan;
    int64_t pixels = scan->views->shape.columns * scan->views->shape.rows;
    double sum = 0, magnitude = 0;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        float response = response_at(scan, pixel);
        sum += response;
        magnitude += fabsf(response);
    }
    if (!(sum > magnitude / 2))
        return FAIL(error, scan->flat ? STATUS_INPUT : STATUS_USAGE,
                    "%s is no brighter than %s; it must show the open beam",
                    scan->flat ? "the flat field (--flat)" : "the level given by --i0",
                    scan->dark ? "the dark field (--dark)" : "zero");
    float *gain = allocate(pixels, sizeof *gain, error);
    if (!gain)
        return false;
    *level = sum / (double)pixels;
    fill_gain(scan, (float)*level, gain);
    surveyor->survey->correction.gain = gain;
    return true;
}

static bool use_calibration(struct surveyor *surveyor, double *level, struct error *error) {
    const struct scan *scan = surveyor->scan;
    if (scan->flat || scan->dark)
        return make_gain(surveyor, level, error);
    *level = scan->settings.i0.value;
    for (int64_t view = 0; view < scan->views->shape.views; view++)
        surveyor->survey->view_gains[view] = (float)(1 / *level);
    return true;
}

struct air_levels {
    double low, mean, high;
};

static struct air_levels air_levels(const struct surveyor *surveyor) {
    int64_t views = surveyor->scan->views->shape.views;
    struct air_levels air = {.low = INFINITY};
    for (int64_t view = 0; view < views; view++) {
        double level = 1 / (double)surveyor->survey->view_gains[view];
        air.low = fmin(air.low, level);
        air.high = fmax(air.high, level);
        air.mean += level / (double)views;
    }
    return air;
}

static bool is_saturated(const struct surveyor *surveyor, struct air_levels air) {
    return air.low >= 0.999 * surveyor->scan->views->saturation;
}

// Keeps the gains that measure_air() left, and returns their level.
static double adopt_air(struct surveyor *surveyor) {
    struct air_levels air = air_levels(surveyor);
    // One level in the record would keep a repeated run from following the drift.
    surveyor->settings->i0 = (struct number_setting){ORIGIN_DEFAULT, 0};
    note(surveyor->notes, "open-beam level: %.6g, measured in air in each view (%.6g to %.6g)",
         air.mean, air.low, air.high);
    if (is_saturated(surveyor, air))
        note(surveyor->notes, "the air is saturated, so the open beam may be brighter and the "
                              "attenuation higher; give --i0 if you know the level");
    return air.mean;
}

static bool find_beam(struct surveyor *surveyor, struct beam *beam, struct error *error) {
    const struct thumbnails *thumbnails = spread_thumbnails(surveyor, error);
    return thumbnails && beam_find(thumbnails, beam, error);
}

// Multiplies each value of row `row` of `rows` by what evens out the beam there.
static void even_out(const struct beam *beam, int64_t row, int64_t rows, int64_t columns,
                     float *values) {
    struct curve curve = surface_curve(&beam->shape, place_of(row, rows));
    for (int64_t column = 0; column < columns; column++)
        values[column] *= expf(curve_value(&curve, place_of(column, columns)));
}

struct beam_gain {
    const struct beam *beam;
    float *gain;
};

static bool fill_beam_row(void *context, int64_t row, struct cursor *cursor, struct error *error) {
    const struct beam_gain *job = context;
    int64_t columns = cursor->sampler->columns;
    float *gain = job->gain + row * columns;
    (void)error;
    for (int64_t column = 0; column < columns; column++)
        gain[column] = 1;
    even_out(job->beam, row, cursor->sampler->rows, columns, gain);
    return true;
}

// The beam's shape serves as a flat field, also for the thumbnails that were read without it.
static bool adopt_beam(struct surveyor *surveyor, const struct beam *beam, struct error *error) {
    int64_t columns = surveyor->sampler.columns, rows = surveyor->sampler.rows;
    float *gain = allocate(columns * rows, sizeof *gain, error);
    if (!gain)
        return false;
    surveyor->survey->correction.gain = gain;
    struct thumbnails *thumbnails = surveyor->spread;
    for (int i = 0; i < thumbnails->count; i++)
        for (int profile = 0; profile < thumbnails->profiles; profile++)
            even_out(beam, profile, thumbnails->profiles, thumbnails->cells,
                     thumbnails->signal[i][profile]);
    return sampler_for(&surveyor->sampler, rows, fill_beam_row, &(struct beam_gain){beam, gain},
                       error);
}

// A scanner's white level dates from its calibration, and the tube may have drifted since.
static bool check_white_level(struct surveyor *surveyor, double *level, struct error *error) {
    struct beam beam;
    bool visible = false;
    if (!find_beam(surveyor, &beam, error) ||
        (beam.kind != BEAM_HIDDEN && !measure_air(surveyor, &visible, error)))
        return false;
    struct air_levels air = air_levels(surveyor);
    double white = surveyor->settings->i0.value, fall = log(white / air.mean);
    bool holds = is_saturated(surveyor, air) ? fall > -MOST_DRIFT
                                             : fabs(fall) < LEAST_DRIFT || fall > MOST_DRIFT;
    if (!visible || holds)
        return use_calibration(surveyor, level, error);
    note(surveyor->notes, "the air differs from the scanner's white level of %.6g", white);
    *level = adopt_air(surveyor);
    return true;
}

static bool use_air(struct surveyor *surveyor, double *level, struct error *error) {
    struct beam beam;
    bool visible;
    if (!find_beam(surveyor, &beam, error))
        return false;
    if (surveyor->needs_scale && beam.kind == BEAM_UNKNOWN)
        return FAIL(error, STATUS_USAGE,
                    "the open beam is uneven, and the views do not show what it is behind the "
                    "sample; give --flat, or --i0 to accept one level");
    if ((beam.kind == BEAM_FITTED && !adopt_beam(surveyor, &beam, error)) ||
        !measure_air(surveyor, &visible, error))
        return false;
    if (!visible || beam.kind == BEAM_HIDDEN) {
        *level = visible ? air_levels(surveyor).mean : 1;
        return !surveyor->needs_scale || FAIL(error, STATUS_USAGE,
                                              "the views show no air beside the sample, so the "
                                              "open-beam level is unknown; give "
                                              "--flat or --i0");
    }
    if (beam.kind == BEAM_FITTED)
        note(surveyor->notes,
             "open beam: uneven by %.1f%% in air, so a smooth profile fitted to the air serves as "
             "the flat field",
             100 * beam.fall);
    *level = adopt_air(surveyor);
    find_stuck_level(surveyor, air_levels(surveyor).high);
    return true;
}

bool has_white_level(const struct scan *scan) {
    return scan->settings.i0.origin == ORIGIN_SCANNER && !scan->flat && !scan->dark;
}

bool lacks_flat(const struct surveyor *surveyor) {
    return surveyor->survey->correction.intensities && !surveyor->scan->flat &&
           surveyor->scan->settings.i0.origin != ORIGIN_SCANNER;
}

static bool find_level(struct surveyor *surveyor, double *level, struct error *error) {
    const struct scan *scan = surveyor->scan;
    if (has_white_level(scan) && !scan->settings.watch.value)
        return check_white_level(surveyor, level, error);
    if (!open_beam_is_open(scan))
        return use_calibration(surveyor, level, error);
    return use_air(surveyor, level, error);
}

bool open_beam_is_open(const struct scan *scan) {
    const struct choice_setting *values = &scan->settings.values;
    bool may_be_intensities = values->origin == ORIGIN_DEFAULT || values->value == VALUES_INTENSITY;
    return may_be_intensities && !scan->flat && !is_settled(scan->settings.i0.origin);
}

bool settle_open_beam(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    struct correction *correction = &surveyor->survey->correction;
    if (surveyor->settings->values.value != VALUES_INTENSITY) {
        if (scan->flat || scan->dark || surveyor->settings->i0.origin == ORIGIN_USER)
            note(surveyor->notes,
                 "--flat, --dark and --i0 are not used: they apply to intensities");
        return true;
    }
    correction->intensities = true;
    correction->dark = scan->dark;
    double level;
    if (!find_level(surveyor, &level, error))
        return false;
    // As if half a count had come through.
    correction->opaque =
        logf(2 * (isfinite(scan->views->saturation) ? fmaxf((float)level, 1) : FLOAT_COUNTS));
    return true;
}
