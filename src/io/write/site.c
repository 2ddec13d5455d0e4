#include "io/write/site.h"

#include "base/text.h"
#include "io/write/disk.h"
#include "io/write/guards.h"
#include "io/write/new_file.h"
#include "io/write/record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

// Room for the header, the record and the journal, beside that for the slices.
#define SIDE_FILE_BYTES (32 * KIB)

// The most that is added to the name of the partial output: "/0/15624/511/511" and the like.
enum { MAX_ADDED_BYTES = 64 };

static bool is_folder_output(const struct site *site) {
    return site->format->store->owns != NULL;
}

// name.fdk.ini, unless that is the record of another output, such as name.dat beside name.raw.
static bool name_record(struct site *site, struct error *error) {
    char shared[MAX_TEXT_BYTES];
    const char *extension = strcmp(site->data, site->stem) != 0 ? ""
                            : is_folder_output(site)            ? ".folder"
                                                                : site->format->suffix;
    if (!path_format(site->record, error, "%s%s.fdk.ini", site->data, extension) ||
        !path_format(shared, error, "%s.fdk.ini", site->stem))
        return false;
    if (record_owner(site->record, site->data) != RECORD_OF_THIS &&
        record_owner(shared, site->data) != RECORD_OF_ANOTHER)
        memcpy(site->record, shared, sizeof shared);
    return true;
}

static bool name_data(const struct output_request *request, struct site *site,
                      struct error *error) {
    const struct output_format *format = site->format;
    char given[MAX_TEXT_BYTES];
    output_name(request->settings, given);
    const char *name = path_name(given);
    if (!strcmp(name, ".") || !strcmp(name, "..")) { // its record needs its real name
        _Static_assert(MAX_TEXT_BYTES >= PATH_MAX, "realpath needs the room");
        if (!realpath(request->settings->output.value, given))
            return cannot_write(request->settings->output.value, error);
    }
    bool known = format->extensions && path_has_extension(given, format->extensions);
    int stem_length = (int)(known ? (size_t)(path_extension(given) - given) : strlen(given));
    if (!path_format(site->stem, error, "%.*s", stem_length, given))
        return false;
    if (!format->print_header || request->projections)
        return path_format(site->data, error, "%s", given);
    if (path_has_extension(given, format->header_extension))
        return path_format(site->header, error, "%s", given) &&
               path_format(site->data, error, "%s%s", site->stem, format->data_extension);
    return path_format(site->data, error, "%s", given) &&
           path_format(site->header, error, "%s%s", site->stem, format->header_extension);
}

// The data's name with % as +25, and with + as +2B so that no two outputs share a link.
static bool name_link(struct site *site, struct error *error) {
    const char *name = path_name(site->data);
    if (!site->header[0] || !name[0] || site->format->can_name(name))
        return true;
    char escaped[3 * MAX_TEXT_BYTES], *end = escaped;
    for (const char *at = name; *at; at++)
        end += snprintf(end, sizeof "+25", strchr("%+", *at) ? "+%02X" : "%c", *at);
    return path_format(site->link, error, "%.*s%s.fdk-link", (int)(name - site->data), site->data,
                       escaped);
}

static bool can_link(const struct site *site) {
    return site->link[0] && strlen(path_name(site->link)) <= NAME_MAX;
}

bool site_make(const struct output_request *request, struct site *site, struct error *error) {
    const struct settings *settings = request->settings;
    *site = (struct site){.format = output_format((enum format)settings->format.value),
                          .inputs = request->inputs,
                          .force = settings->force.value,
                          .resume = settings->resume.value};
    memcpy(site->input, settings->input.value, sizeof site->input);
    if (!name_data(request, site, error) || !name_record(site, error) || !name_link(site, error) ||
        !path_format(site->journal, error, "%s.fdk-journal", site->data) ||
        !path_format(site->partial, error, "%s.fdk-partial", site->data))
        return false;
    if (strlen(site->partial) + MAX_ADDED_BYTES > MAX_TEXT_BYTES ||
        strlen(path_name(site->partial)) > NAME_MAX) {
        errno = ENAMETOOLONG;
        return cannot_write(site->data, error);
    }
    path_folder(site->data, site->folder);
    if (is_folder_output(site) && path_is_folder(site->data) && !name_is_taken(site->partial))
        return path_join(site->data, ".fdk-partial", site->partial, error);
    return true;
}

static bool guard_name(const struct site *site, const char *path, bool force, struct error *error) {
    struct path_list named = {.paths = (char *[]){(char *)site->input}, .count = 1};
    return guard_inputs(path, &named, error) && guard_file(path, force, site->inputs, error);
}

static bool guard_inputs_below(const struct site *site, const char *folder, struct error *error) {
    char real_folder[PATH_MAX], real_input[PATH_MAX];
    if (!realpath(folder, real_folder))
        return true;
    size_t length = strlen(real_folder);
    for (int64_t i = -1; i < (site->inputs ? site->inputs->count : 0); i++) {
        const char *input = i < 0 ? site->input : site->inputs->paths[i];
        if (realpath(input, real_input) && strncmp(real_input, real_folder, length) == 0 &&
            (real_input[length] == '/' || real_input[length] == '\0'))
            return FAIL(error, STATUS_OUTPUT, "%s/ holds the input %s; choose another folder",
                        folder, input);
    }
    return true;
}

// An empty folder is as good as none.
static bool guard_folder(const struct site *site, struct error *error) {
    if (!name_is_taken(site->data))
        return true;
    if (!path_is_folder(site->data))
        return FAIL(error, STATUS_OUTPUT, "%s exists and is not a folder; choose another name",
                    site->data);
    struct path_list names = {0};
    bool listed = path_list_folder(site->data, &names, error), empty = names.count == 0;
    path_list_free(&names);
    if (!listed)
        error->status = STATUS_OUTPUT;
    if (!listed || empty)
        return listed;
    if (!guard_inputs_below(site, site->data, error))
        return false;
    if (!site->force)
        return already_exists(site->data, error);
    if (site->format->store == &zarr_store && !zarr_store.owns(site->data, site->data))
        return FAIL(error, STATUS_OUTPUT,
                    "%s holds files, but no OME-Zarr volume from fdk; remove it or choose another "
                    "name",
                    site->data);
    return true;
}

// The header, its link and the record get their names just before the data, so a kill can leave
// them alone.
static bool may_replace_side_files(const struct site *site) {
    return site->force || (site->resume && name_is_taken(site->partial) &&
                           record_owner(site->record, site->data) == RECORD_OF_THIS);
}

static bool check_names(const struct site *site, struct error *error) {
    bool replace = may_replace_side_files(site);
    return (is_folder_output(site) ? guard_folder(site, error)
                                   : guard_name(site, site->data, site->force, error)) &&
           (!site->header[0] || guard_name(site, site->header, replace, error)) &&
           (!can_link(site) || guard_name(site, site->link, replace, error)) &&
           guard_name(site, site->record, replace, error);
}

bool site_check(const struct site *site, int64_t bytes, struct error *error) {
    char partial_folder[MAX_TEXT_BYTES];
    path_folder(site->partial, partial_folder);
    int64_t more = bytes > 0 ? bytes + SIDE_FILE_BYTES - tree_bytes(site->partial) : 0;
    return guard_room(site->folder, 0, site->data, error) && check_names(site, error) &&
           guard_name(site, site->journal, true, error) &&
           (is_folder_output(site) ? guard_inputs_below(site, site->partial, error)
                                   : guard_name(site, site->partial, true, error)) &&
           guard_room(partial_folder, more, site->data, error);
}

// The files and folders that make up an output, each folder after its contents.
struct parts {
    const struct site *site;
    const char *root;
    struct path_list *paths; // may be NULL
    int64_t bytes;
};

static bool add_part(void *context, const char *path, const struct stat *facts) {
    struct parts *parts = context;
    struct error unused;
    if (is_folder_output(parts->site) && !parts->site->format->store->owns(parts->root, path))
        return true;
    parts->bytes += S_ISREG(facts->st_mode) ? facts->st_size : 0;
    return !parts->paths || path_list_add(parts->paths, path, &unused);
}

// -1 if there is no such output.
static int64_t bytes_of_parts(const struct site *site, const char *root) {
    struct parts parts = {site, root, NULL, 0};
    return visit_tree(root, add_part, &parts) ? parts.bytes : -1;
}

// A header that was written where there are no links needs none.
static bool header_is_whole(const struct site *site) {
    if (!site->link[0] || path_is_same(site->link, site->data))
        return path_exists(site->header);
    struct error unused;
    char *text = text_read(site->header, SIDE_FILE_BYTES, &unused);
    bool whole = text && !strstr(text, path_name(site->link));
    free(text);
    return whole;
}

bool site_is_finished(const struct site *site, uint64_t fingerprint) {
    // With a partial output there, the record may be that of a run killed as it replaced the data.
    return fingerprint != 0 && record_owner(site->record, site->data) == RECORD_OF_THIS &&
           !name_is_taken(site->partial) && (!site->header[0] || header_is_whole(site)) &&
           record_has_seal(site->record, site->data,
                           (struct seal){fingerprint, bytes_of_parts(site, site->data)});
}

// Removes an earlier output from the folder, and leaves everything else.
static bool clear_folder(const struct site *site) {
    struct path_list paths = {0};
    bool ok = visit_tree(site->data, add_part, &(struct parts){site, site->data, &paths, 0});
    for (int64_t i = 0; ok && i < paths.count; i++)
        ok = !strcmp(paths.paths[i], site->data) || remove(paths.paths[i]) == 0 ||
             errno == ENOTEMPTY;
    path_list_free(&paths);
    return ok;
}

static bool is_ours(void *context, const char *path, const struct stat *facts) {
    const struct site *site = context;
    size_t length = strlen(site->partial);
    (void)facts;
    return !strcmp(path, site->data) || site->format->store->owns(site->data, path) ||
           (!strncmp(path, site->partial, length) && strchr("/", path[length]));
}

// Whether a new folder in its place would differ only by its output. It would not have another's
// files, owner or access list, and a link or a working directory would not lead to it.
static bool can_swap_folder(const struct site *site) {
    struct stat old, new;
    return lstat(site->data, &old) == 0 && S_ISDIR(old.st_mode) && !path_is_same(site->data, ".") &&
           stat(site->partial, &new) == 0 &&
           old.st_uid == new.st_uid &&old.st_gid ==
               new.st_gid &&getxattr(site->data, "system.posix_acl_access", NULL, 0) < 0 &&
           visit_tree(site->data, is_ours, (void *)site) &&
           chmod(site->partial, old.st_mode & ALLPERMS) == 0;
}

static bool publish_data(const struct site *site, struct error *error) {
    if (!is_folder_output(site) || !name_is_taken(site->data))
        return publish_file(site->partial, site->data, site->force, error);
    // From here on the partial folder may be emptied, or hold the old output: it cannot be resumed.
    char beside[MAX_TEXT_BYTES];
    if (!path_format(beside, error, "%s.fdk-partial", site->data))
        return false;
    if (truncate(site->journal, 0) != 0 || !sync_path(site->journal))
        return cannot_write(site->data, error);
    const char *partial = site->partial;
    if (can_swap_folder(site) && rename(partial, beside) == 0) { // not out of a mount point
        partial = beside;
        if (rename(partial, site->data) == 0) // which takes only an empty folder's place
            return true;
        if (site->force && renameat2(AT_FDCWD, partial, AT_FDCWD, site->data, RENAME_EXCHANGE) == 0)
            return remove_tree(partial) || cannot_write(site->data, error);
    }
    return ((!site->force || clear_folder(site)) && merge_tree(partial, site->data, site->force)) ||
           cannot_write(site->data, error);
}

struct side_files {
    const struct site *site;
    const struct content *content;
    struct seal seal;
    const char *record;
    char staged_header[MAX_TEXT_BYTES], staged_record[MAX_TEXT_BYTES], staged_link[MAX_TEXT_BYTES];
};

static bool fill_header(void *context, FILE *stream, struct error *error) {
    const struct side_files *files = context;
    const struct site *site = files->site;
    (void)error;
    site->format->print_header(stream, files->content,
                               path_name(site->linked ? site->link : site->data));
    return true;
}

static bool fill_record(void *context, FILE *stream, struct error *error) {
    const struct side_files *files = context;
    (void)error;
    record_print_start(stream, files->site->data, files->seal);
    fputs(files->record, stream);
    return true;
}

// File systems that have no links, such as FAT and some shares, differ in how they say so.
static bool stage_link(struct site *site, const char *temporary, struct error *error) {
    unlink(temporary); // what a killed run left
    site->linked = symlink(path_name(site->data), temporary) == 0;
    return site->linked || errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS ||
           errno == EACCES || errno == EROFS || cannot_write(site->link, error);
}

// Everything is on disk before the first name changes, and the data's name comes last.
static bool publish_all(struct site *site, struct side_files *files, struct error *error) {
    bool has_header = site->header[0], replace = may_replace_side_files(site);
    return (!can_link(site) || stage_link(site, files->staged_link, error)) &&
           (!has_header ||
            stage_file(files->staged_header, site->header, fill_header, files, error)) &&
           stage_file(files->staged_record, site->record, fill_record, files, error) &&
           publish_file(files->staged_record, site->record, replace, error) &&
           (!site->linked || publish_file(files->staged_link, site->link, replace, error)) &&
           (!has_header || publish_file(files->staged_header, site->header, replace, error)) &&
           publish_data(site, error);
}

bool site_publish(struct site *site, const struct content *content, uint64_t fingerprint,
                  const char *record, struct error *error) {
    struct side_files files = {.site = site,
                               .content = content,
                               .seal = {fingerprint, bytes_of_parts(site, site->partial)},
                               .record = record};
    if (!name_record(site, error) || !check_names(site, error) ||
        !path_format(files.staged_header, error, "%s.fdk-header", site->data) ||
        !path_format(files.staged_link, error, "%s.fdk-newlink", site->data) ||
        !path_format(files.staged_record, error, "%s.fdk-record", site->data))
        return false;
    // Freeing a large file takes seconds. Held open, it is freed after the journal is gone.
    int replaced = open(site->data, O_PATH | O_CLOEXEC | O_NOFOLLOW);
    bool ok = publish_all(site, &files, error);
    if (ok) {
        unlink(site->journal);
        ok = sync_path(site->folder) || cannot_write(site->data, error);
    } else {
        unlink(files.staged_header);
        unlink(files.staged_record);
        unlink(files.staged_link);
    }
    close_after(replaced, true);
    return ok;
}
