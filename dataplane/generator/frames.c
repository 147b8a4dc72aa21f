#include "generator/frames.h"

#include <stdlib.h>
#include <string.h>

#include <rte_byteorder.h>
#include <rte_ether.h>

#define MIN_FRAME_BYTES (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define LINE_BYTES 64UL
/* Frames are made this many at a time, so that all about them stays in the first-level cache. */
#define CHUNK 64U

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
        struct pattern_frame *template = &frames->templates[frames->template_count++];
        *template = (struct pattern_frame){.length = length};
        template->bytes = calloc(1, RTE_MAX(length, 2 * LINE_BYTES));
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
        json_int_t index = json_integer_value(json_array_get(list, i));
        if (index < 0 || index >= frames->template_count)
            return fail(error, "the pattern names a template that is not there");
        frames->pattern[frames->pattern_length++] = index;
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

static uint32_t read_number(const uint8_t *bytes, unsigned width)
{
    uint32_t number = 0;
    for (unsigned i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    return number;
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
        json_int_t stride;
        if (!unpack(json_array_get(list, i), error, "{s:i, s:i, s:I, s:I, s:b}", "offset", &offset,
                    "width", &width, "count", &count, "stride", &stride, "random", &random))
            return false;
        if (offset < 0 || (width != 2 && width != 4) ||
            !ends_before_tag(frames, (json_int_t)offset + width))
            return fail(error, "a field's offset or width is out of range");
        uint32_t first = read_number(frames->templates[0].bytes + offset, width);
        if (count < 1 || count > UINT32_MAX || first + count > 1LL << 8 * width || stride < 1 ||
            stride > UINT32_MAX)
            return fail(error, "a field's count or stride is out of range");
        frames->fields[frames->field_count++] =
            (struct field){offset, width, random, first, count, stride};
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
        for (unsigned f = 0; f < frames->field_count; f++) {
            if (fields >> f & 1 && frames->fields[f].offset % 2 != 0)
                return fail(error, "a field under a checksum needs an even offset");
        }
        for (unsigned t = 0; t < frames->template_count; t++)
            frames->templates[t].sums[i] = ~read_number(frames->templates[t].bytes + offset, 2);
        frames->checksums[frames->checksum_count++] = (struct checksum){offset, fields, covers_tag};
    }
    return true;
}

/* The least common multiple of the fields' rounds. One that no trial reaches is cut short. */
static uint64_t find_flow_period(const struct frames *frames)
{
    const uint64_t longest = 1ULL << 60;
    uint64_t period = 1;
    for (unsigned f = 0; f < frames->field_count; f++) {
        if (frames->fields[f].random)
            return 0;
        uint64_t round = (uint64_t)frames->fields[f].count * frames->fields[f].stride;
        uint64_t divisor = period;
        for (uint64_t rest = round; rest != 0;) {
            uint64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        if (__builtin_mul_overflow(period / divisor, round, &period) || period > longest)
            period = longest;
    }
    return period;
}

bool frames_parse(struct frames *frames, json_t *config, unsigned max_frame_bytes,
                  struct error *error)
{
    json_t *templates;
    json_t *pattern;
    json_t *fields;
    json_t *checksums;
    frames_free(frames);
    if (!unpack(config, error, "{s:o, s:o, s:o, s:o}", "templates", &templates, "pattern", &pattern,
                "fields", &fields, "checksums", &checksums) ||
        !parse_templates(frames, templates, max_frame_bytes, error) ||
        !parse_pattern(frames, pattern, error) || !parse_fields(frames, fields, error))
        return false;
    frames->flow_period = find_flow_period(frames);
    return parse_checksums(frames, checksums, error);
}

void frames_free(struct frames *frames)
{
    for (unsigned i = 0; i < frames->template_count; i++)
        free(frames->templates[i].bytes);
    memset(frames, 0, sizeof(*frames));
}

uint64_t frames_lead(const struct frames *frames, unsigned worker, unsigned workers)
{
    uint64_t round = 0;
    for (unsigned f = 0; f < frames->field_count; f++)
        round = RTE_MAX(round, (uint64_t)frames->fields[f].count * frames->fields[f].stride);
    return round / workers * worker + RTE_MIN(round % workers, (uint64_t)worker);
}

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* Each frame draws a fraction of 1. Its digits, in the fields' counts as bases, are the steps. */
static void random_steps(struct field field, struct cursor cursor, uint32_t *steps, unsigned count)
{
    const uint64_t increment = 0x9e3779b97f4a7c15;
    uint64_t state = scramble(cursor.seed) + cursor.position * increment;
    for (unsigned i = 0; i < count; i++, state += increment)
        steps[i] = (scramble(state) * field.stride >> 32) * field.count >> 32;
}

/* How far above its first value a field is, in each frame from `position` on. */
static void rising_steps(struct field field, uint64_t position, uint32_t *steps, unsigned count)
{
    const bool each_frame = field.stride == 1;
    uint32_t step = (each_frame ? position : position / field.stride) % field.count;
    uint32_t left = each_frame ? field.count - step : field.stride - position % field.stride;
    while (count > 0) {
        unsigned run = RTE_MIN(count, left);
        for (unsigned i = 0; i < run; i++)
            steps[i] = step + i * each_frame;
        steps += run;
        count -= run;
        step = each_frame || step + 1 == field.count ? 0 : step + 1;
        left = each_frame ? field.count : field.stride;
    }
}

static inline void field_steps(struct field field, struct cursor cursor, uint32_t *steps,
                               unsigned count)
{
    if (field.random)
        random_steps(field, cursor, steps, count);
    else
        rising_steps(field, cursor.position, steps, count);
}

bool frames_share_flow(const struct frames *frames, struct cursor cursor, uint64_t later)
{
    const struct cursor other = {cursor.position + later, cursor.seed};
    for (unsigned f = 0; f < frames->field_count; f++) {
        uint32_t steps[2];
        field_steps(frames->fields[f], cursor, &steps[0], 1);
        field_steps(frames->fields[f], other, &steps[1], 1);
        if (steps[0] != steps[1])
            return false;
    }
    return true;
}

static inline uint32_t fold(uint32_t sum)
{
    return (sum & 0xffff) + (sum >> 16);
}

/* RFC 1624 equation 3: `values` come in as the templates' sums, and leave as checksums. */
static void next_checksums(const struct frames *frames, const struct checksum *checksum,
                           uint32_t steps[][CHUNK], uint64_t tag, const uint16_t *lengths,
                           uint32_t *restrict values, unsigned count)
{
    for (unsigned f = 0; f < frames->field_count; f++) {
        if (checksum->fields >> f & 1) {
            for (unsigned i = 0; i < count; i++)
                values[i] += fold(steps[f][i]);
        }
    }
    if (checksum->covers_tag) {
        /* In a frame of odd length, the tag's bytes are the other halves of their words. */
        for (unsigned i = 0; i < count; i++)
            values[i] += (fold(tag >> 32) + fold((uint32_t)tag + i)) << lengths[i] % 2 * 8;
    }
    /* Of the two forms of zero, UDP sends 0xffff (RFC 768) and IP sends 0. */
    uint32_t zero = checksum->covers_tag ? 0xffff : 0;
    for (unsigned i = 0; i < count; i++) {
        uint32_t value = 0xffff - fold(fold(values[i]));
        values[i] = value == 0 ? zero : value;
    }
}

static inline void put16(uint8_t *place, uint16_t value)
{
    value = rte_cpu_to_be_16(value);
    memcpy(place, &value, sizeof(value));
}

static inline void put32(uint8_t *place, uint32_t value)
{
    value = rte_cpu_to_be_32(value);
    memcpy(place, &value, sizeof(value));
}

/* Of a short frame it copies whole cache lines, of which any buffer is made. */
static inline void copy_frame(uint8_t *to, const uint8_t *from, unsigned length)
{
    if (length <= LINE_BYTES)
        memcpy(to, from, LINE_BYTES);
    else if (length <= 2 * LINE_BYTES)
        memcpy(to, from, 2 * LINE_BYTES);
    else
        memcpy(to, from, length);
}

static void write_chunk(const struct frames *restrict frames, struct cursor cursor, uint64_t tag,
                        uint8_t *const *restrict places, uint16_t *restrict lengths, unsigned count)
{
    uint32_t steps[MAX_FIELDS][CHUNK];
    uint32_t checksums[MAX_CHECKSUMS][CHUNK];
    unsigned place = cursor.position % frames->pattern_length;
    for (unsigned i = 0; i < count; i++) {
        const struct pattern_frame template = frames->templates[frames->pattern[place]];
        place = place + 1 == frames->pattern_length ? 0 : place + 1;
        lengths[i] = template.length;
        for (unsigned c = 0; c < MAX_CHECKSUMS; c++)
            checksums[c][i] = template.sums[c];
        copy_frame(places[i], template.bytes, template.length);
        rte_be64_t stored = rte_cpu_to_be_64(tag_after(tag, i));
        memcpy(places[i] + template.length - TAG_BYTES, &stored, TAG_BYTES);
    }
    for (unsigned f = 0; f < frames->field_count; f++) {
        const struct field field = frames->fields[f];
        field_steps(field, cursor, steps[f], count);
        for (unsigned i = 0; i < count; i++) {
            if (field.width == 4)
                put32(places[i] + field.offset, field.first + steps[f][i]);
            else
                put16(places[i] + field.offset, field.first + steps[f][i]);
        }
    }
    for (unsigned c = 0; c < MAX_CHECKSUMS && c < frames->checksum_count; c++) {
        const struct checksum checksum = frames->checksums[c];
        next_checksums(frames, &checksum, steps, tag, lengths, checksums[c], count);
        for (unsigned i = 0; i < count; i++)
            put16(places[i] + checksum.offset, checksums[c][i]);
    }
}

void frames_write(const struct frames *frames, struct cursor *cursor, uint64_t tag,
                  struct burst *burst)
{
    for (unsigned first = 0; first < burst->count; first += CHUNK) {
        unsigned count = RTE_MIN(burst->count - first, CHUNK);
        /* The DUT's core last held these buffers: ask for all of them before waiting for one. */
        for (unsigned i = 0; i < count; i++)
            __builtin_prefetch(burst->bytes[first + i], 1);
        write_chunk(frames, *cursor, tag_after(tag, first), burst->bytes + first,
                    burst->lengths + first, count);
        cursor->position += count;
    }
}
