"""What RS(544,514) FEC makes of a raw bit error rate, with errors that fall independently."""
import math
import time

from .topology import Port
from .world import World

SYMBOL_BITS, BLOCK_SYMBOLS, DATA_SYMBOLS, CORRECTABLE_SYMBOLS = 10, 544, 514, 15
BLOCK_BITS = SYMBOL_BITS * BLOCK_SYMBOLS
BLOCKS_PER_PACKET = 4124 * 8 / (SYMBOL_BITS * DATA_SYMBOLS) + 1
UPTIME_AT_START_NS = 600 * 10**9
MOST_SOUND_BER = 1e-8


def bad_block_share(raw_ber: float) -> float:
    bad = 1 - (1 - raw_ber) ** SYMBOL_BITS
    counts = range(CORRECTABLE_SYMBOLS + 1, BLOCK_SYMBOLS + 1)
    terms = (
        math.comb(BLOCK_SYMBOLS, n) * bad**n * (1 - bad) ** (BLOCK_SYMBOLS - n) for n in counts
    )
    return min(sum(terms), 1) if raw_ber > MOST_SOUND_BER else 0


def set_rate(world: World, sender: Port, raw_ber: float, since_link_up: bool) -> None:
    """Errors so far are kept, unless the link is to have had this rate all along."""
    now_ns = time.monotonic_ns()
    bits_per_ns = world.get(sender, "bytes_per_ns") * 8 * BLOCK_SYMBOLS / DATA_SYMBOLS
    share = bad_block_share(raw_ber)
    if since_link_up:
        bits = bits_per_ns * (now_ns - world.get(None, "started_ns") + UPTIME_AT_START_NS)
        raw, blocks = bits * raw_ber, bits / BLOCK_BITS * share
    else:
        bits = bits_per_ns * (now_ns - world.get(sender, "ber_since_ns"))
        raw = world.get(sender, "raw_errors_before") + bits * world.get(sender, "raw_ber")
        blocks = world.get(sender, "bad_blocks_before")
        blocks += bits / BLOCK_BITS * world.get(sender, "bad_block_share")
    world.set(sender, ber_since_ns=now_ns, raw_errors_before=raw, bad_blocks_before=blocks)
    world.set(sender, raw_ber=raw_ber, bad_block_share=share)
    world.set(sender, fec_loss=1 - (1 - share) ** BLOCKS_PER_PACKET)
