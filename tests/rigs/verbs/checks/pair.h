// Two connected queue pairs, on the host's first two adapters.
#pragma once

#include <infiniband/verbs.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum {
    DEPTH = 8,
    INLINE_BYTES = 32,
    BUFFER_BYTES = 1 << 16
};

enum {
    TO_INIT = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    TO_RTR = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    TO_RTS = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
             IBV_QP_MAX_QP_RD_ATOMIC,
};

struct end {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_mr *mr;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_qp_attr attr; // right for the other end until a check spoils it
    uint8_t buffer[BUFFER_BYTES];
};

extern struct end near, far;

// Both ends start in RESET.
int pair_open(void **state);
int pair_close(void **state);
void pair_connect(void);

int move_to(struct end *end, enum ibv_qp_state state, int mask);
// From `near` to `far`.
int post(enum ibv_wr_opcode opcode, uint32_t length, int flags);
int post_receive(struct end *end, uint32_t length);
struct ibv_wc await(struct end *end);
