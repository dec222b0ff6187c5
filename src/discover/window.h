/* Gets in flight on one umad descriptor, a few at a time, with retries and deadlines. */
#ifndef DISCOVER_WINDOW_H
#define DISCOVER_WINDOW_H

#include "ibmatrix/fabric.h"

#include <infiniband/mad.h>

/* The out ports from the local port to a node. As on the wire, ports[0] is unused. */
struct directed_route {
    uint8_t hops;
    uint8_t ports[IB_SUBNET_PATH_HOPS_MAX];
};

enum answer {
    ANSWER_GIVEN,
    ANSWER_REFUSED, /* the node is there, but returned an error status */
    ANSWER_NONE
};

struct request;
/* data is the attribute, or NULL unless the answer was given. A handler may ask for more. */
typedef void answer_handler(void *context, const struct request *request, enum answer answer,
                            uint8_t *data);

struct request {
    answer_handler *handler;
    uint32_t subject; /* the handler's own */
    uint32_t modifier;
    uint16_t attribute;
    uint16_t lid; /* for every class but directed SMPs */
    uint8_t class;
    uint8_t port_select; /* for the performance class */
    bool has_pkey_index; /* else it goes in the default partition */
    uint16_t pkey_index;
    struct directed_route route;
    uint64_t key;              /* the M_Key or the vendor key, by class */
    bool is_guess;             /* of the key, so silence says nothing of the link */
    uint16_t timeout_ms;       /* for all its tries together; 0 for the usual */
    uint8_t register_index[8]; /* for a Mellanox register */
};

struct window;

/* The SMPs of a multi-plane port go through its SMI device. */
struct window *window_open(const char *device, unsigned port, struct error *error);
uint64_t window_port_guid(const struct window *window);
void window_close(struct window *window);
/* False where the port cannot send that class, as a virtual function cannot send SMPs. */
bool window_can_send(struct window *window, uint8_t class);
void window_ask(struct window *window, const struct request *request);
/* Returns once every request has been handed to its handler, with this context. */
void window_drain(struct window *window, void *context);

#endif
