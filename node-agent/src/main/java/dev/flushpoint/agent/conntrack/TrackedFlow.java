package dev.flushpoint.agent.conntrack;

import dev.flushpoint.agent.linux.Attributes;

/** One conntrack entry. */
public record TrackedFlow(Tuple original, Tuple reply, int zone, boolean answered) {
    static final int CTA_TUPLE_ORIG = 1;
    static final int CTA_TUPLE_REPLY = 2;
    static final int CTA_STATUS = 3;

    private static final int CTA_ZONE = 18;
    private static final int IPS_SEEN_REPLY = 0x2;

    static TrackedFlow read(Attributes entry) {
        return new TrackedFlow(
                Tuple.read(entry.nested(CTA_TUPLE_ORIG)),
                Tuple.read(entry.nested(CTA_TUPLE_REPLY)),
                entry.has(CTA_ZONE) ? entry.be16(CTA_ZONE) : 0,
                (entry.be32(CTA_STATUS) & IPS_SEEN_REPLY) != 0);
    }

    /** Whether the flow was sent on to another address than the one that its client asked for. */
    public boolean translated() {
        return !reply.source().equals(original.destination());
    }
}
