#include "survey/survey.h"

#include "base/memory.h"
#include "geometry/pose.h"
#include "survey/steps.h"

#include <stdio.h>
#include <stdlib.h>

_Static_assert((int)MAX_LIST_LENGTH <= (int)HARDENING_TERMS, "a polynomial must fit");

const struct thumbnails *spread_thumbnails(struct surveyor *surveyor, struct error *error) {
    if (!surveyor->spread)
        surveyor->spread = thumbnails_read_spread(&surveyor->sampler, error);
    return surveyor->spread;
}

void forget_thumbnails(struct surveyor *surveyor) {
    free(surveyor->spread);
    surveyor->spread = NULL;
}

static void apply_options(const struct settings *settings, struct correction *correction) {
    correction->zinger_threshold = (float)settings->zingers.value;
    correction->smoothing_px = (float)settings->smooth_px.value;
    const struct numbers_setting *hardening = &settings->beam_hardening;
    if (hardening->count == 1) { // p + b p^2
        correction->hardening[1] = 1;
        correction->hardening[2] = (float)hardening->value[0];
        correction->hardened = hardening->value[0] != 0;
        return;
    }
    for (int k = 0; k < hardening->count; k++)
        correction->hardening[k] = (float)hardening->value[k];
    correction->hardened = hardening->count > 0;
}

// Line integrals that pass unchanged.
static bool begin_survey(const struct scan *scan, struct survey *survey, struct error *error) {
    const struct reader *views = scan->views;
    *survey = (struct survey){.correction = {.type = views->type,
                                             .columns = (int)views->shape.columns,
                                             .rows = (int)views->shape.rows,
                                             .saturation = views->saturation}};
    survey->view_gains = allocate(views->shape.views, sizeof *survey->view_gains, error);
    for (int64_t view = 0; survey->view_gains && view < views->shape.views; view++)
        survey->view_gains[view] = 1;
    return survey->view_gains != NULL;
}

// Only the whole scan gives the plain run's volume, so a watched run waits for what is open.
static void note_waiting(const struct scan *scan, const struct notes *notes) {
    const struct settings *settings = &scan->settings;
    bool circular = !scan->trajectory.poses;
    const struct {
        bool open;
        const char *option;
    } needs[] = {
        {values_are_open(scan), " --values"},
        {open_beam_is_open(scan), " --i0 (or --flat)"},
        {turn_is_open(scan), " --arc"},
        {circular && !is_settled(settings->axis_column.origin), " --axis-column"},
        {circular && !is_settled(settings->direction.origin), " --direction"},
        {!is_settled(settings->truncation.origin), " --truncation"},
        {settings->rings.value > 0, " --rings 0"},
    };
    char options[128] = "";
    size_t length = 0;
    for (int64_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].open)
            length +=
                (size_t)snprintf(options + length, sizeof options - length, "%s", needs[i].option);
    if (length > 0 && reader_views_ready(scan->views) < scan->views->shape.views)
        note(notes, "waiting for the whole scan; to start with the first view, give%s", options);
}

static bool run_steps(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    if (!placement_check(&scan->settings, &scan->trajectory, scan->selection.stored.views, error) ||
        !check_stated_turn(scan, error) ||
        !sampler_open(scan, &surveyor->survey->correction,
                      WORKSPACE_ROWS * scan->views->shape.columns, &surveyor->sampler, error))
        return false;
    note_waiting(scan, surveyor->notes);
    if (!settle_values(surveyor, error) || !settle_open_beam(surveyor, error) ||
        !settle_turn(surveyor, error) || !settle_alignment(surveyor, error) ||
        !check_assumed_axis(surveyor, error))
        return false;
    apply_options(&scan->settings, &surveyor->survey->correction);
    return !surveyor->needs_scale ||
           (settle_truncation(surveyor, error) && check_dead_rows(surveyor, error) &&
            settle_rings(surveyor, error));
}

static bool run_survey(struct surveyor surveyor, struct error *error) {
    surveyor.settings = &surveyor.scan->settings;
    if (!begin_survey(surveyor.scan, surveyor.survey, error))
        return false;
    bool ok = surveyor.settings->values.value == VALUES_FILTERED || run_steps(&surveyor, error);
    forget_thumbnails(&surveyor);
    sampler_close(&surveyor.sampler);
    if (!ok)
        survey_free(surveyor.survey);
    return ok;
}

bool survey_scan(struct scan *scan, struct survey *survey, const struct notes *notes,
                 struct error *error) {
    return run_survey(
        (struct surveyor){.scan = scan, .survey = survey, .notes = notes, .needs_scale = true},
        error);
}

bool survey_alignment(struct scan *scan, struct survey *survey, struct error *error) {
    return run_survey((struct surveyor){.scan = scan, .survey = survey}, error);
}

// The number of the last change to any step that the settings leave work to. The open beam, the
// turn and the alignment are at 2, and the other steps at 0.
int survey_method(const struct scan *scan) {
    bool aligned = !scan->trajectory.poses && alignment_is_open(scan);
    bool changed =
        open_beam_is_open(scan) || has_white_level(scan) || turn_is_open(scan) || aligned;
    return changed && scan->settings.values.value != VALUES_FILTERED ? 2 : 0;
}

void survey_free(struct survey *survey) {
    free((void *)survey->correction.gain);
    free((void *)survey->correction.rings);
    free(survey->view_gains);
    *survey = (struct survey){0};
}
