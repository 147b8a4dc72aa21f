#include "forwarder/routes.h"

bool unpack_address(json_t *text, unsigned address_bytes, uint128 *address, struct error *error)
{
    uint8_t bytes[sizeof(*address)];
    if (!unpack_hex(text, bytes, address_bytes, error))
        return false;
    *address = 0;
    for (unsigned i = 0; i < address_bytes; i++)
        *address = *address << 8 | bytes[i];
    return true;
}

bool routes_parse(struct routes *routes, json_t *config, unsigned address_bytes, unsigned ports,
                  struct error *error)
{
    json_t *first;
    if (!unpack(config, error, "{s:o, s:i, s:i, s:i}", "first", &first, "length", &routes->length,
                "count", &routes->count, "port", &routes->port) ||
        !unpack_address(first, address_bytes, &routes->first, error))
        return false;
    unsigned bits = 8 * address_bytes;
    if (routes->length < 1 || routes->length > bits || routes->count < 1 ||
        routes->count > MAX_ROUTES || routes->port >= ports)
        return fail(error, "a route's length, count or port is out of range");
    routes->step = (uint128)1 << (bits - routes->length);
    uint128 last_address = ~(uint128)0 >> (128 - bits);
    return (last_address - routes->first) / routes->step >= routes->count - 1 ||
           fail(error, "the routes pass the last address");
}

bool routes_add(json_t *list, unsigned address_bytes, unsigned ports, route_adder add, void *tables,
                struct error *error)
{
    struct routes routes;
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!routes_parse(&routes, json_array_get(list, i), address_bytes, ports, error))
            return false;
        for (unsigned n = 0; n < routes.count; n++) {
            uint64_t entry = routes.port * ENTRIES_PER_VERDICT + n % ENTRIES_PER_VERDICT;
            if (!add(tables, routes.first + n * routes.step, routes.length, entry))
                return fail(error, "the routing table is full");
        }
    }
    return true;
}
