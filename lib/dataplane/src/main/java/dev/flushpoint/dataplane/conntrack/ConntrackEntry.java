package dev.flushpoint.dataplane.conntrack;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.util.List;

/**
 * One conntrack entry.
 *
 * @param tcpState the kernel's number for the TCP state; 0 for other protocols
 * @param timeout the seconds until it expires. Each of its packets sets this back to the start.
 */
public record ConntrackEntry(Tuple original, Tuple reply, int zone, boolean answered, int tcpState, long timeout) {
    private static final List<String> TCP_STATES = List.of(
            "NONE",
            "SYN_SENT",
            "SYN_RECV",
            "ESTABLISHED",
            "FIN_WAIT",
            "CLOSE_WAIT",
            "LAST_ACK",
            "TIME_WAIT",
            "CLOSE",
            "SYN_SENT2");
    private static final int CTA_PROTOINFO = 4;
    private static final int CTA_PROTOINFO_TCP = 1;
    private static final int CTA_PROTOINFO_TCP_STATE = 1;
    static final int CTA_TUPLE_ORIG = 1;
    static final int CTA_TUPLE_REPLY = 2;
    static final int CTA_STATUS = 3;

    private static final int CTA_TIMEOUT = 7;
    private static final int CTA_ZONE = 18;
    private static final int IPS_SEEN_REPLY = 0x2;

    static ConntrackEntry read(NetlinkAttributes entry) {
        boolean tcp = entry.has(CTA_PROTOINFO) && entry.nested(CTA_PROTOINFO).has(CTA_PROTOINFO_TCP);
        return new ConntrackEntry(
                Tuple.read(entry.nested(CTA_TUPLE_ORIG)),
                Tuple.read(entry.nested(CTA_TUPLE_REPLY)),
                entry.has(CTA_ZONE) ? entry.be16(CTA_ZONE) : 0,
                (entry.be32(CTA_STATUS) & IPS_SEEN_REPLY) != 0,
                tcp ? entry.nested(CTA_PROTOINFO).nested(CTA_PROTOINFO_TCP).u8(CTA_PROTOINFO_TCP_STATE) : 0,
                entry.has(CTA_TIMEOUT) ? entry.be32(CTA_TIMEOUT) : 0);
    }

    /** Such as {@code TCP TIME_WAIT} or {@code UDP unanswered}. */
    public String state() {
        return switch (original.protocol()) {
            case Tuple.TCP -> "TCP " + (tcpState < TCP_STATES.size() ? TCP_STATES.get(tcpState) : tcpState);
            case Tuple.UDP -> answered ? "UDP answered" : "UDP unanswered";
            default -> "protocol " + original.protocol();
        };
    }

    public boolean established() {
        return tcpState == TCP_STATES.indexOf("ESTABLISHED");
    }

    public boolean wasReset() {
        return tcpState == TCP_STATES.indexOf("CLOSE");
    }

    /** Whether DNAT sent the flow to an address other than the address that its client asked for. */
    public boolean translated() {
        return !reply.source().equals(original.destination());
    }
}
