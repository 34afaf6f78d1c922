package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.node.Incident;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why the pod's probes fail.
 *
 * @param reason Unreachable, if the node's pods are cut off; otherwise why ServicesReachable is Unknown
 * @param cause what stopped the packet, if a trace or a setting shows that
 * @param way the traced packet's way, a line for each pod and node
 */
record Explanation(String reason, String message, @Nullable Cause cause, List<String> way) {
    static final String CUT_OFF = Incident.Cause.Unreachable.name();

    static Explanation unknown(Reason reason, String message) {
        return new Explanation(reason.name(), message, null, List.of());
    }

    static Explanation cutOff(String message, @Nullable Cause cause) {
        return new Explanation(CUT_OFF, message, cause, List.of());
    }

    boolean isCutOff() {
        return reason.equals(CUT_OFF);
    }
}
