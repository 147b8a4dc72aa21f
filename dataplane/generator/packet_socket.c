#include "generator/packet_socket.h"

#include <linux/if_packet.h>
#include <string.h>
#include <sys/socket.h>

#include <rte_ethdev.h>

int packet_socket_open(uint16_t port_id)
{
    struct rte_eth_dev_info info;
    if (rte_eth_dev_info_get(port_id, &info) != 0 || strcmp(info.driver_name, "net_af_packet") != 0)
        return 0;
    /* With no protocol it receives nothing. Past the qdisc, the port's own socket hears nothing. */
    struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_ifindex = (int)info.if_index};
    const int on = 1;
    int fd = socket(AF_PACKET, SOCK_RAW, 0);
    bool is_ready = fd > 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                    setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof(on)) == 0;
    return is_ready ? fd : -1;
}

unsigned packet_socket_send(int fd, const struct burst *burst, unsigned first)
{
    struct iovec parts[MAX_BURST];
    struct mmsghdr messages[MAX_BURST];
    for (unsigned i = first; i < burst->count; i++) {
        parts[i] = (struct iovec){burst->bytes[i], burst->lengths[i]};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    int sent = sendmmsg(fd, messages + first, burst->count - first, MSG_DONTWAIT);
    return sent > 0 ? sent : 0;
}
