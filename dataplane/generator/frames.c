#include "generator/frames.h"

#include <stdlib.h>
#include <string.h>

#include <rte_byteorder.h>
#include <rte_ether.h>
#include <rte_memcpy.h>

#define MIN_FRAME_BYTES (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)

static bool parse_templates(struct frames *frames, json_t *list, unsigned max_frame_bytes,
                            struct error *error)
{
    if (json_array_size(list) < 1 || json_array_size(list) > MAX_TEMPLATES)
        return fail(error, "give 1 to %d templates", MAX_TEMPLATES);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *text = json_array_get(list, i);
        size_t length = json_string_length(text) / 2;
        if (length < MIN_FRAME_BYTES || length > max_frame_bytes)
            return fail(error, "a template needs %d to %u bytes", MIN_FRAME_BYTES, max_frame_bytes);
        struct template *template = &frames->templates[frames->template_count++];
        *template = (struct template){length, malloc(length)};
        if (template->bytes == NULL)
            return fail(error, "no memory for a template");
        if (!unpack_hex(text, template->bytes, length, error))
            return false;
    }
    return true;
}

static bool parse_pattern(struct frames *frames, json_t *list, struct error *error)
{
    if (json_array_size(list) < 1 || json_array_size(list) > MAX_PATTERN)
        return fail(error, "a pattern needs 1 to %d frames", MAX_PATTERN);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_int_t template = json_integer_value(json_array_get(list, i));
        if (template <0 || template >= frames->template_count)
            return fail(error, "the pattern names a template that is not there");
        frames->pattern[frames->pattern_length++] = template;
    }
    return true;
}

/* Whether every template has room for something that ends here, in front of the tag. */
static bool ends_before_tag(const struct frames *frames, json_int_t end)
{
    for (unsigned i = 0; i < frames->template_count; i++) {
        if (end > frames->templates[i].length - TAG_BYTES)
            return false;
    }
    return true;
}

static bool parse_fields(struct frames *frames, json_t *list, struct error *error)
{
    if (json_array_size(list) > MAX_FIELDS)
        return fail(error, "at most %d fields can vary", MAX_FIELDS);
    for (size_t i = 0; i < json_array_size(list); i++) {
        int offset;
        int width;
        int random;
        json_int_t count;
        if (!unpack(json_array_get(list, i), error, "{s:i, s:i, s:I, s:b}", "offset", &offset,
                    "width", &width, "count", &count, "random", &random))
            return false;
        json_int_t end = (json_int_t)offset + width;
        if (offset < 0 || width < 1 || width > 4 || end < 4 || !ends_before_tag(frames, end) ||
            count < 1 || count > UINT32_MAX || count > 1LL << 8 * width)
            return fail(error, "a field's offset, width or count is out of range");
        frames->fields[frames->field_count++] = (struct field){end, count, random};
    }
    return true;
}

static bool parse_checksums(struct frames *frames, json_t *list, struct error *error)
{
    if (json_array_size(list) > MAX_CHECKSUMS)
        return fail(error, "at most %d checksums can be kept right", MAX_CHECKSUMS);
    for (size_t i = 0; i < json_array_size(list); i++) {
        int offset;
        int fields;
        int covers_tag;
        if (!unpack(json_array_get(list, i), error, "{s:i, s:i, s:b}", "offset", &offset,
                    "field_mask", &fields, "covers_tag", &covers_tag))
            return false;
        if (offset < 0 || offset % 2 != 0 || !ends_before_tag(frames, (json_int_t)offset + 2))
            return fail(error, "a checksum's offset is out of range");
        frames->checksums[frames->checksum_count++] = (struct checksum){offset, fields, covers_tag};
    }
    return true;
}

bool frames_parse(struct frames *frames, json_t *config, unsigned max_frame_bytes,
                  struct error *error)
{
    json_t *templates;
    json_t *pattern;
    json_t *fields;
    json_t *checksums;
    frames_free(frames);
    return unpack(config, error, "{s:o, s:o, s:o, s:o}", "templates", &templates, "pattern",
                  &pattern, "fields", &fields, "checksums", &checksums) &&
           parse_templates(frames, templates, max_frame_bytes, error) &&
           parse_pattern(frames, pattern, error) && parse_fields(frames, fields, error) &&
           parse_checksums(frames, checksums, error);
}

void frames_free(struct frames *frames)
{
    for (unsigned i = 0; i < frames->template_count; i++)
        free(frames->templates[i].bytes);
    memset(frames, 0, sizeof(*frames));
}

struct cursor frames_cursor(const struct frames *frames, uint64_t seed, unsigned worker,
                            unsigned workers)
{
    struct cursor cursor = {.random = (seed + worker) * 0x9e3779b97f4a7c15};
    for (unsigned i = 0; i < frames->field_count; i++)
        cursor.steps[i] = (uint64_t)frames->fields[i].count * worker / workers;
    return cursor;
}

/* How far above the template's value the field is in this frame. */
static inline uint32_t next_step(const struct field *field, uint32_t *step, uint64_t *random)
{
    if (field->random) {
        /* Knuth's MMIX generator, of which only the high half is good. */
        *random = *random * 6364136223846793005 + 1442695040888963407;
        return (*random >> 32) * field->count >> 32;
    }
    uint32_t current = *step;
    *step = current + 1 == field->count ? 0 : current + 1;
    return current;
}

/* What adding to a big-endian number that ends at `end` adds to a sum of 16-bit words. */
static inline uint64_t as_words(uint64_t added, unsigned end)
{
    return added << (end % 2 * 8);
}

static inline void update_checksum(uint8_t *place, uint64_t added, bool is_udp)
{
    rte_be16_t stored;
    memcpy(&stored, place, sizeof(stored));
    /* RFC 1624 equation 3. One's complement addition is addition modulo 0xffff. */
    uint16_t checksum = 0xffff - ((uint16_t)~rte_be_to_cpu_16(stored) + added) % 0xffff;
    /* Of the two forms of zero, UDP sends 0xffff (RFC 768) and IP sends 0. */
    stored = checksum == 0xffff && !is_udp ? 0 : rte_cpu_to_be_16(checksum);
    memcpy(place, &stored, sizeof(stored));
}

uint16_t frames_next(const struct frames *frames, struct cursor *cursor, uint64_t tag,
                     uint8_t *bytes)
{
    const struct template *template = &frames->templates[frames->pattern[cursor->pattern]];
    uint16_t length = template->length;
    cursor->pattern = cursor->pattern + 1 == frames->pattern_length ? 0 : cursor->pattern + 1;
    rte_memcpy(bytes, template->bytes, length);

    uint64_t added[MAX_FIELDS];
    for (unsigned i = 0; i < frames->field_count; i++) {
        /* Its range stays within the field, so a narrow one can be added to as 4 bytes too. */
        const struct field *field = &frames->fields[i];
        uint32_t step = next_step(field, &cursor->steps[i], &cursor->random);
        rte_be32_t value;
        memcpy(&value, bytes + field->end - sizeof(value), sizeof(value));
        value = rte_cpu_to_be_32(rte_be_to_cpu_32(value) + step);
        memcpy(bytes + field->end - sizeof(value), &value, sizeof(value));
        added[i] = as_words(step, field->end);
    }
    for (unsigned i = 0; i < frames->checksum_count; i++) {
        const struct checksum *checksum = &frames->checksums[i];
        uint64_t sum = checksum->covers_tag ? as_words((tag >> 32) + (uint32_t)tag, length) : 0;
        for (unsigned field = 0; field < frames->field_count; field++)
            sum += checksum->fields >> field & 1 ? added[field] : 0;
        update_checksum(bytes + checksum->offset, sum, checksum->covers_tag);
    }
    rte_be64_t stored = rte_cpu_to_be_64(tag);
    memcpy(bytes + length - TAG_BYTES, &stored, TAG_BYTES);
    return length;
}
