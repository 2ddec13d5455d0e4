#include "base/ini_file.h"

#include "base/text.h"

#include <ini.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRIES = 100000 };

struct parse {
    struct lines lines;
    struct ini_file *file;
    bool full;
};

// Debian's inih takes at run time what upstream's takes at compile time. By default it would break
// lines at 200 bytes, join an indented line to the one before, and cut a value at a semicolon.
static void configure_inih(void) {
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = MAX_INI_LINE;
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_allow_no_value = true;
}

static char *give_line(char *buffer, int size, void *context) {
    struct parse *parse = context;
    if (!parse->lines.rest || parse->full)
        return NULL;
    parse->lines.number++;
    // To newer versions of inih, a line that fills the buffer goes on in the next one.
    snprintf(buffer, (size_t)size - 1, "%s", strsep(&parse->lines.rest, "\n"));
    return buffer;
}

// inih leaves no-break spaces.
static char *trimmed_copy(const char *text) {
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        return NULL;
    const char *inner = text_trim(copy);
    return memmove(copy, inner, strlen(inner) + 1);
}

static int take_entry(void *context, const char *section, const char *key, const char *value) {
    struct parse *parse = context;
    struct ini_file *file = parse->file;
    struct ini_entry *entries = NULL;
    if (file->count < MAX_ENTRIES)
        entries = realloc(file->entries, (size_t)round_up(file->count + 1, 1024) * sizeof *entries);
    parse->full = !entries;
    if (!entries)
        return 0;
    struct ini_entry entry = {trimmed_copy(section), trimmed_copy(key), trimmed_copy(value),
                              parse->lines.number};
    file->entries = entries;
    entries[file->count++] = entry;
    file->open_value = parse->lines.rest ? NULL : entry.value;
    parse->full = !entry.section || !entry.key || (value && !entry.value);
    return !parse->full;
}

bool ini_file_read(const char *path, struct ini_file *file, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_inih);
    *file = (struct ini_file){0};
    char *text = text_read(path, 16 * MIB, error);
    if (!text)
        return false;
    struct parse parse = {{text, 0}, file, false};
    int bad_line = ini_parse_stream(give_line, &parse, take_entry, &parse);
    free(text);
    if (parse.full || bad_line < 0)
        return FAIL(error, STATUS_INPUT, "%s has too many lines for a file of settings", path);
    if (bad_line)
        return FAIL(error, STATUS_INPUT, "%s line %d: expected \"key = value\" or \"[section]\"",
                    path, bad_line);
    return true;
}

void ini_file_free(struct ini_file *file) {
    for (int64_t i = 0; i < file->count; i++) {
        free(file->entries[i].section);
        free(file->entries[i].key);
        free(file->entries[i].value);
    }
    free(file->entries);
    *file = (struct ini_file){0};
}

const char *ini_file_find(const struct ini_file *file, const char *section, const char *key) {
    for (int64_t i = 0; i < file->count; i++) {
        const struct ini_entry *entry = &file->entries[i];
        if (entry->value && !strcasecmp(entry->key, key) &&
            (!section || !strcasecmp(entry->section, section)))
            return entry->value;
    }
    return NULL;
}
