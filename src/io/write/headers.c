#include "io/write/headers.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "voxels are written as memory has them");

#define SIZE_FORMAT "%" PRId64 " %" PRId64 " %" PRId64

static const struct {
    const char *metaimage, *nrrd, *vgi;
} type_names[] = {
    [SAMPLE_U8] = {"MET_UCHAR", "uint8", "unsigned integer"},
    [SAMPLE_U16] = {"MET_USHORT", "uint16", "unsigned integer"},
    [SAMPLE_I16] = {"MET_SHORT", "int16", "signed integer"},
    [SAMPLE_F32] = {"MET_FLOAT", "float", "float"},
};

struct triple_text triple_text(const double values[3], const char *separator) {
    struct triple_text triple;
    snprintf(triple.text, sizeof triple.text, "%s%s%s%s%s", number_text(values[0]).text, separator,
             number_text(values[1]).text, separator, number_text(values[2]).text);
    return triple;
}

// Fills the header from `length` on with spaces, and ends it with `tail`.
static void pad_header(char header[HEADER_BYTES], int length, const char *tail) {
    size_t tail_length = strlen(tail);
    memset(header + length, ' ', (size_t)(HEADER_BYTES - length));
    for (size_t i = 0; i < tail_length; i++)
        header[HEADER_BYTES - tail_length + i] = tail[i];
}

// `spaces` follow the last line but one. The last has no line end.
static int format_metaimage(const struct content *content, int spaces, char header[HEADER_BYTES]) {
    const struct volume_grid *grid = &content->grid;
    return snprintf(header, HEADER_BYTES,
                    "ObjectType = Image\n"
                    "NDims = 3\n"
                    "BinaryData = True\n"
                    "BinaryDataByteOrderMSB = False\n"
                    "CompressedData = False\n"
                    "TransformMatrix = 1 0 0 0 1 0 0 0 1\n"
                    "Offset = %s\n"
                    "ElementSpacing = %s\n"
                    "DimSize = " SIZE_FORMAT "\n"
                    "ElementType = %s\n"
                    "ElementToIntensityFunctionSlope = %s%*s\n"
                    "ElementToIntensityFunctionOffset = %s",
                    triple_text(grid->origin_mm, " ").text, triple_text(grid->voxel_mm, " ").text,
                    grid->size[0], grid->size[1], grid->size[2],
                    type_names[content->encoding.type].metaimage,
                    number_text(content->encoding.scale).text, spaces, "",
                    number_text(content->encoding.offset).text);
}

// Readers trim a value, and MetaImage gives "LIST...", "LOCAL" and "~..." other meanings.
static const char *name_prefix(const char *name) {
    bool misread = isspace((unsigned char)name[0]) || strchr("=:~", name[0]) ||
                   strncmp(name, "LIST", 4) == 0 || strcasecmp(name, "LOCAL") == 0;
    return misread ? "./" : "";
}

// ITK takes a % for a pattern, and drops all but visible ASCII from the end.
bool mhd_can_name(const char *data_name) {
    unsigned char last = (unsigned char)data_name[strlen(data_name) - 1];
    return !strchr(data_name, '%') && last > ' ' && last <= '~';
}

bool vgi_can_name(const char *data_name) {
    char trimmed[MAX_TEXT_BYTES];
    snprintf(trimmed, sizeof trimmed, "./%s", data_name);
    return strcmp(text_trim(trimmed) + 2, data_name) == 0;
}

void print_mhd(FILE *stream, const struct content *content, const char *data_name) {
    char fields[HEADER_BYTES];
    format_metaimage(content, 0, fields);
    fprintf(stream, "%s\nElementDataFile = %s%s\n", fields, name_prefix(data_name), data_name);
}

// ITK fails on a line of 500 characters, so two lines share the padding.
void format_mha(const struct content *content, char header[HEADER_BYTES]) {
    pad_header(header, format_metaimage(content, HEADER_BYTES / 3, header),
               "\nElementDataFile = LOCAL\n");
}

// The space is ITK's own, so that viewers place it as they do the MetaImage.
void format_nrrd(const struct content *content, char header[HEADER_BYTES]) {
    const struct volume_grid *grid = &content->grid;
    int length = snprintf(
        header, HEADER_BYTES,
        "NRRD0004\n"
        "type: %s\n"
        "dimension: 3\n"
        "space: left-posterior-superior\n"
        "sizes: " SIZE_FORMAT "\n"
        "space directions: (%s,0,0) (0,%s,0) (0,0,%s)\n"
        "space origin: (%s)\n"
        "space units: \"mm\" \"mm\" \"mm\"\n"
        "kinds: domain domain domain\n"
        "endian: little\n"
        "encoding: raw\n" KEY_VALUE_SCALE ":=%s\n" KEY_VALUE_OFFSET ":=%s\n"
        "# attenuation in 1/mm = offset + scale * value",
        type_names[content->encoding.type].nrrd, grid->size[0], grid->size[1], grid->size[2],
        number_text(grid->voxel_mm[0]).text, number_text(grid->voxel_mm[1]).text,
        number_text(grid->voxel_mm[2]).text, triple_text(grid->origin_mm, ",").text,
        number_text(content->encoding.scale).text, number_text(content->encoding.offset).text);
    pad_header(header, length, "\n\n");
}

// The file and its representation have one range, so that VGStudio keeps the values as they are.
static void print_vgi_samples(FILE *stream, const struct content *content, bool of_file) {
    const int64_t *size = content->grid.size;
    enum sample_type type = content->encoding.type;
    bool is_signed = type == SAMPLE_I16;
    fprintf(stream, "%s = " SIZE_FORMAT "\n", of_file ? "Size" : "size", size[0], size[1], size[2]);
    fprintf(stream, "%s = %s\n", of_file ? "Datatype" : "datatype", type_names[type].vgi);
    fprintf(stream, "datarange = %s %s\n",
            number_text(is_signed ? INT16_MIN : content->shown[0]).text,
            number_text(is_signed ? INT16_MAX : content->shown[1]).text);
    fprintf(stream, "%s = %d\n", of_file ? "BitsPerElement" : "bitsperelement",
            8 * (int)sample_bytes(type));
}

void print_vgi(FILE *stream, const struct content *content, const char *data_name) {
    const struct volume_grid *grid = &content->grid;
    double centre[3];
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = 0.5 * (double)grid->size[axis];
    fputs("{volume1}\n[representation]\n", stream);
    print_vgi_samples(stream, content, false);
    fprintf(stream,
            "[file1]\n"
            "RegionOfInterestStart = 0 0 0\n"
            "RegionOfInterestEnd = " SIZE_FORMAT "\n"
            "FileFormat = raw\n"
            "SkipHeader = 0\n"
            "Name = %s%s\n",
            grid->size[0] - 1, grid->size[1] - 1, grid->size[2] - 1, name_prefix(data_name),
            data_name);
    print_vgi_samples(stream, content, true);
    fprintf(stream,
            "{volumeprimitive1}\n"
            "[geometry]\n"
            "status = visible\n"
            "relativeposition = 0 0 0\n"
            "position = 0 0 0\n"
            "resolution = %s\n"
            "scale = 1 1 1\n"
            "center = %s\n"
            "rotate = 1 0 0 0 1 0 0 0 1\n"
            "unit = mm\n"
            "[volume]\n"
            "volume = volume1\n"
            "[description]\n"
            "text = " KEY_ORIGIN " %s, " KEY_VALUE_SCALE " %s, " KEY_VALUE_OFFSET " %s\n",
            triple_text(grid->voxel_mm, " ").text, triple_text(centre, " ").text,
            triple_text(grid->origin_mm, " ").text, number_text(content->encoding.scale).text,
            number_text(content->encoding.offset).text);
}
