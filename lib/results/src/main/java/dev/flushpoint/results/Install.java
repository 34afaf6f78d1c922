package dev.flushpoint.results;

import org.jspecify.annotations.Nullable;

/**
 * How Flushpoint is installed, as far as a recommendation depends on it.
 *
 * @param repairs whether the agents repair lost rules by themselves; null if that is not known
 */
public record Install(String namespace, @Nullable Boolean repairs) {
    public static final Install UNKNOWN = new Install("flushpoint", null);

    public boolean repairsByItself() {
        return Boolean.TRUE.equals(repairs);
    }

    /** The command needs no chart at hand. It is given only where the watch is known to run. */
    public String turnOnRepair() {
        return repairs == null
                ? "Turn on the chart's `watch.repair`."
                : "Turn on the automatic repair: `kubectl -n %s set env daemonset/flushpoint-agent FLUSHPOINT_REPAIR=true`. Put `watch.repair=true` in the chart's values too, before the next upgrade."
                        .formatted(namespace);
    }

    /** The proof of the repair, which first waits for the agents to have the setting. */
    public String afterRollout(String command) {
        return repairsByItself()
                ? command
                : "kubectl -n %s rollout status daemonset/flushpoint-agent && %s".formatted(namespace, command);
    }
}
