// What is said on the daemon's socket. A connection starts with a call. After CALL_OPEN it stands
// for a umad descriptor, and carries what the kernel's would.
#pragma once

#include <rdma/ib_user_mad.h>
#include <stdint.h>

enum {
    MAD_BYTES = 256,
    MAD_HEADER_BYTES = 24,
    MAX_AGENTS = 32,
    SMI_TWIN = 1 << 30 // added to a port that is opened through its SMI device
};

enum call_kind {
    CALL_REFRESH, // reread a port from ibsim
    CALL_OPEN,
    CALL_REGISTER,
    CALL_UNREGISTER,
};

// The answer is one int32_t: an identifier, or a negated errno.
struct call {
    uint32_t kind;
    uint32_t subject; // a port to refresh or open; otherwise the identifier that CALL_OPEN gave
    uint32_t process;
    struct ib_user_mad_reg_req2 agent;
};

struct mad_header {
    uint8_t base_version, class, class_version, method;
    __be16 status;
    uint8_t hop_pointer, hop_count;
    __be32 tid_high, tid_low;
    __be16 attribute, reserved;
    __be32 modifier;
};

enum {
    METHOD_GET = 1,
    METHOD_SET = 2,
    METHOD_TRAP_REPRESS = 7,
    METHOD_RESPONSE = 0x80
};

static inline _Bool mad_is_response(const struct mad_header *mad)
{
    return (mad->method & METHOD_RESPONSE) || mad->method == METHOD_TRAP_REPRESS;
}
