package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.run.BaselineLoss;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Decides whether the probes before a fault show a working Service. A few scattered timeouts are tolerated, since real
 * networks lose packets.
 */
record BaselineCheck(List<PathStats> paths, ProbeSettings settings) {
    /** In a baseline, this many timeouts in a row are an outage. */
    static final int SHORTEST_OUTAGE = 5;

    private static final int MOST_LOST_PERCENT = 10;

    /** A short baseline has few attempts on each path, and so many of them can be lost by chance. */
    private static final int LOST_ON_ONE_PATH = 4;

    BaselineLoss loss() {
        List<PathStats> connecting = paths.stream()
                .filter(path -> path.path().flow().opensConnections())
                .toList();
        return new BaselineLoss(
                connecting.stream().mapToLong(path -> path.result().sent()).sum(),
                connecting.stream().mapToLong(PathStats::lostByChance).sum());
    }

    /** What is wrong and what to check, as sentences. Empty if the baseline is healthy so far. */
    Optional<String> problem() {
        BaselineLoss loss = loss();
        boolean lossy = loss.lost() > Math.max(1, loss.attempts() * MOST_LOST_PERCENT / 100);
        // The control path comes first, because its failure explains the others.
        return paths.stream()
                .filter(path -> path.firstFailure().isPresent()
                        || path.lostByChance()
                                > (lossy
                                        ? 0
                                        : Math.max(
                                                LOST_ON_ONE_PATH, path.result().sent() * MOST_LOST_PERCENT / 100)))
                .map(PathStats::result)
                .min(Comparator.comparing(result -> result.to() != ProbeResult.To.Backend))
                .map(failed -> "%d of %d probes from %s failed. %s"
                        .formatted(failed.failures(), failed.sent(), failed.path(), advice(failed)));
    }

    private String advice(ProbeResult failed) {
        boolean all = failed.failures() == failed.sent();
        if (failed.httpErrors() > 0) {
            return all
                    ? "The status was not 2xx or 3xx: check spec.probes.httpPath."
                    : "Some answers had no 2xx or 3xx status: read the backends' logs.";
        }
        if (failed.wrongResponder() > 0) {
            return "The answer was not HTTP, or did not come through kube-proxy's rules: check spec.probes.httpPath, and whether an eBPF data plane serves ClusterIPs here.";
        }
        if (failed.refused() + failed.resets() > 0) {
            return all
                    ? "They were refused or reset: check that the backends listen on the Service's targetPort."
                    : "Some were refused or reset: look for a backend that is restarting, or that does not listen on the Service's targetPort.";
        }
        return all ? silence(failed) + " " + Names.UNDER_DEFAULT_DENY : timeouts(failed);
    }

    private static String silence(ProbeResult failed) {
        return failed.to() == ProbeResult.To.Backend
                ? "A backend's own address never answered, so no Service rule is the cause: check that pod, its NetworkPolicies and the pod network."
                : "None was answered: look for a NetworkPolicy or a firewall rule on this path. 'kubectl flushpoint diagnose' names it.";
    }

    private String timeouts(ProbeResult failed) {
        long slowMicros = requireNonNullElse(failed.p99Micros(), 0L);
        if (slowMicros * 2_000 > settings.timeoutOrDefault().toNanos()) {
            return "Answers took up to %s, which is close to the timeout: raise spec.probes.timeout."
                    .formatted(Durations.about(slowMicros / 1_000));
        }
        return "The others were answered quickly, so packets are lost or one backend is silent. Scattered losses of up to %d%% would be tolerated. Check the network and each backend."
                .formatted(MOST_LOST_PERCENT);
    }
}
