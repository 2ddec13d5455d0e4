#include "geometry/coverage.h"

// A gap up to this wide leaves a turn full, as far as the choice of weights goes.
static const double SLIGHT_GAP_DEG = 5;

// Tapers span enough samples to be smooth, and little else: even weights have the least noise.
static const double ARC_TAPER_DEG = 30, GAP_TAPER_DEG = 10, TAPER_STEPS = 4, TAPER_PIXELS = 24;

static double source_radius_mm(const struct path *path) {
    double sum = 0;
    for (int64_t i = 0; i < path->views; i++)
        sum += path->frames[i].distance_mm * hypot(1, path->frames[i].axis_offset);
    return sum / (double)path->views;
}

// The short side fades out. The long side needs no taper, as its edge has no opposite ray.
static void taper_short_side(const struct fan *fan, struct coverage *coverage) {
    bool low_is_short = -fan->low_rad < fan->high_rad;
    double overlap = 2 * (low_is_short ? -fan->safe_low_rad : fan->safe_high_rad);
    double single = fabs(fan->low_rad + fan->high_rad);
    coverage->fan_low_rad = (float)(low_is_short ? fan->safe_low_rad : -2 * PI);
    coverage->fan_high_rad = (float)(low_is_short ? 2 * PI : fan->safe_high_rad);
    coverage->fan_taper_rad = (float)fmin(overlap, fmax(single, TAPER_PIXELS * fan->pixel_rad));
}

// Whether every ray of a gap was measured from the other side. If only some were, using them would
// leave a seam in each view, and the views beside the gap bridge it instead.
static bool has_opposite_rays(const struct turn *turn, const struct gap *gap, double fan_rad) {
    float opposite = gap->middle_rad + PI_F, reach = gap->half_width_rad + 2 * (float)fan_rad;
    float half_arc = (float)turn->arc_rad / 2;
    if (half_arc > 0 && angles_apart(opposite, half_arc) + reach >= half_arc)
        return false;
    for (const struct gap *other = turn->gaps; other < turn->gaps + turn->gap_count; other++)
        if (angles_apart(opposite, other->middle_rad) <= reach + other->half_width_rad)
            return false;
    return true;
}

static void note_short_arc(const struct turn *turn, double short_side_rad, bool half_fan,
                           double source_mm, const struct notes *notes) {
    double arc_deg = to_degrees(turn->arc_rad), spare_rad = (turn->arc_rad - PI) / 2;
    double valid_mm = source_mm * sin(fmin(spare_rad, short_side_rad));
    double needed_deg = half_fan ? 360 : 180 + 2 * to_degrees(short_side_rad);
    if (spare_rad < 1e-6)
        note(notes,
             "the arc of %.4g degrees is too short for any region to be valid; the whole field of "
             "view needs %.4g",
             arc_deg, needed_deg);
    else if (half_fan || spare_rad < short_side_rad)
        note(notes,
             "short scan of %.4g degrees%s: valid only for a sample within a radius of %.4g mm "
             "from the axis; the whole field of view needs %.4g degrees",
             arc_deg, half_fan ? " on a half fan" : "", valid_mm, needed_deg);
    else
        note(notes, "short scan of %.4g degrees: rays that were measured twice share their weight",
             arc_deg);
}

static void note_gaps(const struct turn *turn, const struct coverage *coverage,
                      const struct notes *notes) {
    note(notes, "the angles have %s of up to %.3g degrees; %s",
         turn->gap_count == 1 ? "a gap" : "gaps", to_degrees(turn->widest_gap_rad),
         coverage->gap_count == turn->gap_count
             ? "opposite rays stand in"
             : "neighbouring views stand in, which can leave streaks");
}

bool coverage_make(const struct path *path, const struct turn *turn, const struct fan *fan,
                   struct coverage *coverage, struct field *field, const struct notes *notes,
                   struct error *error) {
    double short_side = fmin(-fan->low_rad, fan->high_rad);
    double long_side = fmax(-fan->low_rad, fan->high_rad);
    double offset = (long_side - short_side) / 2, width = long_side + short_side;
    bool full = turn->arc_rad == 0 && turn->widest_gap_rad <= to_radians(SLIGHT_GAP_DEG);
    field->half_fan = is_half_fan(offset / width);
    bool tapered = field->half_fan || (full && offset > fmax(OFFSET_SHARE * width, fan->pixel_rad));

    *coverage = (struct coverage){
        .arc_rad = (float)turn->arc_rad,
        .arc_taper_rad = (float)fmin(fmax(to_radians(ARC_TAPER_DEG), TAPER_STEPS * turn->step_rad),
                                     turn->arc_rad / 2),
        .gap_taper_rad = (float)fmax(to_radians(GAP_TAPER_DEG), TAPER_STEPS * turn->step_rad),
    };
    for (int i = 0; i < turn->gap_count && !tapered; i++)
        if (has_opposite_rays(turn, &turn->gaps[i], long_side))
            coverage->gaps[coverage->gap_count++] = turn->gaps[i];
    if (tapered)
        taper_short_side(fan, coverage);
    if (short_side <= 0 || (tapered && coverage->fan_taper_rad <= 0))
        return FAIL(error, STATUS_USAGE,
                    "the rotation axis misses the detector in some rows or views, so no ray passes "
                    "through the sample's middle; check --axis-column, --roll and --crop");

    double source_mm = source_radius_mm(path);
    field->radius_mm = source_mm * sin(tapered ? long_side : short_side);
    if (turn->arc_rad > 0)
        note_short_arc(turn, short_side, field->half_fan, source_mm, notes);
    else if (field->half_fan)
        note(notes,
             "half-fan scan: the axis is %.0f%% of the width off centre, and the field of "
             "view is %.4g mm across",
             100 * offset / width, 2 * field->radius_mm);
    if (turn->gap_count > 0)
        note_gaps(turn, coverage, notes);
    return true;
}
