/*
 * Sends on a kernel interface. DPDK's af_packet driver calls a frame sent once it is in its ring,
 * where the kernel may leave thousands until the next burst: lost in one trial, late in the next.
 */
#pragma once

#include "generator/burst.h"

/* A socket for an af_packet port, 0 for any other port, or -1. */
int packet_socket_open(uint16_t port_id);

/* Sends the frames from `first` on, until the kernel takes no more. Returns how many it took. */
unsigned packet_socket_send(int fd, const struct burst *burst, unsigned first);
