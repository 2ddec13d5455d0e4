#include "cli/command.h"
#include "survey/survey.h"

#include <stdio.h>

// High confidence is an error that moves the image by under a quarter of a pixel.
static void print_number(const char *name, const struct estimate *estimate, const char *unit,
                         double pixel) {
    if (estimate->support == SUPPORT_NONE)
        printf("# confidence: none; the data does not show it, so this is the start value\n");
    else
        printf("# confidence: %s; standard error %.2g %s\n",
               estimate->deviation < pixel / 4 ? "high" : "low", fmax(estimate->deviation, 0.001),
               unit);
    printf("%s = %s\n", name, number_text(estimate->value).text);
}

static void print_alignment(const struct scan *scan, const struct alignment_found *found) {
    print_number("axis-column", &found->axis_column, "px", 1);
    print_number("roll", &found->roll, "degrees", corner_pixel_deg(scan->selection.stored));
    const double *point = scan->settings.principal_point.value;
    if (found->detector_moved)
        printf("# the detector has moved sideways, and not the axis alone\n"
               "principal-point = %s,%s\n",
               number_text(point[0]).text, number_text(point[1]).text);
    if (found->direction_clear)
        printf("# confidence: %s; opposite rays match %.1f times better than the other way\n",
               found->direction_ratio >= 2 ? "high" : "low", found->direction_ratio);
    else
        printf("# confidence: none; the data does not show it, so this is the start value\n");
    printf("direction = %s\n",
           settings_option("direction")->choices[scan->settings.direction.value]);
}

static void make_start(enum origin *origin) {
    *origin = *origin > ORIGIN_HINT ? ORIGIN_HINT : *origin;
}

static bool align(struct scan *scan, const struct notes *notes, struct error *error) {
    struct settings *settings = &scan->settings;
    if (scan->trajectory.poses || settings->values.value == VALUES_FILTERED)
        return FAIL(error, STATUS_USAGE, "%s has %s, so there is nothing to align",
                    settings->input.value,
                    scan->trajectory.poses ? "its own geometry for each view" : "filtered views");
    struct choice_setting stated = settings->direction;
    make_start(&settings->axis_column.origin);
    make_start(&settings->roll_deg.origin);
    make_start(&settings->direction.origin);
    struct survey survey;
    if (!survey_alignment(scan, &survey, error))
        return false;
    if (stated.origin == ORIGIN_USER && stated.value != settings->direction.value)
        note(notes, "warning: the data contradicts the stated direction");
    print_alignment(scan, &survey.alignment);
    survey_free(&survey);
    return true;
}

static bool run(struct invocation *invocation, struct error *error) {
    struct scan scan;
    bool ok = scan_open(&invocation->settings, &scan, invocation->notes, error) &&
              align(&scan, invocation->notes, error);
    scan_close(&scan);
    return ok;
}

const struct command align_command = {
    .name = "align",
    .usage = "INPUT",
    .summary = "Find the axis column, the roll and the direction of rotation",
    .description =
        "Prints the three as lines of a scan file, each under a comment with its "
        "confidence. A stated value is only a start here: it is printed again if the "
        "data agrees with it or shows nothing. For a half fan made by moving the detector it "
        "adds the principal point.",
    .least_operands = 1,
    .most_operands = 1,
    .operand_is_input = true,
    .groups = GROUPS_OF_A_SCAN,
    .also = "threads memory",
    .run = run,
};
