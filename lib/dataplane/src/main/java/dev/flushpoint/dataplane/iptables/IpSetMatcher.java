package dev.flushpoint.dataplane.iptables;

import dev.flushpoint.dataplane.evaluate.Step;
import java.util.Optional;

/** Gives the meaning of {@code --match-set}, which only IPVS mode writes. */
public interface IpSetMatcher {
    IpSetMatcher NONE = (_, _) -> Optional.empty();

    /**
     * Empty if the set or the use of it is not known.
     *
     * @param fields such as {@code dst,dst}
     */
    Optional<Step> match(String set, String fields);
}
