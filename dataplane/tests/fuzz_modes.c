/* One frame through each mode of FUZZ_MODES. The first byte picks the port, and mends checksums. */
#include "forwarder/ip4_header.h"
#include "tests/eal.h"

static const struct mode *modes[8];
static void *tables[RTE_DIM(modes)];

int LLVMFuzzerInitialize(void)
{
    static const struct ports ports = {.count = 2};
    struct error error;
    start_eal();
    json_t *configs = json_loads(getenv("FUZZ_MODES"), 0, NULL);
    CHECK(json_array_size(configs) > 0 && json_array_size(configs) < RTE_DIM(modes));
    for (size_t i = 0; i < json_array_size(configs); i++) {
        CHECK((modes[i] = mode_find(json_array_get(configs, i), &error)) != NULL);
        tables[i] = mode_create(modes[i], json_array_get(configs, i), &ports, &error);
        CHECK(tables[i] != NULL);
    }
    json_decref(configs);
    return 0;
}

static void mend_checksum(uint8_t *bytes, size_t length, size_t offset)
{
    struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(bytes + offset);
    if (offset + sizeof(*ip) <= length && offset + rte_ipv4_hdr_len(ip) <= length) {
        ip->hdr_checksum = 0;
        ip->hdr_checksum = rte_ipv4_cksum(ip);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (unsigned i = 0; size > 0 && modes[i] != NULL; i++) {
        /* No larger than a buffer may be, so that the sanitizer sees each byte past it. */
        size_t length = size - 1;
        size_t room = RTE_PKTMBUF_HEADROOM + RTE_MAX(length, (size_t)MIN_BUFFER_BYTES);
        struct rte_mbuf buffer = {
            .buf_addr = calloc(1, room), .data_off = RTE_PKTMBUF_HEADROOM, .data_len = length};
        struct rte_mbuf *frame = &buffer;
        uint8_t verdicts[BURST];
        memcpy(frame_bytes(frame), data + 1, length);
        if (data[0] & 2) {
            mend_checksum(frame_bytes(frame), length, RTE_ETHER_HDR_LEN);
            mend_checksum(frame_bytes(frame), length, RTE_ETHER_HDR_LEN + (data[0] & ~3));
        }
        modes[i]->forward(tables[i], data[0] & 1, &frame, 1, verdicts);
        CHECK(verdicts[0] < 2 || (verdicts[0] >= MAX_PORTS && verdicts[0] < VERDICTS));
        CHECK(frame->data_off + frame->data_len <= RTE_PKTMBUF_HEADROOM + length);
        free(buffer.buf_addr);
    }
    return 0;
}
